"""How much moves in each half second of a clip. It is measured in the background, and kept."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from stream_svp.errors import SvpError
from stream_svp.for_trainer.measuring import COARSE, COLUMNS, ROWS, StirMeter
from stream_svp.for_trainer.media import Source, frames_of
from stream_svp.frames import VectorFrame
from svp_trainer.studio.project import Project

INTERVAL = 0.5  # seconds
_SIZE = (COLUMNS * COARSE, ROWS * COARSE)
_FULL = 150  # cells that move, at which the level is 100


class MotionScan:
    """`levels` grows as it goes. Each is from 0, for nothing at all, to 100."""

    def __init__(self, project: Project, source: Source, version: str) -> None:
        self._note = f"motion/{version}"
        self.levels: list[int] = project.note(self._note, [])
        self.is_done = bool(self.levels)
        self.is_stopped = False
        if not self.is_done:
            threading.Thread(target=self._run, args=(project, source), daemon=True).start()

    def _run(self, project: Project, source: Source) -> None:
        with suppress(SvpError, OSError):  # playing the clip will say what is wrong
            for time, level in (_of_numbers if source.is_array else _of_pictures)(source):
                if self.is_stopped:
                    return
                self.levels += [level] * (int(time / INTERVAL) + 1 - len(self.levels))
            project.save_note(self._note, self.levels)
        self.is_done = True


def _of_pictures(source: Source) -> Iterator[tuple[float, int]]:
    """The slow meter sees creeping, but takes a fall close to the camera for a cut."""
    meters: dict[float, StirMeter] = {}
    due, most = dict.fromkeys((INTERVAL / 4, INTERVAL), 0.0), 0
    for frame in frames_of(source):
        if isinstance(frame, VectorFrame) or frame.time < min(due.values()):
            continue
        picture = frame.grey(*_SIZE)
        for period in [period for period, time in due.items() if frame.time >= time]:
            due[period] = (frame.time // period + 1) * period
            if period not in meters:
                meters[period] = StirMeter(picture, np.full_like(picture, 255))
            if (moved := meters[period].push(picture)) is not None:
                most = max(most, int(np.count_nonzero(moved)))
            if period == INTERVAL:
                yield frame.time, round(100 * min(most / _FULL, 1) ** 0.5)
                most = 0


def _of_numbers(source: Source) -> Iterator[tuple[float, int]]:
    """By how much the values change, compared with the most that they do in this clip."""
    times, changes, last, due = [], [], None, 0.0
    for frame in frames_of(source):
        if frame.time >= due and isinstance(frame, VectorFrame):
            due = (frame.time // INTERVAL + 1) * INTERVAL
            with warnings.catch_warnings(action="ignore"):  # all values may be missing
                changes.append(0 if last is None else np.nanmean(np.abs(frame.vector - last)))
            times.append(frame.time)
            last = frame.vector
    amounts = np.nan_to_num(changes)
    shares = np.minimum(amounts / (np.percentile(amounts, 99) or 1), 1)
    levels = np.where(shares < 0.05, 0, np.round(100 * shares)).astype(int)
    return zip(times, levels.tolist(), strict=True)
