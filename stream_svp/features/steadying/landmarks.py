"""Find how the whole of one picture has moved in a later one.

Corners are followed by optical flow, and a shift, turn and zoom is fitted to them. Something large
that crosses the scene fits such a motion too, so the fit is then put to a vote of every part of
the picture. Wrongly blaming the camera would hide a real action.
"""

from functools import cached_property
from typing import NamedTuple, cast

import cv2
import numpy as np

from stream_svp.numeric import Bytes, Doubles, Floats, Ints, compiled

WIDTH, HEIGHT = 160, 120

Motion = Doubles
"""A 3x3 matrix that takes a point of one picture to its place in another, in pixels."""
STILL: Motion = np.eye(3)

_CORNERS = np.array([[0, WIDTH, 0, WIDTH], [0, 0, HEIGHT, HEIGHT], [1, 1, 1, 1]], float)
_CELL = (15, 16)  # pixels; each gives its best corner
_RADIUS = 4
_PATCH = np.arange(-_RADIUS, _RADIUS + 1)
_VOTING_CELL = 10  # pixels

_LEAST_POINTS = 5
_ALIKE = 0.5  # squared correlation of a patch with itself in a later picture
_LEAST_SHIFT = 5e-4  # of a patch's energy; about 0.03 pixels
_FIT_ERROR = 0.5  # pixels
# The votes for a motion must span this much of the visible picture: across, down, and in area.
_LEAST_EXTENT, _LEAST_AREA = 0.45, 0.2


def reach(motion: Motion) -> float:
    """How far it moves the corner of the picture that it moves most, in pixels."""
    return float(np.hypot(*(motion @ _CORNERS - _CORNERS)[:2]).max())


class Comparison(NamedTuple):
    reach: float
    """Of the motion that fits best, or 0 if none does."""
    certain: bool
    """Whether the picture votes for that motion."""
    likeness: float
    """The correlation of the edges, once aligned. A change of light leaves it high."""


