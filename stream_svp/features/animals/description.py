"""One tick's bodies as numbers: each animal's posture and movement, and its nearest neighbour.

A tracker's animals come in no useful order, so they are ordered by role. Of the closest two, the
one that points more at the other comes first. A larger group adds the least, mean and most of each
value, so the width does not grow with the number of animals.
"""

import numpy as np

from stream_svp.features.animals.bodies import MAX_KEY_PARTS, Bodies, Skeleton, Tick
from stream_svp.numeric import Doubles, Floats, Ints

_LANDMARKS = 5  # parts whose distances to the same parts of a neighbour are all measured
_TOUCHING, _REACH, _FAR = 0.1, 0.3, 10.0  # body lengths
_SLOW = 0.1  # body lengths, or radians, a second
_TREMBLE = 0.003  # body lengths
_GONE = 10.0  # seconds; an animal that is unseen for less is taken to be where it was
_ROLE_SECONDS = 0.25  # so that two animals side by side do not trade places at every tick


def width(skeleton: Skeleton, animals: int, named: bool) -> int:
    frames = np.zeros((1, animals, len(skeleton.parts)), np.complex128)
    tick = Bodies(skeleton, animals, tick_seconds=1).update(frames)
    return len(AnimalDescriber(skeleton, named, tick_seconds=1).describe(tick))


class AnimalDescriber:
    def __init__(self, skeleton: Skeleton, named: bool, tick_seconds: float) -> None:
        self._skeleton = skeleton
        self._named = named
        self._memory = np.exp(-tick_seconds / _ROLE_SECONDS)
        self._interest = np.zeros(1)

    def describe(self, tick: Tick) -> Floats:
        rows = _alone(tick, self._skeleton)
        values = []
        if len(rows) > 1:
            other, distance = _neighbours(tick)
            together, interest = _together(tick, other, distance)
            rows = np.hstack([rows, together])
            self._interest = self._memory * self._interest + interest
            first = int(np.lexsort((-self._interest, tick.unseen_for > _GONE, distance))[0])
            values += [rows[first], rows[other[first]]]
        if len(rows) > 2:
            values += [rows.min(axis=0), rows.mean(axis=0), rows.max(axis=0)]
        if len(rows) == 1 or self._named:
            values += [rows.ravel(), _sides(tick)]
        return np.concatenate(values, dtype=np.float32)


def _alone(tick: Tick, skeleton: Skeleton) -> Doubles:
    bend = (tick.posture - skeleton.shape)[:, :MAX_KEY_PARTS]
    velocity = tick.velocity * tick.heading.conj()
    speeds = [velocity.real, np.abs(velocity.imag), np.abs(tick.velocity), np.abs(tick.turning)]
    return np.column_stack(
        [
            np.clip(bend.real, -1, 1),
            np.minimum(np.abs(bend.imag), 1),
            tick.seen[:, :MAX_KEY_PARTS],
            np.log1p(np.minimum(tick.unseen_for, _GONE)),
            _eased(np.column_stack([*speeds, tick.part_speeds[:, :MAX_KEY_PARTS]])),
            np.arcsinh(tick.jitter / _TREMBLE),
        ]
    )


def _sides(tick: Tick) -> Doubles:
    """Only these tell left from right: which way each animal turns, and steps aside."""
    return _eased(np.concatenate([tick.turning, (tick.velocity * tick.heading.conj()).imag]))


def _neighbours(tick: Tick) -> tuple[Ints, Doubles]:
    """Each animal's nearest, and how far that is. The distance is infinite if either is gone."""
    here = tick.unseen_for <= _GONE
    apart = np.abs(tick.centre[:, None] - tick.centre)
    apart[~(here[:, None] & here)] = np.inf
    # Leaving the diagonal out, so that not even a lone animal is its own neighbour.
    count = len(here)
    others = (np.arange(count)[:, None] + np.arange(1, count)) % count
    apart = np.take_along_axis(apart, others, axis=1)
    return others[np.arange(count), apart.argmin(axis=1)], apart.min(axis=1)


def _together(tick: Tick, other: Ints, distance: Doubles) -> tuple[Doubles, Doubles]:
    """The values, and how much each animal points at its neighbour."""
    paired = np.isfinite(distance)
    points = tick.centre[:, None] + tick.heading[:, None] * tick.posture[:, :MAX_KEY_PARTS]
    nearness = np.exp(-np.abs(points[:, :, None] - points[other][:, None]) / _REACH)
    nearness[~paired] = 0

    towards = (tick.centre[other] - tick.centre) / np.maximum(distance, 1e-9)
    bearing = towards * tick.heading.conj()
    alignment = tick.heading[other] * tick.heading.conj() * paired
    approach = tick.velocity * towards.conj()
    closing = (tick.velocity - tick.velocity[other]) * towards.conj()
    speeds = _eased(
        np.column_stack([approach.real, np.abs(approach.imag), closing.real, np.abs(closing)])
    )
    values = [
        np.log(_TOUCHING + np.minimum(distance, _FAR)),
        nearness.max(axis=(1, 2)),
        nearness.max(axis=2),
        nearness[:, :_LANDMARKS, :_LANDMARKS].reshape(len(other), -1),
        bearing.real,
        np.abs(bearing.imag),
        alignment.real,
        speeds,
    ]
    # An animal that is a single point has no heading, but it still moves.
    return np.column_stack(values), np.where(tick.heading == 0, speeds[:, 0], bearing.real)


def _eased(speeds: Doubles) -> Doubles:
    """Like a logarithm, so that grooming still shows beside running, and a jump is not enormous."""
    return np.asarray(np.arcsinh(speeds / _SLOW))
