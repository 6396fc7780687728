"""Cameras that send frames, but see nothing or too little."""

import itertools

import cv2
import numpy as np
import pytest

from stream_svp import Gap, Model, read_frames
from stream_svp.features.view import View
from stream_svp.pipeline import Pipeline
from support import actions_in, assert_tiles, cli, frames_of, json_lines, parse_all
from svp_trainer.demo.scene import write_video

FPS = 10


def filmed(scene, seconds, noise=0, clock=(4, 16), seed=0):
    random = np.random.default_rng(seed)
    for number in range(seconds * FPS):
        picture = np.clip(scene + random.normal(0, noise, scene.shape), 0, 255).astype(np.uint8)
        yield cv2.putText(picture, f"2027-01-02 12:00:{number // FPS:02}", clock, 0, 0.5, 255, 2)


def gaps(events):
    return [(e.reason, round(e.start), round(e.end)) for e in events if isinstance(e, Gap)]


@pytest.fixture(scope="module")
def room(pictures):
    return pictures[0][..., 1].astype(float)


@pytest.mark.parametrize(("level", "noise"), [(0, 0), (12, 4), (40, 10), (150, 3)])
@pytest.mark.parametrize("clock", [(4, 16), (130, 232)])
def test_a_black_or_covered_picture_is_a_gap_though_its_clock_runs(
    model, room, level, noise, clock
):
    stray_light = level * (1 + 0.3 * np.cos(np.linspace(-1.5, 1.5, room.shape[1]))) + 0 * room
    seen = list(filmed(room, 3, 2, clock))
    film = itertools.chain(seen, filmed(stray_light, 6, noise, clock), seen)
    events = parse_all(model, frames_of(film, FPS))
    assert gaps(events) == [("blank", 4, 9)]
    assert not actions_in(events)
    assert_tiles(events)


@pytest.mark.parametrize(("quality", "noise"), [(23, 8), (28, 12), (35, 4)])
def test_a_covered_lens_stays_blank_through_an_encoder(model, tmp_path, quality, noise):
    write_video(tmp_path / "a.mp4", filmed(np.full((360, 640), 30), 7, noise), FPS, quality)
    assert gaps(parse_all(model, read_frames(tmp_path / "a.mp4"))) == [("blank", 1, 7)]


def test_a_masked_screen_does_not_light_a_dark_room(model, room):
    dark = np.zeros_like(room)
    dark[60:160, 40:140] = room[60:160, 40:140]
    masked = model.tuned(view=View(masks=(((0.1, 0.2), (0.5, 0.2), (0.5, 0.7), (0.1, 0.7)),)))
    assert gaps(parse_all(masked, frames_of(filmed(dark, 3, 2), FPS))) == [("blank", 1, 3)]
    assert not gaps(parse_all(model, frames_of(filmed(dark, 3, 2), FPS)))


def test_a_dim_room_a_blink_and_a_plain_arena_are_watched(model, room):
    blink = [*filmed(room, 2, 2), *list(filmed(0 * room, 1))[:6], *filmed(room, 2, 2)]
    for film in (filmed(0.06 * room, 4, 3), blink, filmed(0 * room + 150, 4, 2)):
        assert not gaps(parse_all(model, frames_of(film, FPS)))


def test_no_room_is_plain(room):
    film = frames_of(filmed(0 * room + 150, 2, 2), FPS)
    assert gaps(parse_all(Model.load("people"), film)) == [("blank", 1, 2)]


def test_a_covered_lens_rings_the_alarm_for_no_video(model_path, room, tmp_path):
    write_video(tmp_path / "covered.mp4", [*filmed(room, 2, 2), *filmed(0 * room + 20, 10, 5)], FPS)
    (tmp_path / "svp.toml").write_text('cameras.a.alarms.blind = { without = "video", for = 5 }')
    result = cli("parse", model_path, tmp_path / "covered.mp4", "--config", tmp_path / "svp.toml")
    (alarm,) = [event for event in json_lines(result.stdout) if event["type"] == "alarm"]
    assert alarm["decided_at"] == pytest.approx(8, abs=0.3)


@pytest.mark.parametrize(("fps", "is_too_slow"), [(1, True), (2, True), (5, False)])
def test_parse_says_that_a_camera_is_too_slow(model_path, room, tmp_path, fps, is_too_slow):
    """At 5 a second it dozes, and so sees a frame only every 2 s."""
    write_video(tmp_path / "slow.mp4", list(filmed(room, 1, 1))[:1] * 40 * fps, fps)
    assert ("too slow" in cli("parse", model_path, tmp_path / "slow.mp4").stderr) == is_too_slow


def test_a_view_that_was_remembered_tells_that_the_camera_was_turned(model, room):
    def watch(scene, first_view):
        pipeline = Pipeline({"door": model})
        pipeline.expect_view(first_view)
        for frame in frames_of(filmed(scene, 2, 2), FPS):
            pipeline.push(frame)
        return pipeline

    first_view = watch(room, None).first_view
    assert not watch(0.5 * room, first_view).problems
    (problem,) = watch(np.roll(room, 40, axis=1), first_view).problems
    assert "no longer shows the view" in problem