class Landmarks:
    """A picture, prepared to be found again. Masked parts are left out."""

    def __init__(self, picture: Bytes, visible: Bytes) -> None:
        self.picture = picture
        self._visible = cast(Bytes, cv2.erode(visible, np.ones((2 * _RADIUS + 3,) * 2, np.uint8)))
        self._points = _find_corners(picture, self._visible)
        self._bases = _patch_bases(picture, self._points)

    @property
    def is_blank(self) -> bool:
        return len(self._points) < _LEAST_POINTS

    def in_place(self, picture: Bytes) -> bool:
        """Whether the corners are plainly where they were. This is quick, and usually true."""
        found, unmoved = _count_in_place(picture, self._points, self._bases)
        return unmoved >= max(_LEAST_POINTS, 0.3 * len(self._points), 0.6 * found)

    def locate(self, picture: Bytes, last: Motion) -> Motion | None:
        """The motion to this picture: `last` itself unless that is outvoted, or None if lost."""
        if self.in_place(picture):
            return STILL
        detail = _detail(picture)
        motion = self._best_fit(detail, last)
        if motion is None:
            return None
        return motion if self._outvotes(motion, last, detail) else last

    def compare(self, picture: Bytes) -> Comparison:
        """With a picture of any age."""
        detail = _detail(picture)
        motion = STILL if self.in_place(picture) else self._best_fit(detail, STILL)
        aligned = _undone(detail, STILL if motion is None else motion)
        one, other = (
            cv2.blur(np.abs(image - np.float32(128)), (3, 3))[self._visible > 0]
            for image in (self._detail, aligned)
        )
        one, other = one - one.mean(), other - other.mean()
        likeness = float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-6))
        if motion is None:
            return Comparison(0.0, False, likeness)
        return Comparison(reach(motion), self._outvotes(motion, STILL, detail), likeness)

    @cached_property
    def _detail(self) -> Bytes:
        return _detail(self.picture)

    def _best_fit(self, detail: Bytes, guess: Motion) -> Motion | None:
        if self.is_blank:
            return None
        agreeing, motion = self._fit(detail, guess)
        if agreeing < len(self._points) / 2:  # perhaps too far for optical flow to follow
            agreeing_afar, afar = self._fit(detail, self._jump_to(detail))
            if agreeing_afar > agreeing:
                agreeing, motion = agreeing_afar, afar
        return motion if agreeing >= max(_LEAST_POINTS, 0.2 * len(self._points)) else None

    def _fit(self, detail: Bytes, guess: Motion) -> tuple[int, Motion]:
        """How many corners agree on a motion, and that motion."""
        before = self._points.astype(np.float32)
        after, followed, _ = cv2.calcOpticalFlowPyrLK(
            self._detail,
            detail,
            before,
            (before @ guess[:2, :2].T + guess[:2, 2]).astype(np.float32),
            winSize=(11, 11),
            maxLevel=2,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        after = cast(Floats, after)
        found = (followed[:, 0] > 0) & _look_alike(self._detail, detail, before, after)
        if found.sum() < _LEAST_POINTS:
            return 0, guess
        matrix, agreeing = cv2.estimateAffinePartial2D(
            before[found], after[found], ransacReprojThreshold=_FIT_ERROR, maxIters=100
        )
        if matrix is None:
            return 0, guess
        return int(agreeing.sum()), np.vstack([matrix, [0, 0, 1]])

    def _jump_to(self, detail: Bytes) -> Motion:
        """The shift, of up to half the picture, at which the two match best."""
        one, other = (
            cv2.pyrDown(image).astype(np.float32) - 128 for image in (self._detail, detail)
        )
        padded = np.pad(other, ((HEIGHT // 4,), (WIDTH // 4,)))
        *_, (left, top) = cv2.minMaxLoc(cv2.matchTemplate(padded, one, cv2.TM_CCORR))
        x, y = 2 * left - WIDTH // 2, 2 * top - HEIGHT // 2
        return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]])

    def _outvotes(self, motion: Motion, rival: Motion, detail: Bytes) -> bool:
        """A cell votes for the motion that explains it, and explains it much the better."""
        known = self._detail.astype(np.float32) - 128
        energy = _by_cell(known**2)
        error, rivals_error = (
            _by_cell((_undone(detail, candidate) - 128 - known) ** 2)
            for candidate in (motion, rival)
        )
        seen = _by_cell(self._visible.astype(np.float32)) > 128
        ayes = seen & (1.5 * error + 1 < rivals_error) & (error < energy / 2)
        noes = seen & (1.5 * rivals_error + 1 < error) & (rivals_error < energy / 2)
        if ayes.sum() < max(_LEAST_POINTS, 2 * noes.sum()):
            return False
        voters, everywhere = np.argwhere(ayes).astype(np.int32), np.argwhere(seen)
        low, high = np.quantile(voters, [0.05, 0.95], axis=0)  # without a stray vote or two
        wide = (high - low >= _LEAST_EXTENT * np.ptp(everywhere, axis=0)).all()
        return bool(wide and cv2.contourArea(cv2.convexHull(voters)) >= _LEAST_AREA * seen.sum())


def _detail(picture: Bytes) -> Bytes:
    """The picture's edges at a standard contrast, whatever the light."""
    smooth = cv2.GaussianBlur(picture.astype(np.float32), (3, 3), 0)
    edges = smooth - cv2.blur(smooth, (9, 9))
    contrast = cv2.blur(np.abs(edges), (21, 21))
    return cast(Bytes, cv2.convertScaleAbs(np.clip(24 * edges / (contrast + 1), -127, 127) + 128))


def _undone(detail: Bytes, motion: Motion) -> Floats:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    image = detail.astype(np.float32)
    return cast(
        Floats, cv2.warpAffine(image, motion[:2], (WIDTH, HEIGHT), flags=flags, borderValue=(128,))
    )


def _by_cell(values: Floats) -> Floats:
    size = (WIDTH // _VOTING_CELL, HEIGHT // _VOTING_CELL)
    return cast(Floats, cv2.resize(values, size, interpolation=cv2.INTER_AREA))


def _find_corners(picture: Bytes, visible: Bytes) -> Ints:
    """The x and y of the best corner in each cell, if it stands out from the noise."""
    image = picture.astype(np.float32)
    strength = cv2.cornerMinEigenVal(image, 2 * _RADIUS - 1) * (visible > 0)
    margin = _RADIUS + 2
    strength[:margin] = strength[-margin:] = strength[:, :margin] = strength[:, -margin:] = 0
    noise = np.median(np.abs(cv2.Sobel(image, cv2.CV_32F, 2, 2)[::2, ::2])) / 4
    rows, columns = HEIGHT // _CELL[0], WIDTH // _CELL[1]
    grid = strength.reshape(rows, _CELL[0], columns, _CELL[1]).swapaxes(1, 2)
    cells = grid.reshape(rows * columns, -1)
    chosen = np.flatnonzero(cells.max(axis=1) > 1.5 * noise**2 + 0.3)
    row, column = np.divmod(chosen, columns)
    y, x = np.divmod(cells[chosen].argmax(axis=1), _CELL[1])
    return np.column_stack([column * _CELL[1] + x, row * _CELL[0] + y])


def _patch_bases(picture: Bytes, points: Ints) -> Floats:
    """For each corner, four orthonormal patches: flat, itself, and how a shift would change it."""
    image = picture.astype(np.float32)
    layers = np.dstack([np.ones_like(image), image, *np.gradient(image)])
    patches = layers[points[:, 1, None, None] + _PATCH[:, None], points[:, 0, None, None] + _PATCH]
    bases = np.linalg.qr(patches.reshape(len(points), len(_PATCH) ** 2, 4)).Q
    return np.ascontiguousarray(bases, np.float32)


def _look_alike(one: Bytes, other: Bytes, before: Floats, after: Floats) -> np.ndarray:
    """For each point, whether its patch is much the same in both pictures."""
    offsets = np.dstack(np.meshgrid(_PATCH, _PATCH)).reshape(-1, 2).astype(np.float32)
    old, new = (
        cv2.remap(image, points[:, None] + offsets, None, cv2.INTER_LINEAR).astype(np.float32)
        for image, points in ((one, before), (other, after))
    )
    old, new = old - old.mean(axis=1, keepdims=True), new - new.mean(axis=1, keepdims=True)
    shared = np.maximum((old * new).sum(axis=1), 0)
    return np.asarray(shared**2 > _ALIKE * (old**2).sum(axis=1) * (new**2).sum(axis=1))


@compiled
def _count_in_place(picture: Bytes, points: Ints, bases: Floats) -> tuple[int, int]:
    """How many patches look as they did, and how many of those show no sign of a shift."""
    found = unmoved = 0
    for index in range(len(points)):
        x, y, basis = points[index, 0], points[index, 1], bases[index]
        flat = same = down = across = energy = 0.0
        for row in range(2 * _RADIUS + 1):
            for column in range(2 * _RADIUS + 1):
                value = float(picture[y + row - _RADIUS, x + column - _RADIUS])
                weights = basis[row * (2 * _RADIUS + 1) + column]
                flat, same = flat + value * weights[0], same + value * weights[1]
                down, across = down + value * weights[2], across + value * weights[3]
                energy += value * value
        energy -= flat * flat
        if same * same > _ALIKE * energy > 1:
            found += 1
            # Noise spreads over all 81 directions of a patch; a shift lies along these two.
            shift = down * down + across * across
            unmoved += shift < max(_LEAST_SHIFT * energy, (energy - same * same) / 6)
    return found, unmoved
