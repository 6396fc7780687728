"""A jointed body, and the postures that it takes.

The body faces along y, with z up. Lengths are in metres, and angles in degrees.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from stream_svp.for_trainer.measuring import (
    ANKLES,
    ELBOWS,
    HEAD,
    HIPS,
    KNEES,
    POINTS,
    SHOULDERS,
    WRISTS,
)
from stream_svp.numeric import Doubles


class Posture(NamedTuple):
    pitch: float = 0.0
    """Of the pelvis, forward."""
    lean: float = 0.0
    twist: float = 0.0
    """About the body's own length."""
    spine: float = 0.0
    left_hip: float = 0.0
    right_hip: float = 0.0
    left_knee: float = 0.0
    right_knee: float = 0.0
    legs_apart: float = 4.0
    left_shoulder: float = 0.0
    right_shoulder: float = 0.0
    left_elbow: float = 10.0
    right_elbow: float = 10.0
    arms_apart: float = 8.0


class Lowered(Posture):
    """One in which the knees, the seat or the trunk bear the weight, on the floor or on a bed."""


LEGS, ARMS = slice(4, 8), slice(9, 13)
"""The fields that flex them."""


def joints(angles: Doubles, yaw: Doubles, height: float) -> Doubles:
    """For each row of a posture's angles: the body's points, from the middle of the hips."""
    pitch, lean, twist, spine, *_ = radians = np.radians(angles).T
    hips, knees, legs_apart = radians[4:6], radians[6:8], radians[8]
    shoulders, elbows, arms_apart = radians[9:11], radians[11:13], radians[13]
    points = np.zeros((len(angles), POINTS, 3))
    neck = -0.12 * _hanging(-spine / 3, 0) - 0.17 * _hanging(-spine, 0)
    points[:, HEAD] = neck - 0.1 * _hanging(-1.3 * spine - 0.45, 0)
    for side, sign in enumerate((-1, 1)):
        hip = points[:, HIPS[side]] = np.array([0.055 * sign, 0, 0])
        knee = points[:, KNEES[side]] = hip + 0.24 * _hanging(hips[side], sign * legs_apart)
        points[:, ANKLES[side]] = knee + 0.24 * _hanging(hips[side] - knees[side], 0)
        shoulder = points[:, SHOULDERS[side]] = neck + np.array([0.1 * sign, 0, 0])
        raised = shoulders[side] - spine
        elbow = points[:, ELBOWS[side]] = shoulder + 0.16 * _hanging(raised, sign * arms_apart)
        points[:, WRISTS[side]] = elbow + 0.16 * _hanging(
            raised + elbows[side], sign * arms_apart / 2
        )
    turn = rotation(2, yaw) @ rotation(0, -pitch) @ rotation(1, lean) @ rotation(2, twist)
    return np.asarray(height * points @ turn.swapaxes(1, 2))


