"""Body points, and what a network that finds them must offer."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from stream_svp.frames import Box, Frame
from stream_svp.numeric import Doubles

HEAD = 0
SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES = ([first, first + 1] for first in range(1, 13, 2))
POINTS = 13
BONES = (
    *((HEAD, side) for side in SHOULDERS),
    tuple(SHOULDERS),
    tuple(HIPS),
    *zip(SHOULDERS + ELBOWS + SHOULDERS, ELBOWS + WRISTS + HIPS, strict=True),
    *zip(HIPS + KNEES, KNEES + ANKLES, strict=True),
)


class Square(NamedTuple):
    """A part of the picture to look at."""

    x: float
    y: float
    side: float
    angle: float = 0.0
    """Clockwise from the picture's up to the square's, in radians."""

    @classmethod
    def around(cls, hips: Doubles, crown: Doubles) -> "Square":
        """The square in which the network expects to find a body."""
        across, down = (crown - hips).tolist()
        side = 2.5 * math.hypot(across, down)
        return cls(float(hips[0]), float(hips[1]), side, math.atan2(across, -down))

    @property
    def turn(self) -> Doubles:
        """The matrix that turns the square's axes into the picture's."""
        sin, cos = math.sin(self.angle), math.cos(self.angle)
        return np.array([[cos, -sin], [sin, cos]])


@dataclass(frozen=True, eq=False)
class Body:
    points: Doubles
    """The x and y of the head, and then of each pair of joints."""
    visibility: Doubles
    """For each point, from 0 to 1. A hidden point's place is the network's guess."""
    shape: Doubles
    """The points in metres from the hips: along the picture's x and y, and away from the camera."""
    certainty: float
    """That this is a person."""
    square: Square
    """Where to look for them next."""

    @cached_property
    def metre(self) -> float:
        """How long a metre appears at their distance, whatever their posture."""
        weights = (self.visibility + 0.05) / (self.visibility + 0.05).sum()
        places = np.hstack([self.points, self.shape[:, :2]])
        variances = (weights @ np.square(places - weights @ places)).tolist()
        seen, real = sum(variances[:2]), sum(variances[2:])
        return math.sqrt((seen + 1e-8) / (real + 1e-4))

    @cached_property
    def is_upright(self) -> bool:
        """Whether the trunk and the thighs point up the picture, as when standing."""
        down = self.points[:, 1].tolist()
        shoulders, hips, knees = ((down[a] + down[b]) / 2 for a, b in (SHOULDERS, HIPS, KNEES))
        return bool(min(hips - shoulders, knees - hips) > 0.28 * self.metre)

    def shifted(self, across: float, down: float) -> "Body":
        square = self.square._replace(x=self.square.x + across, y=self.square.y + down)
        return replace(self, points=self.points + np.array([across, down]), square=square)

    def distance_to(self, other: "Body") -> float:
        """How far apart the two put a typical point, in metres."""
        return float(np.median(np.hypot(*(self.points - other.points).T))) / self.metre

    def box(self, margin: float = 0.0) -> Box:
        """Around all the points, hidden ones too."""
        left, top = (self.points.min(axis=0) - margin).tolist()
        right, bottom = (self.points.max(axis=0) + margin).tolist()
        return left, top, right, bottom


class PoseFinder(Protocol):
    """Each call runs a network, and costs far more than all else in a tick."""

    def detect(self, frame: Frame, square: Square) -> list[Square]:
        """Where to look for a body within this square, the likeliest first."""

    def locate(self, frame: Frame, square: Square) -> Body | None:
        """The person who roughly fills this square, head up, if there is one."""
