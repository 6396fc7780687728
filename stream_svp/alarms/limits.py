"""Where and when a rule holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import compress

import cv2
import numpy as np

from stream_svp.alarms.sightings import COLUMNS, ROWS
from stream_svp.features.view import Point, Polygon, View
from stream_svp.frames import Box
from stream_svp.numeric import Bytes

DAY = 24 * 60  # minutes

_LEEWAY = 0.08  # of a person's length, so about 15 cm


def leeway(box: Box) -> float:
    """How far past a zone's edge this person may sway, once they are in it."""
    left, top, right, bottom = box
    return _LEEWAY * max(right - left, bottom - top)


@dataclass(frozen=True)
class Area:
    """Within any of `inside`, if there are any, and within none of `outside`."""

    inside: tuple[Polygon, ...] = ()
    outside: tuple[Polygon, ...] = ()

    @property
    def is_everywhere(self) -> bool:
        return not (self.inside or self.outside)

    def holds(self, place: Point | None, leeway: float = 0.0) -> bool:
        if self.is_everywhere or place is None:
            return self.is_everywhere

        def depth(polygon: Polygon) -> float:
            return cv2.pointPolygonTest(np.array(polygon, np.float32), place, measureDist=True)

        is_wanted = not self.inside or max(map(depth, self.inside)) >= -leeway
        return is_wanted and all(depth(polygon) < leeway for polygon in self.outside)

    def cells(self, view: Box) -> Bytes:
        """1 for each cell of a moment's map whose middle is in the area."""
        return _cells(self, view)

    def reaches_into(self, view: View) -> bool:
        """Whether any of its cells is in sight."""
        middles = compress(_middles(view.box), view.visible(COLUMNS, ROWS).flat)
        return any(map(self.holds, middles))


@lru_cache(maxsize=4096)
def _cells(area: Area, view: Box) -> Bytes:
    return np.array([*map(area.holds, _middles(view))], np.uint8).reshape(ROWS, COLUMNS)


def _middles(view: Box) -> Iterator[Point]:
    left, top, right, bottom = view
    across = left + (np.arange(COLUMNS) + 0.5) * (right - left) / COLUMNS
    down = top + (np.arange(ROWS) + 0.5) * (bottom - top) / ROWS
    return ((x, y) for y in down for x in across)


@dataclass(frozen=True)
class Hours:
    """As a clock on the wall shows them, so they follow daylight saving."""

    periods: tuple[tuple[int, int], ...]
    """Each one's start and end, in minutes from midnight. It may run past the next midnight."""
    zone: tzinfo
    recorded_at: datetime | None = None
    """When a recording began. Unless that is known, all of it is within the hours."""

    def period_at(self, time: float, live: bool) -> str | None:
        """A name for the period that this time is in, such as last night. None outside all."""
        if not live:
            if (began := self.recorded_at) is None:
                return "always"
            time += began.replace(tzinfo=began.tzinfo or self.zone).timestamp()
        try:
            local = datetime.fromtimestamp(time, self.zone).replace(tzinfo=None)
        except (OverflowError, ValueError):  # a clock that is outside the calendar
            return None
        minute = 60 * local.hour + local.minute
        if not self._is_on(minute):
            return None
        # Periods that touch are one, so look back for the minute at which the first began.
        starts = [start for start, _ in self.periods if not self._is_on(start - 1)]
        if not starts:
            return "always"
        passed = min((minute - start) % DAY for start in starts)
        return f"{local - timedelta(minutes=passed):%Y-%m-%d %H:%M}"

    @property
    def longest(self) -> float:
        """The seconds in the longest unbroken period, on a day with no change of the clocks."""
        minutes = "".join("x" if self._is_on(minute) else " " for minute in range(2 * DAY))
        return 60 * max(map(len, minutes.split())) if " " in minutes else np.inf

    def _is_on(self, minute: int) -> bool:
        return any((minute - start) % DAY < end - start for start, end in self.periods)
