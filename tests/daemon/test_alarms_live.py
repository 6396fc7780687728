"""Alarms in the daemon as a user runs it, with real servers."""

import csv
import json

import av
import cv2
import numpy as np
import pytest

from daemons import Daemon
from servers import MediaMtx, Mosquitto, free_port
from stream_svp import read_frames
from support import assert_alarms_clear, assert_whole, cli, json_lines, wait_until
from svp_trainer.data.dataset import read_dataset
from svp_trainer.demo.camera import http_camera
from svp_trainer.demo.scene import write_video
from svp_trainer.jobs.people import prepare_adapting
from svp_trainer.jobs.presets import Request

DOOR = "svp/cameras/door"


def story(events):
    return [(e["name"], e.get("reason", "alarm")) for e in events if "name" in e]


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)


def labels_in(clip):
    with clip.with_suffix(".csv").open(encoding="utf-8-sig") as file:
        return {row["label"]: row for row in csv.DictReader(file) if row["label"]}


def test_a_camera_that_is_never_seen_rings_through_a_kill_and_a_reload(daemon, mosquitto):
    rules = {name: {"without": "video", "for": 1} for name in ("seen", "dropped", "a/b")}
    rules["still"] = {"without": "motion", "for": 1}
    camera = {"source": f"rtsp://127.0.0.1:{free_port()}/", "alarms": rules}
    inbox = mosquitto.subscribe()
    daemon.configure({"door": camera}).start()
    wait_until(lambda: inbox.latest(f"{DOOR}/alarm/a%2Fb") == "ON")
    assert daemon.health()["alarms"] == {"door": ["a/b", "dropped", "seen"]}

    # What the broker replays to the next run must not silence anything.
    daemon.kill()
    mosquitto.publish(f"{DOOR}/acknowledge", "a/b", "-r")
    daemon.start()
    wait_until(
        lambda: inbox.latest(daemon.STATUS) == "online" and daemon.health()["broker_connected"]
    )
    for nonsense in ("{", '{"id": 5}', "nobody", "x" * 5000):
        mosquitto.publish(f"{DOOR}/acknowledge", nonsense)
    wait_until(lambda: mosquitto.publish(f"{DOOR}/acknowledge", "seen") or inbox.events("cleared"))
    del rules["dropped"]
    daemon.configure({"door": camera}).reload()
    wait_until(lambda: inbox.latest(f"{DOOR}/alarm/dropped") == "")
    daemon.stop()

    states = {t: text for t, text in mosquitto.retained().items() if f"{DOOR}/alarm/" in t}
    assert states == {
        f"{DOOR}/alarm/{name}": state
        for name, state in {"seen": "OFF", "a%2Fb": "ON", "still": "OFF"}.items()
    }
    assert story(inbox.events())[3:] == [("seen", "acknowledged"), ("dropped", "removed")]
    assert "Traceback" not in daemon.log()


@pytest.mark.servers
def test_a_recording_gives_the_alarms_that_parse_gives_with_a_picture_that_fits(
    tmp_path, clip, model_path, pictures
):
    rules = {
        "fell": {"when": "fall", "picture": True, "clear_after": 60},
        "walked": {"when": "walk"},
    }
    with (
        Mosquitto(tmp_path / "broker", "allow_anonymous true\nmax_packet_size 7000") as broker,
        Daemon(tmp_path / "daemon", broker.url, model_path) as daemon,
    ):
        inbox = broker.subscribe()
        camera = {"source": clip, "alarms": rules, "masks": [[0, 0, 0.3, 0.3]]}
        cli("run", daemon.configure({"door": camera}).config)
        wait_until(lambda: inbox.latest(daemon.STATUS) == "stopped")
        events, (jpeg,) = inbox.events(), inbox.payloads(f"{DOOR}/alarm_picture/fell")
        assert inbox.texts(f"{DOOR}/alarm/fell")[-2:] == ["ON", "OFF"]
        assert not inbox.payloads(f"{DOOR}/alarm_picture/walked")

    def alarms(events):
        return [(e["name"], e["decided_at"], e.get("since")) for e in events if "name" in e]

    parsed = json_lines(cli("parse", model_path, clip, "--config", daemon.config).stdout)
    assert alarms(events) == alarms(parsed)
    assert story(events)[-1] == ("fell", "stream_end")
    assert_whole(events)
    assert_alarms_clear(events)

    picture = cv2.resize(decoded(jpeg), (320, 240)).astype(int)
    assert picture[:60, :80].max() < 30
    distances = [(picture[80:] - other[80:]).std() for other in pictures]
    rang_at = next(e["decided_at"] for e in events if e.get("name") == "fell")
    assert np.argmin(distances) / 25 == pytest.approx(rang_at, abs=0.4)


