"""What second looks have shown of one person, and when the next is due.

A look costs as much as following someone for several seconds, so it is taken when they have come to
rest, twice more if they may be down, when their place changes, and then every few minutes.
"""

from collections.abc import Iterable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from stream_svp.frames import Box, Frame
from stream_svp.numeric import Doubles

FLOOR, BED, UP = range(3)

PLAINLY_SOMEONE = 4.0
"""Log odds. An empty crop often seems to show someone on the floor, but not as plainly."""

WITHIN = 0.3
"""The overlap above which a figure is in a box."""

_SAME_PLACE = 0.35  # metres, for each side of the box
# Ticks, of 0.16 s.
_SETTLED, _SETTLED_UPRIGHT = 4, 50
_WAITS = (12, 30, 90, 1900)  # after the first look at one place, after the second, and so on
_BETWEEN_STOPS, _RESTLESS_WAIT = 25, 60
_LOOKS_KEPT = 3
_PLAINLY_UP = 1.0  # log odds


class Look(NamedTuple):
    placing: Doubles
    """Logits that they are on the FLOOR, lying on a BED or a sofa, or UP: standing or on a seat."""
    someone: float
    """Log odds that anyone is there."""
    figures: list[Box]
    """Where people may be, the likeliest first."""
    is_dark: bool = False
    """If so, that it shows nobody does not mean that nobody is there."""


class Looker(Protocol):
    def look(self, frame: Frame, box: Box, number: int) -> Future[Look | None]:
        """`number` counts the looks at this place. None comes if the network is missing."""


class Finding(NamedTuple):
    """All the looks so far, as they bear on one tick."""

    placing: Doubles
    """Log shares."""
    looks: float
    """How many stand behind `placing`."""
    someone: float
    """At the latest."""
    away: float
    """Metres from where they were last seen by one."""


class Findings:
    def __init__(self, box: Box) -> None:
        self.looks_here = 0
        self.stayed_for = 0
        """Ticks, in about the same place and posture."""
        self.empty_looks = 0
        """In a row, that showed nobody."""
        self._place = self._seen_in = box
        self._placing, self._looks = np.zeros(3), 0.0
        self._someone = self._away = 0.0
        self._unlooked_for = 0
        self._is_outdated = False

    @property
    def latest(self) -> Finding:
        return Finding(self._placing, self._looks, self._someone, self._away)

    @property
    def verdict(self) -> int | None:
        """FLOOR, BED or UP, unless no look has seen them about where they are now."""
        is_known = self._looks and self._away < 2 * _SAME_PLACE
        return int(self._placing.argmax()) if is_known else None

    @property
    def was_on_floor(self) -> bool:
        """When they were last seen, wherever that was."""
        return bool(self._looks) and self._placing.argmax() == FLOOR

    def advance(self, box: Box, metre: float) -> None:
        self._unlooked_for += 1
        self.stayed_for += 1
        self._away = shift(box, self._seen_in) / metre if self._looks else 0.0
        if shift(box, self._place) > _SAME_PLACE * metre:
            self._place, self.stayed_for, self.looks_here = box, 0, 0

    def outdate(self) -> None:
        """Their place looks different, though they seem to be where they were."""
        self._is_outdated = True

    def overdue(self, box: Box, is_upright: bool, is_still: bool) -> int:
        """For how many ticks a look has been due. Below 0 if none is."""
        was_down = bool(self._looks) and self._placing.argmax() != UP
        if not self.looks_here:
            is_as_seen = bool(self._looks) and _has_same_shape(box, self._seen_in)
            if not was_down and (is_upright or is_as_seen):
                # Someone who lies back, with their feet to the camera, still seems to stand.
                stopped = self._unlooked_for - _BETWEEN_STOPS if is_still else -1
                return max(self.stayed_for - _SETTLED_UPRIGHT, stopped)
            rested = self._unlooked_for - _WAITS[0] * bool(self._looks)
            # Someone who struggles on the floor never settles.
            return max(min(self.stayed_for - _SETTLED, rested), self._unlooked_for - _RESTLESS_WAIT)
        is_plain = self._placing[UP] - self._placing[FLOOR] > _PLAINLY_UP and not was_down
        is_plain &= is_upright or self.looks_here > 1  # one look may be wrong
        wait = _WAITS[-1 if is_plain else min(self.looks_here, len(_WAITS)) - 1]
        if self.empty_looks == 1:
            wait = _WAITS[0]
        elif self._is_outdated:  # ever more rarely, for someone who reads or knits
            wait = min(wait, _WAITS[0] * min(self.looks_here, 4 if was_down else 16))
        return self._unlooked_for - wait

    def note(self, look: Look, box: Box, is_empty: bool) -> None:
        """Of this box. A look that shows nobody says nothing of how they are placed."""
        self.looks_here += 1
        self.empty_looks = self.empty_looks + 1 if is_empty else 0
        self._someone, self._unlooked_for, self._is_outdated = look.someone, 0, False
        if look.someone <= 0 or is_empty:
            return
        weight = min(look.someone / PLAINLY_SOMEONE, 1)
        placing = look.placing - np.logaddexp.reduce(look.placing)
        earlier = min(self._looks, _LOOKS_KEPT) * max(1 - self._away / (2 * _SAME_PLACE), 0)
        self._placing = (earlier * self._placing + weight * placing) / (earlier + weight)
        self._looks, self._seen_in, self._away = earlier + weight, box, 0.0


def _has_same_shape(box: Box, other: Box) -> bool:
    """Whoever goes down gets shorter in the picture, or wider."""
    (width, height), (was_wide, was_high) = (np.subtract(b[2:], b[:2]) for b in (box, other))
    return bool(0.8 * was_high < height < 1.5 * was_high and width < was_wide + 0.3 * was_high)


def shift(box: Box, other: Box) -> float:
    """The most by which a side differs."""
    return max(abs(side - theirs) for side, theirs in zip(box, other, strict=True))


def figure_at(box: Box, figures: Iterable[Box]) -> Box | None:
    """The one that a look at this box is about."""
    within = [figure for figure in figures if overlap(figure, box) > WITHIN]
    return min(within, key=partial(shift, box), default=None)


def around(box: Box, other: Box) -> Box:
    return (*map(min, box[:2], other[:2]), *map(max, box[2:], other[2:]))  # type: ignore[return-value]


def overlap(box: Box, other: Box) -> float:
    """The share of the smaller box that is in the other."""

    def area(left: float, top: float, right: float, bottom: float) -> float:
        return max(right - left, 0) * max(bottom - top, 0)

    shared = area(*map(max, box[:2], other[:2]), *map(min, box[2:], other[2:]))
    return shared / (min(area(*box), area(*other)) + 1e-9)
