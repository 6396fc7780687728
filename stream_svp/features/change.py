"""What has changed since the last picture, by more than noise and exposure explain."""

import numpy as np
from numpy.typing import NDArray

from stream_svp.numeric import Bytes, Doubles, Floats, vectorised

COARSE = 4
"""Pixels along the side of one of a coarse picture's."""

_NOISE_FACTOR = 4.0
_CONTRAST_SHARE = 0.12
_LEAST_THRESHOLD = 1.5  # grey levels; below this a change may be rounding
_NOISE_MEMORY = 25  # pictures
_MEDIAN_PER_SIGMA = 0.6745

_CUT_SHARE = 0.2  # of the picture
_CUT_LEAP = 3.0
_CUT_GAIN = 1.25

_VISIBLE, _SAMPLED = range(2)


class Change:
    """The threshold follows the camera: above its noise, and in proportion to its contrast.

    A fixed number of grey levels is blind on a dim camera, and sees motion all over a noisy one.
    Masked pixels are left out of every estimate, or they would pass for a very quiet scene.
    """

    def __init__(self, first: Bytes, visible: Bytes) -> None:
        clear = visible.reshape(len(first) // COARSE, COARSE, -1, COARSE).all(axis=(1, 3))
        self.stencil = stencil_of(np.asarray(clear))
        self.coarse = np.zeros(clear.shape, np.float32)
        self.previous = first.copy()
        """The picture before, at the latest one's exposure."""
        self.threshold = _LEAST_THRESHOLD
        self.moved = np.zeros_like(first)
        self.moved_count = 0
        self.moved_share = np.zeros_like(self.coarse)
        """Of each coarse pixel."""

        self._picture, self._older_coarse = first, self.coarse.copy()
        self._visible = visible
        self._pixels = int(np.count_nonzero(visible))
        self._samples = np.zeros(first.size // 4, np.uint8)
        self._hidden_samples = int(np.count_nonzero(visible[::2, ::2] == 0))
        self._settled = _LEAST_THRESHOLD
        self._noise = self._usual_share = 0.0
        self._pictures = 0
        _coarsen(first, self.coarse)

    def push(self, picture: Bytes) -> bool:
        """Whether the lights, or night vision, were switched; which is not motion."""
        self.coarse, self._older_coarse = self._older_coarse, self.coarse
        gain, typical_change, contrast = _compare(
            picture,
            older=self._picture,
            visible=self._visible,
            relit=self.previous,
            change=self.moved,
            coarse=self.coarse,
            older_coarse=self._older_coarse,
            stencil=self.stencil,
            threshold=self._settled,
            samples=self._samples,
            hidden=self._hidden_samples,
        )
        self._picture = picture
        self._follow(typical_change / _MEDIAN_PER_SIGMA, contrast)
        changed, self.moved_count = _mark(
            self.moved, self._settled, self.threshold, self.moved_share
        )
        if cut := self._is_cut(changed / max(self._pixels, 1), gain):
            self.moved[:] = self.moved_share[:] = self.moved_count = 0
        return cut

    def previous_coarse(self) -> Floats:
        coarse = np.empty_like(self.coarse)
        _coarsen(self.previous, coarse)
        return coarse

    def _follow(self, noise: float, contrast: float) -> None:
        self._pictures = min(self._pictures + 1, _NOISE_MEMORY)
        self._noise += (noise - self._noise) / self._pictures
        self._settled = max(
            _NOISE_FACTOR * self._noise, _CONTRAST_SHARE * contrast, _LEAST_THRESHOLD
        )
        # A keyframe, or a leap of the sensor's gain, cannot wait for the mean to follow.
        self.threshold = max(self._settled, _NOISE_FACTOR * noise)

    def _is_cut(self, share: float, gain: float) -> bool:
        """A movement builds up over several pictures; a cut changes much of one from nothing."""
        sudden = share > _CUT_SHARE + _CUT_LEAP * self._usual_share
        if not sudden:
            self._usual_share += (share - self._usual_share) / 2
        else:  # so that lasting commotion soon stops counting as cuts
            self._usual_share += _CUT_SHARE / _CUT_LEAP / 2
        return sudden or not 1 / _CUT_GAIN < gain < _CUT_GAIN


def stencil_of(clear: NDArray[np.bool_]) -> Doubles:
    """For `differ`: the pixels that can be seen, and the half that exposure is fitted to."""
    chequered = clear & (np.indices(clear.shape).sum(axis=0) % 2 == 0)
    return np.array([clear, chequered], np.float64)


@vectorised
def differ(
    picture: Floats, scene: Floats, stencil: Doubles, threshold: float, out: Floats
) -> float:
    """Bring `scene` to the picture's exposure, and say how surely each pixel still differs.

    Returns the share of pixels that do at all.
    """
    gain, offset = _fit_exposure(picture, scene, stencil[_SAMPLED], threshold)
    differing = seen = 0.0
    for y in range(len(scene)):
        new, old, visible, surely = picture[y], scene[y], stencil[_VISIBLE, y], out[y]
        for x in range(len(old)):
            old[x] = min(max(gain * old[x] + offset, 0.0), 255.0)
            excess = (abs(new[x] - old[x]) / threshold - 1) * visible[x]
            surely[x] = min(max(excess / 2, 0.0), 1.0)
            differing += 1.0 if excess > 0 else 0.0
            seen += visible[x]
    return differing / max(seen, 1.0)


@vectorised
def _fit_exposure(
    picture: Floats, scene: Floats, sampled: Doubles, threshold: float
) -> tuple[float, float]:
    """The gain and offset that turn most of `scene` into `picture`: a robust line fit."""
    gain, offset = 1.0, 0.0
    for reach in (8 * threshold, 2 * threshold, threshold):
        total, nearness = 1e-30, 1 / reach
        sum_x = sum_y = sum_xx = sum_xy = 0.0
        for row in range(len(scene)):
            xs, ys, weights = scene[row], picture[row], sampled[row]
            for column in range(len(xs)):
                x, y = np.float64(xs[column]), np.float64(ys[column])
                error = (y - gain * x - offset) * nearness
                doubt = 1 + error * error
                weight = weights[column] / (doubt * doubt)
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


@vectorised
def _coarsen(picture: Bytes, out: Floats) -> None:
    for y in range(len(out)):
        means, top = out[y], COARSE * y
        a, b, c, d = picture[top], picture[top + 1], picture[top + 2], picture[top + 3]
        for x in range(len(means)):
            total = np.uint16(0)
            for at in (4 * x, 4 * x + 1, 4 * x + 2, 4 * x + 3):
                total = np.uint16(total + a[at] + b[at] + c[at] + d[at])
            means[x] = np.float32(total) / np.float32(COARSE**2)


@vectorised
def _compare(
    picture: Bytes,
    older: Bytes,
    visible: Bytes,
    relit: Bytes,
    change: Bytes,
    coarse: Floats,
    older_coarse: Floats,
    stencil: Doubles,
    threshold: float,
    samples: Bytes,
    hidden: int,
) -> tuple[float, float, float]:
    """Fill `coarse`, `relit` and `change`. Returns the gain, the median change and the contrast."""
    _coarsen(picture, coarse)
    gain, offset = _fit_exposure(coarse, older_coarse, stencil[_SAMPLED], threshold)
    times, plus, width = np.float32(gain), np.float32(offset), picture.shape[1]
    total = squares = 0
    for y in range(len(picture)):
        new, old, seen, lit, apart = picture[y], older[y], visible[y], relit[y], change[y]
        for x in range(width):
            level = np.int32(np.rint(times * np.float32(old[x]) + plus))
            lit[x] = np.uint8(min(max(level, np.int32(0)), np.int32(255))) & seen[x]
        for x in range(width):
            apart[x] = max(new[x], lit[x]) - min(new[x], lit[x])
        if y % 2 == 0:
            kept = samples[y * width // 4 :]
            row_total = row_squares = np.int32(0)
            for x in range(width // 2):
                kept[x], value = apart[2 * x], np.int32(new[2 * x])
                row_total = np.int32(row_total + value)
                row_squares = np.int32(row_squares + value * value)
            total, squares = total + int(row_total), squares + int(row_squares)
    count = max(len(samples) - hidden, 1)
    contrast = np.sqrt(max(squares / count - (total / count) ** 2, 0.0))
    return gain, _median(samples, hidden), contrast


@vectorised
def _median(samples: Bytes, hidden: int) -> float:
    """Interpolated, and without `hidden` of the zeros. A moving person barely shifts it."""
    remaining = (len(samples) - hidden) / 2
    for level in range(256):
        found, wanted = np.uint16(0), np.uint8(level)
        for index in range(len(samples)):
            found = np.uint16(found + (samples[index] == wanted))
        count = int(found) - (0 if level else hidden)
        if remaining <= count:
            within = remaining / max(count, 1)
            return level - 0.5 + within if level else within / 2
        remaining -= count
    return 255.0


@vectorised
def _mark(change: Bytes, lower: float, threshold: float, share: Floats) -> tuple[int, int]:
    """Turn `change` into 1 above the threshold and 0 below. Count that, and what passes `lower`."""
    low, high = np.uint8(min(lower, 255.0)), np.uint8(min(threshold, 255.0))
    changed = moved = np.uint16(0)
    for y in range(len(change)):
        row = change[y]
        for x in range(len(row)):
            changed = np.uint16(changed + (row[x] > low))
            moved = np.uint16(moved + (row[x] > high))
            row[x] = row[x] > high
    _coarsen(change, share)
    return int(changed), int(moved)
