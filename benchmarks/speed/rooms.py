"""What `people` costs in ordinary scenes, once it has settled, against decoding alone.

Each scene is a short loop at 640x360 and 25 fps, with sensor noise, coded as a camera would.
"""

import math
import time
from collections.abc import Callable
from contextlib import closing
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import av
import cv2
import numpy as np

from bench import AS_A_CAMERA, AT_CONSTANT_RATE
from stream_svp import Model, read_frames
from stream_svp.features.resampling import Resampler
from stream_svp.pipeline import Pipeline
from stream_svp.sources import Source, open_feed

SIZE, FPS, NOISE = (640, 360), 25, 3.0
LOOP, SETTLING = 20, 60  # seconds
_ROOM = "ordinary/room-one-by-one-person-detection.mp4"


def film(path, start=0.0, seconds=LOOP / 2, size=SIZE):
    """There and back, so that it loops."""
    frames = (frame for frame in read_frames(path) if frame.time >= start)
    resampler, pictures = Resampler(FPS, next(frames)), []
    for frame in frames:
        pictures += [sample.rgb(*size) for sample in resampler.push(frame)]
        if len(pictures) >= seconds * FPS:
            break
    laps = math.ceil(LOOP * FPS / 2 / len(pictures))
    pictures = pictures[: LOOP * FPS // (2 * laps)]
    return (pictures + pictures[::-1]) * laps


def still(path, at=0.0):
    return next(frame for frame in read_frames(path) if frame.time >= at).rgb(*SIZE)


def empty(data):
    return [still(data / _ROOM)] * (LOOP * FPS)


def _swaying(room, cloth, place, reach):
    """`cloth` is RGBA. `reach` is how many pixels the wind moves each of its rows."""
    (left, top), (height, width) = place, cloth.shape[:2]
    y, x = np.indices((height, width), np.float32)
    for phase in np.linspace(0, math.tau, LOOP * FPS, endpoint=False):
        gust = np.sin(7 * phase + y / 50) + 0.6 * np.sin(17 * phase + x / 30)
        bent = cv2.remap(cloth, np.float32(x + reach[:, None] * gust), y, cv2.INTER_LINEAR)
        picture, cover = room.copy(), bent[..., 3:] / np.float32(255)
        part = picture[top : top + height, left : left + width]
        part[:] = part * (1 - cover) + bent[..., :3] * cover
        yield picture


def plant(data):
    random, leaves = np.random.default_rng(0), np.zeros((170, 110, 4), np.uint8)
    for _ in range(60):
        centre, green = random.integers((22, 18), (88, 150)).tolist(), random.uniform(40, 170)
        colour = (green / 3, green, green / 4, 255)
        cv2.ellipse(leaves, centre, (15, 6), random.uniform(0, 180), 0, 360, colour, -1)
    return _swaying(still(data / _ROOM), leaves, (130, 90), np.linspace(7, 0, 170))


def curtain(data):
    folds = 0.75 + 0.25 * np.sin(np.arange(110) / 3 + np.sin(np.arange(110) / 9))
    cloth = np.zeros((220, 150, 4), np.uint8)
    cloth[:, 20:130] = np.column_stack([folds[:, None] * (150, 110, 90), np.full(110, 255)])
    return _swaying(still(data / _ROOM), cloth, (470, 0), np.linspace(0, 9, 220))


def television(data):
    room = still(data / _ROOM)
    for shown in film(data / "cameras/traffic_camera.mp4", size=(192, 108)):
        picture = room.copy()
        picture[46:162, 116:316], picture[50:158, 120:312] = 15, shown
        yield picture


def _breathing(picture, chest):
    """It rises by a pixel and a half."""
    y, x = np.indices(picture.shape[:2], np.float32)
    near = np.exp(-((x - chest[0]) ** 2 + (y - chest[1]) ** 2) / 50**2)
    for phase in np.linspace(0, 5 * math.tau, LOOP * FPS, endpoint=False):
        yield cv2.remap(picture, x, np.float32(y + 0.75 * np.sin(phase) * near), cv2.INTER_LINEAR)


def asleep(data):
    return _breathing(still(data / "floors/bedroom.mp4", at=44), chest=(400, 195))


def sitting(data):
    return _breathing(still(data / "homes/s1-adl-10.mp4", at=1), chest=(320, 170))


def at_home(data):
    return film(data / "homes/s3-adl-18.mp4")


def walking(data):
    return film(data / "floors/getting-up.mp4", start=11, seconds=3.3)


def four(data):
    names = "s1-adl-16", "s2-adl-23", "s3-adl-18", "s4-adl-19"
    films = [film(data / f"homes/{name}.mp4", size=(320, 180)) for name in names]
    for quarters in zip(*films, strict=False):
        yield np.vstack([np.hstack(quarters[:2]), np.hstack(quarters[2:])])


def crowd(data):
    return film(data / "ordinary/avenue-16.avi")


class Scene(NamedTuple):
    pictures: Callable
    target: float
    seconds: int = 180
    keyframe_every: int = 2
    coding: dict = AS_A_CAMERA


SCENES = {
    "empty": Scene(empty, 0.5),
    "empty, with keyframes every 4 s": Scene(empty, 0.5, keyframe_every=4),
    "empty, at a constant bit rate": Scene(empty, 0.5, coding=AT_CONSTANT_RATE),
    "a swaying plant": Scene(plant, 2, 300),
    "a curtain": Scene(curtain, 2, 300),
    "a television that shows cars": Scene(television, 2, 300),
    "someone asleep": Scene(asleep, 1.2, 3600),
    "someone sitting still": Scene(sitting, 1.2, 3600),
    "one person busy at home": Scene(at_home, 3),
    "one person walking": Scene(walking, 3),
    "four people moving": Scene(four, 10),
    "a crowd": Scene(crowd, 16),
}


def clip_of(bench, scene):
    """The loop is coded once, and its packets are repeated."""
    name = f"{scene.pictures.__name__}-{scene.keyframe_every}-{scene.seconds}"
    name += "-constant" * (scene.coding is AT_CONSTANT_RATE)
    path = bench.folder / f"{name}.mp4"
    if path.exists():
        return path
    random, (width, height) = np.random.default_rng(0), SIZE
    grain = random.normal(0, NOISE, (3 * height, width, 1)).round().astype(np.int16).repeat(3, 2)
    options = scene.coding | {"g": str(scene.keyframe_every * FPS), "sc_threshold": "0"}
    with av.open(path, "w") as file:
        stream, loop = file.add_stream("libx264", FPS, options, width=width, height=height), []
        for picture in scene.pictures(bench.data):
            noisy = cv2.add(picture, grain[random.integers(2 * height) :][:height], dtype=cv2.CV_8U)
            loop += stream.encode(av.VideoFrame.from_ndarray(noisy))
        loop += stream.encode()
        for number in range(scene.seconds * FPS):
            coded = loop[number % len(loop)]
            packet = av.Packet(bytes(coded))
            packet.stream, packet.is_keyframe = stream, coded.is_keyframe
            packet.pts = packet.dts = number
            packet.time_base = Fraction(1, FPS)
            file.mux(packet)
    return path


def _decoded(path):
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        yield from container.decode(video=0)


def _parsed(model, path):
    pipeline = Pipeline({"camera": model})
    with closing(open_feed(Source(str(path)), watcher=pipeline)) as feed:
        for frame in feed:
            pipeline.push(frame)
            yield frame


def share_of_core(frames, until=math.inf):
    """Spent on making the frames that come once it has settled."""
    marks = []
    for frame in frames:
        if frame.time >= SETTLING:
            marks[1:] = [(time.process_time(), frame.time)]
        if frame.time >= until:
            break
    spent, watched = np.subtract(marks[-1], marks[0])
    return spent / watched


def ordinary_scenes(bench):
    parsed = partial(_parsed, Model.load("people"))
    for name, scene in SCENES.items():
        clip = clip_of(bench, scene)
        alone, whole = share_of_core(_decoded(clip), 3 * SETTLING), share_of_core(parsed(clip))
        result = f"{whole / alone:.2f} times ({whole:.2%} of a core against {alone:.2%})"
        yield f"`people` over decoding: {name}", result, f"{scene.target} or less"
