"""Learn the places that keep moving and hold nobody: a plant, a curtain, a television, a clock.

The tracker then leaves them out, as it would a mask. Unlike a mask, such a place gives way to an
actor who comes to it, and a second look checks it now and then.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from stream_svp.features.people.foreground import Pixels
from stream_svp.features.people.silhouette import Grid
from stream_svp.frames import Box

# Ticks, of 0.16 s. So 15 s of motion within a few minutes make a pixel restless.
_RESTLESS_AFTER, _MOST_COUNTED, _MEMORY = 94, 200, 2000
_REACH, _MARGIN = 0.02, 0.05  # heights
_LARGEST_SHARE = 0.25  # of the view; more is a street or a crowd, where anyone may appear


class RestlessPlaces:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.mask = grid.empty()
        self._motion = np.zeros(self.mask.shape, np.float32)
        """For how many of the recent ticks each pixel has moved."""

    def learn(self, moved: Pixels, actors: Iterable[Box]) -> None:
        grid, motion = self._grid, self._motion
        motion *= 1 - 1 / _MEMORY
        motion += grid.grown(moved, _REACH)
        np.minimum(motion, _MOST_COUNTED, out=motion)
        motion[motion < 0.5] = 0  # denormals are slow
        for box in actors:
            motion[grid.slices(box, _MARGIN)] = 0
        restless = grid.grown(motion > _RESTLESS_AFTER, _MARGIN)
        is_small = np.count_nonzero(restless) < _LARGEST_SHARE * restless.size
        self.mask = restless if is_small else grid.empty()

    @property
    def boxes(self) -> list[Box]:
        *_, stats, _ = cv2.connectedComponentsWithStats(self.mask.view(np.uint8))
        wide, high = self._grid.pixel.tolist()
        return [
            (left * wide, top * high, (left + width) * wide, (top + height) * high)
            for left, top, width, height, _ in stats[1:].tolist()
        ]
