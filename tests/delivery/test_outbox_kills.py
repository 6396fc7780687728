"""What a kill or a power cut can leave. The simulation found these; each is pinned here."""

import errno
import os
import shutil
from contextlib import closing

import pytest

from stream_svp import Gap, InputError, Segment, Started, Withdrawn
from stream_svp.delivery import database, queue, state_dir
from stream_svp.delivery.outbox import Outbox

COMMON = {"camera": "door", "seq": 0, "decided_at": 9}
SECTOR = 512


@pytest.fixture(autouse=True)
def _small_reserve(monkeypatch):
    monkeypatch.setattr(state_dir, "RESERVE_BYTES", 8192)


def gap(size=1):
    return Gap(**COMMON, start=0, end=1, reason="x" * size)


def segment(track, start, end):
    return Segment(
        **COMMON, track=track, label=None, step=None, start=start, end=end, distribution={}
    )


def after_restart(folder):
    """The events that the next daemon has, once it has added one, and what it says was lost."""
    events = []
    with closing(Outbox(folder)) as outbox:
        outbox.add([gap()])
        while batch := outbox.oldest():
            for waiting in batch:
                outbox.acknowledge(waiting)
                events.append(waiting.event)
        return events, outbox.losses.notices


def test_a_kill_between_two_batches_leaves_no_hole_and_no_open_alert(tmp_path, monkeypatch):
    def write_and_copy(*arguments, **options):
        write(*arguments, **options)
        copies.append(shutil.copytree(tmp_path / "state", tmp_path / str(len(copies))))

    alert = {"track": 0, "id": "x", "label": "fall", **COMMON}
    copies, write = [], database.Database.write
    with closing(Outbox(tmp_path / "state")) as outbox, monkeypatch.context() as patch:
        patch.setattr(queue, "BATCH", 2)
        patch.setattr(database.Database, "write", write_and_copy)
        outbox.add([Started(start=0, confidence=1, **alert), *[gap()] * 4, Withdrawn(**alert)])
    assert len(copies) == 3
    for folder in copies:
        events, _ = after_restart(folder)
        assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
        assert [event["type"] for event in events if "id" in event] == ["started", "withdrawn"]


@pytest.mark.parametrize("missing", [[0], [1], [2], [0, 2], [1, 2, 3, 4, 5, 6]], ids=str)
def test_a_write_that_a_power_cut_tore_is_no_damage(tmp_path, missing):
    """`missing` are the sectors of that write which never reached the disk."""
    path = tmp_path / "state/outbox.sqlite-wal"
    with closing(Outbox(path.parent)) as outbox:
        outbox.add([gap()])
        outbox.add([gap()])
        folder = shutil.copytree(path.parent, tmp_path / "cut")
        synced = path.read_bytes()
        outbox.add([gap(300)] * 5)
        torn, first = bytearray(path.read_bytes()), len(synced) // SECTOR
    for sector in (slice((first + n) * SECTOR, (first + n + 1) * SECTOR) for n in missing):
        torn[sector] = synced.ljust(len(torn), b"\0")[sector]
    (folder / path.name).write_bytes(torn)

    events, notices = after_restart(folder)
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert 3 <= len(events) < 8
    assert not notices


def test_a_kill_while_a_backlog_is_deleted_leaves_what_remains_deliverable(tmp_path, monkeypatch):
    def write_and_copy(*arguments, **options):
        write(*arguments, **options)
        copies.append(shutil.copytree(tmp_path / "state", tmp_path / str(len(copies))))

    copies, write = [], database.Database.write
    with closing(Outbox(tmp_path / "state")) as outbox, monkeypatch.context() as patch:
        outbox.add([gap()] * 5)
        for waiting in outbox.oldest():
            outbox.acknowledge(waiting)
        patch.setattr(queue, "BATCH", 2)
        patch.setattr(database.Database, "write", write_and_copy)
        outbox.commit()
    events, notices = after_restart(copies[0])
    assert ([event["seq"] for event in events], notices) == ([3, 4, 5, 6], [])


def test_what_a_killed_daemon_left_unsynced_is_never_offered(tmp_path, monkeypatch):
    """A power cut could still take it, and its `seq` would then go to another event."""

    def refuse(*_arguments, **_options):
        raise OSError(errno.EIO, "Input/output error")

    with closing(Outbox(tmp_path / "state")) as outbox:
        outbox.add([gap()])
        outbox.add([gap()])
        shutil.copytree(tmp_path / "state", tmp_path / "killed")
    monkeypatch.setattr(os, "fsync", refuse)
    monkeypatch.setattr(database.Database, "write", refuse)
    with pytest.raises(InputError, match="Input/output error"):
        Outbox(tmp_path / "killed")


def test_a_crash_after_the_clock_went_back_gives_no_gap_into_the_old_future(tmp_path):
    with closing(Outbox(tmp_path)) as outbox:
        outbox.camera_state("door").covered = [None, None]
        outbox.add([segment(0, 990, 1000), segment(1, 990, 1000), segment(0, 100, 110)])
    closing_gap = after_restart(tmp_path)[0][3]
    assert [closing_gap[key] for key in ("type", "track", "start", "end")] == ["gap", 1, 100, 110]


def test_changes_that_come_together_share_one_sync(tmp_path, monkeypatch):
    put_off, syncs = [], []
    with closing(Outbox(tmp_path, soon=put_off.append)) as outbox:
        outbox.add([gap()])
        put_off.pop()()
        write = database.Database.write
        monkeypatch.setattr(
            database.Database,
            "write",
            lambda *a, sync: (syncs.extend([1] * sync), write(*a, sync=sync)),
        )
        for _ in range(20):
            outbox.add([gap()])
        outbox.note_blind("door", "camera_lost")
        assert (len(put_off), len(syncs)) == (1, 0)
        assert (len(outbox.oldest()), len(syncs)) == (21, 1)
    put_off.pop()()  # too late, so it does nothing
    assert len(syncs) == 1
