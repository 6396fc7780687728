"""Laptev's Harris3D at one spatial and one temporal scale, as a delay line.

Every stage gives one output for each input, some frames late. Each begins as if the first frame
had been shown for ever.
"""

import math
from typing import cast

import cv2
import numpy as np

from stream_svp.numeric import Floats, compiled

K = 0.0005
THRESHOLD = 1e-9
INTEGRATION = math.sqrt(2)
"""The second moments are gathered over this many times the scale of the derivatives."""

SMOOTHING_RADIUS, INTEGRATION_RADIUS = 5, 8
"""Frames. The same at every scale, so that all scales report the same frame together."""
GRADIENT_DELAY = SMOOTHING_RADIUS + 1
LOOK_AHEAD = GRADIENT_DELAY + INTEGRATION_RADIUS + 1

XX, YY, TT, XY, XT, YT = range(6)


class Delay:
    """The last `length` arrays."""

    def __init__(self, length: int) -> None:
        self._length = length
        self.arrays = np.zeros(0, np.float32)
        self.newest = 0

    def push(self, array: Floats) -> None:
        if not self.arrays.size:
            self.arrays = np.repeat(array[None], self._length, axis=0)
        self.newest = (self.newest + 1) % self._length
        self.arrays[self.newest] = array

    def ago(self, frames: int) -> Floats:
        return cast(Floats, self.arrays[(self.newest - frames) % self._length])


class TemporalBlur:
    def __init__(self, sigma: float, radius: int) -> None:
        kernel = cv2.getGaussianKernel(2 * radius + 1, sigma, cv2.CV_32F).ravel()
        self._kernels = [np.roll(kernel, newest + 1) for newest in range(len(kernel))]
        self._delay = Delay(len(kernel))

    def __call__(self, array: Floats) -> Floats:
        self._delay.push(array)
        rows = self._delay.arrays.reshape(len(self._kernels), -1)
        return cast(Floats, (self._kernels[self._delay.newest] @ rows).reshape(array.shape))


def blur(image: Floats, sigma: float) -> Floats:
    size = 2 * math.ceil(2.5 * sigma) + 1
    return cast(
        Floats, cv2.GaussianBlur(image, (size, size), sigma, borderType=cv2.BORDER_REPLICATE)
    )


class Harris3D:
    def __init__(self, sigma: float, tau: float) -> None:
        self.sigma, self.tau = sigma, tau
        self.moments = np.zeros(0, np.float32)
        """Products of derivatives, gathered in space only, GRADIENT_DELAY frames ago."""
        self._smooth = TemporalBlur(tau, SMOOTHING_RADIUS)
        self._gather = TemporalBlur(INTEGRATION * tau, INTEGRATION_RADIUS)
        self._smoothed = Delay(3)
        self._responses = Delay(3)

    @property
    def picture(self) -> Floats:
        """The smoothed picture of GRADIENT_DELAY frames ago."""
        return self._smoothed.ago(1)

    def push(self, blurred: Floats) -> Floats:
        """Take a picture blurred by `sigma`; return (y, x, response) of LOOK_AHEAD frames ago."""
        self._smoothed.push(self._smooth(blurred))
        after, now, before = map(self._smoothed.ago, range(3))
        products = _products(before, now, after, self.sigma, self.tau)
        self.moments = np.stack([blur(product, INTEGRATION * self.sigma) for product in products])
        self._responses.push(_response(self._gather(self.moments)))
        return _peaks(self._responses.ago(2), self._responses.ago(1), self._responses.ago(0))


@compiled
def _products(before: Floats, now: Floats, after: Floats, sigma: float, tau: float) -> Floats:
    """Of scale-normalised derivatives, so that one threshold serves every scale."""
    height, width = now.shape
    out = np.zeros((6, height, width), np.float32)
    space, time = np.float32(sigma / 2), np.float32(tau / 2)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            dx = space * (now[y, x + 1] - now[y, x - 1])
            dy = space * (now[y + 1, x] - now[y - 1, x])
            dt = time * (after[y, x] - before[y, x])
            out[XX, y, x], out[YY, y, x], out[TT, y, x] = dx * dx, dy * dy, dt * dt
            out[XY, y, x], out[XT, y, x], out[YT, y, x] = dx * dy, dx * dt, dy * dt
    return out


@compiled
def _response(moments: Floats) -> Floats:
    """det - k * trace^3."""
    _, height, width = moments.shape
    out = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            xx, yy, tt = moments[XX, y, x], moments[YY, y, x], moments[TT, y, x]
            xy, xt, yt = moments[XY, y, x], moments[XT, y, x], moments[YT, y, x]
            det = xx * (yy * tt - yt * yt) - xy * (xy * tt - xt * yt) + xt * (xy * yt - xt * yy)
            trace = np.float64(xx + yy + tt)
            out[y, x] = det - K * trace * trace * trace
    return out


@compiled
def _peaks(before: Floats, now: Floats, after: Floats) -> Floats:
    found = np.empty((now.size // 4 + 1, 3), np.float32)
    count = 0
    for y in range(1, now.shape[0] - 1):
        for x in range(1, now.shape[1] - 1):
            value = now[y, x]
            if value <= THRESHOLD:
                continue
            as_high = 0
            for v in range(y - 1, y + 2):
                for u in range(x - 1, x + 2):
                    as_high += (before[v, u] >= value) + (now[v, u] >= value)
                    as_high += after[v, u] >= value
            if as_high == 1:
                found[count, 0], found[count, 1], found[count, 2] = y, x, value
                count += 1
    return found[:count]
