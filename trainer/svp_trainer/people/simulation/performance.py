"""One body's movement, tick by tick, built up from moves between postures."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from stream_svp.for_trainer.measuring import ANKLES, BED, FLOOR, HIPS, TICK_SECONDS, UP
from stream_svp.numeric import Doubles
from svp_trainer.people.simulation.postures import ARMS, LEGS, Lowered, Posture, joints

TICK = TICK_SECONDS

Easing = Callable[[Doubles], Doubles]


def smoothly(progress: Doubles) -> Doubles:
    return progress * progress * (3 - 2 * progress)


def steadily(progress: Doubles) -> Doubles:
    return progress


def falling(progress: Doubles) -> Doubles:
    return np.asarray(progress**1.9)


class Scripted(NamedTuple):
    label: str
    start: int
    end: int


def _placing(posture: Posture, support: float) -> int:
    return UP if not isinstance(posture, Lowered) else BED if support else FLOOR


class Performance:
    def __init__(
        self, random: Generator, posture: Posture, place: Doubles, support: float = 0.0
    ) -> None:
        self._random = random
        self.height = random.uniform(1.45, 1.92)
        self.posture = posture
        self.yaw = random.uniform(-math.pi, math.pi)
        self.support = support
        """The height of what the body's lowest point rests on."""
        self.spans: list[Scripted] = []
        self.placings: list[int] = []
        """By tick: FLOOR, BED or UP."""
        self.ticks = 0
        self.pace = random.uniform(0.85, 1.25)
        """How much longer than usual they take over things."""
        self._phases = random.uniform(0, 100, (2, len(posture)))
        self._parts: list[Doubles] = []
        self._last = joints(np.array([posture]), np.array([self.yaw]), self.height)[0]
        self._last[:, :2] += place

    @property
    def points(self) -> Doubles:
        """By tick, point and axis."""
        return np.concatenate(self._parts)

    @property
    def place(self) -> Doubles:
        return np.asarray(self._last[HIPS, :2].mean(axis=0))

    def ahead(self, metres: float, aside: float = 0.0) -> Doubles:
        sin, cos = math.sin(self.yaw), math.cos(self.yaw)
        return np.array([aside * cos - metres * sin, aside * sin + metres * cos])

    def turn_to(self, direction: Doubles) -> float:
        """The shortest turn that faces this way."""
        wanted = math.atan2(-direction[0], direction[1])
        return (wanted - self.yaw + math.pi) % (2 * math.pi) - math.pi

    @contextmanager
    def labelled(self, label: str) -> Iterator[None]:
        start = self.ticks
        yield
        self.label(label, start)

    def label(self, label: str, start: int) -> None:
        """The ticks from `start` until now."""
        self.spans.append(Scripted(label, start, self.ticks))

    def move(
        self,
        posture: Posture,
        seconds: tuple[float, float],
        *,
        about: Sequence[int] = ANKLES,
        easing: Easing = smoothly,
        shift: Doubles | None = None,
        turn: float = 0.0,
        support: float | None = None,
        fidget: float = 3.0,
        stride: float = 0.0,
    ) -> None:
        """Go to a posture, in a time within this range.

        The points `about` keep their place on the floor, but for `shift`. `fidget` and `stride` are
        how many degrees the limbs wander and swing.
        """
        count = max(1, round(self._random.uniform(*seconds) * self.pace / TICK))
        elapsed = np.arange(1, count + 1) / count
        progress = easing(elapsed)
        angles = np.array(self.posture) + progress[:, None] * np.subtract(posture, self.posture)
        times = TICK * (self.ticks + np.arange(count))[:, None]
        wander = np.sin(1.3 * times + self._phases[0]) * np.sin(2.9 * times + self._phases[1])
        wander[:, ARMS] *= 3
        wander[:, : LEGS.stop] *= 0.5
        angles += fidget * wander * np.minimum(1, count * (1 - elapsed[:, None]) / 3)
        if stride:
            swing = stride * np.sin(5.6 / self.pace * times + np.array([0, math.pi]))
            lift = stride * np.maximum(np.cos(5.6 / self.pace * times + np.array([0, math.pi])), 0)
            angles[:, LEGS] += np.hstack([swing + lift / 3, 1.8 * lift])
            angles[:, ARMS][:, :2] -= 0.7 * swing

        yaw = self.yaw + turn * (np.minimum(elapsed * count / 4, 1) if stride else progress)
        points = joints(angles, yaw, self.height)
        path = self._last[about, :2].mean(axis=0) + progress[:, None] * (
            0 if shift is None else shift
        )
        points[:, :, :2] += (path - points[:, about, :2].mean(axis=1))[:, None]
        support = self.support if support is None else support
        floor = self.support + progress * (support - self.support)
        points[:, :, 2] += (floor + 0.07 - points[:, :, 2].min(axis=1))[:, None]

        self._parts.append(points)
        before, after = _placing(self.posture, self.support), _placing(posture, support)
        self.placings += np.where(progress < 0.6, before, after).tolist()
        self._last, self.posture, self.support = points[-1], posture, support
        self.yaw, self.ticks = self.yaw + turn, self.ticks + count

    def stay(self, seconds: tuple[float, float], fidget: float = 3.0) -> None:
        self.move(self.posture, seconds, about=HIPS, fidget=fidget)

    def travel(self, posture: Posture, to: Doubles, speed: float, stride: float) -> None:
        way = to - self.place
        seconds = max(float(np.hypot(*way)) / speed, 0.5) / self.pace
        self.move(
            posture,
            (seconds, seconds),
            about=HIPS,
            easing=steadily,
            shift=way,
            turn=self.turn_to(way),
            stride=stride,
        )
