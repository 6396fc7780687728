import os
import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from urllib.parse import unquote

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_svp import Gap, InputError, Segment, Started
from stream_svp.delivery.database import Database
from stream_svp.delivery.mqtt.topics import level
from stream_svp.delivery.outbox import Outbox
from stream_svp.delivery.state_dir import RESERVE_BYTES
from stream_svp.files import replacing


def gaps(*cameras):
    return [Gap(camera=name, seq=0, decided_at=1, start=0, end=1, reason="") for name in cameras]


def drain(outbox):
    for waiting in outbox.oldest():
        outbox.acknowledge(waiting)
        yield waiting.event["camera"], waiting.event["seq"]


def test_events_and_their_numbering_survive_a_restart(tmp_path):
    with closing(Outbox(tmp_path)) as first:
        first.add(gaps("a", "b", "a"))
        first.acknowledge(first.oldest()[0])
    with closing(Outbox(tmp_path)) as second:
        second.add(gaps("a"))
        assert (second.depth, second.identity) == (3, first.identity)
        assert list(drain(second)) == [("b", 1), ("a", 2), ("a", 3)]


def test_a_denied_cameras_backlog_is_not_read_at_every_turn(tmp_path, monkeypatch):
    def connect(*arguments, real=sqlite3.connect, **options):
        connection = real(*arguments, **options)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    steps, backlog = [], 5000
    monkeypatch.setattr(sqlite3, "connect", connect)
    with closing(Outbox(tmp_path)) as outbox:
        outbox.add(gaps("allowed", *["denied"] * backlog))
        outbox.acknowledge(*outbox.oldest(["denied"]))
        assert outbox.oldest(["denied"]) == []
        for seq in range(2, 5):
            assert outbox.oldest()[0].event["camera"] == "denied"  # it is tried again
            outbox.add(gaps("allowed"))
            steps.clear()
            (waiting,) = outbox.oldest(["denied"])
            outbox.acknowledge(waiting)
            assert (waiting.event["seq"], outbox.oldest(["denied"])) == (seq, [])
            assert len(steps) < backlog / 10


@given(st.lists(st.tuples(st.text("abc", max_size=4), st.sets(st.sampled_from("abc")))))
@settings(deadline=None, max_examples=25)
def test_passing_over_cameras_never_hides_an_event(tmp_path_factory, turns):
    expected = []
    with closing(Outbox(tmp_path_factory.mktemp("state"))) as outbox:
        for added, denied in turns:
            outbox.add(gaps(*added))
            expected += added
            batch = outbox.oldest(denied)
            cameras = [waiting.event["camera"] for waiting in batch]
            assert cameras == [camera for camera in expected if camera not in denied]
            for waiting in batch[:2]:
                outbox.acknowledge(waiting)
                expected.remove(waiting.event["camera"])


def test_it_tells_how_long_the_oldest_event_has_waited(tmp_path, monkeypatch):
    def wait_at(now):
        monkeypatch.setattr(time, "monotonic", lambda: now)
        return outbox.longest_wait

    with closing(Outbox(tmp_path)) as outbox:
        for now, camera, expected in [(100, "a", 0), (105, "b", 5), (107, "a", 7)]:
            assert wait_at(now) == expected
            outbox.add(gaps(camera))
        for expected in (5, 3, 0):
            outbox.acknowledge(outbox.oldest()[0])
            assert wait_at(110) == expected
        outbox.add(gaps("a"))
    wait_at(500)
    with closing(Outbox(tmp_path)) as outbox:
        assert wait_at(502) == 2


def test_past_capacity_the_oldest_go_and_it_is_said(tmp_path, caplog):
    with closing(Outbox(tmp_path, capacity=2)) as outbox:
        outbox.add(gaps(*"aaaaa"))
        assert list(drain(outbox)) == [("a", 4), ("a", 5)]
    assert "outbox is full" in caplog.text


def test_two_daemons_cannot_share_a_state_directory(tmp_path):
    for _ in ("new", "reopened"):
        with closing(Outbox(tmp_path)), pytest.raises(InputError, match="another daemon"):
            Outbox(tmp_path)


def test_a_newer_outbox_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "outbox.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer"):
        Outbox(tmp_path)


@given(st.text(min_size=1))
def test_any_name_is_one_topic_level_and_can_be_read_back(name):
    assert not set(level(name)) & set("/+#\0")
    assert unquote(level(name)) == name


