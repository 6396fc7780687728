"""How large a change of brightness must be before it means something."""

import numpy as np

from stream_svp.numeric import Bytes, Floats, compiled

_NOISE_FACTOR = 4.0
_CONTRAST_SHARE = 0.12
_LEAST_THRESHOLD = 1.5  # grey levels; below this a change may be rounding
_NOISE_MEMORY = 25  # pictures
_MEDIAN_PER_SIGMA = 0.6745


class ChangeThreshold:
    """Follows the camera: above its noise, and in proportion to its contrast.

    A fixed number of grey levels is blind on a dim camera, and sees motion all over a noisy one.
    """

    def __init__(self) -> None:
        self._noise = 0.0
        self._pictures = 0

    def update(self, previous: Bytes, picture: Bytes) -> float:
        typical_change, contrast = _measure(previous, picture)
        self._pictures = min(self._pictures + 1, _NOISE_MEMORY)
        self._noise += (typical_change / _MEDIAN_PER_SIGMA - self._noise) / self._pictures
        return max(_NOISE_FACTOR * self._noise, _CONTRAST_SHARE * contrast, _LEAST_THRESHOLD)


@compiled
def _measure(previous: Bytes, picture: Bytes) -> tuple[float, float]:
    """The median change of a pixel, which a moving person barely shifts, and the contrast."""
    changes = np.zeros(256, np.int64)
    total = squares = np.int64(0)
    for y in range(0, picture.shape[0], 2):
        for x in range(0, picture.shape[1], 2):
            value = np.int64(picture[y, x])
            changes[abs(value - np.int64(previous[y, x]))] += 1
            total += value
            squares += value * value
    count = changes.sum()
    level, remaining = 0, count / 2
    while remaining > changes[level]:
        remaining -= changes[level]
        level += 1
    within = remaining / changes[level]
    median = level - 0.5 + within if level else within / 2
    return median, np.sqrt(max(squares / count - (total / count) ** 2, 0.0))


@compiled
def fit_exposure(picture: Floats, scene: Floats, threshold: float) -> tuple[float, float]:
    """The gain and offset that turn most of `scene` into `picture`: a robust line fit."""
    gain, offset = 1.0, 0.0
    for reach in (8 * threshold, 2 * threshold, threshold):
        total = sum_x = sum_y = sum_xx = sum_xy = 0.0
        for row in range(scene.shape[0]):
            for column in range(row % 2, scene.shape[1], 2):
                x, y = scene[row, column], picture[row, column]
                weight = 1 / (1 + ((y - gain * x - offset) / reach) ** 2) ** 2
                total += weight
                sum_x += weight * x
                sum_y += weight * y
                sum_xx += weight * x * x
                sum_xy += weight * x * y
        mean_x, mean_y = sum_x / total, sum_y / total
        # The added 1 holds the gain still in a scene with no contrast to measure it by.
        gain = (sum_xy / total - mean_x * mean_y + 1) / (sum_xx / total - mean_x * mean_x + 1)
        offset = mean_y - gain * mean_x
    return gain, offset
