"""Descriptors of the patches that move: HOG, HOF and MBH over optical flow.

A patch is 2x2 cells of 8 pixels, through two slabs of time that end now.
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
