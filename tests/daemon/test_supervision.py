"""Cameras, workers and the daemon itself fail, and a subscriber still has the whole story."""

import json
import os
import signal
import socket

import numpy as np
import psutil
import pytest

from cameras import FPS, broadcast, noise, serving
from servers import MediaMtx, free_port
from support import assert_whole, wait_until
from svp_trainer.demo.camera import http_camera
from svp_trainer.demo.scene import write_video


def finished(daemon, inbox):
    daemon.stop()
    wait_until(lambda: inbox.latest(daemon.STATUS) == "stopped")
    assert "Traceback" not in daemon.log()


def reasons(inbox, camera):
    return [gap["reason"] for gap in inbox.events("gap", camera)]


def test_workers_that_crash_or_hang_are_replaced_and_disturb_no_other(daemon, mediamtx, mosquitto):
    inbox = mosquitto.subscribe()
    daemon.configure(dict.fromkeys(["crashes", "hangs", "steady"], mediamtx.url)).start()
    daemon.wait_for("online")
    wait_until(lambda: len({event["camera"] for event in inbox.events("segment")}) == 3)
    steady = daemon.worker("steady")

    daemon.worker("crashes").send_signal(signal.SIGSEGV)
    daemon.worker("hangs").suspend()
    wait_until(lambda: reasons(inbox, "crashes") and reasons(inbox, "hangs"))

    assert daemon.worker("steady") == steady
    assert daemon.metric("svp_camera_worker_restarts_total") == 2
    finished(daemon, inbox)
    for camera, expected in {"crashes": ["crashed"], "hangs": ["crashed"], "steady": []}.items():
        assert_whole(inbox.events(camera=camera))
        assert reasons(inbox, camera) == expected
    assert "Segmentation fault" in daemon.log()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_the_daemon_outlives_all_its_children(daemon, mediamtx, number):
    daemon.configure({"door": mediamtx.url}).start().wait_for("online")
    worker = daemon.worker("door")
    for child in (worker.parent(), worker):
        child.send_signal(number)
    wait_until(lambda: daemon.health()["workers"].get("door", worker.pid) != worker.pid)
    daemon.wait_for("online")
    daemon.stop()


def test_dead_mute_and_frozen_cameras_delay_no_other(daemon, mediamtx, mosquitto, clip, tmp_path):
    inbox, later = mosquitto.subscribe(), MediaMtx(tmp_path / "later", clip)
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        serving(broadcast(noise(1) * 60 * FPS)) as stuck,
    ):
        cameras = {
            "dead": later.url,
            "mute": f"rtsp://127.0.0.1:{mute.getsockname()[1]}/",
            "stuck": {"source": stuck, "frozen_after": 2},
            "good": mediamtx.url,
        }
        daemon.configure(cameras, log_format="json").start()
        wait_until(lambda: len(inbox.events("action", "good")) >= 2)
        wait_until(lambda: inbox.texts("svp/cameras/stuck/status")[-2:] == ["online", "offline"])
        wait_until(lambda: abs(daemon.metric("svp_camera_frame_rate", camera="good") - 25) < 2)
        wait_until(lambda: daemon.metric("svp_camera_reconnects_total", camera="dead") >= 3)
        wait_until(lambda: daemon.metric("svp_camera_finalisation_delay_seconds_count") >= 2)
        assert "mute is offline" in daemon.health()["problems"]
        with later:
            daemon.wait_for("online", "dead")
            assert "s3cr" not in daemon.get("/metrics") + daemon.get("/health")
            finished(daemon, inbox)

    assert (reasons(inbox, "good"), reasons(inbox, "dead")) == ([], ["camera_lost"])
    messages = [json.loads(line)["message"] for line in daemon.log().splitlines()]
    assert sum("dead: cannot read" in message for message in messages) == 1
    assert "stuck: the picture is frozen" in messages
    assert "s3cr" not in daemon.log()


