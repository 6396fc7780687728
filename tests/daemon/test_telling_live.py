"""From a camera to a phone, with the daemon as a user runs it."""

import base64
import csv

import cv2
import numpy as np
import pytest

from daemons import Daemon
from push_service import KEY, PushService
from servers import MediaMtx
from stream_svp import read_frames
from support import cli, wait_until
from svp_trainer.demo.scene import write_video


def history(daemon):
    text = cli("history", daemon.config, "--format", "csv").stdout
    return list(csv.DictReader(text.lstrip("\ufeff").splitlines()))


@pytest.mark.servers
def test_a_fall_reaches_a_phone_past_a_failure_a_kill_and_a_service_that_hangs(data, tmp_path):
    fall = [frame.rgb(640, 360) for frame in read_frames(data / "homes/s3-fall-16.mp4")][::3]
    grain = np.random.default_rng(0).normal(0, 3, (20, 360, 640, 1))
    lying = [*np.clip(fall[-1] + grain, 0, 255).astype(np.uint8)] * 10
    write_video(tmp_path / "fall.mp4", [*fall, *lying], 10)
    rule = {"after": "fall", "when": "lying", "for": 2, "clear_after": 600, "picture": True}

    with (
        MediaMtx(tmp_path / "mediamtx", tmp_path / "fall.mp4") as camera,
        PushService("hang") as aunt,
        PushService(503) as son,
        PushService() as pings,
        Daemon(tmp_path / "daemon", None, "people") as daemon,
    ):
        room = {"source": camera.url, "title": "Mum's room", "alarms": {"fallen": rule}}
        notify = {"aunt": {"url": aunt.url}, "son": {"url": son.url}}
        beat = f"http://{pings.address}/{KEY}"
        daemon.configure({"room": room}, notify=notify, heartbeat=beat).start()
        problem = "son cannot be told: the service answered 503 Service Unavailable"
        wait_until(lambda: problem in daemon.health()["problems"], 240)
        shown = daemon.get("/health") + daemon.get("/metrics") + daemon.get("/api/settings")
        daemon.kill()
        (untold,) = history(daemon)

        daemon.start()
        son.answer = 200
        wait_until(lambda: son.taken)
        wait_until(lambda: history(daemon)[0]["told"] == "son")
        daemon.stop()

    first = son.messages[0]
    assert first["title"] == "Mum's room: Someone has fallen, and has not got up"
    assert (untold["name"], untold["outcome"], untold["told"]) == ("fallen", "ringing", "")
    assert history(daemon)[0]["not_reached"] == "aunt"
    assert aunt.attempts >= 2
    assert KEY not in shown + daemon.log()
    assert not any(KEY.encode() in f.read_bytes() for f in (daemon.folder / "state").iterdir())
    assert "Traceback" not in daemon.log()


def test_an_answer_over_mqtt_is_in_the_message_and_the_history(daemon, mosquitto, mediamtx):
    rule = {"without": "motion", "for": 1, "inside": "corner", "picture": True}
    camera = {"source": mediamtx.url, "zones": {"corner": [0, 0, 0.1, 0.1]}, "alarms": {"x": rule}}
    inbox = mosquitto.subscribe()
    with PushService() as son, PushService() as pings:
        beat = f"http://{pings.address}/"
        daemon.configure({"door": camera}, notify={"son": {"url": son.url}}, heartbeat=beat).start()
        wait_until(lambda: son.taken and pings.taken and inbox.events("alarm"), 180)
        answer = '{"name": "x", "by": "Zoë", "note": "=1+1"}'
        mosquitto.publish("svp/cameras/door/acknowledge", answer)
        wait_until(lambda: len(son.taken) == 2)
        daemon.stop()

    rings, answered = son.messages
    jpeg = np.frombuffer(base64.b64decode(rings["attachments"][0]["base64"]), np.uint8)
    assert cv2.imdecode(jpeg, cv2.IMREAD_COLOR).std() > 5
    assert "Zoë answered at" in answered["message"]
    (row,) = history(daemon)
    assert (row["outcome"], row["answered_by"], row["note"]) == ("answered", "Zoë", "'=1+1")
