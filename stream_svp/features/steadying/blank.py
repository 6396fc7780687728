"""Tell a picture in which nothing could be seen, such as that of a covered lens, from a dim one.

Noise averages out over a cell of 8x8 pixels, and stray light is smooth. So a picture shows
something if cells stand out from their neighbours. A printed clock must not count.
"""

import cv2
import numpy as np

from stream_svp.numeric import Bytes, Floats

_GRID = (20, 15)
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
        cells = cv2.resize(visible, _GRID, interpolation=cv2.INTER_AREA)
        self._judged = _inner(cv2.erode(cells, np.ones((3, 3), np.uint8))) == 255
        self._visible = visible
        self._rows = min(_LEAST_ROWS, int(self._judged.any(axis=1).sum()))
        self._may_be_plain = may_be_plain
        self._was_blank = False

    def is_blank(self, picture: Bytes) -> bool:
        if not self._rows:
            return False
        contrast = _contrast(picture) * self._judged
        if self._may_be_plain:
            detailed = np.count_nonzero(contrast > _PLAINEST) / np.count_nonzero(self._judged)
            self._may_be_plain = bool(detailed < _DETAILED_SHARE)
        detail = np.sort(contrast.max(axis=1))[-self._rows] / (
            _TO_RECOVER if self._was_blank else 1
        )
        self._was_blank = bool(
            detail < _PLAINEST
            and detail < max(self._noise_limit(picture, contrast), _FAINTEST)
            and not (self._may_be_plain and cv2.mean(picture, self._visible)[0] > _DARK)
        )
        return self._was_blank

    def _noise_limit(self, picture: Bytes, contrast: Floats) -> float:
        """The most by which noise makes a cell stand out. A faint pattern has no grain, though."""
        grain = np.median(cv2.absdiff(picture[:, 1:], picture[:, :-1])[self._visible[:, 1:] > 0])
        return float(min(_OVER_TYPICAL * np.median(contrast[self._judged]), _OVER_GRAIN * grain))


def _contrast(picture: Bytes) -> Floats:
    """How far each cell is from the mean of the two beside it, or of the two above and below."""
    cells = cv2.resize(picture.astype(np.float32), _GRID, interpolation=cv2.INTER_AREA)
    across, down = (cv2.Sobel(cells, -1, x, y, ksize=1, scale=0.5) for x, y in ((2, 0), (0, 2)))
    return _inner(np.maximum(np.abs(across), np.abs(down)))


def _inner(cells: np.ndarray) -> np.ndarray:
    return cells[_PRINTED_ROWS:-_PRINTED_ROWS, 1:-1]