def test_a_killed_daemon_reports_its_blind_spell_and_leaves_no_worker(daemon, mediamtx, mosquitto):
    inbox, state = mosquitto.subscribe(), "svp/cameras/door/state/walk"
    daemon.configure({"door": mediamtx.url}).start()
    wait_until(lambda: inbox.events("segment") and inbox.latest(state) == "ON")
    children = daemon.family()[1:]
    daemon.kill()
    wait_until(lambda: all(map(has_ended, children)))

    seen = len(inbox.messages())
    daemon.start().wait_for("online")
    finished(daemon, inbox)
    after = [(message["topic"], message["payload"]) for message in inbox.messages()[seen:]]
    assert after.index((state, b"OFF")) < after.index((daemon.STATUS, b"online"))

    daemon.start().wait_for("online")
    wait_until(lambda: len(reasons(inbox, "door")) == 2)
    finished(daemon, inbox)
    assert reasons(inbox, "door") == ["crashed", "stopped"]
    assert_whole(inbox.events())


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_signal_to_the_whole_group_closes_the_open_action(daemon, mediamtx, mosquitto):
    inbox = mosquitto.subscribe()
    daemon.configure({"door": mediamtx.url}).start(start_new_session=True)
    wait_until(lambda: any(event["label"] == "walk" for event in inbox.events("started")))
    os.killpg(daemon.process.pid, signal.SIGTERM)
    assert daemon.process.wait(60) == 0
    wait_until(lambda: inbox.latest(daemon.STATUS) == "stopped")
    assert_whole(inbox.events())
    assert inbox.events("action")[-1]["end_reason"] in ("stopped", "completed")
    assert "ON" not in mosquitto.retained().values()


def test_a_pause_is_obeyed_remembered_and_reported(daemon, mediamtx, mosquitto):
    inbox, command = mosquitto.subscribe(), "svp/cameras/door/enabled/set"
    daemon.configure({"door": mediamtx.url}).start().wait_for("online")
    wait_until(lambda: inbox.latest(daemon.STATUS) == "online")
    mosquitto.publish(command, "maybe")
    mosquitto.publish(command, "OFF", "-r")
    wait_until(lambda: inbox.latest("svp/cameras/door/status") == "disabled")
    finished(daemon, inbox)

    daemon.start()
    wait_until(lambda: inbox.latest(daemon.STATUS) == "online")
    assert (daemon.health()["cameras"], daemon.health()["workers"]) == ({"door": "disabled"}, {})
    mosquitto.publish(command, "on")
    daemon.wait_for("online")
    finished(daemon, inbox)

    daemon.start().wait_for("online")  # the retained OFF is older than that ON
    wait_until(lambda: len(reasons(inbox, "door")) == 2)
    finished(daemon, inbox)
    assert reasons(inbox, "door") == ["disabled", "stopped"]
    assert_whole(inbox.events())


def test_a_reload_changes_only_what_changed(daemon, mediamtx, mosquitto, model, tmp_path):
    inbox, retrained = mosquitto.subscribe(), tmp_path / "own.svp"
    model.save(retrained)
    cameras = {"same": mediamtx.url, "retrained": {"source": mediamtx.url, "model": retrained}}
    daemon.configure(cameras | {"removed": mediamtx.url}).start().wait_for("online")
    workers = daemon.health()["workers"]

    daemon.configure(cameras | {"added": {"source": mediamtx.url, "transprot": "udp"}}).reload()
    wait_until(lambda: daemon.metric("svp_reload_failed"))
    assert "cameras.added.transprot" in daemon.log()
    assert daemon.health()["workers"] == workers

    model.tuned(max_lag=2).save(retrained)
    daemon.configure(cameras | {"added": mediamtx.url}, mqtt={"payload": "json"}).reload()
    wait_until(lambda: reasons(inbox, "retrained"))
    daemon.wait_for("online", "same", "retrained", "added")
    assert daemon.health()["workers"]["same"] == workers["same"]
    assert "removed" not in daemon.get("/metrics")
    finished(daemon, inbox)

    assert (reasons(inbox, "same"), reasons(inbox, "retrained")) == ([], ["reloaded"])
    for camera in ("same", "retrained", "added", "removed"):
        assert_whole(inbox.events(camera=camera))
    assert "removed" not in repr(mosquitto.retained())


