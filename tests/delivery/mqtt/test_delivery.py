"""Brokers that freeze, forget or demand certificates."""

import json
import shutil
import time

import pytest
import trustme

from daemons import Daemon
from servers import Mosquitto, free_port, home_made
from stream_svp.delivery.outbox import NEWS_FOR
from support import assert_whole, cli, wait_until

pytestmark = pytest.mark.servers


def test_a_frozen_broker_loses_nothing_and_its_backlog_is_not_news(daemon, mediamtx, mosquitto):
    inbox = mosquitto.subscribe("-k", "300")
    daemon.configure({"door": mediamtx.url}).start().wait_for("online")
    wait_until(lambda: inbox.latest(daemon.STATUS) == "online")
    with mosquitto.frozen():
        wait_until(lambda: daemon.metric("svp_camera_events_total", type="action") >= 2)
        mediamtx.kill()
        daemon.wait_for("offline")
        time.sleep(NEWS_FOR)
        wait_until(lambda: not daemon.metric("svp_broker_connected"))
        assert daemon.metric("svp_outbox_depth") > 0
        fired = len(inbox.texts("svp/cameras/door/event"))
    wait_until(lambda: daemon.metric("svp_outbox_depth") == 0)
    daemon.stop()
    wait_until(lambda: inbox.latest(daemon.STATUS) == "stopped")

    assert_whole(inbox.events())
    assert "fall" in {action["label"] for action in inbox.events("action")}
    assert len(inbox.texts("svp/cameras/door/event")) == fired
    assert "ON" not in inbox.texts("svp/cameras/door/state/fall")
    assert inbox.latest("svp/cameras/door/last/fall").endswith("+00:00")


def test_the_daemon_stops_although_broker_and_camera_are_frozen(daemon, mediamtx, mosquitto):
    daemon.configure({"door": mediamtx.url}).start().wait_for("online")
    with mosquitto.frozen(), mediamtx.frozen():
        daemon.stop()
    assert "wait in" in daemon.log()


def test_a_broker_that_forgot_is_told_again_and_so_is_home_assistant(daemon, mosquitto):
    daemon.configure({"a/b+#": f"rtsp://127.0.0.1:{free_port()}/"}).start()
    before = wait_until(lambda: (kept := mosquitto.retained()).get(daemon.STATUS) and kept)
    assert before["svp/cameras/a%2Fb%2B%23/state/fall"] == "OFF"
    mosquitto.kill()
    mosquitto.start()
    wait_until(lambda: mosquitto.retained() == before)

    (config,) = (topic for topic in before if topic.startswith("homeassistant/device/"))
    inbox = mosquitto.subscribe()
    mosquitto.publish("homeassistant/status", "online")
    wait_until(lambda: len(inbox.texts(config)) == 2)


def test_a_camera_can_move_between_daemons(daemon, mosquitto, model_path, tmp_path):
    dead = f"rtsp://127.0.0.1:{free_port()}/"
    daemon.configure({"stays": dead, "moves": dead}).start()
    wait_until(lambda: daemon.STATUS in mosquitto.retained())
    with Daemon(tmp_path / "second", mosquitto.url, model_path) as second:
        second.configure({"moves": dead}, instance="other").start()
        wait_until(lambda: "'other' publishes a camera of this name" in daemon.log())
        before, inbox = mosquitto.retained(), mosquitto.subscribe()
        daemon.configure({"stays": dead}).reload()
        wait_until(lambda: inbox.texts("svp/cameras/moves/daemon")[-2:] == ["", "other"])
        assert mosquitto.retained().keys() == before.keys() | {"svp/daemons/other/status"}


