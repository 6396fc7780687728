"""Masks on the foreground's grid, and the few numbers that describe one."""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from stream_svp.features.people.body import BONES, HEAD, HIPS, SHOULDERS, Body
from stream_svp.features.people.foreground import HEIGHT, WIDTH, Foreground, Pixels
from stream_svp.frames import Box
from stream_svp.numeric import Ints

_BONES, _TRUNK = np.array(BONES), np.array([HEAD, *SHOULDERS, *HIPS])


class Silhouette(NamedTuple):
    box: Box
    x: float
    y: float
    area: float
    long: float
    short: float
    """Its standard deviations along its two axes."""
    angle: float
    """Of the long axis, clockwise from upright."""


class Flow(NamedTuple):
    """Of the pixels that have moved, in heights a tick."""

    area: float = 0.0
    y: float = 0.0
    across: float = 0.0
    down: float = 0.0
    speed: float = 0.0
    top_down: float = 0.0
    """Of the upper half of them."""
    spread: float = 0.0
    """Away from their centre."""


class Grid:
    """Converts between the foreground's pixels and heights of the view."""

    def __init__(self, aspect: float) -> None:
        self.aspect = aspect
        self.whole: Box = (0.0, 0.0, aspect, 1.0)
        self.pixel = np.array([aspect / WIDTH, 1 / HEIGHT])
        self.pixel_area = float(self.pixel.prod())
        self._skeletons = WeakKeyDictionary[Body, Pixels]()

    def empty(self) -> Pixels:
        return np.zeros((HEIGHT, WIDTH), bool)

    def slices(self, box: Box, margin: float = 0.0) -> tuple[slice, slice]:
        """Its rows and its columns."""
        (left, top, right, bottom), (wide, high) = box, self.pixel.tolist()
        rows, columns = (
            slice(max(int((low - margin) / side), 0), max(math.ceil((end + margin) / side), 0))
            for low, end, side in ((top, bottom, high), (left, right, wide))
        )
        return rows, columns

    def box_mask(self, box: Box, margin: float = 0.0) -> Pixels:
        mask = self.empty()
        mask[self.slices(box, margin)] = True
        return mask

    def body_mask(self, body: Body, radius: float) -> Pixels:
        """All within about `radius` of the skeleton."""
        if body not in self._skeletons:
            canvas = np.zeros((HEIGHT, WIDTH), np.uint8)
            places = (body.points / self.pixel).clip(-1000, 1000).astype(np.int32)
            cv2.polylines(canvas, list(places[_BONES]), False, (1,))
            cv2.fillConvexPoly(canvas, cv2.convexHull(places[_TRUNK]), (1,))
            self._skeletons[body] = canvas.view(bool)
        return self.grown(self._skeletons[body], radius)

    def covers(self, body: Body, mask: Pixels) -> bool:
        """Whether the mask lies mostly on the body."""
        overlap = self.body_mask(body, 0.2 * body.metre) & mask
        return bool(np.count_nonzero(overlap) > 0.6 * np.count_nonzero(mask))

    def grown(self, mask: Pixels, radius: float) -> Pixels:
        across, down = (round(min(max(radius / side, 1), 20)) for side in self.pixel.tolist())
        kernel = np.ones((2 * down + 1, 2 * across + 1), np.uint8)
        return cv2.dilate(mask.view(np.uint8), kernel).view(bool)

    def silhouette(self, mask: Pixels) -> Silhouette | None:
        moments = cv2.moments(mask.view(np.uint8), binaryImage=True)
        if not (count := moments["m00"]):
            return None
        wide, high = self.pixel.tolist()
        xx = (moments["mu20"] / count + 1 / 12) * wide**2
        yy = (moments["mu02"] / count + 1 / 12) * high**2
        xy = moments["mu11"] / count * wide * high
        spread = math.hypot((xx - yy) / 2, xy)
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        return Silhouette(
            box=(left * wide, top * high, (left + width) * wide, (top + height) * high),
            x=(moments["m10"] / count + 0.5) * wide,
            y=(moments["m01"] / count + 0.5) * high,
            area=count * self.pixel_area,
            long=math.sqrt((xx + yy) / 2 + spread),
            short=math.sqrt(max((xx + yy) / 2 - spread, 1e-12)),
            angle=-math.atan2(2 * xy, yy - xx) / 2,
        )

    def motion(self, moved: Pixels, foreground: Foreground) -> Flow:
        rows, columns = np.nonzero(moved)
        if len(rows) < 3:
            return Flow()
        count, (wide, high) = len(rows), self.pixel.tolist()
        x, y = (columns + 0.5) * wide, (rows + 0.5) * high
        across, down = foreground.flow[rows, columns].T.astype(np.float64)
        across *= self.aspect
        middle = y.sum() / count
        x, y = x - x.sum() / count, y - middle
        return Flow(
            area=count * self.pixel_area,
            y=float(middle),
            across=float(across.sum()) / count,
            down=float(down.sum()) / count,
            speed=float(np.hypot(across, down).sum()) / count,
            top_down=float(down[: count // 2].sum()) / (count // 2),
            spread=float((x @ across + y @ down) / np.hypot(x, y).sum()),
        )


def blobs_of(mask: Pixels) -> tuple[int, Ints]:
    """How many numbers are in use, and each pixel's. Blobs are numbered from 1."""
    count, blobs = cv2.connectedComponents(mask.view(np.uint8))
    return count, blobs.astype(np.int64)
