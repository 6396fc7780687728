"""The daemon as its options alone describe it, against real Mosquitto and MediaMTX."""

import subprocess
import time

import pytest

from servers import Mosquitto, program
from support import PROGRAM, assert_alerts_close, assert_whole, cli, json_lines, running, wait_until

STATUS = "svp/daemons/box/status"


@pytest.fixture
def arguments(model_path, tmp_path):
    def arguments(source, broker, *more):
        state = ["--state-dir", tmp_path / "state", "--instance", "box"]
        camera = ["--model", model_path, "--camera", f"door={source}"]
        return ["run", *camera, "--broker", broker, *state, *more]

    return arguments


@pytest.fixture
def daemon(arguments, tmp_path):
    return lambda *given: running([*PROGRAM, *arguments(*given)], tmp_path / "daemon.out")


def test_an_rtsp_camera_reaches_mosquitto_sub(daemon, mediamtx, mosquitto, tmp_path):
    inbox, began = mosquitto.subscribe(), time.time()
    with daemon(mediamtx.url, mosquitto.url) as process:
        wait_until(lambda: any(event["label"] == "fall" for event in inbox.events("action")))

        mediamtx.kill()
        wait_until(lambda: inbox.texts("svp/cameras/door/status")[-1] == "offline")
        mediamtx.start()
        (gap,) = wait_until(lambda: inbox.events("gap"))

        process.terminate()
        assert process.wait(30) == 0
    wait_until(lambda: inbox.texts(STATUS) == ["online", "stopped"])

    start, end = assert_whole(inbox.events())
    assert began < start < end < time.time() + 3
    assert gap["reason"] == "camera_lost"
    assert inbox.texts("svp/cameras/door/status")[-4:] == ["online", "offline"] * 2
    assert {message["qos"] for message in inbox.messages()} == {1}
    assert "s3cr" not in (tmp_path / "daemon.log").read_text() + repr(inbox.messages())


def test_files_give_what_parse_gives_and_seq_goes_on(arguments, model_path, clip, mosquitto):
    inbox = mosquitto.subscribe()
    parsed = json_lines(cli("parse", model_path, clip).stdout)

    cli(*arguments(clip, mosquitto.url))
    cli(*arguments(clip, mosquitto.url, "--payload", "json", "--mqtt-version", "3.1.1"))
    wait_until(lambda: inbox.texts(STATUS).count("stopped") == 2)

    def essence(event):
        return event["type"], event["label"], event.get("start"), event["decided_at"]

    assert list(map(essence, inbox.events())) == 2 * list(map(essence, parsed))
    assert [event["seq"] for event in inbox.events()] == list(range(1, 2 * len(parsed) + 1))
    assert inbox.texts("svp/cameras/door/state/fall")[-3:] == ["OFF", "ON", "OFF"]
    actions = [m["payload"] for m in inbox.messages() if m["topic"] == "svp/cameras/door/actions"]
    assert (actions[0].startswith(b"{"), actions[-1].startswith(b"{")) == (False, True)


def test_a_killed_daemon_leaves_a_will_and_its_alerts_get_closed(
    daemon, arguments, clip, mediamtx, mosquitto
):
    inbox = mosquitto.subscribe()
    with daemon(mediamtx.url, mosquitto.url):
        wait_until(lambda: "ON" in inbox.texts("svp/cameras/door/state/walk"))
    wait_until(lambda: inbox.texts(STATUS) == ["online", "offline"])
    assert mosquitto.subscribe().texts(STATUS) == ["offline"]

    cli(*arguments(clip, mosquitto.url))
    wait_until(lambda: "stopped" in inbox.texts(STATUS))
    assert_alerts_close(inbox.events())
    assert mosquitto.subscribe().texts("svp/cameras/door/state/walk") == ["OFF"]


@pytest.mark.servers
def test_events_wait_for_a_broker_that_is_down_at_first(daemon, clip, pictures, tmp_path):
    settings = f"allow_anonymous true\npersistence true\npersistence_location {tmp_path}/"
    with Mosquitto(tmp_path / "mosquitto", settings) as broker:
        inbox = broker.subscribe(session="kept")
        broker.process.terminate()
        broker.process.wait()
        with daemon(clip, broker.url) as process:
            wait_until(lambda: "no connection" in (tmp_path / "daemon.log").read_text())
            broker.start()
            assert process.wait(60) == 0
        wait_until(lambda: "stopped" in inbox.texts(STATUS))
        assert assert_whole(inbox.events()) == pytest.approx((0, len(pictures) / 25), abs=0.05)


@pytest.mark.servers
def test_a_refused_login_or_publish_is_an_error_and_loses_nothing(arguments, clip, tmp_path):
    passwords, rights = tmp_path / "passwords", tmp_path / "rights"
    passwords.touch(0o600)
    for user in ("reader", "writer"):
        subprocess.run([program("mosquitto_passwd"), "-b", passwords, user, "p@ss #1"], check=True)
    rights.write_text("user reader\ntopic read #\nuser writer\ntopic #\n")
    with Mosquitto(tmp_path / "m", f"password_file {passwords}\nacl_file {rights}") as broker:
        inbox = broker.subscribe("-u", "writer", "-P", "p@ss #1")

        def run(login, status):
            url = broker.url.replace("//", f"//{login}@")
            return cli(*arguments(clip, url), status=status).stderr

        assert "hunter2" not in run("writer:hunter2", status=1)
        assert "the broker refuses svp/cameras/door" in run("reader:p@ss #1", status=1)
        run("writer:p%40ss%20%231", status=0)
        wait_until(lambda: "stopped" in inbox.texts(STATUS))

        assert [event["seq"] for event in inbox.events()] == list(range(1, len(inbox.events()) + 1))


def test_watch_shows_events_and_skips_strangers(arguments, clip, mosquitto, tmp_path):
    output = tmp_path / "watch.out"
    with running([*PROGRAM, "watch", mosquitto.url], output):
        wait_until(lambda: "watching" in output.with_suffix(".log").read_text())
        mosquitto.publish("svp/cameras/door/actions", "not an event")
        cli(*arguments(clip, mosquitto.url))
        wait_until(lambda: "stopped" in output.read_text())
    actions = [item for item in json_lines(output.read_text()) if item["type"] == "action"]
    assert [action["label"] for action in actions] == ["walk", "fall"]


@pytest.mark.parametrize(
    "camera",
    [
        "host/flv?user=admin&password=s3cret",
        "host/flv?password=s3cret",
        "host:554/user=admin_password=s3cret_channel=1",
        "admin:s3cret@host/stream?channel=1",
        "admin:s3cret@host/relay?from=rtsp://other/stream",
        "door=host/flv?user=admin&password=s3cret",
    ],
)
def test_a_camera_typed_with_no_scheme_shows_no_password(camera, model_path):
    options = ["--model", model_path, "--camera", camera, "--broker", "127.0.0.1", "--check"]
    result = cli("run", *options, status=2)
    assert "s3cret" not in result.stdout + result.stderr
