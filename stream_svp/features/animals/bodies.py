"""From a tick's ragged points to whole bodies.

A point is a complex number, x + iy, so a turn is a product. The skeleton's usual shape is laid
over whichever parts are seen (a weighted Procrustes fit). That gives a centre and a heading which
do not jump as parts come and go, and a place for each part that is hidden.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_svp.errors import InputError
from stream_svp.frames import MAX_PARTS
from stream_svp.numeric import Doubles

Points = NDArray[np.complex128]
MISSING = complex(np.nan, np.nan)
MAX_KEY_PARTS = 16

_JUMP = 0.2  # body lengths from where a part is in the rest of its tick
_STRAY = 1.0  # body lengths from where the other parts say that a part should be
_SIZE_SECONDS = 60.0  # over which the animals' size is averaged
_SHAPE_SECONDS = 5.0  # in which a hidden part drifts back to its usual place
_TINY = 1e-9


@dataclass(frozen=True)
class Skeleton:
    """The usual shape of the animals in training, in body lengths, with the body along x."""

    parts: tuple[str, ...]
    """The first `MAX_KEY_PARTS` are described one by one. They are spread over the body."""
    x: tuple[float, ...]
    y: tuple[float, ...]
    weights: tuple[float, ...]
    """High for the trunk, and low for a tail or a paw."""
    length: float
    """Of a body, in pixels. It is the first guess at each video's."""

    def __post_init__(self) -> None:
        sizes = {len(self.parts), len(set(self.parts)), len(self.x), len(self.y), len(self.weights)}
        numbers = np.array([*self.x, *self.y, *self.weights, self.length])
        shaped = len(sizes) == 1 and 1 <= len(self.parts) <= MAX_PARTS
        if not (shaped and np.isfinite(numbers).all() and min(*self.weights, self.length) > 0):
            raise InputError("the animals' skeleton is impossible")

    @cached_property
    def shape(self) -> Points:
        return np.array(list(map(complex, self.x, self.y)))


class Fit(NamedTuple):
    """`centre + turn * shape` lies over the points. Each field has a value for each animal."""

    centre: Points
    turn: Points
    """Its size is the body's length. It is 0 if the parts that are seen do not show it."""
    spread: Doubles
    """How well they show it."""


def fit(points: Points, shape: Points, weights: Doubles) -> Fit:
    seen = points == points
    weights, points = weights * seen, np.where(seen, points, 0)
    total = np.maximum(weights.sum(axis=1), _TINY)
    middle, usual_middle = (weights * points).sum(axis=1) / total, weights @ shape / total
    arms = shape - usual_middle[:, None]
    spread = (weights * np.abs(arms) ** 2).sum(axis=1)
    spread[spread < _TINY] = 0
    product = (weights * (points - middle[:, None]) * arms.conj()).sum(axis=1)
    turn = product * (spread > 0) / np.maximum(spread, _TINY)
    return Fit(middle - turn * usual_middle, turn, spread)


class Tick(NamedTuple):
    """Each field has a row for each animal. Lengths are in body lengths, and times in seconds."""

    centre: Points
    heading: Points
    """Of size 1, or 0 until it is known."""
    posture: Points
    """Each part as the animal sees it: from its centre, with its heading along x."""
    seen: Doubles
    """The share of the tick's frames that had each part."""
    unseen_for: Doubles
    """It is infinite for an animal that has never been seen."""
    velocity: Points
    turning: Doubles
    part_speeds: Doubles
    jitter: Doubles
    """How far the parts strayed within the tick."""