def test_a_crash_is_tidied_up_so_that_every_track_still_tiles(tmp_path):
    common = {"camera": "a", "seq": 0, "decided_at": 9}
    quiet = {"label": None, "step": None, "distribution": {}, "start": 0, **common}
    with closing(Outbox(tmp_path)) as outbox:
        outbox.camera_state("a").covered = [None, None]
        outbox.add([Segment(track=0, end=8, **quiet), Segment(track=1, end=3, **quiet)])
        outbox.add([Started(track=1, id="x", label="fall", start=3, confidence=1, **common)])
    with closing(Outbox(tmp_path)) as outbox:
        withdrawn, gap = (waiting.event for waiting in outbox.oldest()[3:])
        assert outbox.camera_state("a").covered == [8, 8]
    assert (withdrawn["type"], withdrawn["id"], withdrawn["reason"]) == (
        "withdrawn",
        "x",
        "crashed",
    )
    assert (gap["track"], gap["start"], gap["end"], gap["seq"]) == (1, 3, 8, 5)


@pytest.fixture
def fill_disk(tmp_path, monkeypatch):
    """From then on, the folder has only the room that it takes now. SQLite really refuses more."""

    def used():
        return sum(path.stat().st_size for path in tmp_path.iterdir())

    def fill():
        usage, size = shutil.disk_usage(tmp_path), used()
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=size - used()))
        return size

    fill.used = used
    return fill


def test_a_full_disk_stops_nothing_while_the_broker_takes_events(tmp_path, fill_disk):
    large = [replace(gaps("a")[0], reason="x" * 2000)] * 100
    with closing(Outbox(tmp_path)) as outbox:
        size = fill_disk()
        for _ in range(3 * RESERVE_BYTES // 200_000):
            outbox.add(large)
            assert (outbox.problem, len(list(drain(outbox)))) == (None, 100)
            assert fill_disk.used() <= size


def test_the_room_that_it_gives_back_is_not_lost_to_whatever_filled_the_disk(tmp_path, fill_disk):
    large = [replace(gaps("a")[0], reason="x" * 2000)] * 100
    with closing(Outbox(tmp_path)) as outbox:
        for count in range(1, 100, 7):
            size = fill_disk()
            outbox.add(large[:count])
            assert (outbox.problem, len(list(drain(outbox)))) == (None, count)
            assert fill_disk.used() <= size


def test_a_backlog_on_a_full_disk_waits_in_memory_and_comes_out_in_order(
    tmp_path, caplog, fill_disk
):
    large = [replace(gaps("a")[0], reason="x" * 2000)] * 100
    with closing(Outbox(tmp_path)) as outbox:
        size = fill_disk()
        for _ in range(40):
            outbox.add(large)
        assert outbox.problem
        assert fill_disk.used() <= size
        assert 0 < outbox.unstored < outbox.depth == 4000
        delivered = []
        while batch := list(drain(outbox)):
            delivered += batch
            outbox.commit()
        assert outbox.problem is None
    assert delivered == [("a", seq) for seq in range(1, 4001)]
    assert "cannot write to the outbox" in caplog.text


def test_an_event_writes_little(tmp_path):
    """Bytes that reach a disk, and bytes passed to the system, since a tmpfs has no disk."""
    with closing(Outbox(tmp_path)) as outbox:
        before = psutil.Process().io_counters()
        for _ in range(1000):
            outbox.add([replace(gaps("a")[0], reason="x" * 300)])
            assert len(list(drain(outbox))) == 1
            outbox.commit()
        after = psutil.Process().io_counters()
    assert (after.write_bytes - before.write_bytes) / 1000 < 15_000
    assert (after.write_chars - before.write_chars) / 1000 < 4000


def test_an_event_is_offered_only_once_it_is_synced(tmp_path, monkeypatch):
    def write(database, changed, add=(), remove=(), sync=True):
        offered_at_sync.extend([len(outbox.oldest())] * sync)
        real(database, changed, add, remove, sync)

    offered_at_sync, real = [], Database.write
    with closing(Outbox(tmp_path)) as outbox:
        outbox.add(gaps("a"))
        monkeypatch.setattr(Database, "write", write)
        outbox.add(gaps("a"))
        assert (offered_at_sync, len(outbox.oldest())) == ([1], 2)


def test_the_folder_is_synced_after_a_rename(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(
        os,
        "fsync",
        lambda file: synced.append((os.fstat(file).st_ino, (tmp_path / "new").exists())),
    )
    with replacing(tmp_path / "new") as file:
        file.write(b"whole")
    assert synced == [((tmp_path / "new").stat().st_ino, False), (tmp_path.stat().st_ino, True)]
