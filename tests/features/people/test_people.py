"""The ready-made model on real footage, as users run it. docs/results.md has the figures."""

import json
import shutil

import av
import cv2
import numpy as np
import pytest

from servers import MediaMtx
from stream_svp import ImageFrame, Model, Parser, read_frames
from stream_svp.daemon.plan import Plan
from stream_svp.settings.schema import Settings
from support import actions_in, assert_alerts_close, cli, json_lines, wait_until
from svp_trainer.demo.scene import write_video


def scores(model, labels):
    return json.loads(cli("evaluate", model, labels, "--json").stdout)["labels"]["fall"]


def test_a_file_named_people_comes_first(model_path, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Model.load("people").labels == ("fall", "standup", "walk", "lying", "on_floor", "in_bed")
    shutil.copy(model_path, "people")
    assert Model.load("people").id == model.id

    camera = {"source": str(model_path), "model": "people"}
    values = {"mqtt": {"url": "mqtt://127.0.0.1"}, "cameras": {"door": camera}}
    assert Plan.of(Settings.checked(values, tmp_path / "svp.toml")).cameras["door"].model_ids == (
        model.id,
    )


def noticed_and_false(data):
    falls, homes = (scores("people", data / name / "labels.csv") for name in ("falls", "homes"))
    return [falls[count] + homes[count] for count in ("noticed", "false_alerts")]


def test_falls_are_noticed_in_rooms_that_it_never_saw(data, second_look):
    noticed, false = noticed_and_false(data)
    assert noticed >= 42
    assert false <= 5


def test_falls_are_noticed_without_the_second_look(data):
    noticed, false = noticed_and_false(data)
    assert noticed >= 41
    assert false <= 5


def test_falls_are_noticed_in_grey_dim_and_noisy_light(data):
    """In these two, the detector sees nobody through the grain unless it is smoothed away."""
    random = np.random.default_rng(0)
    for name in ("s3-fall-15", "s3-fall-19"):
        parser, events = Parser(Model.load("people")), []
        for frame in list(read_frames(data / f"homes/{name}.mp4"))[::4]:
            grey = frame.grey(*frame.size) / 4
            dim = np.clip(grey + random.normal(0, 3, grey.shape), 0, 255).astype(np.uint8)
            events += parser.push(ImageFrame(frame.time, dim))
        assert "fall" in [action.label for action in actions_in(events + parser.finish())]


def test_legs_that_the_sweep_sees_apart_are_not_a_second_person(data, second_look):
    events = json_lines(cli("parse", "people", data / "homes/s3-fall-15.mp4").stdout)
    assert [e["actor"] for e in events if e["type"] == "action" and e["label"] == "fall"] == [1]


def hold(parser, picture, since, seconds):
    grain = np.random.default_rng(0).normal(0, 3, (5, *picture.shape))
    stills = np.clip(picture + grain, 0, 255).astype(np.uint8)
    frames = (ImageFrame(since + 0.16 * n, stills[n % 5]) for n in range(1, int(seconds / 0.16)))
    return actions_in([event for frame in frames for event in parser.push(frame)] + parser.finish())


def test_someone_who_fell_is_lying_though_the_network_would_now_and_then_draw_a_sitter(data):
    parser, frames = Parser(Model.load("people")), list(read_frames(data / "homes/s3-fall-16.mp4"))
    for frame in frames:
        parser.push(frame)
    actions = hold(parser, frame.rgb(*frame.size), frame.time, 60)
    (lying,) = [action for action in actions if action.label == "lying"]
    assert (lying.start < frame.time, lying.end_reason) == (True, "stream_end")


@pytest.mark.parametrize("name", ["s2-fall-13", "s3-fall-01"])
def test_someone_who_lies_there_at_start_up_is_found_and_the_furniture_is_not(
    data, second_look, name
):
    *_, last = read_frames(data / f"homes/{name}.mp4")
    actions = hold(Parser(Model.load("people")), last.rgb(*last.size), 0, 40)
    (lying,) = [action for action in actions if action.label == "lying"]
    assert (lying.end_reason, {action.actor for action in actions}) == ("stream_end", {1})
    assert lying.box[3] > 0.9


def alarm_story(videos, tmp_path):
    (tmp_path / "svp.toml").write_text("[cameras.room]")
    events = json_lines(cli("parse", "people", *videos, "--config", tmp_path / "svp.toml").stdout)
    told = [event for event in events if event["type"] in ("alarm", "cleared")]
    return events, [(event.get("reason", "alarm"), event["decided_at"]) for event in told]


def test_a_long_lie_rings_with_no_fall_and_clears_when_he_has_gone(data, second_look, tmp_path):
    _, ((rang, rang_at), (cleared, cleared_at)) = alarm_story(
        [data / "floors/long-lie.mp4"], tmp_path
    )
    assert (rang, cleared in ("ended", "left")) == ("alarm", True)
    assert rang_at < 87 < cleared_at < 105  # he is on the floor until then


@pytest.mark.parametrize(
    ("name", "story"),
    [("visit-after-alarm", ["alarm", "stream_end"]), ("left-in-the-dark", [])],
)
def test_the_alarm_outlasts_a_visit_but_not_the_person(data, second_look, tmp_path, name, story):
    events, told = alarm_story([data / f"floors/disturbed/{name}.mp4"], tmp_path)
    assert [what for what, _ in told] == story
    assert {event["actor"] for event in events if event.get("label") == "on_floor"} == {1}


def test_someone_who_drops_onto_a_bed_is_in_bed(data, second_look):
    parser, frames = Parser(Model.load("people")), list(read_frames(data / "homes/s2-fall-14.mp4"))
    for frame in frames:
        parser.push(frame)
    actions = hold(parser, frame.rgb(*frame.size), frame.time, 30)
    assert {a.label for a in actions if a.end_reason == "stream_end"} == {"lying", "in_bed"}


def blowing_curtain(room, time):
    rows, columns = np.indices(room.shape[:2])
    sway = rows / 4 * np.sin(2 * time + rows / 90) * np.sin(0.7 * time)
    across = columns - 400 - sway
    folds = (150 + 50 * np.sin(across / 5))[..., None] * (0.9, 0.5, 0.4)
    return np.where(((abs(across) < 50) & (rows < 300))[..., None], folds, room)


def shadow_of_a_walker(room, time):
    x, stride = round(80 * time) % 800 - 80, round(35 * np.sin(5 * time))
    shape = np.zeros(room.shape[:2], np.float32)
    cv2.circle(shape, (x, 60), 22, 1, -1)
    cv2.line(shape, (x, 115), (x, 190), 1, 56)
    for swing in (stride, -stride):
        cv2.line(shape, (x, 200), (x + swing, 335), 1, 26)
        cv2.line(shape, (x, 105), (x - swing * 3 // 2, 200), 1, 16)
    return room * (1 - 0.35 * cv2.blur(shape, (9, 9)))[..., None]


@pytest.mark.parametrize("disturbed", [blowing_curtain, shadow_of_a_walker])
def test_a_curtain_or_a_shadow_in_an_empty_room_is_no_actor(data, disturbed):
    room = next(read_frames(data / "falls/adl-01-cam0.mp4")).rgb(640, 360)
    parser = Parser(Model.load("people"))
    for time in np.arange(0, 30, 0.16).tolist():
        assert parser.push(ImageFrame(time, disturbed(room, time).astype(np.uint8))) == []
        assert not parser.boxes


def test_nobody_falls_in_ordinary_footage(data):
    videos = [path for path in (data / "ordinary").iterdir() if path.suffix != ".csv"]
    events = json_lines(cli("parse", "people", *videos).stdout)
    assert len({(event["camera"], event["actor"]) for event in events}) > 10
    assert not [event for event in events if event["label"] == "fall"]
    assert not [event for event in events if "carpark" in event["camera"]]


def test_scoring_from_the_cache_sees_what_a_parse_sees(data, tmp_path):
    video = data / "homes/s1-fall-15.mp4"
    drawn = tmp_path / "drawn.mp4"
    parsed = cli("parse", "people", video, "--format", "csv", "--render", drawn).stdout
    (tmp_path / "parsed.csv").write_text(parsed)

    result = cli(
        "evaluate", "people", tmp_path / "parsed.csv", "--json", "--report", tmp_path / "r.html"
    )

    assert json.loads(result.stdout)["labels"].keys() >= {"fall", "lying"}
    assert json.loads(result.stdout)["mean_iou"] == pytest.approx(1)
    plain, marked = (list(read_frames(path))[-5].rgb(640, 360) for path in (video, drawn))
    assert np.count_nonzero(np.abs(np.int16(plain) - marked).max(axis=2) > 80) > 500


@pytest.mark.servers
def test_the_daemon_publishes_a_fall_and_survives_a_kill(data, daemon, mosquitto, tmp_path):
    pictures = [frame.rgb(640, 360) for frame in read_frames(data / "homes/s2-fall-12.mp4")]
    with av.open(data / "homes/s2-fall-12.mp4") as container:
        fps = round(container.streams.video[0].average_rate)
    write_video(tmp_path / "fall.mp4", pictures + (pictures[-8:] + pictures[:-9:-1]) * 25, fps)
    inbox, lying = mosquitto.subscribe(), "svp/cameras/home/state/lying"

    with MediaMtx(tmp_path / "mediamtx", tmp_path / "fall.mp4") as camera:
        daemon.configure({"home": {"source": camera.url, "model": "people"}}).start()
        falls = wait_until(lambda: [e for e in inbox.events("action") if e["label"] == "fall"], 180)
        wait_until(lambda: inbox.latest(lying) == "ON")
        daemon.worker("home").kill()
        (gap, *_) = wait_until(lambda: [e for e in inbox.events("gap") if e["reason"] == "crashed"])
        daemon.stop()

    assert falls[0]["actor"] >= 1
    assert 0.5 < falls[0]["box"][3] <= 1
    assert "ON" in inbox.texts("svp/cameras/home/state/fall")
    crashed = [event for event in inbox.events("withdrawn") if event["reason"] == "crashed"]
    assert ("lying", falls[0]["actor"]) in [(event["label"], event["actor"]) for event in crashed]
    assert 0 < gap["end"] - gap["start"] < 120
    wait_until(lambda: inbox.latest(daemon.STATUS) == "stopped")
    assert_alerts_close(inbox.events())


@pytest.mark.servers
def test_the_daemon_finds_who_is_down_and_keeps_their_alarm_through_a_restart(
    data, second_look, daemon, mosquitto, tmp_path
):
    *_, last = read_frames(data / "homes/s3-fall-16.mp4")
    grain = np.random.default_rng(0).normal(0, 3, (50, 360, 640, 1))
    write_video(
        tmp_path / "down.mp4", np.clip(last.rgb(640, 360) + grain, 0, 255).astype(np.uint8), 10
    )
    inbox, rule = mosquitto.subscribe(), {"when": "on_floor", "for": 3, "clear_after": 1}

    with MediaMtx(tmp_path / "mediamtx", tmp_path / "down.mp4") as camera:
        home = {"source": camera.url, "model": "people", "alarms": {"down": rule}}
        daemon.configure({"home": home}).start()
        (alarm,) = wait_until(lambda: inbox.events("alarm"), 180)
        daemon.stop()
        stopped_at = inbox.events()[-1]["seq"]
        daemon.start()

        def found_again():
            later = [event for event in inbox.events("started") if event["seq"] > stopped_at]
            return [event for event in later if event["label"] == "on_floor"]

        assert wait_until(found_again, 180)[0]["actor"] == alarm["actor"]
        daemon.stop()

    assert (len(inbox.events("alarm")), inbox.events("cleared")) == (1, [])


def test_a_model_of_ones_own_actions_holds_in_other_rooms(data, second_look, tmp_path):
    cli("train", data / "falls/labels.csv", "--actors", "people", "-o", tmp_path / "m.svp")
    assert scores(tmp_path / "m.svp", data / "homes/labels.csv")["noticed"] >= 12


def test_footage_with_nobody_in_it_can_be_scored(data, tmp_path):
    video = data / "ordinary/road-video.avi"
    (tmp_path / "labels.csv").write_text(f"video,start,end,label\n{video},,,\n")
    arguments = [tmp_path / "labels.csv", "--json", "--report", tmp_path / "report.html"]
    assert json.loads(cli("evaluate", "people", *arguments).stdout)["false_alerts_per_hour"] == 0
