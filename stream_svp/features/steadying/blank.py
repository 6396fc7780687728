"""Tell a picture in which nothing could be seen, such as that of a covered lens, from a dim one.

Noise averages out over a cell of 8x8 pixels, and stray light is smooth. So a picture shows
something if cells stand out from their neighbours. A printed clock must not count.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from stream_svp.numeric import Bytes, Floats, vectorised

_CELL = 8  # pixels
_PRINTED_ROWS = 2  # at the top and at the bottom
_LEAST_ROWS = 3

# Grey levels by which a cell must stand out: more than noise explains, within these limits.
_FAINTEST, _PLAINEST = 2.0, 5.0
_OVER_TYPICAL, _OVER_GRAIN = 5.0, 2.0
_TO_RECOVER = 1.3
_DARK = 56  # grey levels
_DETAILED_SHARE = 0.25


class BlankCheck:
    def __init__(self, visible: Bytes, may_be_plain: bool) -> None:
        """With `may_be_plain`, a lit picture is not blank unless the view has shown much detail.

        A bare arena or belt looks just like a lens with paper over it.
        """
        cells = cv2.resize(visible, None, fx=1 / _CELL, fy=1 / _CELL, interpolation=cv2.INTER_AREA)
        self._judged = cv2.erode(cells, np.ones((3, 3), np.uint8)) == 255
        self._judged[:_PRINTED_ROWS] = self._judged[-_PRINTED_ROWS:] = False
        self._judged[:, [0, -1]] = False
        self._means, self._contrast = np.zeros((2, *cells.shape), np.float32)
        self._visible = visible
        self._rows = min(_LEAST_ROWS, int(self._judged.any(axis=1).sum()))
        self._may_be_plain = may_be_plain
        self._was_blank = False

    def is_blank(self, picture: Bytes) -> bool:
        if not self._rows:
            return False
        contrast, margin = self._contrast, _TO_RECOVER if self._was_blank else 1.0
        rows, cells = _measure(picture, self._judged, margin * _PLAINEST, self._means, contrast)
        if self._may_be_plain:
            self._may_be_plain = cells < _DETAILED_SHARE * int(np.count_nonzero(self._judged))
        self._was_blank = bool(
            rows < self._rows
            and np.sort(contrast.max(axis=1))[-self._rows]
            < margin * max(self._noise_limit(picture, contrast), _FAINTEST)
            and not (self._may_be_plain and cv2.mean(picture, self._visible)[0] > _DARK)
        )
        return self._was_blank

    def _noise_limit(self, picture: Bytes, contrast: Floats) -> float:
        """The most by which noise makes a cell stand out. A faint pattern has no grain, though."""
        grain = np.median(cv2.absdiff(picture[:, 1:], picture[:, :-1])[self._visible[:, 1:] > 0])
        return float(min(_OVER_TYPICAL * np.median(contrast[self._judged]), _OVER_GRAIN * grain))


@vectorised
def _measure(
    picture: Bytes, judged: NDArray[np.bool_], plain: float, means: Floats, contrast: Floats
) -> tuple[int, int]:
    """Fill `contrast`, and count the rows and the cells in which it is `plain`.

    It is how far a cell is from the mean of the two beside it, or of the two above and below.
    """
    height, width = means.shape
    for y in range(height):
        for x in range(width):
            total = 0
            for v in range(_CELL):
                line = picture[_CELL * y + v, _CELL * x :]
                for u in range(_CELL):
                    total += line[u]
            means[y, x] = total / _CELL**2
    rows = cells = 0
    for y in range(1, height - 1):
        before = cells
        for x in range(1, width - 1):
            across = abs((means[y, x - 1] + means[y, x + 1]) / 2 - means[y, x])
            down = abs((means[y - 1, x] + means[y + 1, x]) / 2 - means[y, x])
            contrast[y, x] = max(across, down) * judged[y, x]
            cells += contrast[y, x] >= plain
        rows += cells > before
    return rows, cells
