"""Stays in zones on real footage: from `parse`, and from the daemon with real servers."""

import csv
from itertools import islice

import pytest

from daemons import Daemon
from servers import HomeAssistant, MediaMtx
from stream_svp import read_frames
from support import assert_alerts_close, cli, json_lines, wait_until
from svp_trainer.demo.scene import write_video

VISITORS = "ordinary/room-one-by-one-person-detection.mp4"
TABLE = [0.4, 0.68, 0.8, 0.95]
"""The floor around it."""


def stays_in(events):
    return [e for e in events if e["type"] == "action" and e["label"].startswith("person_in_")]


def test_six_visitors_make_six_stays_in_parse_the_daemon_and_a_summary(data, mosquitto, tmp_path):
    zones = {"table": TABLE, "wall": [0.4, 0.2, 0.8, 0.55]}  # their bodies cover the wall
    inbox = mosquitto.subscribe()
    with Daemon(tmp_path / "daemon", mosquitto.url, "people") as daemon:
        cli("run", daemon.configure({"room": {"source": data / VISITORS, "zones": zones}}).config)
        wait_until(lambda: inbox.latest(daemon.STATUS) == "stopped")
    printed = cli("parse", "people", data / VISITORS, "--config", daemon.config).stdout
    parsed, published = json_lines(printed), inbox.events()

    stays = stays_in(parsed)
    assert [(stay["label"], stay["actor"]) for stay in stays] == [
        ("person_in_table", actor) for actor in range(1, 7)
    ]
    assert all(8 < stay["end"] - stay["start"] < 30 for stay in stays)
    own = dict.fromkeys(["camera", "id", "seq"])
    assert [stay | own for stay in stays_in(published)] == [stay | own for stay in stays]
    for events in (parsed, published):
        assert_alerts_close(events)
        assert [event["seq"] for event in events] == list(range(1, len(events) + 1))

    (tmp_path / "events.jsonl").write_text(printed)
    table = cli("summary", tmp_path / "events.jsonl", "--format", "csv").stdout
    (row,) = [row for row in csv.DictReader(table.splitlines()) if "person" in row["label"]]
    assert (row["bouts"], row["cut_short"]) == ("6", "0")


def test_he_is_in_the_bed_when_he_sits_or_lies_on_it_and_not_when_he_rises_before_it(
    data, second_look, tmp_path
):
    (tmp_path / "svp.toml").write_text("""
        [cameras.room]
        zones.bed = [[0.2, 0.36], [0.72, 0.33], [0.9, 0.62], [0.88, 0.74], [0.27, 0.76]]
        alarms.not_back = { after = "in_bed", without = "in_bed", for = 20 }
    """)
    video, config = data / "floors/bedroom.mp4", tmp_path / "svp.toml"
    events = json_lines(cli("parse", "people", video, "--config", config).stdout)

    def is_in_bed(time):
        return any(stay["start"] < time < stay["end"] for stay in stays_in(events))

    assert all(map(is_in_bed, [7, 39, 46, 51, 93]))
    assert not any(map(is_in_bed, [*range(11, 26), *range(55, 86), *range(101, 109)]))
    rang, cleared = (event["decided_at"] for event in events if event.get("name") == "not_back")
    assert 68 < rang < 75 < 88 < cleared < 100


@pytest.mark.long
def test_a_stay_is_closed_whatever_ends_it_and_home_assistant_counts_it(data, mosquitto, tmp_path):
    frames = islice(read_frames(data / VISITORS), 260, 420)  # one of them is at the table
    write_video(tmp_path / "table.mp4", [frame.rgb(640, 360) for frame in frames])
    inbox, state = mosquitto.subscribe(), "binary_sensor.room_person_in_table"

    def ends():
        told = [e for e in inbox.events() if e.get("label") == "person_in_table"]
        return [e.get("end_reason") or e.get("reason") or e["type"] for e in told]

    def after(trouble, *expected):
        wait_until(lambda: ends()[-1:] == ["started"], 180)
        known = len(ends())
        trouble()
        assert wait_until(lambda: ends()[known:])[0] in expected

    with (
        MediaMtx(tmp_path / "mediamtx", tmp_path / "table.mp4") as camera,
        Daemon(tmp_path / "daemon", mosquitto.url, "people") as daemon,
        HomeAssistant(tmp_path / "home", mosquitto) as home,
    ):

        def configure(zone):
            group = {"alarms": {"empty": {"without": "person", "for": 5}}}
            room = {"source": camera.url, "zones": {"table": zone}}
            return daemon.configure({"room": room}, groups={"flat": group})

        configure(TABLE).start()
        home.wait_for(state, "on")
        worker = daemon.worker("room").pid
        after(lambda: configure([0.3, 0.6, 0.9, 1]).reload(), "reloaded")
        assert daemon.worker("room").pid == worker
        fired = wait_until(
            lambda: [
                change
                for change in home.changes("event.room_action")
                if (change["attributes"] or {}).get("event_type") == "person_in_table"
            ]
        )
        assert fired[0]["attributes"]["duration"] > 0
        home.wait_for("binary_sensor.flat_empty_alarm", "off")
        assert not [name for name in home.registry() if name.endswith(("flat_enabled", "t_action"))]

        after(lambda: daemon.worker("room").kill(), "crashed")
        after(lambda: (daemon.kill(), daemon.start()), "crashed")
        after(camera.kill, "camera_lost", "no_frames")
        home.wait_for("binary_sensor.flat_empty_alarm", "on")
        daemon.stop()
        assert "Invalid" not in home.log()

    events = list({(event["camera"], event["seq"]): event for event in inbox.events()}.values())
    assert_alerts_close(events)
    assert [stay["end_reason"] for stay in stays_in(events)][:2] == ["reloaded", "crashed"]
    assert "Traceback" not in daemon.log()
