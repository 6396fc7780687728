"""`parse --continuous`, as a user runs it."""

import csv
import json
import os
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import av
import pytest
from jsonschema import validate

from recorders import cut
from stream_svp.pipeline import Pipeline
from stream_svp.sources.feeding import Feeder
from stream_svp.sources.recorders.finding import joined
from support import (
    CHECKOUT,
    assert_alarms_clear,
    assert_finds,
    assert_tiles,
    assert_whole,
    cli,
    json_lines,
    refusal,
)
from svp_trainer.demo.scene import write_video

PATTERN = "%Y-%m-%d_%H-%M-%S"
NIGHT = datetime(2027, 1, 4, 14, 59, 50, tzinfo=UTC).timestamp()
"""23:59:50 in Tokyo."""
CONFIG = """
[cameras.door]
time_zone = "Asia/Tokyo"
alarms.walked = { when = "walk", for = 3.5 }
alarms.at_night = { when = "fall", hours = "22:00-07:00" }
alarms.by_day = { when = "fall", hours = "07:00-22:00" }
alarms.blind = { without = "video", for = "1m" }
"""


@pytest.fixture
def folder(clip, tmp_path, monkeypatch):
    """The clip, cut in the middle of its walk. It has a configuration beside it."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "svp.toml").write_text(CONFIG)
    cut(clip, tmp_path / "door/cam_2027-01-04_23-59-50.mp4", 0, 4)
    cut(clip, tmp_path / "door/cam_2027-01-04_23-59-54.mp4", 4)
    return tmp_path / "door"


def parsed(*arguments, **options):
    return json_lines(cli("parse", *arguments, **options).stdout)


def plain(event, began=0):
    """With times from `began`, and without what comes of the source's name."""
    kept = {key: event[key] for key in event.keys() - {"camera", "id", "actions", "live"}}
    if "steps" in kept:
        kept["steps"] = [plain(step, began) for step in kept["steps"]]
    return {
        key: round(value - began * (value > 1e9), 3) if isinstance(value, float) else value
        for key, value in kept.items()
    }


def alarms(events):
    return [event["name"] for event in events if event["type"] == "alarm"]


def test_the_parts_give_the_events_of_the_whole_in_unix_time(model_path, clip, folder):
    given = ["--config", "svp.toml", "--no-doze"]
    whole = parsed(model_path, clip, *given, "--recorded-at", "2027-01-04 23:59:50")
    parts = parsed(model_path, "door/", *given, "--continuous", "--time-from-name", PATTERN)
    assert alarms(whole) == ["walked", "at_night"]
    assert [plain(event, NIGHT) for event in parts] == list(map(plain, whole))
    assert {(event["camera"], event["live"]) for event in parts} == {("door", True)}
    timed = [*parts, *(step for event in parts for step in event.get("steps", ()))]
    floats = [(k, v) for item in timed for k, v in item.items() if isinstance(v, float)]
    assert {key for key, value in floats if value < NIGHT} == {"confidence", "duration"}
    assert "walked" not in alarms(parsed(model_path, *sorted(folder.iterdir()), *given))


def test_without_dates_times_count_from_the_first_frame(model_path, clip, folder):
    parts = parsed(model_path, *sorted(folder.iterdir()), "--continuous", "--no-doze")
    assert list(map(plain, parts)) == list(map(plain, parsed(model_path, clip, "--no-doze")))
    assert not any(event["live"] for event in parts)


def test_a_hole_is_a_gap_and_rings_for_blindness(model_path, clip, tmp_path):
    """Frigate's names are in UTC, and its cameras share a folder."""
    (tmp_path / "svp.toml").write_text(CONFIG)
    for name in "14/door/59.50", "14/yard/59.55", "15/door/10.00", "15/yard/10.05":
        cut(clip, tmp_path / f"2027-01-04/{name}.mp4")
    dating = ["--time-from-name", "%Y-%m-%d/%H/door/%M.%S.mp4", "--time-zone", "utc"]
    events = parsed(
        model_path, tmp_path, "--config", tmp_path / "svp.toml", "--continuous", *dating
    )
    with av.open(clip) as container:
        length = container.duration / av.time_base
    assert assert_whole(events) == pytest.approx((NIGHT, NIGHT + 610 + length), abs=0.01)
    (gap,) = [event for event in events if event["type"] == "gap"]
    assert gap["reason"] == "no_frames"
    assert (gap["start"], gap["end"]) == pytest.approx((NIGHT + length, NIGHT + 610), abs=0.01)
    assert alarms(events) == ["walked", "at_night", "blind", "walked", "at_night"]
    assert_alarms_clear(events)


