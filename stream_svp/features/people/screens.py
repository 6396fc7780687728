"""Tell someone on a television from someone in the room.

The second look cannot: to it, a fall on a screen is a fall. But all that such a person has ever
covered lies within an upright frame of a screen's shape, and a real one has crossed its edge.
"""

import cv2
import numpy as np

from stream_svp.frames import Box
from stream_svp.numeric import Bytes, Ints

_LEAST_STEP = 10  # grey levels, across an edge
_LEAST_EDGE = 0.72  # of each side; dark parts of a film run into a dark frame
_SHAPES = (1.2, 2.2)  # width over height
_LARGEST = 0.5  # of the view
_SLACK = 3  # pixels, by which a silhouette may spill over


def is_on_screen(picture: Bytes, extent: Box, aspect: float) -> bool:
    """Whether such a frame surrounds `extent`."""
    height, width = picture.shape
    corners = np.array(extent) * ((width / aspect, height) * 2)
    left, top, right, bottom = (corners + _SLACK * np.array([1, 1, -1, -1])).astype(int).tolist()
    across, down = _edge_sums(picture), _edge_sums(picture.T)
    x0, x1 = _sides(down, (left, right), (top, bottom))
    y0, y1 = _sides(across, (top, bottom), (left, right))
    x0, x1, y0, y1 = np.ix_(x0, x1, y0, y1)
    wide, high = np.maximum(x1 - x0, 1), np.maximum(y1 - y0, 1)
    shape = wide / high * aspect * height / width
    fits = (_SHAPES[0] < shape) & (shape < _SHAPES[1]) & (wide * high < _LARGEST * picture.size)
    for y in (y0, y1):
        fits &= across[y, x1] - across[y, x0] > _LEAST_EDGE * wide
    for x in (x0, x1):
        fits &= down[x, y1] - down[x, y0] > _LEAST_EDGE * high
    return bool(fits.any())


def _edge_sums(picture: Bytes) -> Ints:
    """For each pixel, how many up to it in its row are on an edge that runs along the row."""
    along, over = (np.abs(cv2.Sobel(picture, cv2.CV_16S, x, 1 - x, ksize=1)) for x in (1, 0))
    return np.cumsum((over > _LEAST_STEP) & (over > 2 * along), axis=1)


def _sides(sums: Ints, within: tuple[int, int], along: tuple[int, int]) -> tuple[Ints, Ints]:
    """The rows on either side of `within` that are mostly edge for the length of `along`."""
    start, end = np.clip(along, 0, sums.shape[1] - 1).tolist()
    rows = np.flatnonzero(sums[:, end] - sums[:, start] > _LEAST_EDGE / 2 * max(end - start, 1))
    return rows[rows <= within[0]], rows[rows >= within[1]]
