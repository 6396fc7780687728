"""The time that a stream of events covers. `add` returns how many items it grew by."""

from array import array

import numpy as np

from stream_svp.numeric import Doubles
from svp_trainer.summary.spans import as_spans, union


class SpanList:
    """Joins a span to the last one if they touch, so a quiet month takes no room."""

    def __init__(self) -> None:
        self._times = array("d")

    def add(self, start: float, end: float) -> int:
        times = self._times
        if times and start <= times[-1] and end >= times[-2]:
            times[-2], times[-1] = min(start, times[-2]), max(end, times[-1])
            return 0
        times.extend((start, end))
        return 1

    @property
    def spans(self) -> Doubles:
        return union(as_spans(self._times))


class SeqRuns:
    """Runs of events with no `seq` missing. Within one, a silence means that nothing happened."""

    def __init__(self) -> None:
        self._runs = array("d")
        """Four values for each: its first and last time, and its first and last `seq`."""

    def add(self, seq: int, time: float) -> int:
        runs = self._runs
        if runs and seq == runs[-1] + 1 and time >= runs[-3]:
            runs[-3], runs[-1] = time, seq
            return 0
        runs.extend((time, time, seq, seq))
        return 1

    @property
    def has_breaks(self) -> bool:
        return len(self._runs) > 4

    def spans(self, live: bool) -> Doubles:
        runs = np.array(self._runs).reshape(-1, 4)
        runs = runs[np.lexsort((runs[:, 2], runs[:, 0]))]
        sent_at = {} if live else {0.0: 0.0}
        latest = (0.0, 0.0)  # time and seq
        for run in runs:  # a duplicate, or a second file, may have come between two neighbours
            if run[0] > latest[0] and run[2] <= latest[1]:  # a new daemon, which counts afresh
                sent_at.clear()
            latest = max(latest, (run[1], run[3]))
            run[0] = sent_at.get(run[2] - 1, run[0])
            sent_at[run[3]] = run[1]
        return np.sort(runs[:, :2])
