"""How the picture moves, measured in one of two ways.

`MotionPatches` describes the patches that move: HOG, HOF and MBH over a dense optical flow. A patch
is 2x2 cells of 8 pixels, through two slabs of time that end now.

`CoarseFlow` is only the flow between two coarse pictures, by the method of Lucas and Kanade. That
is enough to say how a whole shape moves, and takes a twentieth of the time of a dense flow.
"""

from typing import cast

import cv2
import numpy as np

from stream_svp.features.change import COARSE, Change
from stream_svp.numeric import Bytes, Floats, compiled

CELL = 8
SLAB = 4
"""Pictures."""
MAX_PATCHES = 32

_HOG, _HOF, _STILL, _MBH_X, _MBH_Y, _MOVED, _BINS = 0, 8, 16, 17, 25, 33, 34
_CHANNEL_BINS = (_HOG, _HOF, _MBH_X, _MOVED)
CHANNEL_WIDTHS = (64, 72, 128)
"""A descriptor is HOG, HOF and MBH side by side."""
DESCRIPTOR_WIDTH = sum(CHANNEL_WIDTHS)

_STILL_FLOW = 0.4  # pixels a picture
_LEAST_MOVED = 0.04  # of a patch's pixels

_REACH = 2  # coarse pixels, on each side of one, that are taken to move with it
_FLATNESS = 4.0  # in squared thresholds: with gradients weaker than this, the flow tends to 0


