"""Outboxes that releases wrote keep opening. Add one for each new format; never replace one."""

import json
import shutil
import sqlite3
from contextlib import closing

import msgpack
import pytest

from stream_svp.delivery.outbox import Outbox
from support import FORMATS

FULL = FORMATS / "outbox-1-full.sqlite"
NOON = 1_790_000_000


def events_of_format_1(path):
    """As plain SQLite reads them."""
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        rows = database.execute("SELECT body FROM events ORDER BY id").fetchall()
    events = [msgpack.unpackb(body) for (body,) in rows]
    return [event | {"live": event["camera"] != "file"} for event in events]


def test_what_a_killed_0_2_0_left_opens_whole_with_its_journal(tmp_path):
    folder = shutil.copytree(FORMATS / "outbox-2-killed", tmp_path / "state")
    expected = json.loads((folder / "expected.json").read_text())
    for _ in ("first", "again"):
        with closing(Outbox(folder)) as outbox:
            *old, withdrawn = (waiting.event for waiting in outbox.oldest())
            door = outbox.camera_state("door")
        assert (old, outbox.identity) == (expected["events"], expected["identity"])
        assert withdrawn.items() >= {"type": "withdrawn", "id": "s", "seq": 5}.items()
        assert (door.seq, [*door.alarms], door.timers) == (9, ["a"], b'{"clock":7}')
        assert (outbox.recall("enabled"), outbox.losses.notices) == ({"yard": False}, [])
    assert not (folder / "outbox.recent").exists()


def test_a_damaged_journal_of_0_2_0_never_makes_a_seq_come_again(tmp_path):
    folder = shutil.copytree(FORMATS / "outbox-2-killed", tmp_path / "state")
    journal = folder / "outbox.recent"
    journal.write_bytes(b"\0" * 20 + journal.read_bytes()[20:])
    with closing(Outbox(folder)) as outbox:
        assert outbox.camera_state("door").seq > 9
        assert "may be lost" in outbox.losses.notices[0]


@pytest.mark.parametrize("name", [FULL.name, "outbox-2.sqlite"])
def test_a_stored_outbox_opens_whole(name, tmp_path):
    """The file of format 2 is the other, after its migration."""
    shutil.copy(FORMATS / name, tmp_path / "outbox.sqlite")
    for _ in ("first", "again"):
        with closing(Outbox(tmp_path)) as outbox:
            *old, withdrawn, gap = (waiting.event for waiting in outbox.oldest())
            door, file, quiet = map(outbox.camera_state, ("door", "file", "quiet"))
            retained = outbox.recall("retained")
            assert outbox.recall("enabled") == {"quiet": False, "door": True}
        assert (outbox.identity, outbox.losses.notices) == ("27c022bdfe38", [])
        assert (len(old), old) == (48, events_of_format_1(FULL))
        assert withdrawn.items() >= {"seq": 107, "id": "c", "track": 1, "live": True}.items()
        assert (gap["seq"], gap["start"], gap["end"]) == (108, NOON + 30, NOON + 100)
        assert (door.covered, file.covered) == ([NOON + 100] * 2, [2])
        assert (door.live, file.live, quiet.live) == (True, False, True)
        assert (quiet.seq, quiet.covered, quiet.blind_reason) == (7, [NOON + 7], "disabled")
        assert "svp/cameras/quiet/state/fall" in retained
        configs = [json.loads(config) for config in retained.values() if config]
        assert [config["device"]["name"] for config in configs] == ["door", "quiet"]
    assert not list(tmp_path.glob("*damaged*"))
