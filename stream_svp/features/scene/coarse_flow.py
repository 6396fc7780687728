"""Optical flow between two coarse pictures, by the method of Lucas and Kanade.

It is enough to say how a whole shape moves, and takes a twentieth of the time of a dense flow.
"""

import numpy as np

from stream_svp.features.change import COARSE, Change
from stream_svp.numeric import Bytes, Floats, compiled

_REACH = 2  # coarse pixels, on each side of one, that are taken to move with it
_FLATNESS = 4.0  # in squared thresholds: with gradients weaker than this, the flow tends to 0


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
