"""The paper's features: space-time interest points with HOG/HOF descriptors (Laptev, 2008)."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, cast

import cv2
import numpy as np

from stream_svp.features.kinds import OfPictures
from stream_svp.features.observations import Measurement
from stream_svp.features.resampling import check_rate
from stream_svp.features.view import View
from stream_svp.frames import AnyFrame, as_picture
from stream_svp.numeric import Bytes, Floats, compiled
from stream_svp.paper import harris
from stream_svp.paper.harris import GRADIENT_DELAY, LOOK_AHEAD, Delay, Harris3D

WIDTH, HEIGHT = 160, 120
LEVELS = 3
SIGMAS = (2.0, math.sqrt(8))
TAUS = (math.sqrt(2), 2.0)
MAX_POINTS = 100
"""In one frame; the strongest are kept."""

_HOG, _HOF = 72, 90  # 3 x 3 x 2 cells, of 4 and of 5 bins
_STILL_FLOW = 0.25  # pixels a frame
_CENTRE_AGE = LOOK_AHEAD - GRADIENT_DELAY


@dataclass(frozen=True)
class StipFeatures(OfPictures):
    rate: float
    """Frames a second; each is a tick."""
    kind: ClassVar[str] = "stip"

    def __post_init__(self) -> None:
        check_rate(self.rate)

    @property
    def tick_seconds(self) -> float:
        return 1 / self.rate

    @property
    def value_width(self) -> int:
        return 0

    @property
    def channel_widths(self) -> tuple[int, ...]:
        return (_HOG + _HOF,)

    def describe(self) -> str:
        return (
            f"STIP with HOG/HOF, {WIDTH}x{HEIGHT} at {self.rate:g} fps, "
            f"looking {LOOK_AHEAD} frames ahead"
        )

    def extractor(self, first: AnyFrame, view: View) -> "StipExtractor":
        return StipExtractor()


class StipExtractor:
    def __init__(self) -> None:
        self._levels = [Level() for _ in range(LEVELS)]
        self._picture: Floats = np.zeros(0, np.float32)
        self._frames = 0

    def push(self, frame: AnyFrame) -> list[Measurement]:
        """Returns the points of LOOK_AHEAD frames ago."""
        self._picture = np.divide(as_picture(frame).grey(WIDTH, HEIGHT), 255, dtype=np.float32)
        return self._advance()

    def finish(self) -> list[Measurement]:
        return [tick for _ in range(LOOK_AHEAD if self._frames else 0) for tick in self._advance()]

    def _advance(self) -> list[Measurement]:
        picture = self._picture
        found: list[tuple[Level, InterestPoint]] = []
        for level in self._levels:
            found += [(level, point) for point in level.push(picture)]
            picture = cast(Floats, cv2.pyrDown(picture))
        self._frames += 1
        if self._frames <= LOOK_AHEAD:
            return []
        found.sort(key=lambda pair: -pair[1].response)
        rows = [level.describe(point) for level, point in found[:MAX_POINTS]]
        descriptors = np.array(rows, np.uint8).reshape(-1, _HOG + _HOF)
        return [Measurement(np.zeros(0, np.float32), descriptors)]


class InterestPoint(NamedTuple):
    y: int
    x: int
    sigma: float
    tau: float
    response: float


class Level:
    """One level of the pyramid, at all its scales."""

    def __init__(self) -> None:
        self._detectors = {sigma: [Harris3D(sigma, tau) for tau in TAUS] for sigma in SIGMAS}
        self._fields = Delay(2 * _CENTRE_AGE)

    def push(self, picture: Floats) -> list[InterestPoint]:
        points = []
        for sigma, detectors in self._detectors.items():
            blurred = harris.blur(picture, sigma)
            for detector in detectors:
                peaks = detector.push(blurred).tolist()
                points += [
                    InterestPoint(int(y), int(x), sigma, detector.tau, r) for y, x, r in peaks
                ]
        finest = self._detectors[SIGMAS[0]][0]
        self._fields.push(_bin_fields(finest.picture, finest.moments, finest.sigma / finest.tau))
        return points

    def describe(self, point: InterestPoint) -> Bytes:
        """Of a point from the latest `push`, over 18 sigma by 18 sigma by 8 tau."""
        centre = self._fields.newest - _CENTRE_AGE
        reach, span = round(9 * point.sigma), round(4 * point.tau)
        return _describe(self._fields.arrays, centre, point.y, point.x, reach, span)


@compiled
def _bin_fields(picture: Floats, moments: Floats, pixels_per_frame: float) -> Floats:
    """For each pixel: the gradient's strength and bin, and the bin of its Lucas-Kanade flow."""
    height, width = picture.shape
    out = np.zeros((height, width, 3), np.float32)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            dx, dy = picture[y, x + 1] - picture[y, x - 1], picture[y + 1, x] - picture[y - 1, x]
            out[y, x, 0] = np.sqrt(dx * dx + dy * dy)
            out[y, x, 1] = _quadrant(dx * dx - dy * dy, 2 * dx * dy)  # the doubled angle: unsigned

            xx, yy = moments[harris.XX, y, x] + 1e-5, moments[harris.YY, y, x] + 1e-5
            xy, xt, yt = (
                moments[harris.XY, y, x],
                moments[harris.XT, y, x],
                moments[harris.YT, y, x],
            )
            scale = pixels_per_frame / (xx * yy - xy * xy)
            u, v = scale * (xy * yt - yy * xt), scale * (xy * xt - xx * yt)
            out[y, x, 2] = _quadrant(u, v) if u * u + v * v > _STILL_FLOW**2 else 4
    return out


@compiled
def _quadrant(x: float, y: float) -> int:
    return (0 if x > 0 else 2) if abs(x) > abs(y) else (1 if y > 0 else 3)


@compiled
def _describe(fields: Floats, centre: int, y: int, x: int, reach: int, span: int) -> Bytes:
    frames, height, width, _ = fields.shape
    values = np.zeros(_HOG + _HOF)
    for time in range(-span, span):
        field = fields[(centre + time) % frames]
        for v in range(max(y - reach, 1), min(y + reach, height - 1)):
            row = 9 * (time >= 0) + 3 * (3 * (v - y + reach) // (2 * reach))
            for u in range(max(x - reach, 1), min(x + reach, width - 1)):
                cell = row + 3 * (u - x + reach) // (2 * reach)
                values[4 * cell + int(field[v, u, 1])] += field[v, u, 0]
                values[_HOG + 5 * cell + int(field[v, u, 2])] += 1
    out = np.empty(len(values), np.uint8)
    for first, last in ((0, _HOG), (_HOG, _HOG + _HOF)):
        norm = np.sqrt(np.square(values[first:last]).sum()) + 1e-12
        for index in range(first, last):
            out[index] = round(255 * values[index] / norm)
    return out