class Bodies:
    def __init__(self, skeleton: Skeleton, animals: int, tick_seconds: float) -> None:
        self._shape, self._weights = skeleton.shape, np.array(skeleton.weights)
        self._usually_apart = np.abs(self._shape[:, None] - self._shape)
        self._seconds = tick_seconds
        self._length, self._evidence = skeleton.length, 0.0
        self._centre = np.zeros(animals, np.complex128)
        self._heading = np.zeros(animals, np.complex128)
        self._posture = np.tile(self._shape, (animals, 1))
        self._points = np.full(self._posture.shape, MISSING)
        self._unseen_for = np.full(animals, np.inf)

    def update(self, frames: Points) -> Tick:
        """`frames` is by frame, animal and part."""
        jump = _JUMP * self._length if self._evidence else np.inf
        points = self._without_strays(_steadied(frames, jump))
        seen = points == points
        present = seen.any(axis=1)
        found = fit(points, self._shape, self._weights)
        self._measure_length(found)

        turned = np.abs(found.turn) > _TINY * self._length
        heading = np.where(
            turned, found.turn / np.maximum(np.abs(found.turn), _TINY), self._heading
        )
        offsets = points - heading[:, None] * self._length * self._shape
        centre = np.where(present, _mean(offsets, self._weights), self._centre)
        posture = (points - centre[:, None]) * heading.conj()[:, None] / self._length
        kept = np.exp(-self._seconds / _SHAPE_SECONDS)
        posture = np.where(seen, posture, self._shape + kept * (self._posture - self._shape))

        moves = (points - self._points) / (self._length * self._seconds)
        velocity = _mean(moves, self._weights)
        turning = np.angle(heading * self._heading.conj() + _TINY) * (self._unseen_for == 0)
        scatter = np.minimum(np.abs(frames - points) / self._length, _STRAY)
        self._centre, self._heading, self._posture, self._points = centre, heading, posture, points
        self._unseen_for = np.where(present, 0, self._unseen_for + self._seconds)
        return Tick(
            centre=np.asarray(centre / self._length, np.complex128),
            heading=heading,
            posture=posture,
            seen=(frames == frames).mean(axis=0) * seen,
            unseen_for=self._unseen_for,
            velocity=velocity,
            turning=turning / self._seconds,
            part_speeds=np.abs(np.where(moves == moves, moves, velocity[:, None])),
            jitter=_mean(np.fmax(scatter, 0).mean(axis=0) + 0 * points, self._weights).real,
        )

    def _without_strays(self, points: Points) -> Points:
        """Drop a part that has jumped onto another animal or a reflection."""
        apart = np.abs(points[:, :, None] - points[:, None]) / self._length
        too_far = (apart > self._usually_apart + _STRAY).sum(axis=2)
        seen = (points == points).sum(axis=1, keepdims=True)
        stray = too_far > np.maximum((seen - 1) / 2, 1)
        # If most parts seem to stray, it is the length that is wrong.
        stray &= stray.sum(axis=1, keepdims=True) < seen / 2
        return np.where(stray, MISSING, points) if self._evidence else points

    def _measure_length(self, found: Fit) -> None:
        """A running mean of the logarithm, shared by the animals so that their sizes compare."""
        weights = found.spread * (np.abs(found.turn) > _TINY)
        if total := weights.sum():
            ratios = np.log(np.maximum(np.abs(found.turn), _TINY) / self._length)
            self._evidence = self._evidence * np.exp(-self._seconds / _SIZE_SECONDS) + total
            self._length *= float(np.exp(weights @ ratios / self._evidence))


def _steadied(frames: Points, jump: float) -> Points:
    """Each part's mean place in the tick, leaving out a frame in which it jumped."""
    seen = frames == frames
    apart = np.fmax(np.abs(frames[:, None] - frames), 0).sum(axis=1)
    middle = np.where(seen, apart, np.inf).argmin(axis=0)
    near = np.abs(frames - np.take_along_axis(frames, middle[None], axis=0)) <= jump
    counts = near.sum(axis=0)
    return np.where(counts, np.where(near, frames, 0).sum(axis=0) / np.maximum(counts, 1), MISSING)


def _mean(values: Points, weights: Doubles) -> Points:
    """Over each animal's parts that have a value. It is 0 if none has."""
    seen = values == values
    return np.asarray(np.where(seen, values, 0) @ weights / np.maximum(seen @ weights, _TINY))