def test_systemd_hears_of_readiness_life_and_stopping(daemon):
    name = f"svp-test-{free_port()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{name}")
        systemd.settimeout(60)
        daemon.configure({"door": f"rtsp://127.0.0.1:{free_port()}/"})
        daemon.start(env=os.environ | {"NOTIFY_SOCKET": f"@{name}"})
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        daemon.process.terminate()
        wait_until(lambda: systemd.recv(99) == b"STOPPING=1")


@pytest.mark.parametrize("at_start", [True, False])
def test_a_download_that_hangs_holds_up_nothing_else(daemon, mediamtx, tmp_path, at_start):
    name = f"svp-test-{free_port()}"
    cameras = {"door": mediamtx.url, "ward": {"source": mediamtx.url, "model": "people"}}
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
        socket.create_server(("127.0.0.1", 0)) as index,
    ):
        systemd.bind(f"\0{name}")
        systemd.settimeout(60)
        index.settimeout(60)
        environment = {k: v for k, v in os.environ.items() if not k.startswith("PIP_")} | {
            "NOTIFY_SOCKET": f"@{name}",
            "SVP_NETWORKS": str(tmp_path / "networks"),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": f"http://127.0.0.1:{index.getsockname()[1]}/",
            "PIP_TIMEOUT": "600",
            "no_proxy": "127.0.0.1",
        }
        daemon.configure(cameras if at_start else {"door": mediamtx.url}).start(env=environment)
        assert systemd.recv(99) == b"READY=1"
        if not at_start:
            daemon.configure(cameras).reload()
        with index.accept()[0]:
            daemon.wait_for("online", "door")
            assert [systemd.recv(99) for _ in range(15)] == [b"WATCHDOG=1"] * 15
            health = daemon.health()
            daemon.stop()
    assert health["cameras"] == {"door": "online"} | ({"ward": "offline"} if at_start else {})
    assert any("networks are being fetched" in text for text in health["problems"]) == at_start


def test_a_reload_that_loses_the_default_alarm_says_so(daemon):
    camera = {"source": f"rtsp://127.0.0.1:{free_port()}/"}
    daemon.configure({"door": camera | {"model": "people"}}).start()
    daemon.configure({"door": camera}).reload()
    wait_until(lambda: any("fallen is off" in text for text in daemon.health()["problems"]))
    assert "door: the default alarm fallen is off" in daemon.log()


def test_health_says_when_the_second_look_is_missing(daemon):
    camera = {"source": f"rtsp://127.0.0.1:{free_port()}/"}

    def is_said():
        return any("without the second look" in text for text in daemon.health()["problems"])

    daemon.configure({"door": camera | {"model": "people"}}).start()
    wait_until(lambda: "HF_HUB_OFFLINE forbids it" in daemon.log() and is_said())
    daemon.configure({"door": camera}).reload()
    wait_until(lambda: not is_said())


def test_a_camera_that_was_turned_during_a_restart_is_a_problem_until_accepted(
    daemon, mosquitto, pictures, tmp_path
):
    def turned():
        return any("no longer shows the view" in text for text in daemon.health()["problems"])

    def start(url):
        daemon.configure({"door": {"source": url, "frozen_after": 0}}).start().wait_for("online")
        wait_until(lambda: daemon.metric("svp_camera_frames_total") > 75)

    write_video(tmp_path / "before.mp4", pictures[:1] * 1000)
    write_video(tmp_path / "after.mp4", [np.roll(pictures[0], 40, axis=1)] * 1000)
    with http_camera(tmp_path / "before.mp4") as url:
        start(url)
        daemon.stop()
    with http_camera(tmp_path / "after.mp4") as url:
        for _ in range(2):
            start(url)
            assert turned()
            daemon.kill()
        start(url)
        wait_until(lambda: mosquitto.publish("svp/cameras/door/accept_view", "yes") or not turned())
        daemon.stop()
        start(url)
        assert not turned()
