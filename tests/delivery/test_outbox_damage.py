"""Flip bits and zero pages, at seeded places, and delete files from under a running outbox."""

import os
import random
import shutil
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from stream_svp import Gap, InputError, Started
from stream_svp.delivery import state_dir
from stream_svp.delivery.database import Database
from stream_svp.delivery.outbox import Outbox

PAGE = 4096
CAMERAS = ("door", "yard", "quiet")
FACT = {"yard": False, "long": "x" * 6000}


@pytest.fixture(autouse=True)
def _small_reserve(monkeypatch):
    monkeypatch.setattr(state_dir, "RESERVE_BYTES", 2 * PAGE)


@pytest.fixture
def tmp_path():
    """In memory where possible. These tests sync thousands of times, which a disk makes slow."""
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=memory) as folder:
        yield Path(folder)


def gap(camera, number=0):
    reason = f"{number}-" * (2000 if number % 40 == 39 else 60)  # some are longer than a page
    return Gap(camera=camera, seq=0, decided_at=number, start=0, end=1, reason=reason, live=True)


def drain(outbox):
    events = []
    while batch := outbox.oldest():
        for waiting in batch:
            outbox.acknowledge(waiting)
            events.append(waiting.event)
        outbox.commit()
    return events


def busy_outbox(folder):
    """Running, with events delivered, in the database and in its log. Also gives those that
    wait, and each camera's last `seq`."""
    outbox = Outbox(folder)
    outbox.add([gap(camera, n) for n in range(30) for camera in CAMERAS])
    drain(outbox)
    outbox.add([gap(camera, n) for n in range(45) for camera in CAMERAS[:2]])
    outbox.remember("enabled", FACT)
    for number in range(30):
        outbox.add([gap(CAMERAS[number % 2], number)])
    waiting = [waiting.event for waiting in outbox.oldest()]
    assert len(waiting) == 120
    time.sleep(0.011)  # file times move in steps of up to 10 ms, and a later write must show
    return outbox, waiting, {camera: outbox.camera_state(camera).seq for camera in CAMERAS}


def damages(data, flips, seed=0):
    """Each is an offset, and the bytes to write there."""
    chance = random.Random(seed)
    used = len(data)
    pages = range(0, used, PAGE)
    offsets = [chance.randrange(used) for _ in range(flips)]
    offsets += [chance.choice(pages) + chance.randrange(16) for _ in range(flips)]  # page headers
    offsets += [16, 18, 19, 20, 31, 35, 47, 59, 60, 63, 100, 104, 3900, 4000, 4060, used - 5]
    yield from ((at, bytes([data[at] ^ 1 << chance.randrange(8)])) for at in offsets)
    yield from ((at, bytes(PAGE)) for at in pages)


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def assert_goes_on(outbox, waiting, last_seq):
    """Gives the number of events lost."""
    outbox.add([gap(camera, 1000) for camera in CAMERAS])
    events = drain(outbox)
    old, new = events[:-3], events[-3:]
    assert (outbox.problem, outbox.depth) == (None, 0)
    assert old == [event for event in waiting if event in old]  # unaltered, once, in order
    assert all(event["seq"] > last_seq[event["camera"]] for event in new)
    lost = len(waiting) - len(old)
    if lost or outbox.recall("enabled") != FACT:
        (notice,) = outbox.losses.notices
        assert outbox.losses.count == lost or "may be lost" in notice
        assert outbox.recall("enabled") == FACT or "may be lost" in notice
        assert os.path.exists(notice.rpartition("kept as ")[2])
    return lost


@pytest.mark.parametrize("name", ["outbox.sqlite", "outbox.sqlite-wal"])
def test_damage_after_a_crash(tmp_path, name):
    outbox, waiting, last_seq = busy_outbox(tmp_path / "running")
    crashed = shutil.copytree(tmp_path / "running", tmp_path / "crashed")
    outbox.close()
    losses = set()
    for offset, patch in damages((crashed / name).read_bytes(), flips=40):
        folder = shutil.copytree(crashed, tmp_path / "damaged")
        overwrite(folder / name, offset, patch)
        with closing(Outbox(folder)) as again:
            losses.add(assert_goes_on(again, waiting, last_seq))
            assert again.identity == outbox.identity or again.losses.notices
        with closing(Outbox(folder)) as mended:
            assert (mended.losses.notices, mended.depth) == ([], 0)
        shutil.rmtree(folder)
    assert len(losses) > 2
    assert min(losses) <= 1 or name.endswith("wal")


@pytest.mark.parametrize("cached", [True, False], ids=["by a program", "by the disk"])
def test_damage_while_running(tmp_path, cached):
    with closing(busy_outbox(tmp_path / "sample")[0]):
        sample = (tmp_path / "sample/outbox.sqlite").read_bytes()
    for number, (offset, patch) in enumerate(damages(sample, flips=15)):
        outbox, waiting, last_seq = busy_outbox(tmp_path / str(number))
        path = tmp_path / f"{number}/outbox.sqlite"
        before = path.stat()
        overwrite(path, offset, patch)
        if not cached:  # a disk leaves the file's time alone, and a long backlog is not in memory
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
            outbox._queue.database.sql.execute("PRAGMA shrink_memory")
        with closing(outbox):
            assert_goes_on(outbox, waiting, last_seq)
        with closing(Outbox(path.parent)) as again:
            assert again.depth == 0
            # Damage by the disk may have gone unread until now, when memory has no copy.
            assert again.recall("enabled") == FACT or (not cached and again.losses.notices)
            assert all(again.camera_state(name).seq > last_seq[name] for name in CAMERAS)
        shutil.rmtree(path.parent)


