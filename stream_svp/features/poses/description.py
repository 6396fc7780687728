"""One tick's bodies as numbers: each animal's posture and movement, and its nearest neighbour."""

import numpy as np

from stream_svp.features.poses.bodies import MAX_KEY_PARTS, Bodies, Skeleton, Tick
from stream_svp.numeric import Doubles, Floats

_LANDMARKS = 5  # parts whose distances to the same parts of a neighbour are all measured
_FAR = 10.0  # body lengths
_SLOW = 0.1  # body lengths, or radians, a second
_LONG_UNSEEN = 10.0  # seconds


def width(skeleton: Skeleton, animals: int, named: bool) -> int:
    frames = np.zeros((1, animals, len(skeleton.parts)), np.complex128)
    return len(describe(Bodies(skeleton, animals, 1.0).update(frames), skeleton, named))


def describe(tick: Tick, skeleton: Skeleton, named: bool) -> Floats:
    """The least and the most of each value over the animals do not depend on which is which."""
    rows = _alone(tick, skeleton)
    if len(rows) == 1:
        return np.asarray(rows[0], np.float32)
    rows = np.hstack([rows, _together(tick)])
    pooled = [rows.min(axis=0), rows.max(axis=0)]
    pooled += [rows.mean(axis=0)] if len(rows) > 2 else []
    return np.concatenate([*pooled, *(rows if named else [])], dtype=np.float32)


def _alone(tick: Tick, skeleton: Skeleton) -> Doubles:
    bend = (tick.posture - skeleton.shape)[:, :MAX_KEY_PARTS]
    velocity = tick.velocity * tick.heading.conj()
    speeds = [velocity.real, np.abs(velocity.imag), np.abs(tick.velocity), np.abs(tick.turning)]
    return np.column_stack(
        [
            np.clip(bend.real, -1, 1),
            np.minimum(np.abs(bend.imag), 1),
            tick.seen[:, :MAX_KEY_PARTS],
            np.log1p(np.minimum(tick.unseen_for, _LONG_UNSEEN)),
            _eased(np.column_stack([*speeds, tick.part_speeds[:, :MAX_KEY_PARTS]])),
            _eased(30 * tick.jitter),
        ]
    )


def _together(tick: Tick) -> Doubles:
    animals = len(tick.centre)
    known = np.isfinite(tick.unseen_for)
    apart = np.abs(tick.centre[:, None] - tick.centre)
    apart[~(known[:, None] & known) | np.eye(animals, dtype=bool)] = np.inf
    other = apart.argmin(axis=1)
    distance = apart.min(axis=1)
    paired = np.isfinite(distance)

    points = tick.centre[:, None] + tick.heading[:, None] * tick.posture[:, :MAX_KEY_PARTS]
    gaps = np.abs(points[:, :, None] - points[other][:, None])
    gaps[~paired] = np.inf
    lengths = [distance, gaps.min(axis=(1, 2)), gaps.min(axis=2)]
    lengths.append(gaps[:, :_LANDMARKS, :_LANDMARKS].reshape(animals, -1))

    towards = (tick.centre[other] - tick.centre) / np.maximum(distance, 1e-9)
    bearing = towards * tick.heading.conj()
    alignment = tick.heading[other] * tick.heading.conj() * paired
    approach = tick.velocity * towards.conj()
    closing = (tick.velocity - tick.velocity[other]) * towards.conj()
    speeds = [approach.real, np.abs(approach.imag), closing.real, np.abs(closing)]
    return np.column_stack(
        [
            np.log(0.1 + np.minimum(np.column_stack(lengths), _FAR)),
            bearing.real,
            np.abs(bearing.imag),
            alignment.real,
            _eased(np.column_stack(speeds)),
        ]
    )


def _eased(speeds: Doubles) -> Doubles:
    """Like a logarithm, so that grooming still shows beside running, and a jump is not enormous."""
    return np.asarray(np.arcsinh(speeds / _SLOW))