class MotionPatches:
    def __init__(self, width: int, height: int) -> None:
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setFinestScale(1)
        self._no_flow = np.zeros((height, width, 2), np.float32)
        self._no_coarse_flow = self._no_flow[::COARSE, ::COARSE].copy()
        self.flow = self._no_coarse_flow
        """Coarse."""
        self._cells = np.zeros((2 * SLAB, height // CELL, width // CELL, _BINS), np.float32)
        """A ring, in which picture `n` has the place `n % len`."""
        self._pictures = 0
        self._last_moved = 0
        self._still = np.zeros_like(self._cells[0])
        nothing, everywhere = np.zeros((height, width), np.uint8), self.flow[..., 0] + 1
        _count(nothing, self._no_flow, nothing, everywhere, self._still.copy(), self._still)
        self._no_patches = np.zeros((0, DESCRIPTOR_WIDTH), np.uint8)

    def push(self, change: Change, picture: Bytes, intervals: float) -> None:
        """Take a picture that came this many of the model's `intervals` after the one before."""
        flow, self.flow = self._no_flow, self._no_coarse_flow
        if change.moved_count >= _LEAST_MOVED * (2 * CELL) ** 2:
            flow = self._dis.calc(picture, change.previous, None)  # type: ignore[call-overload]
            flow *= np.float32(-1 / intervals)  # it was found backwards
            size = self.flow.shape[1::-1]
            self.flow = cast(Floats, cv2.resize(flow, size, interpolation=cv2.INTER_AREA))
        if change.moved_count:
            self._last_moved = self._pictures
        if self._pictures - self._last_moved < 2 * len(self._cells):  # or all are still already
            cells = self._cells[self._pictures % len(self._cells)]
            _count(picture, flow, change.moved, change.moved_share, self._still, cells)
        self._pictures += 1

    def repeat(self) -> None:
        """A slow camera has no new picture: its motion is taken to go on."""
        now = self._pictures
        self._cells[now % len(self._cells)] = self._cells[(now - 1) % len(self._cells)]
        self._last_moved += self._last_moved == now - 1
        self._pictures += 1

    def describe(self) -> Bytes:
        """One row for each of the patches that move most."""
        if self._pictures - self._last_moved > SLAB:
            return self._no_patches
        return _describe(self._cells, self._pictures)


@compiled
def _vote(bins: Floats, first: int, x: np.float32, y: np.float32) -> None:
    """Split a vector between the two nearest of eight directions, with no trigonometry."""
    across, down = abs(x), abs(y)
    axis = (0 if x > 0 else 4) if across > down else (2 if y > 0 else 6)
    diagonal = (1 if x > 0 else 3) if y > 0 else (7 if x > 0 else 5)
    bins[first + axis] += abs(across - down)
    bins[first + diagonal] += min(across, down) * np.float32(1.4142135)


@compiled
def _count(
    picture: Bytes, flow: Floats, moved: Bytes, moved_share: Floats, still: Floats, cells: Floats
) -> None:
    """Fill each cell's histograms. One in which nothing has moved is copied from `still`."""
    rows, columns = cells.shape[:2]
    for row in range(rows):
        for column in range(columns):
            bins, v, u = cells[row, column], 2 * row, 2 * column
            bins[:] = 0
            upper, lower = moved_share[v], moved_share[v + 1]
            if upper[u] + upper[u + 1] + lower[u] + lower[u + 1] == 0:
                bins[_STILL] = still[row, column, _STILL]
                continue
            for y in range(max(row * CELL, 1), min((row + 1) * CELL, rows * CELL - 1)):
                for x in range(max(column * CELL, 1), min((column + 1) * CELL, columns * CELL - 1)):
                    if not moved[y, x]:
                        bins[_STILL] += _STILL_FLOW / 4
                        continue
                    bins[_MOVED] += 1
                    across = np.float32(picture[y, x + 1]) - np.float32(picture[y, x - 1])
                    down = np.float32(picture[y + 1, x]) - np.float32(picture[y - 1, x])
                    _vote(bins, _HOG, across, down)
                    _vote(bins, _HOF, flow[y, x, 0], flow[y, x, 1])
                    bins[_STILL] += _STILL_FLOW
                    for axis, first in enumerate((_MBH_X, _MBH_Y)):
                        across = flow[y, x + 1, axis] - flow[y, x - 1, axis]
                        _vote(bins, first, across, flow[y + 1, x, axis] - flow[y - 1, x, axis])


@compiled
def _describe(cells: Floats, oldest: int) -> Bytes:
    moved = np.zeros(cells.shape[1:3])
    for age in range(SLAB, 2 * SLAB):
        moved += cells[(oldest + age) % len(cells), :, :, _MOVED] / (SLAB * 4 * CELL * CELL)
    activity = moved[:-1, :-1] + moved[:-1, 1:] + moved[1:, :-1] + moved[1:, 1:]
    count = min(MAX_PATCHES, (activity >= _LEAST_MOVED).sum())
    descriptors = np.zeros((count, DESCRIPTOR_WIDTH), np.uint8)
    if not count:
        return descriptors

    patch, values = np.empty((8, _BINS), np.float32), np.empty(max(CHANNEL_WIDTHS), np.float32)
    for index, place in enumerate(np.argsort(-activity.ravel(), kind="mergesort")[:count]):
        row, column = divmod(place, activity.shape[1])
        patch[:] = 0
        for age in range(2 * SLAB):
            for corner in range(4):
                bins = cells[(oldest + age) % len(cells), row + corner // 2, column + corner % 2]
                sums = patch[age // SLAB * 4 + corner]
                for at in range(_BINS):
                    sums[at] += bins[at]
        filled = 0
        for channel in range(3):
            width, total = 0, np.float32(0)
            for part in range(8):
                for at in range(_CHANNEL_BINS[channel], _CHANNEL_BINS[channel + 1]):
                    values[width] = patch[part, at]
                    width, total = width + 1, total + patch[part, at]
            scale, out = 1 / (total + 1e-6), descriptors[index, filled:]
            for at in range(width):  # square roots make Euclidean distance suit histograms
                out[at] = np.int32(np.rint(255 * np.sqrt(values[at] * scale)))
            filled += width
    return descriptors


class CoarseFlow:
    """Stands in for `MotionPatches` where no motion words are wanted."""

    def __init__(self, width: int, height: int) -> None:
        self.flow = np.zeros((height // COARSE, width // COARSE, 2), np.float32)
        """In the fine picture's pixels. It is known only where something moved."""
        self._products = np.zeros((*self.flow.shape[:2], 5), np.float32)
        self._no_patches = np.zeros((0, 0), np.uint8)

    def push(self, change: Change, picture: Bytes, intervals: float) -> None:
        if change.moved_count:
            _multiply(change.coarse, change.previous_coarse(), change.moved_share, self._products)
            damping = _FLATNESS * (change.threshold / COARSE) ** 2
            _solve(self._products, change.moved_share, damping, COARSE / intervals, self.flow)

    def repeat(self) -> None:
        pass

    def describe(self) -> Bytes:
        return self._no_patches


@compiled
def _multiply(new: Floats, old: Floats, moved: Floats, products: Floats) -> None:
    """What each pixel adds to the normal equations. Still scenery has no say."""
    height, width = new.shape
    for y in range(height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            out = products[y, x]
            if moved[y, x] == 0:
                out[:] = 0
                continue
            left, right = max(x - 1, 0), min(x + 1, width - 1)
            across = (new[y, right] - new[y, left] + old[y, right] - old[y, left]) / 4
            down = (new[below, x] - new[above, x] + old[below, x] - old[above, x]) / 4
            change = new[y, x] - old[y, x]
            out[0], out[1], out[2] = across * across, across * down, down * down
            out[3], out[4] = across * change, down * change


@compiled
def _solve(products: Floats, moved: Floats, damping: float, scale: float, flow: Floats) -> None:
    height, width = moved.shape
    for y in range(height):
        for x in range(width):
            if moved[y, x] == 0:
                continue
            xx, xy, yy, xt, yt = damping, 0.0, damping, 0.0, 0.0
            for v in range(max(y - _REACH, 0), min(y + _REACH + 1, height)):
                for u in range(max(x - _REACH, 0), min(x + _REACH + 1, width)):
                    near = products[v, u]
                    xx, xy, yy = xx + near[0], xy + near[1], yy + near[2]
                    xt, yt = xt + near[3], yt + near[4]
            gain = scale / (xx * yy - xy * xy)
            flow[y, x, 0], flow[y, x, 1] = gain * (xy * yt - yy * xt), gain * (xy * xt - xx * yt)
