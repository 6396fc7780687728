"""Alarms and their timers in a real outbox, which is killed, filled and damaged."""

import shutil
import sqlite3
import time
from contextlib import ExitStack, closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from alarm_scripts import FLOOR, TICK, Script, motion_in
from stream_svp import Gap
from stream_svp.alarms.rules import Rule
from stream_svp.daemon.alarm_keeper import AlarmKeeper
from stream_svp.delivery.mqtt.retained_topics import RetainedTopics
from stream_svp.delivery.mqtt.topics import Topics
from stream_svp.delivery.mqtt.views import ViewOutline
from stream_svp.delivery.outbox import Outbox
from support import assert_alarms_clear

HOUR = 3600
LYING = Rule(name="floor", when=("lying",), seconds=10)
ON_THE_FLOOR = {1: ("lying", FLOOR)}


class Ward(ExitStack):
    """The daemon's main process, without its cameras and its broker."""

    def __init__(self, folder, *rules, capacity=1000):
        super().__init__()
        self.folder, self.rules, self._capacity = folder / "state", rules, capacity
        self.script = Script(time=time.time(), live=True, take=self._take)
        self.delivered = []
        self.start()

    def start(self):
        self.outbox = self.enter_context(closing(Outbox(self.folder, self._capacity)))
        self.keeper = AlarmKeeper(self.outbox)
        self.outbox.add(self.keeper.use_rules({"ward": self.rules}))

    def kill(self):
        """What is on the disk now is all that the next run has."""
        self.folder = shutil.copytree(self.folder, self.folder.with_name(f"{self.folder.name}+"))
        self.script.miss(TICK)

    def deliver(self):
        while batch := self.outbox.oldest():
            for waiting in batch:
                self.delivered.append(waiting.event)
                self.outbox.acknowledge(waiting)
            self.outbox.commit()
        return [(event["type"], event.get("reason")) for event in self.delivered if "id" in event]

    def flood(self, count=30):
        for _ in range(count):
            self.outbox.add([Gap(camera="ward", seq=0, decided_at=1, start=0, end=1, reason="x")])

    def _take(self, sighting):
        if events := self.keeper.follow([("ward", sighting)]):
            self.outbox.add(events)
        self.outbox.commit()
        return events


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(0, 69), max_size=3, unique=True))
def test_kills_anywhere_lose_no_alarm_and_repeat_none(tmp_path_factory, kills):
    with Ward(tmp_path_factory.mktemp("ward"), LYING) as ward:
        for tick in range(120):
            if tick in kills:
                ward.kill()
                ward.start()
            ward.script.watch(TICK, ON_THE_FLOOR if tick < 50 else {1: (None, FLOOR)})
        ward.script.watch(20)
        assert ward.deliver() == [("alarm", None), ("cleared", "ended")]
        assert [event["seq"] for event in ward.delivered] == [1, 2]
        assert_alarms_clear(ward.delivered)


def test_a_timer_of_hours_survives_kills_and_is_stored_once_a_minute(tmp_path, monkeypatch):
    stored, note_timers = [], Outbox.note_timers
    monkeypatch.setattr(Outbox, "note_timers", lambda *given: stored.append(note_timers(*given)))
    monkeypatch.setattr("alarm_scripts.TICK", 10)
    with Ward(tmp_path, Rule(name="still", lack="motion", seconds=12 * HOUR)) as ward:
        ward.script.watch(HOUR, moved=motion_in(FLOOR))
        assert len(stored) == 1
        for _ in range(2):
            ward.script.watch(6 * HOUR - 10)
            ward.kill()
            ward.start()
        assert not ward.deliver()
        assert len(stored) < 12 * 60 + 10
        ward.script.watch(120)
        assert ward.deliver() == [("alarm", None)]


def test_motion_just_before_a_kill_is_not_forgotten(tmp_path):
    with Ward(tmp_path, Rule(name="still", lack="motion", seconds=100)) as ward:
        ward.script.watch(99).watch(TICK, moved=motion_in(FLOOR))
        ward.kill()
        ward.start()
        assert not ward.script.watch(90).events