@pytest.mark.slow
def test_it_dozes_in_each_file_and_misses_nothing(model, pictures, take, tmp_path):
    write_video(video := tmp_path / "whole.mp4", pictures[:1] * 25 * 28 + pictures)
    for start in 0, 10, 20, 30:
        cut(video, tmp_path / f"door/{start}.mp4", start, start + 10)
    feeder = Feeder(Pipeline({"door": model}))
    with closing(feeder.open(joined([str(tmp_path / "door")], None, None))) as feed:
        events = [event for fed in feeder.feed(feed) for event in fed.events]
    assert feed.tally["dozed"] > 25 * 10
    events += feeder.finish("stream_end")
    truths = [replace(t, start=t.start + 28, end=t.end + 28) for t in take.script.truth]
    assert_finds(events, truths, within=0.5)
    assert assert_tiles(events) == pytest.approx((0, 28 + len(pictures) / 25))
    assert "gap" not in [event.type for event in events]


def test_a_table_and_a_drawing_in_this_computers_zone(model_path, take, folder):
    options = ["--continuous", "--time-from-name", PATTERN, "--format", "csv", "--render", "a.mp4"]
    result = cli("parse", model_path, "door", *options, env=os.environ | {"TZ": "Asia/Tokyo"})
    assert "this computer's time zone" in result.stderr
    starts = [float(row["start"]) - NIGHT for row in csv.DictReader(result.stdout.splitlines())]
    assert starts == pytest.approx([action.start for action in take.script.truth], abs=0.5)
    with av.open("a.mp4") as container:
        assert container.streams.video[0].frames == len(take.script.moments)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("door", "join them with parse --continuous"),
        (f"door --time-from-name {PATTERN}", "--time-from-name needs --continuous"),
        ("door --continuous --time-zone UTC", "--time-zone needs --time-from-name"),
        (f"door --continuous --time-from-name {PATTERN} --time-zone Mars", "no such time zone"),
        (f"door --continuous --time-from-name {PATTERN} --recorded-at 2027-01-04", "not both"),
        ("door --continuous --format elan", "not with --continuous"),
        ("door --continuous --render door/cam_2027-01-04_23-59-50.mp4", "one of the inputs"),
        ("rtsp://me:secret@127.0.0.1/a --continuous", "and rtsp://127.0.0.1 is not one"),
        ("nowhere --continuous", "cannot read nowhere: no such file"),
    ],
)
def test_refusals(model_path, folder, arguments, complaint):
    assert complaint in refusal("parse", model_path, *arguments.split())


@pytest.mark.slow
def test_a_real_fall_that_is_cut_in_two_rings_as_the_whole_does(data, tmp_path):
    video, config = data / "floors/disturbed/visit-after-alarm.mp4", tmp_path / "svp.toml"
    config.write_text('[cameras.room]\ntime_zone = "Asia/Tokyo"\nzones.all = [0, 0, 1, 1]')
    whole = parsed("people", cut(video, tmp_path / "whole.mp4", 0, 28), "--config", config)
    assert alarms(whole) == ["fallen"]
    cut(video, tmp_path / "room/2027-01-04_23-59-50.mp4", 0, 10)
    cut(video, tmp_path / "room/2027-01-05_00-00-00.mp4", 10, 28)
    dating = ["--continuous", "--time-from-name", PATTERN]
    parts = parsed("people", tmp_path / "room", "--config", config, *dating)
    assert [plain(event, NIGHT) for event in parts] == list(map(plain, whole))
    assert not alarms(parsed("people", *(tmp_path / "room").iterdir(), "--config", config))
    schema = json.loads((CHECKOUT / "docs/events.schema.json").read_text())
    validate(parts, {"items": {"oneOf": schema["oneOf"]}, "$defs": schema["$defs"]})
    assert "person_in_all" in [event.get("label") for event in parts]
