"""Floods of commands, and folders that cannot take a clip."""

import json
import subprocess
import threading
from contextlib import ExitStack

import pytest

from stream_svp.clips.folder import ClipFolder
from stream_svp.clips.writer import MAX_BYTES, ClipWriter
from stream_svp.settings.schema import ClipSettings
from support import wait_until
from svp_trainer.demo.camera import http_camera
from svp_trainer.demo.scene import write_video

DOOR = "svp/cameras/door"


@pytest.fixture
def start(daemon, pictures):
    def start(folder, **settings):
        url = stack.enter_context(http_camera(daemon.folder / "camera.mp4"))
        camera = {"source": url, "clips": {"folder": folder, "margin": 1}, **settings}
        daemon.configure({"door": camera}).start().wait_for("online")
        wait_until(lambda: daemon.health()["broker_connected"])

    write_video(daemon.folder / "camera.mp4", pictures * 5)
    with ExitStack() as stack:
        yield start


def flood(mosquitto, verb, payloads):
    command = ["mosquitto_pub", "-L", f"{mosquitto.url}/{DOOR}/{verb}", "-q", "1", "-l"]
    subprocess.run(command, input="\n".join(payloads), text=True, check=True)


def test_a_flood_of_commands_keeps_one_clip_and_loses_no_fall(daemon, mosquitto, start):
    folder, inbox = daemon.folder / "clips", mosquitto.subscribe()
    start(folder)
    (walk, *_) = wait_until(lambda: inbox.events("started"))
    times = [{"start": walk["start"] + n / 1000, "end": walk["start"] + 1} for n in range(300)]
    flood(mosquitto, "missed", ["sit"] * 300 + [json.dumps({"label": "sit"} | t) for t in times])
    flood(mosquitto, "acknowledge", map(str, range(900)))
    wait_until(lambda: any(action["label"] == "fall" for action in inbox.events("action")))
    daemon.stop()

    confirmed = [table for table in folder.glob("*.csv") if ",yes" in table.read_text()]
    assert 1 <= len(confirmed) <= 2
    assert not inbox.events("gap")
    assert len(daemon.log().splitlines()) < 50


def test_no_event_names_a_clip_while_none_can_be_saved(daemon, mosquitto, start):
    folder, inbox = daemon.folder / "in-the-way/clips", mosquitto.subscribe()
    folder.parent.touch()
    start(folder, alarms={"walked": {"when": "walk"}})
    (alarm, *_) = wait_until(lambda: inbox.events("alarm"))
    (action, *_) = wait_until(lambda: inbox.events("action"))
    mosquitto.publish(f"{DOOR}/missed", "sit")
    wait_until(lambda: "was not kept" in daemon.log())
    assert (alarm["clip"], action["clip"]) == (None, None)
    assert "is labelled in" not in daemon.log()
    assert any("door: no clips are being saved" in text for text in daemon.health()["problems"])

    folder.parent.unlink()
    wait_until(lambda: daemon.health()["status"] == "ok")
    wait_until(lambda: inbox.events("action")[-1]["clip"])
    daemon.stop()
    assert all((folder / event["clip"]).exists() for event in inbox.events() if event.get("clip"))


def test_a_disk_that_hangs_holds_up_nobody_and_its_queue_is_bounded(tmp_path, caplog):
    writer = ClipWriter(ClipFolder(ClipSettings(folder=tmp_path), "door"))
    disk, done = threading.Event(), []
    writer.do(disk.wait)
    for number in range(5):
        writer.do(lambda number=number: done.append(number), MAX_BYTES // 3 + 1)
    assert "does not keep up" in writer.problem
    disk.set()
    writer.close()
    assert (done, writer.problem) == ([0, 1, 2], None)
    assert caplog.text.count("was not kept") == 2
