"""Rules from Python."""

import json
import tomllib
from datetime import datetime

import numpy as np
import pytest

from stream_svp import AlarmParser, InputError, read_frames
from support import assert_alarms_clear, cli, frames_of, json_lines
from svp_trainer.demo.scene import write_video

CONFIG = """
[cameras.door]
source = "rtsp://127.0.0.1/"
model = "elsewhere.svp"
time_zone = "Asia/Tokyo"
max_lag = 1.6
sensitivity.fall = 0.2
regions.all = [0, 0, 1, 1]
masks = [[0, 0, 0.1, 0.1]]
alarms.at_night = { when = "fall", hours = "22:00-07:00" }
alarms.by_day = { when = "walk", hours = "07:00-22:00" }
"""
KEYS = tomllib.loads(CONFIG)["cameras"]["door"]
NIGHT = datetime(2027, 1, 4, 23)


def story(events):
    return [(e.name, getattr(e, "reason", "alarm")) for e in events if hasattr(e, "name")]


@pytest.mark.parametrize("doze", [True, False])
def test_the_events_are_those_of_the_command(model, model_path, clip, tmp_path, doze):
    (tmp_path / "svp.toml").write_text(CONFIG)
    options = ["--config", tmp_path / "svp.toml", "--recorded-at", NIGHT, *["--no-doze"][doze:]]
    printed = json_lines(cli("parse", model_path, clip, *options).stdout)
    parser = AlarmParser(model, str(clip), recorded_at=NIGHT, **KEYS)
    if doze:
        events = list(parser.parse(clip))
    else:
        events = [e for frame in read_frames(clip) for e in parser.push(frame)] + parser.finish()
    assert [json.loads(json.dumps(event.to_dict())) for event in events] == printed
    assert story(events)[0] == ("at_night", "alarm")


@pytest.mark.parametrize("pushes", [True, False])
def test_an_alarm_can_be_acknowledged(model, clip, pushes):
    parser, events = AlarmParser(model, alarms={"a": {"when": "walk", "clear_after": 60}}), []
    pushed = (event for frame in read_frames(clip) for event in parser.push(frame))
    for event in pushed if pushes else parser.parse(clip):
        events += [event, *(parser.acknowledge(event.id) if event.type == "alarm" else [])]
    events += parser.finish()
    assert story(events) == [("a", "alarm"), ("a", "acknowledged")]
    assert_alarms_clear(events)


def test_hours_without_a_date_are_reported_once(model, pictures, caplog):
    parser = AlarmParser(model, **KEYS)
    for frame in frames_of(pictures[:3]):
        parser.push(frame)
    assert caplog.text.count("`hours` are ignored") == 1


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"alarm": {}}, r"alarm: there is no such key here \(is alarms meant"),
        ({"alarms": {"a": {"when": "fly"}}}, "alarms.a: the model has no label 'fly'"),
        ({"zones": {"bed": (0, 0, 2, 2)}}, "zones.bed: a polygon needs"),
    ],
)
def test_mistakes_are_refused_as_in_a_file(model, keys, complaint):
    with pytest.raises(InputError, match=complaint):
        AlarmParser(model, **keys)


def test_a_sideways_camera_is_turned_or_refused(model, pictures, tmp_path):
    write_video(path := tmp_path / "sideways.mp4", map(np.rot90, pictures))
    parser = AlarmParser(model, rotate=90, alarms={"fell": {"when": "fall"}})
    assert story(parser.parse(path))[0] == ("fell", "alarm")
    with pytest.raises(InputError, match="give rotate and aspect to read_frames"):
        parser.push(next(read_frames(path)))


def test_a_frame_gives_its_picture_upright_and_in_colour(tmp_path):
    upright = np.zeros((48, 128, 3), np.uint8)
    upright[:24, :64, 0] = upright[24:, 64:, 2] = 200
    write_video(tmp_path / "a.mp4", [np.rot90(upright[:, ::2])] * 2)
    frame = next(read_frames(tmp_path / "a.mp4", rotate=90, aspect="8:3"))
    frame.image[:] = 0  # drawing on it must not change what a parser sees
    assert (frame.image.shape, frame.image.dtype) == (upright.shape, np.uint8)
    assert np.abs(frame.image - upright.astype(int)).mean() < 5
