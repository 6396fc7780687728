"""How large a change of brightness must be before it means something."""

import numpy as np

from stream_svp.numeric import Bytes, Floats, compiled

_NOISE_FACTOR = 4.0
_CONTRAST_SHARE = 0.12
_LEAST_THRESHOLD = 1.5  # grey levels; below this a change may be rounding
_NOISE_MEMORY = 25  # pictures
_MEDIAN_PER_SIGMA = 0.6745

_CUT_SHARE = 0.2  # of the picture
_CUT_LEAP = 3.0
_CUT_GAIN = 1.25


class ChangeThreshold:
    """Follows the camera: above its noise, and in proportion to its contrast.

    A fixed number of grey levels is blind on a dim camera, and sees motion all over a noisy one.
    """

    def __init__(self) -> None:
        self.settled = _LEAST_THRESHOLD
        """The threshold as it would be if the latest picture were as noisy as those before."""
        self._noise = 0.0
        self._pictures = 0

    def update(self, previous: Bytes, picture: Bytes) -> float:
        typical_change, contrast = _measure(previous, picture)
        noise = typical_change / _MEDIAN_PER_SIGMA
        self._pictures = min(self._pictures + 1, _NOISE_MEMORY)
        self._noise += (noise - self._noise) / self._pictures
        self.settled = max(
            _NOISE_FACTOR * self._noise, _CONTRAST_SHARE * contrast, _LEAST_THRESHOLD
        )
        # A keyframe, or a leap of the sensor's gain, cannot wait for the mean to follow.
        return max(self.settled, _NOISE_FACTOR * noise)


class CutDetector:
    """Tells a switch of the lights, or to night vision, from something that moves.

    A movement builds up over several pictures; a cut changes much of the picture from nothing.
    """

    def __init__(self) -> None:
        self._usual_share = 0.0

    def is_cut(self, change: Bytes, gain: float, threshold: float) -> bool:
        share = int(np.count_nonzero(change > threshold)) / change.size
        sudden = share > _CUT_SHARE + _CUT_LEAP * self._usual_share
        if not sudden:
            self._usual_share += (share - self._usual_share) / 2
        else:  # so that lasting commotion soon stops counting as cuts
            self._usual_share += _CUT_SHARE / _CUT_LEAP / 2
        return sudden or not 1 / _CUT_GAIN < gain < _CUT_GAIN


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
