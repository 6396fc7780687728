"""Descriptors of the patches that move: HOG, HOF and MBH over optical flow.

A patch is 2x2 cells of 8 pixels, through two slabs of time that end now.
"""

from collections import deque

import cv2
import numpy as np

from stream_svp.numeric import Bytes, Floats, Ints, compiled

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
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._no_flow = np.zeros((height, width, 2), np.float32)
        self.flow = self._no_flow
        still = np.zeros((height // CELL, width // CELL, _BINS), np.float32)
        self._cells = deque([still] * (2 * SLAB), maxlen=2 * SLAB)

    def push(self, previous: Bytes, picture: Bytes, moved: Bytes, ticks: float) -> None:
        """Take a picture that came `ticks` of the model's intervals after `previous`."""
        self.flow = self._no_flow
        if cv2.countNonZero(moved) >= _LEAST_MOVED * (2 * CELL) ** 2:
            backward = self._flow.calc(picture, previous, None)  # type: ignore[call-overload]
            self.flow = backward * np.float32(-1 / ticks)
        self._cells.append(_cell_histograms(picture, self.flow, moved))

    def repeat(self) -> None:
        """A slow camera has no new picture: its motion is taken to go on."""
        self._cells.append(self._cells[-1])

    def describe(self) -> Bytes:
        """One row for each of the patches that move most."""
        return _describe(np.stack(self._cells))


def mirror_order() -> Ints:
    """Where each number of a descriptor comes from in a mirror."""
    x_reversed, y_reversed = (4 - np.arange(8)) % 8, -np.arange(8) % 8
    # Horizontal flow changes sign too, so its gradient is reversed in y and not in x.
    channels = ([*x_reversed], [*x_reversed, 8], [*y_reversed, *(8 + x_reversed)])
    places = np.split(np.arange(DESCRIPTOR_WIDTH), np.cumsum(CHANNEL_WIDTHS)[:-1])
    pairs = zip(places, channels, strict=True)
    return np.hstack([own.reshape(4, 2, -1)[:, ::-1, bins].ravel() for own, bins in pairs])


@compiled
def _vote(bins: Floats, first: int, x: np.float32, y: np.float32) -> None:
    """Split a vector between the two nearest of eight directions, with no trigonometry."""
    across, down = abs(x), abs(y)
    axis = (0 if x > 0 else 4) if across > down else (2 if y > 0 else 6)
    diagonal = (1 if x > 0 else 3) if y > 0 else (7 if x > 0 else 5)
    bins[first + axis] += abs(across - down)
    bins[first + diagonal] += min(across, down) * np.float32(1.4142135)


@compiled
def _cell_histograms(picture: Bytes, flow: Floats, moved: Bytes) -> Floats:
    rows, columns = picture.shape[0] // CELL, picture.shape[1] // CELL
    cells = np.zeros((rows, columns, _BINS), np.float32)
    for y in range(1, rows * CELL - 1):
        for x in range(1, columns * CELL - 1):
            bins = cells[y // CELL, x // CELL]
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
    return cells


@compiled
def _describe(cells: Floats) -> Bytes:
    slabs = np.zeros((2, *cells.shape[1:]), np.float32)
    for age in range(2 * SLAB):
        slabs[age // SLAB] += cells[age]
    moved = slabs[1, :, :, _MOVED] / (SLAB * 4 * CELL * CELL)
    activity = moved[:-1, :-1] + moved[:-1, 1:] + moved[1:, :-1] + moved[1:, 1:]
    count = min(MAX_PATCHES, (activity >= _LEAST_MOVED).sum())
    busiest = np.argsort(-activity.ravel(), kind="mergesort")[:count]

    descriptors = np.zeros((count, DESCRIPTOR_WIDTH), np.uint8)
    for index, place in enumerate(busiest):
        row, column = divmod(place, activity.shape[1])
        filled = 0
        for channel in range(3):
            first, last = _CHANNEL_BINS[channel], _CHANNEL_BINS[channel + 1]
            values = slabs[:, row : row + 2, column : column + 2, first:last].flatten()
            scale = 1 / (values.sum() + 1e-6)
            for value in values:  # square roots make Euclidean distance suit histograms
                descriptors[index, filled] = round(255 * np.sqrt(value * scale))
                filled += 1
    return descriptors