def test_a_removed_label_leaves_no_ghost_after_a_restart(daemon, mosquitto, clip):
    regions = {"left": [0, 0, 0.5, 1], "right": [0.5, 0, 1, 1]}
    cli("run", daemon.configure({"door": {"source": clip, "regions": regions}}).config)
    assert "svp/cameras/door.right/state/fall" in mosquitto.retained()
    del regions["right"]
    cli("run", daemon.configure({"door": {"source": clip, "regions": regions}}).config)
    kept = mosquitto.retained()
    assert "right" not in repr(kept)
    (config,) = (json.loads(text) for topic, text in kept.items() if topic.endswith("/config"))
    assert all("unique_id" in component for component in config["components"].values())


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_tls_with_a_client_certificate(daemon, clip, tmp_path, version):
    authority = trustme.CA()
    ca, server, client = (tmp_path / f"{name}.pem" for name in ("ca", "server", "client"))
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(server)
    authority.issue_cert("svp.example").private_key_and_cert_chain_pem.write_to_path(client)
    port = free_port()
    secure = f"listener {port} 127.0.0.1\ncafile {ca}\ncertfile {server}\nkeyfile {server}"
    settings = f"allow_anonymous true\n{secure}\nrequire_certificate true"
    with Mosquitto(tmp_path / "tls", settings) as broker:
        inbox = broker.subscribe()
        mqtt = {"url": f"mqtts://127.0.0.1:{port}", "version": version, "cert_file": client}
        daemon.configure({"door": clip}, mqtt).start()
        wait_until(lambda: "CERTIFICATE_VERIFY_FAILED" in daemon.log())
        assert not inbox.events()

        daemon.configure({"door": clip}, mqtt | {"ca_file": ca}).reload()
        assert daemon.process.wait(60) == 0
        wait_until(lambda: inbox.latest(daemon.STATUS) == "stopped")
        assert_whole(inbox.events())


def test_tls_with_a_home_made_authority(daemon, clip, tmp_path):
    authority, port = home_made(tmp_path / "ca.pem", "home"), free_port()
    server = home_made(tmp_path / "server.pem", "localhost", authority)
    secure = f"listener {port} 127.0.0.1\ncertfile {server}\nkeyfile {server}"
    with Mosquitto(tmp_path / "tls", f"allow_anonymous true\n{secure}") as broker:
        inbox = broker.subscribe()
        mqtt = {"url": f"mqtts://127.0.0.1:{port}", "ca_file": authority}
        daemon.configure({"door": clip}, mqtt).start()
        wait_until(lambda: "IP address mismatch" in daemon.log())
        daemon.configure({"door": clip}, mqtt | {"url": f"mqtts://localhost:{port}"}).reload()
        wait_until(inbox.events)


def test_a_deleted_then_damaged_state_dir(daemon, mosquitto, clip):
    """With the broker away all the while, so that the events are nowhere else."""
    state, away = daemon.folder / "state", {"url": f"mqtt://127.0.0.1:{free_port()}"}
    daemon.configure({"door": clip}, away).start()
    wait_until(lambda: daemon.metric("svp_camera_events_total", type="action") == 2)
    wait_until(lambda: not daemon.health()["workers"])
    depth = daemon.health()["outbox_depth"]
    # In one step, or the daemon could refill the folder before it is gone.
    shutil.rmtree(state.rename(state.with_name("deleted")))
    wait_until(lambda: (state / "outbox.sqlite-wal").exists())
    daemon.kill()

    data = bytearray((state / "outbox.sqlite").read_bytes())
    data[data.index(b"\xa3seq\x02\xaadecided_at") + 20] ^= 1
    (state / "outbox.sqlite").write_bytes(data)
    inbox = mosquitto.subscribe()
    daemon.configure({"yard": f"rtsp://127.0.0.1:{free_port()}/"}).start()
    wait_until(lambda: len(inbox.events()) == depth - 1)
    assert [event["seq"] for event in inbox.events()] == [1, *range(3, depth + 1)]
    assert any("(door seq 2)" in problem for problem in daemon.health()["problems"])
    assert daemon.metric("svp_outbox_dropped_total") == 1
    assert "Traceback" not in daemon.log()