def rotation(axis: int, angles: Doubles) -> Doubles:
    """One matrix for each angle, in radians."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrices = np.zeros((len(angles), 3, 3))
    matrices[:, axis, axis] = 1
    matrices[:, first, first] = matrices[:, second, second] = np.cos(angles)
    matrices[:, second, first], matrices[:, first, second] = np.sin(angles), -np.sin(angles)
    return matrices


def _hanging(forward: Doubles, outward: Doubles | float) -> Doubles:
    """The direction of a limb that hangs down, once swung forward and outward."""
    out = np.broadcast_to(outward, forward.shape)
    return np.column_stack(
        [np.sin(out), np.sin(forward) * np.cos(out), -np.cos(forward) * np.cos(out)]
    )


Range = tuple[float, float]
Maker = Callable[[Generator], Posture]


def _family(
    pitch: Range,
    thigh: Range,
    knee: Range,
    spine: Range = (0, 15),
    arm: Range = (-5, 25),
    elbow: Range = (5, 60),
    apart: Range = (2, 14),
    uneven: float = 5,
    kind: type[Posture] = Posture,
) -> Maker:
    """`thigh` and `arm` are measured from straight down, however the pelvis is pitched."""

    def make(random: Generator) -> Posture:
        tilt, hip, bend, back, shoulder, lower, legs = (
            random.uniform(*span) for span in (pitch, thigh, knee, spine, arm, elbow, apart)
        )
        hips, knees, shoulders, elbows = (
            value + random.normal(0, spread, 2)
            for value, spread in (
                (tilt + hip, uneven),
                (bend, uneven),
                (tilt + back + shoulder, 12),
                (lower, 12),
            )
        )
        return kind._make(
            [
                tilt,
                random.normal(0, 3),
                0,
                back,
                *hips,
                *abs(knees),
                legs,
                *shoulders,
                *abs(elbows),
                random.uniform(4, 25),
            ]
        )

    return make


standing = _family((-3, 6), (0, 5), (0, 8), spine=(0, 22), apart=(1, 8), uneven=3)
striding = _family((5, 22), (0, 12), (0, 15), spine=(5, 25), apart=(1, 8), uneven=3)
reaching = _family((-5, 15), (0, 5), (0, 8), arm=(60, 175), elbow=(0, 100), uneven=3)
bending = _family((40, 90), (5, 35), (5, 55), spine=(10, 40), elbow=(0, 30))
squatting = _family((10, 50), (70, 105), (110, 150), spine=(5, 35), arm=(0, 60), apart=(5, 30))
crouching = _family((20, 50), (35, 60), (55, 95), spine=(5, 30), arm=(-20, 50))
sitting = _family((-15, 15), (75, 92), (65, 105), spine=(0, 25), elbow=(40, 100))
on_stool = _family((-5, 25), (95, 120), (85, 130), spine=(10, 35), elbow=(40, 100), apart=(5, 30))
reclining = _family((-48, -20), (72, 95), (20, 90), elbow=(30, 100))
stooping = _family((30, 60), (80, 90), (80, 105), spine=(15, 45), elbow=(0, 50))
_lowered = partial(_family, kind=Lowered)
kneeling = _lowered((0, 25), (0, 25), (95, 115))
on_heels = _lowered((0, 30), (62, 75), (152, 162), arm=(10, 40))
on_all_fours = _lowered((65, 92), (-5, 30), (90, 120), spine=(0, 15), arm=(0, 25), elbow=(0, 30))
bowing = _lowered((90, 110), (35, 60), (125, 150), spine=(15, 35), arm=(40, 80), elbow=(10, 80))
plank = _lowered((68, 78), (-76, -66), (0, 8), spine=(0, 5), arm=(0, 10), elbow=(0, 10), uneven=1)
on_floor = _lowered((-25, 15), (88, 135), (0, 95), spine=(5, 35), arm=(-40, 40), apart=(3, 40))
propped = _lowered((-60, -40), (90, 120), (5, 70), spine=(10, 30), arm=(-35, 0), elbow=(20, 90))


def on_back(random: Generator) -> Posture:
    hips = random.choice([3, random.uniform(10, 75)]) * random.uniform(0.4, 1, 2)
    arms = random.choice([10, 10, 60, 160], 2) + random.normal(0, 12, 2)
    return Lowered._make(
        [
            random.uniform(-92, -80),
            0,
            random.normal(0, 12),
            random.uniform(0, 12),
            *hips,
            *(1.9 * hips),
            random.uniform(2, 18),
            *abs(arms),
            *random.uniform(0, 100, 2),
            random.uniform(5, 70),
        ]
    )


def on_front(random: Generator) -> Posture:
    arms = random.choice([0, 165], 2) + random.normal(0, 8, 2)
    return Lowered._make(
        [
            random.uniform(84, 92),
            0,
            random.normal(0, 15),
            random.uniform(-15, 3),
            *random.uniform(-3, 14, 2),
            *random.uniform(0, 45, 2),
            random.uniform(2, 20),
            *arms,
            *random.uniform(0, 30, 2),
            random.uniform(10, 75),
        ]
    )


def on_side(random: Generator, pitch: float, side: float) -> Posture:
    """With the head forward if `pitch` is 90, backward if it is -90, and sideways if it is 0."""
    curl = random.uniform(10, 90)
    hips, knees = curl + random.normal(0, 12, 2), abs(1.2 * curl + random.normal(0, 18, 2))
    lean, twist = (
        (0, side * random.uniform(65, 100)) if pitch else (side * 88, random.normal(0, 20))
    )
    return Lowered._make(
        [
            pitch,
            lean,
            twist,
            random.uniform(0, 35),
            *hips,
            *knees,
            0,
            *random.uniform(20, 130, 2),
            *random.uniform(20, 110, 2),
            0,
        ]
    )
