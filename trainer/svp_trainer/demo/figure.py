"""A jointed figure seen from the side, and the poses of what it does."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

Point = tuple[float, float]


class Pose(NamedTuple):
    """Angles in radians. Limbs are measured from straight down, and forward is positive."""

    lean: float = 0.0
    thigh: float = 0.06
    shin: float = 0.0
    far_thigh: float = -0.06
    far_shin: float = -0.1
    arm: float = 0.1
    forearm: float = 0.2
    far_arm: float = -0.1
    far_forearm: float = 0.0

    def toward(self, other: "Pose", share: float) -> "Pose":
        eased = (1 - math.cos(math.pi * min(max(share, 0), 1))) / 2
        return Pose(*(now + (aim - now) * eased for now, aim in zip(self, other, strict=True)))


STANDING = Pose()
CROUCHING = Pose(0.8, 0.9, -0.4, 0.8, -0.5, 0.7, 1.0, 0.6, 0.9)
SEATED = Pose(-0.05, 1.5, 0.0, 1.4, -0.1, 0.3, 1.3, 0.2, 1.2)
STUMBLING = Pose(0.7, 0.2, -0.9, -0.6, -1.0, 1.8, 2.2, 1.3, 1.7)
LYING = Pose(1.55, -1.5, -1.6, -1.55, -1.7, 1.5, 1.6, -1.4, -1.5)
KNEELING = Pose(1.2, 0.3, -1.55, 0.1, -1.55, 0.2, 0.1, 0.0, 0.1)
REACHING = Pose(1.3, 0.15, 0.0, 0.0, -0.1, 0.3, 0.3, 0.1, 0.2)


def walking(seconds: float) -> Pose:
    swing, lift = 0.5 * math.sin(6 * seconds), 0.5 * math.cos(6 * seconds)
    legs = (swing, swing - max(lift, 0) - 0.1, -swing, -swing - max(-lift, 0) - 0.1)
    return Pose(0.08, *legs, -swing, 0.4 - swing, swing, 0.4 + swing)


def waving(seconds: float) -> Pose:
    return STANDING._replace(arm=2.2, forearm=2.9 + 0.7 * math.sin(9 * seconds))


def bones(pose: Pose) -> tuple[list[tuple[Point, Point]], Point]:
    """The limbs, far ones first, and the head: in body heights, with y up from the floor."""

    def chain(root: Point, *links: tuple[float, float]) -> Iterator[tuple[Point, Point]]:
        for length, angle in links:
            end = (root[0] + length * math.sin(angle), root[1] - length * math.cos(angle))
            yield root, end
            root = end

    hip, upright = (0.0, 0.0), math.pi - pose.lean
    trunk, (neck, head) = chain(hip, (0.32, upright), (0.11, upright))
    limbs = np.array(
        [
            *chain(neck, (0.17, pose.far_arm), (0.17, pose.far_forearm)),
            *chain(hip, (0.25, pose.far_thigh), (0.25, pose.far_shin)),
            *chain(hip, (0.25, pose.thigh), (0.25, pose.shin)),
            trunk,
            *chain(neck, (0.17, pose.arm), (0.17, pose.forearm)),
        ]
    )
    floor = np.array([0, limbs[..., 1].min() - 0.03])
    return (limbs - floor).tolist(), (head[0], head[1] - floor[1])
