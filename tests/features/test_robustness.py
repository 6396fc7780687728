"""What must not change the answer."""

import os
import platform
from itertools import chain

import cv2
import numpy as np
import pytest

import disturbances
from stream_svp import Model, read_frames
from support import actions_in, assert_finds, cli, frames_of, parse_all
from svp_trainer.annotations import Interval
from svp_trainer.demo.scene import empty_room, write_labels, write_video

# JAX, NumPy and OpenBLAS then round as on an old x86-64 processor.
WITHOUT_AVX = {
    "XLA_FLAGS": "--xla_cpu_max_isa=SSE4_2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Nehalem",
}


@pytest.mark.parametrize("disturbance", disturbances.ALL)
def test_an_empty_scene_raises_no_alert(model, tmp_path, disturbance):
    room = cv2.cvtColor(empty_room(), cv2.COLOR_RGB2GRAY)
    events = parse_all(model, read_frames(disturbances.film(tmp_path / "a.mp4", room, disturbance)))
    assert {(event.type, event.label) for event in events} == {("segment", None)}


def encoded_again(pictures, path, fps, size, quality):
    chosen = np.arange(0, len(pictures) - 1, 25 / fps).round().astype(int)
    resized = (cv2.resize(pictures[n], size, interpolation=cv2.INTER_AREA) for n in chosen)
    write_video(path, resized, fps, quality)
    return read_frames(path)


@pytest.mark.parametrize(
    ("fps", "size", "quality"),
    [(5, (320, 240), 26), (30, (640, 480), 26), (25, (128, 96), 26), (15, (320, 240), 40)],
)
def test_another_encoding_gives_the_same_actions(
    model, take, pictures, tmp_path, fps, size, quality
):
    frames = encoded_again(pictures, tmp_path / "a.mp4", fps, size, quality)
    assert_finds(parse_all(model, frames), take.script.truth, within=0.8)


@pytest.mark.long
@pytest.mark.slow
@pytest.mark.parametrize(("seed", "limits"), [(1, {}), (2, WITHOUT_AVX)], ids=["native", "no AVX"])
def test_another_seed_or_processor_gives_the_same_actions(
    labels, clip, take, pictures, tmp_path, seed, limits
):
    environment = os.environ | (limits if platform.machine() == "x86_64" else {})
    cli("train", labels, "--seed", seed, "-o", tmp_path / "m.svp", env=environment)
    model = Model.load(tmp_path / "m.svp")

    assert_finds(parse_all(model, read_frames(clip)), take.script.truth, within=0.5)
    few_frames = encoded_again(pictures, tmp_path / "a.mp4", 5, (320, 240), 26)
    assert_finds(parse_all(model, few_frames), take.script.truth, within=0.8)


def visit(seconds, seed, fps=5):
    """An empty room; a figure slides in, stays quite still, and slides out."""
    room = cv2.resize(cv2.cvtColor(empty_room(), cv2.COLOR_RGB2GRAY), (160, 120))
    random = np.random.default_rng(seed)
    seat, grain = random.integers(60, 90), random.normal(0, 2, (50, 120, 160))
    way, away = np.linspace(-30, seat, 2 * fps), [-30] * 4 * fps
    for number, x in enumerate(chain(away, way, [seat] * seconds * fps, way[::-1], away)):
        picture = cv2.ellipse(room.copy(), (int(x), 70), (14, 28), 0, 0, 360, 40, -1)
        light = 1 + 0.1 * np.sin(number / fps / 40)
        yield np.clip(picture * light + grain[number % 50], 0, 255).astype(np.uint8)


@pytest.mark.slow
def test_ten_minutes_of_sitting_is_one_action(tmp_path):
    stays = {f"{seed}.mp4": (seconds, seed) for seed, seconds in enumerate((4, 7, 10, 5, 20, 8))}
    for name, stay in stays.items():
        write_video(tmp_path / name, visit(*stay), fps=5)
    truths = {name: [Interval(6, 6 + seconds, "sit")] for name, (seconds, _) in stays.items()}
    write_labels(tmp_path / "labels.csv", truths)
    cli("train", tmp_path / "labels.csv", "-o", tmp_path / "m.svp")

    events = parse_all(Model.load(tmp_path / "m.svp"), frames_of(visit(600, seed=99), fps=5))

    (action,) = actions_in(events)
    assert (action.start, action.end) == pytest.approx((6, 606), abs=1.2)


@pytest.mark.slow
def test_labels_that_mean_left_and_right_are_told_apart(tmp_path):
    truths = {}
    for seed in range(6):
        write_video(tmp_path / f"{seed}.mp4", visit(2, seed), fps=5)
        write_video(tmp_path / f"m{seed}.mp4", map(np.fliplr, visit(2, seed + 6)), fps=5)
        truths |= {f"{seed}.mp4": [Interval(4, 6, "from left")]}
        truths |= {f"m{seed}.mp4": [Interval(4, 6, "from right")]}
    write_labels(tmp_path / "labels.csv", truths)
    cli("train", tmp_path / "labels.csv", "-o", tmp_path / "m.svp")

    model = Model.load(tmp_path / "m.svp")

    (action,) = actions_in(parse_all(model, frames_of(visit(2, seed=99), fps=5)))
    assert action.label == "from left"
