import sqlite3
from contextlib import closing
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_svp import Gap, InputError
from stream_svp.mqtt.outbox import Outbox
from stream_svp.mqtt.topics import level


def gaps(*cameras):
    return [Gap(camera=name, seq=0, decided_at=1, start=0, end=1, reason="") for name in cameras]


def drain(outbox):
    while waiting := outbox.oldest():
        outbox.remove(waiting)
        yield waiting.event["camera"], waiting.event["seq"]


def test_events_and_their_numbering_survive_a_restart(tmp_path):
    with closing(Outbox(tmp_path)) as first:
        first.add(gaps("a", "b", "a"))
        first.remove(first.oldest())
    with closing(Outbox(tmp_path)) as second:
        second.add(gaps("a"))
        assert (second.depth, second.identity) == (3, first.identity)
        assert list(drain(second)) == [("b", 1), ("a", 2), ("a", 3)]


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
