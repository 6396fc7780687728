"""Tell which patches of a picture have really changed, and not just been coded afresh."""

from typing import cast

import cv2
import numpy as np

from stream_svp.features.change import Change
from stream_svp.features.steadying.landmarks import HEIGHT, WIDTH
from stream_svp.features.view import View
from stream_svp.frames import Frame
from stream_svp.numeric import Bytes

_CHANGED_SHARE = 0.15  # of a cell's pixels
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class ChangeDetector:
    """For the keyframes of an empty view. It errs toward waking, which costs only some decoding."""

    def __init__(self, view: View, first: Frame) -> None:
        self._view = view
        self._change = Change(view.of(first).grey(WIDTH, HEIGHT), view.visible(WIDTH, HEIGHT))

    def notices(self, frame: Frame) -> bool:
        """Whether it differs from the frame before."""
        picture = self._view.of(frame).grey(WIDTH, HEIGHT)
        is_cut = self._change.push(picture)
        return is_cut or bool(changed_cells(self._change, picture, least=1).any())


def changed_cells(change: Change, picture: Bytes, least: int) -> Bytes:
    """1 for each coarse pixel in a patch of at least `least`. `change` has just had `picture`."""
    nothing = np.zeros(change.coarse.shape, np.uint8)
    if not change.moved_count:
        return nothing
    # A picture that only sharpens or softens stays within the levels around each pixel.
    excess = np.minimum(_beyond(picture, change.previous), _beyond(change.previous, picture))
    changed = (excess > change.threshold) & (change.moved > 0)
    size = nothing.shape[::-1]
    shares = cv2.resize(changed.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    cells = (shares > _CHANGED_SHARE).astype(np.uint8)
    if np.count_nonzero(cells) < least:
        return nothing
    _, patches, stats, _ = cv2.connectedComponentsWithStats(cells)
    areas = stats[:, cv2.CC_STAT_AREA].take(np.asarray(patches, int))
    return cast(Bytes, cells & (areas >= least))


def _beyond(picture: Bytes, other: Bytes) -> Bytes:
    """By how much each pixel is brighter or darker than all those around it in the other."""
    brighter = cv2.subtract(picture, cv2.dilate(other, _NEIGHBOURS))
    return cast(Bytes, cv2.max(brighter, cv2.subtract(cv2.erode(other, _NEIGHBOURS), picture)))