@pytest.mark.parametrize("loss", ["log deleted", "log emptied"])
def test_a_log_that_is_lost_after_a_crash_never_makes_a_seq_come_again(tmp_path, loss):
    outbox, waiting, last_seq = busy_outbox(tmp_path / "running")
    crashed = shutil.copytree(tmp_path / "running", tmp_path / "crashed")
    outbox.close()
    REMOVALS[loss](crashed)
    with closing(Outbox(crashed)) as again:
        assert assert_goes_on(again, waiting, last_seq)


@pytest.mark.parametrize("content", [b"", bytes(20_000), b"not a database" * 1000])
def test_when_all_is_lost_seq_goes_on_from_far_ahead(tmp_path, content):
    (tmp_path / "outbox.sqlite").write_bytes(content)
    with closing(Outbox(tmp_path)) as outbox:
        outbox.add([gap("door")])
        (event,) = drain(outbox)
        assert event["seq"] > 10**9
        assert f"from seq {event['seq']}" in outbox.losses.notices[0]
        kept = tmp_path / "outbox.sqlite.damaged-1"
        assert kept.read_bytes() == content
        kept.unlink()
        assert not outbox.losses.notices


def test_the_lost_event_is_named(tmp_path, caplog):
    with closing(Outbox(tmp_path)) as outbox:
        outbox.add([gap("door"), replace(gap("door"), reason="this one"), gap("door")])
    path = tmp_path / "outbox.sqlite"
    path.write_bytes(path.read_bytes().replace(b"this one", b"This one"))  # and any stale copy
    with closing(Outbox(tmp_path)) as outbox:
        assert [event["seq"] for event in drain(outbox)] == [1, 3]
    assert "waiting events lost: 1 (door seq 2)" in caplog.text


def replace_with_older(path):
    older = path.parent.with_name("older") / path.name
    older.replace(path)


REMOVALS = {
    "folder deleted": shutil.rmtree,
    "folder moved": lambda folder: folder.rename(folder.with_name("moved")),
    "folder emptied": lambda folder: [path.unlink() for path in folder.iterdir()],
    "database deleted": lambda folder: (folder / "outbox.sqlite").unlink(),
    "log deleted": lambda folder: (folder / "outbox.sqlite-wal").unlink(),
    "log emptied": lambda folder: (folder / "outbox.sqlite-wal").write_bytes(b""),
    "database replaced": lambda folder: replace_with_older(folder / "outbox.sqlite"),
    "database copied over": lambda folder: shutil.copy(
        folder.with_name("older") / "outbox.sqlite", folder
    ),
}
IN_PLACE = ("database copied over", "log emptied")


@pytest.mark.parametrize("removal", REMOVALS)
def test_files_that_vanish_are_written_again(tmp_path, removal):
    folder = tmp_path / "state"
    Outbox(tmp_path / "older").close()
    outbox, waiting, last_seq = busy_outbox(folder)
    with closing(outbox):
        REMOVALS[removal](folder)
        outbox.commit()  # as the daemon does every second
        crashed = shutil.copytree(folder, tmp_path / "crashed")
        with pytest.raises(InputError, match="another daemon"):
            Outbox(folder)
        kept = [entry.event for entry in outbox.oldest()]
        lost = [event for event in waiting if event not in kept]
        assert not lost or removal in IN_PLACE
        assert assert_goes_on(outbox, waiting, last_seq) == len(lost)
    with closing(Outbox(crashed)) as again:
        assert assert_goes_on(again, kept, last_seq) == 0
        assert again.identity == outbox.identity


@pytest.mark.parametrize("step", ["load", "write"])
@pytest.mark.parametrize("removal", [name for name in REMOVALS if name not in IN_PLACE])
def test_files_that_vanish_while_in_use_come_back(tmp_path, monkeypatch, caplog, removal, step):
    folder, usual = tmp_path / "state", getattr(Database, step)
    Outbox(tmp_path / "older").close()

    def interrupted(*args, **options):
        monkeypatch.setattr(Database, step, usual)
        result = usual(*args, **options)
        REMOVALS[removal](folder)
        return result

    monkeypatch.setattr(Database, step, interrupted)
    with closing(Outbox(folder)) as outbox:
        outbox.add([gap("door"), gap("door")])
        crashed = shutil.copytree(folder, tmp_path / "crashed")
    with closing(Outbox(crashed)) as again:
        assert [event["seq"] for event in drain(again)] == [1, 2]
        assert again.identity == outbox.identity
    assert caplog.text.count("it has been written again") == 1


def test_a_crash_at_any_moment_repeats_nothing_and_loses_nothing(tmp_path):
    """Through several fillings of the log, and with a camera whose clock says 1970."""
    chance, waiting = random.Random(0), []
    with closing(Outbox(tmp_path / "state")) as outbox:
        for number in range(1500):
            outbox.add([gap(chance.choice(CAMERAS), number)])
            if chance.random() < (0.02 if number // 500 == 1 else 0.5):
                drain(outbox)
            if number % 60 == 0:
                waiting = outbox.oldest()
                with closing(
                    Outbox(shutil.copytree(tmp_path / "state", tmp_path / str(number)))
                ) as again:
                    assert (again.oldest(), again.depth) == (waiting, outbox.depth)
                    assert not again.losses.notices
        outbox.add(
            [
                Started(
                    camera="door",
                    seq=0,
                    decided_at=5,
                    live=True,
                    track=0,
                    id="x",
                    label="fall",
                    start=4,
                    confidence=1,
                )
            ]
        )
        crashed = shutil.copytree(tmp_path / "state", tmp_path / "crashed")
    with closing(Outbox(crashed)) as again:
        last = drain(again)[-1]
    assert (last["type"], last["decided_at"], last["live"]) == ("withdrawn", 5, True)
