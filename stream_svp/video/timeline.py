"""Turn a source's timestamps into times that always rise.

Timestamps go missing, repeat, wrap and reset, and some recorders stamp single frames hours away.
So only the *difference* from the last frame is used, and only when it is believable; otherwise
the frame is placed one usual interval later.
"""

import math

from stream_svp.frames import LONGEST_INTERVAL

_MAX_SLEW = 0.005


class FileTimeline:
    """Seconds from the first frame. Holes in the recording are kept."""

    def __init__(self, interval: float, longest_hole: float = math.inf) -> None:
        self._interval = interval
        self._longest_hole = longest_hole
        self._time: float | None = None
        self._offset: float | None = None

    def place(self, stamp: float | None, next_stamp: float | None) -> float:
        """The time of the frame stamped `stamp`. The next frame tells a jump from an outlier."""
        last = self._time
        time = 0.0 if last is None else last + self._interval
        if stamp is not None and (last is None or self._offset is None):
            self._offset = time - stamp
        elif stamp is not None and last is not None and self._offset is not None:
            step = stamp + self._offset - last
            next_step = math.nan if next_stamp is None else next_stamp + self._offset - last
            if 0 < step <= LONGEST_INTERVAL:
                time = last + step
                self._interval = step
            elif -LONGEST_INTERVAL <= step <= 0:
                time = last + _nudge(self._interval, next_step)
                if not next_step > 0:
                    self._offset = time - stamp
            elif 0 < next_step <= LONGEST_INTERVAL:
                time = last + next_step / 2
            elif 0 < step <= self._longest_hole and next_step > 0:
                time = last + step
            else:
                self._offset = time - stamp
        self._time = time
        return time


def _nudge(interval: float, next_step: float) -> float:
    """How far to advance for a frame stamped too early, without passing the next one."""
    return min(interval, next_step / 2) if next_step > 0 else interval


class LiveTimeline:
    """Unix time: the camera's own intervals, held to this computer's clock.

    Arrival times jitter and a camera's clock drifts, so neither will do alone.
    """

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._time: float | None = None
        self._stamp: float | None = None

    def place(self, stamp: float | None, now: float) -> float:
        """The time of the frame stamped `stamp`, which arrived at `now`."""
        last, last_stamp, self._stamp = self._time, self._stamp, stamp
        if last is None:
            self._time = now
            return now
        waited = now - last
        if stamp is None or last_stamp is None:
            step = max(waited, 1e-3)
        elif 0 < stamp - last_stamp <= LONGEST_INTERVAL:
            self._interval = step = stamp - last_stamp
            step += min(max(waited - step, -_MAX_SLEW * step), _MAX_SLEW * step)
        elif waited > LONGEST_INTERVAL:
            step = waited
        else:
            step = self._interval
        self._time = last + step
        return self._time
