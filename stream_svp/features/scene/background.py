"""What the scene looks like with nobody in it."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stream_svp.features.scene.change import fit_exposure
from stream_svp.numeric import Floats, compiled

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

    def __init__(self, picture: Floats) -> None:
        self._lasting = picture.copy()
        self._recent = picture.copy()
        self._foreground = np.zeros_like(picture)

    def relight(self, picture: Floats) -> None:
        """The whole picture has changed. Start again from it, but not where someone was."""
        empty = self._foreground == 0
        self._lasting[empty] = picture[empty]
        self._recent[:] = picture

    def update(self, picture: Floats, threshold: float, elapsed: float) -> tuple[Floats, Floats]:
        """How surely each pixel differs from the lasting and the recent picture, from 0 to 1."""
        foreground = _compare(picture, self._lasting, threshold)
        fresh = _compare(picture, self._recent, threshold)
        if cv2.countNonZero(foreground) > _NEW_SCENE * picture.size:
            self._lasting[:] = self._recent[:] = picture
            foreground[:] = fresh[:] = 0

        self._foreground = foreground
        elapsed = min(elapsed, _GHOST_MEMORY)
        count, blobs = cv2.connectedComponents((foreground > 0).view(np.uint8))
        _learn(self._lasting, picture, fresh, blobs, count, elapsed)
        self._recent += (picture - self._recent) * np.float32(elapsed / _RECENT_MEMORY)
        return foreground, fresh


def _compare(picture: Floats, scene: Floats, threshold: float) -> Floats:
    return _difference(picture, scene, threshold, *fit_exposure(picture, scene, threshold))


@compiled
def _difference(
    picture: Floats, scene: Floats, threshold: float, gain: float, offset: float
) -> Floats:
    difference = np.empty_like(scene)
    for y in range(scene.shape[0]):
        for x in range(scene.shape[1]):
            scene[y, x] = min(max(gain * scene[y, x] + offset, 0), 255)
            excess = abs(picture[y, x] - scene[y, x]) / threshold - 1
            difference[y, x] = min(max(excess / 2, 0), 1)
    return difference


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
