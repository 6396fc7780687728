"""Cut out the squares that the pose networks look at, bright and clean, as in their training."""

from typing import Any, cast

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stream_svp.features.people.body import Square
from stream_svp.frames import Frame
from stream_svp.numeric import Bytes

_TALLEST_PICTURE = 540
_BRIGHT, _MOST_GAIN = 0.8, 10.0
# In grey levels. Compression leaves blocks in the dark, even where it has removed the grain.
_LEAST_NOISE, _HARMLESS_NOISE = 1.0, 2.5
_EDGE = 2.5  # times the noise, summed over the three colours
_GRAIN = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32)
_SAMPLING = 9  # pixels; it must not keep step with a codec's blocks
_MEDIAN_GRAIN = 6 * 0.6745  # that filter's median answer to noise of deviation 1


class Cropper:
    """For one frame."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        width, height = frame.size
        scale = min(1, _TALLEST_PICTURE / height)
        self._picture = frame.rgb(round(scale * width), round(scale * height))
        self._noise = max(noise_of(self._picture), _LEAST_NOISE)

    def crop(self, square: Square, side: int) -> Bytes:
        """RGB."""
        picture = self._picture
        while square.side * len(picture) > 2 * side:  # or sampling would alias
            picture = cast(Bytes, cv2.pyrDown(picture))
        crop = _cut(picture, square, side)
        gain = brightening(crop)
        noise = gain * self._noise
        if noise <= _HARMLESS_NOISE:
            return cast(Bytes, cv2.convertScaleAbs(crop, alpha=gain))
        # The detector is blinded by grain and by blur alike, so smooth only between the edges.
        bright = cv2.convertScaleAbs(self._picture, alpha=gain)
        shrinking = square.side * len(bright) / side
        bright = cv2.GaussianBlur(
            bright, (0, 0), np.clip(0.35 * shrinking, min(noise / 12, 0.8), 2)
        )
        crop = _cut(cast(Bytes, bright), square, side)
        return cast(Bytes, cv2.bilateralFilter(crop, 7, _EDGE * noise, 3))


def brightening(crop: Bytes) -> float:
    """The gain that makes it as bright as a photograph."""
    brightest = quantile(np.maximum.reduce(cv2.split(crop[::8, ::8])), 0.97)
    return min(max(255 * _BRIGHT / max(brightest, 1), 1), _MOST_GAIN)


def noise_of(picture: Bytes) -> float:
    """The deviation of its grain, in grey levels. A median, so that edges do not count."""
    if min(picture.shape[:2]) < len(_GRAIN):
        return 0.0
    patches = sliding_window_view(picture[..., 1], _GRAIN.shape)[::_SAMPLING, ::_SAMPLING]
    return quantile(np.abs(patches.reshape(-1, _GRAIN.size) @ _GRAIN.ravel()), 0.5) / _MEDIAN_GRAIN


def quantile(values: NDArray[Any], share: float) -> float:
    """Many times quicker than NumPy's, which interpolates."""
    rank = int(share * values.size)
    return float(np.partition(values, rank, axis=None)[rank])


def _cut(picture: Bytes, square: Square, side: int) -> Bytes:
    linear = square.turn * square.side * len(picture) / side
    shift = np.array([square.x, square.y]) * len(picture) - linear @ [side / 2, side / 2]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    transform = np.column_stack([linear, shift])
    return cast(Bytes, cv2.warpAffine(picture, transform, (side, side), flags=flags))
