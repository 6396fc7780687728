"""Cut time into bins: from a recording's first frame, or by the calendar for live cameras."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

import numpy as np

from stream_svp.errors import InputError
from stream_svp.numeric import Doubles
from svp_trainer.summary.timeline import Timeline

MAX_BINS = 100_000
HOUR, DAY = 3600, 86_400


@dataclass(frozen=True)
class Bins:
    seconds: float | None = None
    """How long each is. None for one bin of all the time."""
    since: float | None = None
    until: float | None = None
    """Time outside these two is left out."""
    zone: tzinfo = UTC
    day_start: time = time()
    """For live cameras. Each day's bins begin at this time on the clock, in `zone`."""

    def window(self, timelines: Sequence[Timeline]) -> tuple[float, float]:
        """The time that the timelines cover, within `since` and `until`."""
        first, last = min(line.start for line in timelines), max(line.end for line in timelines)
        start, end = max(first, self.since or 0), min(last, self.until or math.inf)
        if start >= end and (self.since is not None or self.until is not None):
            covered = (self.text(moment, is_live(timelines)) for moment in (first, last))
            raise InputError(f"the time asked for is not within {' to '.join(covered)}")
        return start, max(start, end)

    def edges(self, timelines: Sequence[Timeline]) -> Doubles:
        """When each bin begins, and then when the last ends."""
        live, (start, end) = is_live(timelines), self.window(timelines)
        if self.seconds is None:
            return np.array([start, end])
        if (end - start) / self.seconds > MAX_BINS:
            raise InputError(
                f"{self.text(start, live)} to {self.text(end, live)} is over {MAX_BINS:,} bins, "
                f"the limit; make them longer, or choose a time with --from and --to"
            )
        if live:
            edges = self._calendar_edges(self.seconds, start, end)
        else:
            count = max(math.ceil(round((end - start) / self.seconds, 9)), 1)
            edges = start + self.seconds * np.arange(count + 1, dtype=float)
        return edges.clip(self.since or -math.inf, self.until or math.inf)

    def text(self, moment: float, live: bool) -> str:
        if live:
            return f"{datetime.fromtimestamp(moment, self.zone):%Y-%m-%d %H:%M:%S}"
        return f"{moment:g} s"

    def _calendar_edges(self, seconds: float, start: float, end: float) -> Doubles:
        if seconds > DAY and seconds % DAY:
            raise InputError("for live cameras, a bin of over a day must be a whole number of days")
        days_a_bin = max(int(seconds // DAY), 1)
        first, last = (datetime.fromtimestamp(t, self.zone).toordinal() - 1 for t in (start, end))
        first -= (first - 1) % days_a_bin  # day 1 was a Monday, so weeks begin on one
        # When the clocks go back, the hour that comes twice gets bins twice. Longer bins stretch.
        folds = (0, 1) if seconds <= HOUR else (0,)
        moments = [
            (day + timedelta(seconds=offset)).replace(fold=fold).timestamp()
            for number in range(first, last + 2 * days_a_bin + 1, days_a_bin)
            for day in [datetime.combine(date.fromordinal(number), self.day_start, self.zone)]
            for offset in np.arange(0, DAY, seconds).tolist()
            for fold in folds
        ]
        edges = np.unique(moments)
        low = int(np.searchsorted(edges, start, "right")) - 1
        return edges[low : max(int(np.searchsorted(edges, end)), low + 1) + 1]


def is_live(timelines: Sequence[Timeline]) -> bool:
    names = {timeline.live: timeline.name for timeline in timelines}
    if len(names) > 1:
        raise InputError(
            f"{names[True]} is live and {names[False]} is a recording, so their times cannot be "
            f"compared; summarise them apart, or choose with --only"
        )
    return True in names
