"""What the scene looks like with nobody in it."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stream_svp.features.change import differ
from stream_svp.numeric import Doubles, Floats, compiled, vectorised

# Seconds in which each kind of pixel is learned.
_SCENERY_MEMORY = 8.0
_OBJECT_MEMORY = 3600.0
_GHOST_MEMORY = 1.0
_RECENT_MEMORY = 1.5

_NEW_SCENE = 0.7  # of the picture
_SAME_TEXTURE = 0.7  # correlation of gradients


class Background:
    """Two running pictures of the scene: a lasting one, and one of the last moments.

    The lasting one must not learn someone who sits still, yet must forget a patch of changed
    light, and the *ghost* that stays when something leaves. Edges tell them apart: light keeps
    the scene's own, an object's outline is in the picture, and a ghost's is in the background.
    """

    def __init__(self, picture: Floats, stencil: Doubles) -> None:
        self._stencil = stencil
        self._lasting = picture.copy()
        self._recent = picture.copy()
        self.foreground = np.zeros_like(picture)
        self.fresh = np.zeros_like(picture)
        """How surely each pixel differs from the lasting and the recent picture, from 0 to 1."""
        self.empty_for = 0.0
        """Seconds since there was any foreground."""

    def relight(self, picture: Floats) -> None:
        """The whole picture has changed. Start again from it, but not where someone was."""
        empty = self.foreground == 0
        self._lasting[empty] = picture[empty]
        self._recent[:] = picture

    def update(self, picture: Floats, threshold: float, elapsed: float) -> None:
        share = differ(picture, self._lasting, self._stencil, threshold, self.foreground)
        differ(picture, self._recent, self._stencil, threshold, self.fresh)
        if share > _NEW_SCENE:
            self._lasting[:] = self._recent[:] = picture
            self.foreground[:] = self.fresh[:] = share = 0

        self.empty_for = 0.0 if share else self.empty_for + elapsed
        elapsed = min(elapsed, _GHOST_MEMORY)
        if share:
            count, blobs = cv2.connectedComponents((self.foreground > 0).view(np.uint8))
            _learn(self._lasting, picture, self.fresh, blobs, count, elapsed)
        else:
            _approach(self._lasting, picture, elapsed / _SCENERY_MEMORY)
        _approach(self._recent, picture, elapsed / _RECENT_MEMORY)


@vectorised
def _approach(scene: Floats, picture: Floats, share: float) -> None:
    for y in range(len(scene)):
        known, seen = scene[y], picture[y]
        for x in range(len(known)):
            known[x] += (seen[x] - known[x]) * share


@compiled
def _learn(
    scene: Floats, picture: Floats, fresh: Floats, blobs: NDArray[Any], count: int, elapsed: float
) -> None:
    height, width = scene.shape
    seen, known, shared, outline_lead = np.zeros((4, count))
    for y in range(height):
        for x in range(width):
            for v, u in ((y, x + 1), (y + 1, x)):
                if v < height and u < width:
                    blob = max(blobs[y, x], blobs[v, u])
                    new, old = picture[y, x] - picture[v, u], scene[y, x] - scene[v, u]
                    seen[blob] += new * new
                    known[blob] += old * old
                    shared[blob] += new * old
                    if blobs[y, x] != blobs[v, u]:
                        outline_lead[blob] += abs(new) - abs(old)
    for y in range(height):
        for x in range(width):
            blob, memory = blobs[y, x], _SCENERY_MEMORY
            if blob:
                light = shared[blob] > _SAME_TEXTURE * np.sqrt(seen[blob] * known[blob])
                passing = (light or outline_lead[blob] < 0) and fresh[y, x] == 0
                memory = _GHOST_MEMORY if passing else _OBJECT_MEMORY
            scene[y, x] += (picture[y, x] - scene[y, x]) * elapsed / memory
