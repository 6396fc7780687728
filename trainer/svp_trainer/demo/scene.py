"""Draw a take, as a camera with noise and distractions would see it, and encode it."""

import csv
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import av
import cv2
import numpy as np

from stream_svp.numeric import Bytes
from svp_trainer.annotations import Interval
from svp_trainer.demo.figure import Point, bones
from svp_trainer.demo.script import FPS, LABELS, Cue, Script

WIDTH, HEIGHT = 320, 240
_FLOOR = 205
_NOISE = 5.0  # grey levels
_SUBPIXEL = 4  # bits


class Take:
    """One seeded performance. The room is always the same; the actor and the order are not."""

    def __init__(self, seed: int, acts: Sequence[str] | None = None) -> None:
        self._random = random = np.random.default_rng(seed)
        if acts is None:
            acts = random.permutation([*LABELS, "walk", "pick up"]).tolist()
        self.script = Script(acts, random)
        self._height = random.uniform(125, 150)
        self._shirt, self._trousers = random.integers(20, 110, (2, 3)).tolist()
        self._phase = random.uniform(0, 100)

    def pictures(self) -> Iterator[Bytes]:
        room = empty_room()
        noise = self._random.normal(0, _NOISE, (2 * HEIGHT, WIDTH, 3)).astype(np.float32)
        for number, moment in enumerate(self.script.moments):
            picture, time = room.copy(), self._phase + number / FPS
            _draw_distractions(picture, time)
            self._draw_figure(picture, moment)
            grain = noise[self._random.integers(HEIGHT) :][:HEIGHT]
            exposure = np.float32(1 + 0.05 * math.sin(time / 3))
            yield np.clip(picture * exposure + grain, 0, 255).astype(np.uint8)

    def _draw_figure(self, picture: Bytes, moment: Cue) -> None:
        def pixel(point: Point) -> tuple[int, int]:
            x = moment.place * WIDTH + moment.facing * point[0] * self._height
            return round(x * 2**_SUBPIXEL), round((_FLOOR - point[1] * self._height) * 2**_SUBPIXEL)

        limbs, head = bones(moment.pose)
        for number, (start, end) in enumerate(limbs):
            colour = self._trousers if 2 <= number < 6 else self._shirt
            thickness = round(self._height * (0.13 if number == 6 else 0.06))
            cv2.line(picture, pixel(start), pixel(end), colour, thickness, cv2.LINE_AA, _SUBPIXEL)
        radius = round(0.07 * self._height * 2**_SUBPIXEL)
        cv2.circle(picture, pixel(head), radius, (150, 105, 80), -1, cv2.LINE_AA, _SUBPIXEL)


def empty_room() -> Bytes:
    room = np.full((HEIGHT, WIDTH, 3), (200, 195, 180), np.uint8)
    room[180:] = (160, 135, 105)
    cv2.rectangle(room, (30, 25), (95, 80), (170, 205, 235), -1)
    cv2.rectangle(room, (30, 25), (95, 80), (110, 90, 70), 2)
    cv2.rectangle(room, (250, 60), (300, 180), (150, 120, 90), -1)
    cv2.rectangle(room, (20, 166), (300, 172), (125, 100, 75), -1)  # a bench along the wall
    for leg in range(24, 300, 68):
        cv2.line(room, (leg, 172), (leg, 196), (125, 100, 75), 3)
    return room


def _draw_distractions(picture: Bytes, time: float) -> None:
    """A pendulum that never rests, and a ball that rolls by now and then."""
    swing = 0.4 * math.sin(3 * time)
    bob = (round(200 + 30 * math.sin(swing)), round(12 + 30 * math.cos(swing)))
    cv2.line(picture, (200, 12), bob, (90, 70, 40), 1, cv2.LINE_AA)
    cv2.circle(picture, bob, 4, (140, 110, 30), -1, cv2.LINE_AA)
    cv2.circle(picture, (round(90 * (time % 13)) - 10, 226), 6, (200, 60, 50), -1, cv2.LINE_AA)


def write_video(path: Path, pictures: Iterable[Bytes], fps: int = FPS, crf: int = 26) -> None:
    """H.264 as cameras send it: no B-frames, and a keyframe every two seconds."""
    with av.open(path, "w") as container:
        options = {
            "preset": "veryfast",
            "crf": str(crf),
            "bf": "0",
            "g": str(2 * fps),
            "threads": "1",
        }
        stream = container.add_stream("libx264", fps, options)
        for number, picture in enumerate(pictures):
            if number == 0:
                stream.height, stream.width = picture.shape[:2]
            frame = av.VideoFrame.from_ndarray(
                np.ascontiguousarray(picture), "rgb24" if picture.ndim == 3 else "gray"
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def film(job: tuple[Path, int]) -> list[Interval]:
    """Write the take with this seed to this path, and return what happens in it."""
    path, seed = job
    take = Take(seed)
    write_video(path, take.pictures())
    return take.script.truth


def write_labels(path: Path, truths: Mapping[str, Sequence[Interval]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["video", "start", "end", "label"])
        for video, truth in truths.items():
            writer.writerows([video, action.start, action.end, action.label] for action in truth)