def test_an_acknowledgement_and_a_removal_survive_a_kill(tmp_path):
    with Ward(tmp_path, LYING, Rule(name="still", lack="motion", seconds=5)) as ward:
        ward.script.watch(20, ON_THE_FLOOR)
        ward.outbox.add(ward.keeper.acknowledge("ward", "floor", "acknowledged"))
        ward.kill()
        ward.rules = [LYING]
        ward.start()
        ward.script.watch(60, ON_THE_FLOOR)
        assert ward.deliver()[2:] == [("cleared", "acknowledged"), ("cleared", "removed")]


@pytest.mark.parametrize(("was_blind", "alarms"), [(True, 1), (False, 0)])
def test_a_camera_is_taken_to_stay_as_it_was_while_the_daemon_is_down(
    tmp_path, monkeypatch, was_blind, alarms
):
    with Ward(tmp_path, Rule(name="blind", lack="video", seconds=600)) as ward:
        ward.script.watch(10)
        ward.keeper.count_blind_time(["ward"] * was_blind, paused=[])
        ward.keeper.save()
        ward.outbox.commit()
        ward.kill()
        monkeypatch.setattr(time, "time", lambda: ward.script.time + HOUR)
        ward.start()
        assert ward.deliver() == [("alarm", None)] * alarms


def test_blindness_counts_from_the_last_frame_and_not_from_when_it_was_noticed(tmp_path):
    with Ward(tmp_path, Rule(name="blind", lack="video", seconds=8)) as ward:
        ward.script.time -= 11
        ward.script.watch(1)
        (alarm,) = ward.keeper.count_blind_time(["ward"], paused=[])
        assert alarm.since == pytest.approx(ward.script.time, abs=0.01, rel=0)


@pytest.mark.parametrize("capacity", [1, 5])
def test_a_full_outbox_keeps_an_alarm_that_is_on_and_the_end_of_one_that_was_heard(
    tmp_path, capacity
):
    with Ward(tmp_path, LYING, capacity=capacity) as ward:
        ward.script.watch(20, ON_THE_FLOOR).watch(40)  # this one is over before anyone hears of it
        ward.flood()
        ward.script.watch(20, ON_THE_FLOOR)
        ward.flood()
        ward.kill()
        ward.start()
        assert ward.deliver() == [("alarm", None)]
        ward.script.watch(40)
        ward.flood()
        ward.outbox.commit()
        assert ward.deliver() == [("alarm", None), ("cleared", "ended")]
        assert_alarms_clear(ward.delivered)
        assert not ward.outbox.camera_state("ward").dropped_alarms


def test_an_alarm_that_damage_took_is_sent_again(tmp_path):
    with Ward(tmp_path, LYING) as ward:
        (alarm,) = ward.script.watch(20, ON_THE_FLOOR).events
        ward.kill()
        with closing(sqlite3.connect(ward.folder / "outbox.sqlite")) as database, database:
            database.execute("UPDATE events SET value = zeroblob(9)")
        ward.start()
        assert ward.deliver() == [("alarm", None)]
        assert ward.delivered[0]["id"] == alarm.id


@pytest.mark.parametrize(("is_over", "states"), [(False, ["ON"]), (True, ["OFF"])])
def test_after_a_long_wait_only_an_alarm_that_is_still_true_looks_present(
    tmp_path, is_over, states
):
    with Ward(tmp_path, LYING) as ward:
        ward.script.watch(20, ON_THE_FLOOR).watch(40 * is_over)
        ward.kill()
        ward.start()
        retained = RetainedTopics(ward.outbox, Topics(), "box", None)
        retained.show_cameras({"ward": {"ward": ViewOutline(["lying"], alarms=["floor"])}})
        sent = [message for messages in retained.unsent() for message in messages]
        ward.deliver()
        sent += [message for event in ward.delivered for message in retained.after_delivery(event)]
        assert [m.payload for m in sent if m.topic == "svp/cameras/ward/alarm/floor"] == states


def test_an_alarm_rings_again_if_a_kill_kept_its_event_but_not_its_timers(tmp_path):
    with Ward(tmp_path, LYING) as ward:
        ward.script.watch(20, ON_THE_FLOOR)
        old_timers = ward.outbox.camera_state("ward").timers
        ward.script.watch(40).watch(20, ON_THE_FLOOR)
        ward.outbox.note_timers("ward", old_timers)
        ward.outbox.commit()
        ward.kill()
        ward.start()
        ward.script.watch(20, ON_THE_FLOOR)
        assert ward.deliver()[2:] == [("alarm", None), ("cleared", "crashed"), ("alarm", None)]
