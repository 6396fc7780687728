"""Where something moves, and whether a place still looks as it did."""

import math
from typing import cast

import cv2
import numpy as np

from stream_svp.alarms.sightings import COLUMNS, ROWS
from stream_svp.features.change import Change
from stream_svp.features.change_detector import changed_cells
from stream_svp.frames import Box
from stream_svp.numeric import Bytes, Doubles

_LEAST_CELLS = 3  # side by side; a hand that waves across a room covers more
_FADING = 0.07  # of the brightness, from one picture to the next
_REACH = np.ones((9, 9), np.uint8)  # cells that something can cross between two pictures

_LOOK = (12, 12)
_LEAST_CONTRAST = 2.0  # grey levels
_MOST_DIFFERENCE = 0.8  # standard deviations, in any one part of a look


class MotionMeter:
    """Takes about two pictures a second.

    Motion is a patch that changes, by more than noise and exposure explain, twice running. A lamp
    that is switched, a keyframe and a glitch each change the picture only once.
    """

    def __init__(self, first: Bytes, visible: Bytes) -> None:
        self._change = Change(first, visible)
        self._visible = visible
        self._brightness = _brightness(first, visible)
        self._changed = np.zeros((ROWS, COLUMNS), np.uint8)

    @property
    def picture(self) -> Bytes:
        """The latest, with one pixel for each cell."""
        return self._change.coarse.astype(np.uint8)

    def push(self, picture: Bytes) -> Bytes | None:
        """The cells in which something moves, or None if there are none."""
        self._change.push(picture)
        before, self._changed = self._changed, changed_cells(self._change, picture, _LEAST_CELLS)
        was, self._brightness = self._brightness, _brightness(picture, self._visible)
        if abs(self._brightness - was) > _FADING * was + 1:  # a codec follows a fade in patches
            self._changed[:] = 0
        if not (before.any() and self._changed.any()):
            return None
        moved = cast(Bytes, cv2.bitwise_and(self._changed, cv2.dilate(before, _REACH)))
        return moved if moved.any() else None


def _brightness(picture: Bytes, visible: Bytes) -> float:
    return cv2.mean(picture, visible)[0]


def look_of(picture: Bytes, view: Box, box: Box) -> list[int]:
    """A few grey levels that sum up this part of the picture. Nobody can be made out in them."""
    scale = np.array([COLUMNS, ROWS]) / np.subtract(view[2:], view[:2])
    corners = (np.reshape(box, (2, 2)) - view[:2]) * scale
    left, top = np.clip(corners[0], 0, [COLUMNS - 1, ROWS - 1]).astype(int).tolist()
    right, bottom = map(math.ceil, np.maximum(corners[1], [left + 1, top + 1]))
    part = cv2.resize(picture[top:bottom, left:right], _LOOK, interpolation=cv2.INTER_AREA)
    return cast(list[int], part.ravel().tolist())


def is_too_dark(look: list[int]) -> bool:
    return bool(np.std(look) < _LEAST_CONTRAST)


def are_alike(look: list[int], other: list[int]) -> bool:
    """Whatever the brightness and the contrast."""
    if is_too_dark(look) or is_too_dark(other):
        return False
    return bool(np.abs(_standardised(look) - _standardised(other)).max() < _MOST_DIFFERENCE)


def _standardised(look: list[int]) -> Doubles:
    levels = np.array(look, np.float64)
    return cast(Doubles, (levels - levels.mean()) / levels.std())
