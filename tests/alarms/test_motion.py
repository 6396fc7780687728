"""An insect's flurry is not motion, and a person's briefest movement is."""

import cv2
import numpy as np
import pytest

import disturbances
from stream_svp import read_frames
from stream_svp.alarms.motion import MotionMeter, StirMeter
from stream_svp.alarms.rules import Rule
from stream_svp.pipeline import Pipeline
from stream_svp.warmup import blank_model
from svp_trainer.demo.scene import empty_room

ROOM = cv2.cvtColor(empty_room(), cv2.COLOR_RGB2GRAY)
VISIBLE = np.full((120, 160), 255, np.uint8)


def painted(room, centre, axes, level, blur=0.0):
    cover = np.zeros(room.shape, np.float32)
    cv2.ellipse(cover, tuple(map(round, centre)), axes, 0, 0, 360, 1, -1)
    if blur:
        cover = cv2.GaussianBlur(cover, (0, 0), blur)
    return room + (level - room.astype(float)) * cover


def with_moth(room, time, radius=16, level=255, blur=4, seconds=1.5):
    if (time - 4) % 8 >= seconds:
        return room
    centre = (160 + 110 * np.sin(5 * time), 120 + 80 * np.cos(7 * time))
    return painted(room, centre, (radius, radius), level, blur)


def times_found(kind, picture_at, seconds=24):
    random = np.random.default_rng(0)
    times = np.arange(0, seconds, 0.5)
    small = (cv2.resize(picture_at(t), (160, 120), interpolation=cv2.INTER_AREA) for t in times)
    first, *rest = ((p + random.normal(0, 1, p.shape)).clip(0, 255).astype(np.uint8) for p in small)
    meter = kind(first, VISIBLE)
    return [
        t for t, picture in zip(times[1:], rest, strict=True) if meter.push(picture) is not None
    ]


@pytest.mark.parametrize("level", [255, 10])
@pytest.mark.parametrize(("radius", "blur"), [(10, 0), (28, 0), (20, 5), (45, 10)])
def test_a_moth_stirs_the_picture_but_is_not_motion(radius, blur, level):
    def picture_at(time):
        return with_moth(ROOM, time, radius, level, blur)

    assert times_found(StirMeter, picture_at)
    assert not times_found(MotionMeter, picture_at)


def test_a_ticking_clock_does_not_join_a_moths_visits_into_one():
    """It is off the moth's path, where a new digit would pass for a trace."""

    def picture_at(time):
        return painted(with_moth(ROOM, time), (160, 232), (8, 8), 255 * (int(time) % 2))

    assert not times_found(MotionMeter, picture_at, seconds=40)


def test_what_lasts_is_motion_however_it_looks():
    found = times_found(MotionMeter, lambda time: with_moth(ROOM, time, seconds=4), seconds=11)
    assert found[0] == pytest.approx(7, abs=0.5)
    assert found[-1] == 8


def test_a_brief_small_movement_that_leaves_a_trace_is_motion_once():
    def picture_at(time):
        return painted(ROOM, (100 + 24 * np.clip(time - 4, 0, 1), 200), (10, 10), 10)

    (found,) = times_found(MotionMeter, picture_at)
    assert 5 <= found <= 6


@pytest.mark.parametrize("smear", [1, 13])
def test_someone_who_runs_across_is_motion_at_once(smear):
    def picture_at(time):
        figure = painted(ROOM, (40 + 160 * (time - 4), 130), (16, 55), 20) - ROOM
        figure[100:130] *= 0.4  # a lighter shirt
        return ROOM + cv2.blur(figure, (smear, 1)) * (4 <= time < 5.5)

    assert times_found(MotionMeter, picture_at) == times_found(StirMeter, picture_at) != []


def test_no_motion_rings_on_time_and_stays_on_while_a_moth_comes_and_goes(tmp_path):
    video = disturbances.film(tmp_path / "moth.mp4", ROOM, lambda room, t, _: with_moth(room, t))
    rule = Rule(name="still", lack="motion", seconds=10)
    pipeline = Pipeline({"door": blank_model(words=False)}, {"door": [rule]})
    events = [event for frame in read_frames(video) for event in pipeline.push(frame)]
    (alarm,) = [event for event in events if event.type in ("alarm", "cleared")]
    assert alarm.decided_at == pytest.approx(10, abs=1)
