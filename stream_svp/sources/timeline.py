"""Turn a source's timestamps into times that always rise.

Timestamps go missing, repeat, wrap and reset, and some recorders stamp single frames hours away.
So only the *difference* from the last frame is used, and only when it is believable; otherwise
the frame is placed one usual interval later.
"""

import math

from stream_svp.frames import LONGEST_INTERVAL

_MAX_SLEW = 0.005
# Seconds.
_LEAST_STEP = 1e-3
_JITTER = 0.5
_MOST_AHEAD = 0.25
_DRIFT, _DRIFT_WINDOW = 1.0, 10.0


def slew(error: float, step: float) -> float:
    """As much of a clock's error as can be made up, unnoticed, in a step of so many seconds."""
    return min(max(error, -_MAX_SLEW * step), _MAX_SLEW * step)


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


class Backlog:
    """The packets that open a session. The one that came soonest after its timestamp dates all."""

    def __init__(self) -> None:
        self.seconds = 0.0
        """Of video."""
        self._earliest = self._latest = math.nan
        self._first_offset = self._offset = 0.0
        self._opens_unstamped = False

    def add(self, stamp: float | None, arrival: float) -> None:
        if stamp is None:  # as FFmpeg leaves the first packet of an RTSP session, if a keyframe
            self._opens_unstamped |= math.isnan(self._earliest)
            return
        if not abs(stamp - self._latest) <= 1:  # the first, or the timestamps have jumped
            self._earliest = self._latest = stamp
            self._first_offset = self._offset = arrival - stamp
        self.seconds += max(stamp - self._latest, 0)
        self._earliest, self._latest = min(self._earliest, stamp), max(self._latest, stamp)
        self._offset = min(self._offset, arrival - stamp)

    @property
    def lead(self) -> float:
        """Seconds of video that came faster than they play."""
        return self._first_offset - self._offset

    def time_of(self, stamp: float | None, arrival: float, interval: float) -> float:
        """Of the first frame, which has waited while the backlog was read."""
        if stamp is None and self._opens_unstamped and not math.isnan(self._earliest):
            return min(self._earliest + self._offset - interval, arrival)
        if stamp is not None and self._earliest <= stamp <= self._latest:
            return min(stamp + self._offset, arrival)
        return arrival


class LiveTimeline:
    """Times on the monotonic clock: the camera's intervals, held to the frames' arrivals.

    Arrival times jitter and a camera's clock drifts, so neither will do alone.
    """

    def __init__(self, interval: float, backlog: Backlog | None = None) -> None:
        self._interval = interval
        self._backlog = backlog or Backlog()
        self._time: float | None = None
        self._stamp: float | None = None
        self._arrival = 0.0
        self._drift = _Drift(_DRIFT_WINDOW + self._backlog.lead)

    def place(self, stamp: float | None, arrival: float) -> float:
        if self._time is None:
            time = self._backlog.time_of(stamp, arrival, self._interval)
        else:
            step = self._step(stamp, arrival, behind=arrival - self._time)
            time = self._time + step
            time += self._drift.correction(arrival, behind=arrival - time, step=step)
        self._time, self._stamp, self._arrival = time, stamp, arrival
        return time

    def _step(self, stamp: float | None, arrival: float, behind: float) -> float:
        waited = arrival - self._arrival
        if stamp is None or self._stamp is None or self._drift.stamps_are_false:
            unstamped = stamp is None and self._stamp is None
            by_arrival = unstamped or self._drift.stamps_are_false or waited > LONGEST_INTERVAL
            return max(min(waited, behind), _LEAST_STEP) if by_arrival else self._interval
        step = stamp - self._stamp
        # No frame comes from the future, so a longer step than has passed here is an outlier.
        if _LEAST_STEP <= step <= max(waited, behind, 2 * self._interval) + _JITTER:
            self._interval = min(step, 2 * self._interval + 0.1)
            return step
        return waited if waited > LONGEST_INTERVAL else self._interval


class _Drift:
    """Notices that the frames' times have parted from their arrivals, beyond all jitter."""

    def __init__(self, window: float) -> None:
        self.stamps_are_false = False
        self._window = window
        self._since: float | None = None
        self._least_behind = math.inf
        self._settled_at = self._slack = 0.0
        self._strikes = 0

    def correction(self, arrival: float, behind: float, step: float) -> float:
        """Seconds to add to a frame's time.

        Only the promptest frames count. The others were held up, or sent late in a burst, and
        following them would date the prompt ones in the future. Times that lie there all the same
        pass at half speed until they are back.
        """
        self._slack = min(self._slack, behind)
        made_up = min(slew(self._slack, step), max(behind + _MOST_AHEAD, -step / 2))
        self._slack -= made_up
        return made_up + self._lost_time(arrival, behind - made_up)

    def _lost_time(self, arrival: float, behind: float) -> float:
        """Time that the camera left out of its stamps. A stall that a burst makes up is none."""
        self._since = arrival if self._since is None else self._since
        self._least_behind = min(self._least_behind, behind)
        if arrival - self._since < self._window:
            return 0.0
        least, self._since, self._least_behind = self._least_behind, arrival, math.inf
        self._strikes = self._strikes + 1 if abs(least - self._settled_at) > _DRIFT else 0
        self.stamps_are_false |= self._strikes >= 3
        lost = least if least > 2 * _DRIFT else 0.0
        self._slack = self._settled_at = least - lost
        return lost
