"""A made-up room: where its camera is, and where on its floor people go."""

import math

import numpy as np
from numpy.random import Generator

from stream_svp.numeric import Doubles
from svp_trainer.people.simulation.postures import rotation

_NEAREST = 0.25  # metres; what is closer to the lens is drawn as if it were this far


class FilmSet:
    """Cameras are on a shelf, high on a wall, on the ceiling, or over a yard."""

    def __init__(self, random: Generator) -> None:
        self._random = random
        self.aspect = float(random.choice([4 / 3, 16 / 9]))
        kind = random.choice(["shelf", "wall", "ceiling", "yard"], p=[0.48, 0.22, 0.26, 0.04])
        self.is_overhead = kind == "ceiling"
        height, distance, aim, view = {
            "shelf": ((0.5, 1.6), (2.0, 4.6), (0.6, 1.35), (38, 62)),
            "wall": ((1.8, 2.8), (2.2, 5.0), (0.4, 1.0), (42, 72)),
            "ceiling": ((2.3, 3.2), (0.01, 0.9), (0, 0), (36, 75)),
            "yard": ((2.5, 6.0), (6.0, 12.0), (0.5, 1.0), (30, 55)),
        }[str(kind)]
        self._distance = random.uniform(*distance)
        self._lens = np.array([0, -self._distance, random.uniform(*height)])
        self._focal = 0.5 / math.tan(math.radians(random.uniform(*view)) / 2)
        down = math.atan2(self._lens[2] - random.uniform(*aim), self._distance)
        roll = random.normal(0, 0.04)
        self._turn = (rotation(2, np.array([roll])) @ rotation(0, np.array([math.pi / 2 + down])))[
            0
        ]
        reach = self._lens[2] if self.is_overhead else math.hypot(self._distance, self._lens[2] - 1)
        self._half_width = reach * self.aspect / 2 / self._focal
        self.centre = np.zeros(2)

    def seen_from_lens(self, points: Doubles) -> Doubles:
        """In metres along the picture's x and y, and away from the camera."""
        return np.asarray((points - self._lens) @ self._turn.T)

    def project(self, points: Doubles) -> tuple[Doubles, Doubles]:
        """Places in the picture, in its heights; and how long a metre is at each."""
        seen = self.seen_from_lens(points)
        metre = self._focal / np.maximum(seen[..., 2], _NEAREST)
        return seen[..., :2] * metre[..., None] + (self.aspect / 2, 0.5), metre

    def place_inside(self) -> Doubles:
        random = self._random
        if self.is_overhead:
            return np.asarray(random.uniform(-0.8, 0.8, 2) * self._half_width / (1, self.aspect))
        depth = random.uniform(0.6, 1.3)
        across = random.uniform(-0.8, 0.8) * self._half_width * depth
        return np.array([across, self._distance * (depth - 1)])

    def place_outside(self) -> Doubles:
        random = self._random
        if self.is_overhead:
            angle = random.uniform(0, math.tau)
            return self._beyond_edge(np.array([math.cos(angle), math.sin(angle)]), 0.8)
        side = random.choice([-1, 1])
        if random.random() < 0.3:  # past the camera, or under it
            return np.array(
                [side * random.uniform(0.5 * (self._lens[2] < 2), 1.2), -self._distance]
            )
        depth = random.uniform(0.5, 1.3)
        return np.array([side * (self._half_width * depth + 0.9), self._distance * (depth - 1)])

    def place_at_edge(self, near: Doubles) -> Doubles:
        return self._beyond_edge(near / np.hypot(*near), self._random.uniform(-0.6, 0.4))

    def _beyond_edge(self, direction: Doubles, metres: float) -> Doubles:
        to_edge = self._half_width / np.abs(direction * (1, self.aspect)).max()
        return np.asarray(direction * (to_edge + metres))
