"""The part of a camera's picture that a parser looks at."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from stream_svp.errors import InputError
from stream_svp.frames import WHOLE, Box, Frame
from stream_svp.numeric import Bytes

Point = tuple[float, float]
Polygon = tuple[Point, ...]

MAX_MASKS = MAX_CORNERS = 200
_LEAST_SIDE = 0.02


@dataclass(frozen=True)
class View:
    """Coordinates run from 0 to 1 over the whole upright picture, from its top left corner."""

    box: Box = WHOLE
    masks: tuple[Polygon, ...] = ()
    """What lies inside these is black."""

    def __post_init__(self) -> None:
        check_box(self.box)
        if len(self.masks) > MAX_MASKS:
            raise InputError(f"there may be {MAX_MASKS} masks, not {len(self.masks)}")
        for mask in self.masks:
            check_polygon(mask)
        if self.masks and not _visible(self, 100, 100).any():
            raise InputError("the masks cover all that there is to see")

    def visible(self, width: int, height: int) -> Bytes:
        """255 where the box is not masked, and 0 where it is."""
        return _visible(self, width, height)

    def of(self, frame: Frame) -> Frame:
        return frame if self.box == WHOLE and not self.masks else _Viewed(frame, self)


def check_box(box: Box) -> Box:
    left, top, right, bottom = box
    if not all(0 <= side <= 1 for side in box) or min(right - left, bottom - top) < _LEAST_SIDE:
        raise InputError(
            f"write a box as [left, top, right, bottom], each from 0 to 1, "
            f"and at least {_LEAST_SIDE:g} wide and high"
        )
    return box


def check_polygon(corners: Polygon) -> Polygon:
    inside = all(0 <= value <= 1 for corner in corners for value in corner)
    if not (inside and 3 <= len(corners) <= MAX_CORNERS):
        raise InputError(f"a polygon needs 3 to {MAX_CORNERS} corners [x, y], each from 0 to 1")
    return corners


@dataclass(frozen=True, slots=True)
class _Viewed:
    _frame: Frame
    _view: View

    @property
    def time(self) -> float:
        return self._frame.time

    @property
    def live(self) -> bool:
        return self._frame.live

    @property
    def size(self) -> tuple[int, int]:
        (width, height), (left, top, right, bottom) = self._frame.size, self._view.box
        return math.ceil(width * (right - left)), math.ceil(height * (bottom - top))

    def grey(self, width: int, height: int, box: Box = WHOLE) -> Bytes:
        assert box == WHOLE, "views do not nest"
        picture = self._frame.grey(width, height, self._view.box)
        return picture & _visible(self._view, width, height)

    def rgb(self, width: int, height: int, box: Box = WHOLE) -> Bytes:
        assert box == WHOLE, "views do not nest"
        picture = self._frame.rgb(width, height, self._view.box)
        return picture & _visible(self._view, width, height)[..., None]


@lru_cache(maxsize=256)
def _visible(view: View, width: int, height: int) -> Bytes:
    left, top, right, bottom = view.box
    scale = (width / (right - left), height / (bottom - top))
    visible = np.full((height, width), 255, np.uint8)
    for mask in view.masks:  # one at a time, or their overlaps would cancel
        corners = (np.array(mask) - (left, top)) * scale
        cv2.fillPoly(visible, [corners.round().astype(np.int32)], (0,))
    return visible