def test_corrections_keep_clips_that_training_takes(daemon, mosquitto, pictures, model_path):
    folder, inbox = daemon.folder / "clips", mosquitto.subscribe()
    clips = {"folder": folder, "keep": "doubtful", "doubtful_below": 0, "margin": 1}
    write_video(daemon.folder / "camera.mp4", pictures + pictures[-25:] * 40)
    with http_camera(daemon.folder / "camera.mp4") as url:
        camera = {"source": url, "clips": clips, "sensitivity": {"fall": -9, "sit": -9}}
        daemon.configure({"door": camera}).start()
        (walk, *_) = wait_until(lambda: inbox.events("action"))
        wait_until((folder / "recent" / walk["clip"]).exists)
        assert not list(folder.rglob(walk["clip"].replace(".mp4", ".csv")))

        mosquitto.publish(f"{DOOR}/wrong", json.dumps(walk))
        wait_until((folder / walk["clip"]).with_suffix(".csv").exists)
        wait_until(lambda: daemon.metric("svp_camera_frames_total") > len(pictures))
        mosquitto.publish(f"{DOOR}/missed", "fall")
        wait_until(lambda: "the missed fall is labelled" in daemon.log())
        daemon.stop()

    assert "walk" not in labels_in(folder / walk["clip"])
    scores = json.loads(cli("evaluate", model_path, folder, "--json").stdout)["labels"]["fall"]
    assert scores["found"] == 1


def there_and_back(source, path, still_for):
    """A fall, stillness, and the fall in reverse, which is someone getting up."""
    with av.open(source) as container:
        step = round(container.streams.video[0].average_rate / 15)
    pictures = [frame.rgb(640, 360) for frame in read_frames(source)][::step]
    breathing = pictures[-4:] + pictures[:-5:-1]
    still = (breathing * 15 * still_for)[: 15 * still_for]
    write_video(path, pictures + still + pictures[::-1] + pictures[:1] * 15 * 30, fps=15)
    return len(pictures) / 15


@pytest.mark.servers
def test_a_real_fall_rings_on_time_but_not_in_bed_and_getting_up_clears_it(
    data, daemon, mosquitto, tmp_path
):
    """One camera runs all the rules, so the minute of stillness is waited for only once."""
    video, inbox = tmp_path / "fall.mp4", mosquitto.subscribe()
    fall_ends = there_and_back(data / "homes/s2-fall-12.mp4", video, still_for=60)
    lying = {"when": "lying", "for": 30}
    camera = {
        "model": "people",
        "frozen_after": 0,
        "clips": {"folder": "clips", "keep": "doubtful"},
        "zones": {"bed": [0, 0.5, 1, 1], "sofa": [0, 0, 1, 0.3]},
        "alarms": {
            "floor": lying | {"outside": "sofa", "picture": "figure"},
            "in_bed": lying | {"outside": "bed"},
            "fallen": {"after": "fall", "when": "lying", "for": 20, "clear_after": 60},
        },
    }
    server = MediaMtx(tmp_path / "mediamtx", video)
    daemon.configure({"door": camera | {"source": server.url, "retry_within": 0.2}}).start()
    wait_until(lambda: daemon.metric("svp_camera_reconnects_total"))
    with server:  # only now, or a slow start would miss the fall
        wait_until(lambda: len(inbox.events("alarm")) == 2, 240)
        wait_until(lambda: inbox.payloads(f"{DOOR}/alarm_picture/floor"))
        assert inbox.latest(f"{DOOR}/people") == "1"
        wait_until(lambda: len(inbox.events("cleared")) == 2, 120)
        mosquitto.publish(f"{DOOR}/wrong", "fallen")
        wait_until(lambda: "was wrong" in daemon.log())
        daemon.stop()

    events = inbox.events()
    assert story(events)[:2] == [("fallen", "alarm"), ("floor", "alarm")]
    assert sorted(story(events)[2:]) == [("fallen", "ended"), ("floor", "ended")]
    (fall, *_) = [event for event in inbox.events("action") if event["label"] == "fall"]
    for alarm, seconds in zip(inbox.events("alarm"), (20, 30), strict=True):
        assert alarm["decided_at"] - fall["end"] == pytest.approx(seconds, abs=5)
    for cleared in inbox.events("cleared"):  # the fall ends at 8.4 s, and so does its reverse
        got_up = fall["end"] + 60 + 2 * (fall_ends - 8.4)
        assert 0 < cleared["decided_at"] - got_up < 15
    figure = decoded(inbox.payloads(f"{DOOR}/alarm_picture/floor")[0])
    assert (figure.min(axis=2) > 225).mean() > 0.9
    assert figure[:150].min() > 225

    # The fall is out of every clip, and `train --from people` takes the folder as it is.
    job = prepare_adapting(read_dataset(daemon.folder / "clips"), Request(start_from="people"))
    labels = {interval.label for video in job.footage for interval in video.clip.intervals}
    assert "lying" in labels
    assert "fall" not in labels
