"""Draw people on a stage, as small grey pictures with shadows, furniture and noise."""

from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.random import Generator

from stream_svp.for_trainer.measuring import (
    ANKLES,
    BED,
    ELBOWS,
    HEAD,
    HIPS,
    KNEES,
    SHOULDERS,
    WRISTS,
)
from stream_svp.frames import WHOLE, Box
from stream_svp.numeric import Bytes, Doubles, Floats
from svp_trainer.people.simulation.performance import Performance
from svp_trainer.people.simulation.stage import FilmSet

WIDTH, HEIGHT = 160, 120

_SKIN, _SHIRT, _TROUSERS = range(3)
# From which point to which, how thick in metres, and in what.
_LIMBS: list[tuple[int, int, float, int]] = [
    *((HIPS[side], KNEES[side], 0.16, _TROUSERS) for side in (0, 1)),
    *((KNEES[side], ANKLES[side], 0.12, _TROUSERS) for side in (0, 1)),
    *((HIPS[side], SHOULDERS[side], 0.2, _SHIRT) for side in (0, 1)),
    (SHOULDERS[0], SHOULDERS[1], 0.15, _SHIRT),
    *((SHOULDERS[side], ELBOWS[side], 0.1, _SHIRT) for side in (0, 1)),
    *((ELBOWS[side], WRISTS[side], 0.075, _SKIN) for side in (0, 1)),
    (HEAD, HEAD, 0.22, _SKIN),
]


class Picture(NamedTuple):
    """A `Frame`."""

    time: float
    size: tuple[int, int]
    pixels: Bytes
    live: bool = False

    def grey(self, width: int, height: int, box: Box = WHOLE) -> Bytes:
        return self.pixels

    def rgb(self, width: int, height: int, box: Box = WHOLE) -> Bytes:
        raise NotImplementedError("no real network looks at a simulated picture")


class Figure:
    """One person, as the camera has them at each tick."""

    def __init__(
        self, random: Generator, body: Performance, ticks: int, stage: FilmSet, room: "Room"
    ) -> None:
        points = body.points[:ticks]
        self.shape = stage.seen_from_lens(points)
        self.places, self.metres = stage.project(points)
        cast_to = points.copy()
        cast_to[:, :, :2] += points[:, :, 2:] * room.shadow_slant
        cast_to[:, :, 2] = 0
        self.shadow = stage.project(cast_to)[0]
        self.reflection = stage.project(points * (1, 1, -1))[0]
        self.is_behind = self.shape[:, HIPS[0], 2] > room.furniture_depth
        pixels = np.floor(self.places * (WIDTH / stage.aspect, HEIGHT)).astype(int)
        inside = ((pixels >= 0) & (pixels < (WIDTH, HEIGHT))).all(axis=2) & (
            self.shape[..., 2] > 0.3
        )
        covered = room.furniture[
            pixels[..., 1].clip(0, HEIGHT - 1), pixels[..., 0].clip(0, WIDTH - 1)
        ]
        self.visible = inside & ~(covered & self.is_behind[:, None])
        self.girth = random.uniform(0.9, 1.7)
        self.shades = random.uniform([50, 10, 10], [190, 235, 160])
        self.is_camouflaged = np.zeros(len(points), bool)
        self.creases = random.uniform(0.6, 1.0, len(_LIMBS))

        heights = points[:, :, 2]
        shoulders, hips = heights[:, SHOULDERS].mean(axis=1), heights[:, HIPS].mean(axis=1)
        self.is_level = np.abs(shoulders - hips) < 0.25
        self.is_low = shoulders < 1.15
        self.placings = np.array(body.placings[:ticks])
        in_bed_for = np.cumsum(self.placings == BED)
        self.is_covered = (self.placings == BED) & (in_bed_for > random.integers(15, 150))

    def box(self, tick: int) -> Box | None:
        """Around what can be seen of them."""
        places = self.places[tick][self.visible[tick]]
        if not len(places):
            return None
        margin = 0.1 * self.metres[tick, HIPS[0]]
        return cast(Box, (*(places.min(axis=0) - margin), *(places.max(axis=0) + margin)))


