"""What the figure does in one take, and when."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from svp_trainer.annotations import Interval
from svp_trainer.demo import figure
from svp_trainer.demo.figure import STANDING, Pose

LABELS = ("walk", "wave", "sit", "fall")
FPS = 25

_BLEND = 0.25  # seconds into and out of a cyclic movement


class Cue(NamedTuple):
    pose: Pose
    place: float
    """Across the picture, from 0 to 1."""
    facing: int


class Script:
    """Each of `acts` in turn, at a pace of its own, with pauses and unlabelled fidgets between."""

    def __init__(self, acts: Sequence[str], random: np.random.Generator) -> None:
        self.moments: list[Cue] = []
        self.truth: list[Interval] = []
        self._random = random
        self._place = float(random.uniform(0.25, 0.75))
        self._facing = 1
        self._hold(STANDING, 1.2)
        performers = {"walk": self._walk, "wave": self._wave, "sit": self._sit, "fall": self._fall}
        for act in acts:
            self._facing = 1 if self._place < 0.5 else -1
            performers.get(act, self._pick_up)()
            self._hold(STANDING, 1.2)

    def _walk(self) -> None:
        goal = 0.5 + self._facing * self._random.uniform(0.24, 0.32)
        speed = self._random.uniform(0.11, 0.15)
        self._cycle("walk", figure.walking, abs(goal - self._place) / speed, speed)

    def _wave(self) -> None:
        self._cycle("wave", figure.waving, self._random.uniform(2.2, 3.2))

    def _sit(self) -> None:
        self._through([STANDING, figure.CROUCHING, figure.SEATED], 1.6, "sit")
        self._hold(figure.SEATED, 1.6)
        self._through([figure.SEATED, figure.CROUCHING, STANDING], 1.3)

    def _fall(self) -> None:
        self._through([STANDING, figure.STUMBLING, figure.LYING], 1.1, "fall", speed=0.06)
        self._hold(figure.LYING, 1.6)
        self._through([figure.LYING, figure.KNEELING, figure.CROUCHING, STANDING], 2.4)

    def _pick_up(self) -> None:
        self._through([STANDING, figure.REACHING, STANDING], 2.0)

    def _hold(self, pose: Pose, seconds: float) -> None:
        self._through([pose, pose], seconds)

    def _through(
        self, poses: Sequence[Pose], seconds: float, label: str | None = None, speed: float = 0
    ) -> None:
        seconds *= self._random.uniform(0.8, 1.2)

        def pose_at(time: float) -> Pose:
            leg, share = divmod(time / seconds * (len(poses) - 1), 1)
            return poses[int(leg)].toward(poses[int(leg) + 1], share)

        self._play(label, pose_at, seconds, speed)

    def _cycle(
        self, label: str, movement: Callable[[float], Pose], seconds: float, speed: float = 0
    ) -> None:
        pace = self._random.uniform(0.85, 1.15)

        def pose_at(time: float) -> Pose:
            return STANDING.toward(movement(pace * time), min(time, seconds - time) / _BLEND)

        self._play(label, pose_at, seconds, speed)

    def _play(
        self, label: str | None, pose_at: Callable[[float], Pose], seconds: float, speed: float
    ) -> None:
        start = len(self.moments) / FPS
        for frame in range(int(seconds * FPS)):
            self._place += self._facing * speed / FPS
            pose = pose_at(frame / FPS)
            self.moments.append(Cue(pose, self._place, self._facing))
        if label:
            self.truth.append(Interval(start, len(self.moments) / FPS, label))
