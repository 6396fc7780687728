"""Stand in for the pose networks, and make their kinds of error.

They lose people who are cut by the frame, seen from above, lying, small or in the dark, and for
many ticks on end. Often they do not say so, and draw some other body in the square instead. From
above they may even be sure of it, from every angle, and follow it. They guess where hidden limbs
are, and their depths are rough.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.special import ndtr

from stream_svp.for_trainer.measuring import (
    ANKLES,
    HEAD,
    HIPS,
    KNEES,
    POINTS,
    SHOULDERS,
    Body,
    Square,
)
from stream_svp.frames import Frame
from stream_svp.numeric import Doubles
from svp_trainer.people.simulation import postures
from svp_trainer.people.simulation.film import Figure
from svp_trainer.people.simulation.performance import TICK

_TRUNK = [HEAD, *SHOULDERS, *HIPS]
_IMAGINED = (
    postures.standing,
    postures.standing,
    postures.sitting,
    postures.squatting,
    postures.bending,
)


def _wandering(random: Generator, memory: float, *shape: int) -> Doubles:
    """Noise of deviation 1 that changes over `memory` ticks."""
    kept = 1 - 1 / memory
    noise = random.normal(size=shape) * math.sqrt(1 - kept**2)
    noise[0] /= math.sqrt(1 - kept**2)
    return np.asarray(lfilter([1], [1, -kept], noise, axis=0))


def _square_of(points: Doubles) -> Square:
    hips = points[HIPS].mean(axis=0)
    up = points[SHOULDERS].mean(axis=0) - hips
    return Square.around(
        hips, hips + up / (np.hypot(*up) + 1e-9) * 1.08 * np.hypot(*(points - hips).T).max()
    )


class _Subject:
    """What the networks would make of one person at each tick, if pointed well."""

    def __init__(self, random: Generator, figure: Figure, is_dim: bool) -> None:
        self.visible = figure.visible
        ticks, places = len(figure.places), figure.places
        metre = figure.metres[:, HIPS].mean(axis=1)
        hips, shoulders = (places[:, pair].mean(axis=1) for pair in (HIPS, SHOULDERS))
        trunk = (shoulders - hips) / metre[:, None]
        length = np.hypot(*trunk.T)
        awkward = np.clip(1 + trunk[:, 1] / (length + 0.02), 0, 1)
        speed = np.hypot(*np.gradient(shoulders, axis=0).T) / metre

        chance = np.interp(self.visible[:, _TRUNK].sum(axis=1), [0, 2, 3, 5], [0, 0.25, 0.7, 1])
        chance *= np.interp(self.visible.sum(axis=1), [3, 9], [0.5, 1])
        chance *= np.interp(length, [0.1, 0.33], [0.2, 1]) * np.interp(
            metre, [0.05, 0.12], [0.2, 1]
        )
        nearness = figure.metres[:, HEAD] / figure.metres[:, ANKLES].mean(axis=1)
        chance *= np.interp(nearness, [1.3, 1.9], [1, random.uniform(0.15, 0.7)])  # legs are hidden
        chance *= (1 - random.uniform(0, 0.35) * awkward) * np.interp(speed, [0.15, 0.4], [1, 0.65])
        chance *= random.uniform(0.3, 0.95) if is_dim else 0.995
        chance *= np.where(figure.is_camouflaged, 0.3 if is_dim else 0.75, 1)
        chance *= np.where(figure.is_covered, 0.1, 1)
        self.chance = chance
        self.is_clear = ndtr(_wandering(random, 7, ticks)) < chance
        self.is_mistaken = ndtr(_wandering(random, 6, ticks)) < random.uniform(0, 0.45)
        self.mistaken_angle = random.uniform(0, math.tau) + _wandering(random, 30, ticks)
        self.metre = metre

        doubt = np.where(
            self.visible, 0.009 + 0.11 * (1 - chance[:, None]) + 0.02 * awkward[:, None], 0.16
        )
        error = _wandering(random, 8, ticks, POINTS, 3) + 0.5 * random.normal(
            size=(ticks, POINTS, 3)
        )
        error = (error + 0.6 * _wandering(random, 5, ticks, 1, 3)) * doubt[..., None]
        shape = figure.shape - figure.shape[:, HIPS].mean(axis=1, keepdims=True)
        guessed = np.zeros_like(shape)
        down = -shape[:, SHOULDERS].mean(axis=1, keepdims=True)
        for pair, reach in ((KNEES, 0.75), (ANKLES, 1.5)):  # hidden legs are taken to be straight
            straight = shape[:, HIPS] + reach * down
            guessed[:, pair] = (straight - shape[:, pair]) * ~self.visible[:, pair, None]
        error += random.uniform(0.2, 0.9) * guessed
        self.points = places + error[..., :2] * metre[:, None, None]

        shape = shape + error
        shape[..., :2] = (self.points - hips[:, None]) / metre[:, None, None]
        depth = random.uniform(0.4, 1.1) * shape[..., 2] + 0.08 * _wandering(
            random, 8, ticks, POINTS
        )
        lean = 0.2 + 0.25 * _wandering(random, 20, ticks, 1)
        shape[..., 2] = depth + lean * np.abs(shape[..., 1]) * np.where(
            np.arange(POINTS) < HIPS[0], -1, 1
        )
        wrong_size = (0.05 + 0.25 * (1 - chance)) * _wandering(random, 12, ticks)
        self.shape = shape * (random.uniform(0.8, 1.05) * np.exp(wrong_size))[:, None, None]
        self.shape -= self.shape[:, HIPS].mean(axis=1, keepdims=True)
        clarity = np.where(self.visible, 0.2 + 1.6 * chance[:, None] - awkward[:, None], -0.8)
        clarity[:, _TRUNK] += 4
        self.visibility = ndtr(clarity + 1.1 * _wandering(random, 8, ticks, POINTS))


class SimulatedFinder:
    """A `PoseFinder`."""

    def __init__(self, random: Generator, figures: Sequence[Figure], is_dim: bool) -> None:
        self._random = random
        self._subjects = [_Subject(random, figure, is_dim) for figure in figures]
        self._fancy = random.uniform(0.2, 0.85)
        self._imagined = self._imagine()
        self._mistakes: dict[tuple[_Subject, int], Body] = {}

    def detect(self, frame: Frame, square: Square) -> list[Square]:
        tick, random, found = round(frame.time / TICK), self._random, []
        for subject in self._subjects:
            true = _square_of(subject.points[tick])
            within = max(abs(true.x - square.x), abs(true.y - square.y)) < square.side / 2
            upright = 0.65 + 0.35 * math.cos(true.angle - square.angle)
            if (
                within
                and true.side > square.side / 5
                and random.random() < upright * subject.chance[tick]
            ):
                found.append(true)
        return found

    def locate(self, frame: Frame, square: Square) -> Body | None:
        tick, random = round(frame.time / TICK), self._random
        near = []
        for subject in self._subjects:
            if subject.visible[tick].any():
                centre = subject.points[tick][subject.visible[tick]].mean(axis=0)
                offset = math.dist(centre, square[:2]) / square.side
                near += [(offset + random.normal(0, 0.03), subject, centre)] * (offset < 0.45)
        if not near:
            return None
        _, subject, centre = min(near, key=lambda found: found[0])
        true = _square_of(subject.points[tick])
        aimed = math.cos(true.angle - square.angle) > 0.1 or random.random() < 0.25
        if subject.is_clear[tick] and aimed and 0.4 < true.side / square.side < 2.2:
            sure = random.random() < subject.chance[tick] ** 0.7
            certainty = random.uniform(0.985, 1) if sure else 1 - 0.5 * random.random() ** 2
            return Body(
                subject.points[tick], subject.visibility[tick], subject.shape[tick], certainty, true
            )
        if subject.is_mistaken[tick] and not subject.is_clear[tick]:
            mistake = self._mistaken(subject, tick, centre)
            if 0.4 < mistake.square.side / square.side < 2.2:
                return mistake
        return self._fancied(square, centre) if random.random() < self._fancy else None

    def _mistaken(self, subject: _Subject, tick: int, centre: Doubles) -> Body:
        """A whole body on whatever shows of them, which is the same from every square."""
        if (subject, tick) not in self._mistakes:
            seen = subject.points[tick][subject.visible[tick]]
            extent = float(np.ptp(seen, axis=0).max() + 0.2 * subject.metre[tick])
            square = Square(centre[0], centre[1], 1.2 * extent, subject.mistaken_angle[tick])
            certainty = 1 - 0.3 * self._random.random() ** 2.5
            body = self._fancied(square, centre)
            self._mistakes[subject, tick] = replace(body, certainty=certainty)
        return self._mistakes[subject, tick]

    def _fancied(self, square: Square, centre: Doubles) -> Body:
        random = self._random
        if random.random() < 0.2:
            self._imagined = self._imagine()
        shape = (self._imagined + random.normal(0, 0.07, (POINTS, 3))) @ postures.rotation(
            2, np.array([square.angle + random.normal(0, 0.2)])
        )[0].T
        metre = square.side / _square_of(shape[:, :2]).side * math.exp(random.normal(-0.03, 0.1))
        points = (shape[:, :2] - shape[:, :2].mean(axis=0)) * metre + (centre + square[:2]) / 2
        certainty = 1 - 0.5 * random.random() ** 1.5
        return Body(
            points,
            np.where(np.isin(range(POINTS), _TRUNK), 1, random.random(POINTS)),
            shape,
            certainty,
            _square_of(points),
        )

    def _imagine(self) -> Doubles:
        random = self._random
        posture = _IMAGINED[random.integers(len(_IMAGINED))](random)
        x, y, z = postures.joints(np.array([posture]), random.uniform(0, math.tau, 1), 1.6)[0].T
        tipped = postures.rotation(0, random.normal(0, 0.9, 1))[0]
        return np.asarray(np.column_stack([x, -z, y]) @ tipped.T)