class Room:
    def __init__(self, random: Generator, stage: FilmSet) -> None:
        self._random = random
        self._stage = stage
        scene = np.full((HEIGHT, WIDTH), random.uniform(90, 220), np.float32)
        scene[random.integers(50, HEIGHT) :] = random.uniform(50, 200)
        for _ in range(random.integers(2, 25)):
            x, y, width, height = random.integers([0, 0, 3, 3], [WIDTH, HEIGHT, 60, 50])
            scene[y : y + height, x : x + width] = random.uniform(15, 240)
        self._scene = scene + self._grain(2) * random.uniform(0, 30)

        self.furniture = np.zeros((HEIGHT, WIDTH), bool)
        """What hides those who are behind it: a table, a sofa, a doorpost."""
        while random.random() < (0.15 if stage.is_overhead else 0.4):
            x, width = random.integers([-20, 15], [WIDTH, 70])
            top = 0 if random.random() < 0.3 else random.integers(60, 105)
            self.furniture[top:, max(x, 0) : max(x + width // (2 if top == 0 else 1), 0)] = True
        self.furniture_depth = stage.seen_from_lens(np.zeros(3))[2] * random.uniform(0.5, 1.1)
        self.shadow_slant = random.normal(0, 0.5, 2)
        self._shadow = random.uniform(0, 0.55)
        self._shadow_blur = int(random.choice([3, 7, 13]))
        self.gloss = 0.0
        """How much darker the floor is where it reflects someone."""
        self.is_dim = random.random() < 0.22
        self._light = random.uniform(0.1, 0.35) if self.is_dim else random.uniform(0.7, 1.05)
        self._noise = random.normal(0, random.uniform(0.3, 2.5), (2 * HEIGHT, WIDTH)).astype(
            np.float32
        )

    def add_sofa(self, figure: Figure, tick: int) -> None:
        """Where they are at this tick, and in the shade of their clothes."""
        shade = figure.shades[_SHIRT] = figure.shades[_TROUSERS] = self._random.uniform(15, 90)
        hips, metre = figure.places[tick, HIPS].mean(axis=0), figure.metres[tick, HIPS[0]]
        corners = hips + metre * np.array([[-1, -self._random.uniform(0.3, 0.7)], [1, 0.5]])
        pixels = (corners * (WIDTH / self._stage.aspect, HEIGHT)).astype(int).clip(0, WIDTH)
        (left, top), (right, bottom) = pixels.tolist()
        self._scene[top:bottom, left:right] = 0.8 * shade
        trunk = figure.places[:, SHOULDERS].mean(axis=1)
        figure.is_camouflaged = ((corners[0] < trunk) & (trunk < corners[1])).all(axis=1)

    def picture(self, figures: list[Figure], tick: int, time: float) -> Picture:
        random = self._random
        if random.random() < 0.0006:  # a lamp is switched
            self._scene = self._scene * np.exp(self._grain(25) * 6).clip(0.4, 1.8)
        shadow, reflection = np.zeros((2, HEIGHT, WIDTH), np.uint8)
        for figure in figures:
            self._draw(shadow, figure, figure.shadow[tick], figure.metres[tick], None)
            if self.gloss:
                self._draw(reflection, figure, figure.reflection[tick], figure.metres[tick], None)
        shade = cv2.blur(shadow, (self._shadow_blur,) * 2) * np.float32(self._shadow / 255)
        if self.gloss:
            shade += cv2.blur(reflection, (7, 7)) * np.float32(self.gloss / 255) * (1 - shade)
        lit = cast(Bytes, cv2.convertScaleAbs(self._scene * (1 - shade)))
        image = lit.copy()
        for figure in sorted(figures, key=lambda figure: -figure.shape[tick, HIPS[0], 2]):
            if figure.shape[tick, :, 2].max() > 0.4:
                self._draw(image, figure, figure.places[tick], figure.metres[tick], figure.shades)
            if figure.is_behind[tick]:
                image[self.furniture] = lit[self.furniture]
        noise = self._noise[random.integers(HEIGHT) :][:HEIGHT]
        pixels = cv2.convertScaleAbs(cv2.blur(image, (2, 2)) * np.float32(self._light) + noise)
        return Picture(time, (round(360 * self._stage.aspect), 360), cast(Bytes, pixels))

    def _draw(
        self, image: Bytes, figure: Figure, places: Doubles, metres: Doubles, shades: Doubles | None
    ) -> None:
        pixels = (
            np.clip(places * (WIDTH / self._stage.aspect, HEIGHT), -2000, 2000).astype(int).tolist()
        )
        widths = (metres * HEIGHT * figure.girth).tolist()
        for (start, end, thickness, cloth), crease in zip(_LIMBS, figure.creases, strict=True):
            width = min(max(1, round(thickness * widths[start])), 90)
            shade = 255 if shades is None else shades[cloth] * crease
            cv2.line(image, pixels[start], pixels[end], (shade,), width)
            if shades is not None and width > 5:
                cv2.line(image, pixels[start], pixels[end], (shade * 0.75 + 20,), width // 4)

    def _grain(self, blur: float) -> Floats:
        noise = self._random.normal(0, 2, (HEIGHT, WIDTH)).astype(np.float32)
        return cast(Floats, cv2.GaussianBlur(noise, (0, 0), blur))
