"""Rules about a `person`, "not back in bed", and stays in a zone, case by case."""

import tomllib
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from alarm_scripts import BED, FLOOR, Script
from stream_svp import Model, View
from stream_svp.alarms.sightings import ActionTime
from stream_svp.alarms.stays import Stays, zones_in_view
from stream_svp.model import file, stored
from stream_svp.settings.alarms import Watching
from support import FORMAT_1, actions_in, assert_alerts_close

MINUTE, HOUR = 60, 3600
PEOPLE = Model.load("people")
ZONES = "zones = { door = [0, 0, 0.5, 1], bed = [0.55, 0, 1, 1] }\ntime_zone = 'Europe/Berlin'\n"
NOT_BACK = 'after = "in_bed", without = "in_bed", for = "20m", hours = "23:00-06:00"'
ASLEEP, UP = {1: ("in_bed", BED)}, {1: (None, FLOOR)}


def rule_of(text, model=PEOPLE):
    camera = Watching.checked(tomllib.loads(f"{ZONES}alarms.a = {{ {text} }}"))
    return next(rule for rule in camera.rules("ward", {None: model})[None] if rule.name == "a")


def standing_at(x, actor=1):
    return {actor: (None, (x - 0.1, 0.25, x + 0.1, 0.75))}


def test_loitering_rings_for_the_one_who_stays_and_rests_on_no_action():
    script = Script(rule_of('when = "Person", inside = "door", for = "2m"'))
    script.watch(100, standing_at(0.2)).watch(10, standing_at(0.8))
    (alarm,) = script.watch(130, standing_at(0.8) | standing_at(0.2, actor=2)).events
    assert (alarm.actor, alarm.since, alarm.decided_at, alarm.actions) == (2, 110, 230, ())
    assert script.restart().alarms.roll.boxes.keys() == {2}
    assert script.watch(10).story[1:] == [("left", 245.5)]


def waver(script):
    for _ in range(6):
        script.watch(10, standing_at(0.48)).watch(15, standing_at(0.53))
    return script


def test_someone_who_wavers_on_the_edge_loiters():
    script = waver(Script(rule_of('when = "person", inside = "door", for = "2m"')))
    assert script.story == [("alarm", 120)]


def test_entries_are_counted_though_one_person_makes_them_all():
    script = Script(rule_of('when = "person", inside = "door", times = 3, period = "1h"'))
    for away_for in (2, 2, 10, 10, 10):  # the first two are no exits
        script.watch(5, standing_at(0.2)).watch(away_for, standing_at(0.8))
    assert script.story == [("alarm", 44.5)]


def test_a_label_named_person_is_still_that_label(tmp_path):
    def renamed(value):
        if isinstance(value, dict):
            return {renamed(key): renamed(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [renamed(item) for item in value]
        return "person" if isinstance(value, str) and value == "walk" else value

    for model in (PEOPLE, Model.load(FORMAT_1 / "scene.svp")):
        file.write(tmp_path / "own.svp", renamed(stored.body_of(model)))
        script = Script(rule_of('when = "person", for = 5', Model.load(tmp_path / "own.svp")))
        assert script.watch(20, UP).watch(6, {1: ("person", FLOOR)}).story == [("alarm", 25)]


class Night(Script):
    """By the clock on the wall, from noon, a minute at a time."""

    def __init__(self, text=NOT_BACK):
        self._noon = datetime(2027, 1, 4, 12, tzinfo=ZoneInfo("Europe/Berlin")).timestamp()
        super().__init__(rule_of(text), time=self._noon, live=True)

    def until(self, clock, doing=None):
        return self.watch(self._seconds_to(clock), doing).restart()

    def blind_until(self, clock):
        return self.miss(self._seconds_to(clock))

    @property
    def rang(self):
        alarms = [event for event in self.events if event.type == "alarm"]
        times = (datetime.fromtimestamp(a.decided_at, ZoneInfo("Europe/Berlin")) for a in alarms)
        return [f"{time:%H:%M}" for time in times]

    def _seconds_to(self, clock):
        hour, minute = map(int, clock.split(":"))
        return ((hour - 12) * HOUR + minute * MINUTE - (self.time - self._noon)) % (24 * HOUR)


@pytest.fixture
def night(monkeypatch):
    monkeypatch.setattr("alarm_scripts.TICK", MINUTE)
    return Night


def test_it_rings_when_they_are_not_back_and_clears_when_they_are(night):
    script = night().until("22:00", UP).until("02:00", ASLEEP).until("02:15").until("03:00", ASLEEP)
    script.until("03:10").until("03:30").until("04:00", {2: ("in_bed", BED)})
    alarm, cleared = script.events
    assert (script.rang, alarm.decided_at - alarm.since) == (["03:20"], 20 * MINUTE)
    assert (len(alarm.actions), cleared.reason) == (1, "ended")


def test_it_does_not_ring_before_they_have_gone_to_bed_even_after_a_nap(night):
    script = night().until("14:00", UP).until("15:00", ASLEEP).until("01:00", UP)
    assert not script.until("05:00", ASLEEP).events


@pytest.mark.parametrize(("left_at", "rang"), [("22:30", []), ("22:50", ["23:19"])])
def test_someone_who_left_just_before_the_hours_is_waited_for(night, left_at, rang):
    assert night().until(left_at, ASLEEP).until("01:00").rang == rang


@pytest.mark.parametrize(("up_at", "rang"), [("05:30", ["05:50"]), ("05:50", []), ("07:00", [])])
@pytest.mark.parametrize("is_day_seen", [True, False])
def test_getting_up_for_the_day_and_the_next_night(night, up_at, rang, is_day_seen):
    script = night().until("22:00", UP).until(up_at, ASLEEP)
    script.watch(5 * MINUTE if up_at == "05:50" else 25 * MINUTE, UP).acknowledge("a")
    script = script.until("23:10", UP) if is_day_seen else script.blind_until("23:10")
    assert script.until("00:30", UP).until("02:00", ASLEEP).until("03:00").rang == [*rang, "02:20"]


def test_with_person_it_lets_them_sit_up_in_bed_and_a_sofa_does_not_arm_it(night):
    script = night(NOT_BACK.replace('without = "in_bed"', 'without = "person", inside = "bed"'))
    sitting, on_sofa = {1: (None, BED)}, {1: ("in_bed", FLOOR)}
    script.until("23:10", on_sofa).until("00:00", UP).until("01:00", ASLEEP).until("02:00", sitting)
    assert script.until("03:00", UP).rang == ["02:20"]


def test_a_label_arms_it_though_it_is_sure_later_than_the_person_is_seen():
    script = Script(rule_of('after = "in_bed", without = "person", for = 10')).watch(5, UP)
    script.watch(0.5, UP, spans=[ActionTime("x", "in_bed", 1, 1, 3)])
    assert script.watch(20).story == [("alarm", 15.5)]


def test_a_fall_that_is_sure_only_after_its_standup_has_been_answered():
    script = Script(rule_of('after = "fall", without = "standup", for = 10'))
    script.watch(5, UP).watch(1, {1: ("standup", FLOOR)})
    assert not script.watch(0.5, UP, spans=[ActionTime("x", "fall", 1, 1, 3)]).watch(60, UP).events


def test_a_sleeper_is_looked_for_after_a_restart_and_it_rings_if_they_are_not_found():
    script = Script(rule_of(NOT_BACK)).watch(5, ASLEEP).miss(60).restart()
    assert script.alarms.roll == ({1: BED}, 1)
    assert script.watch(1300, expected=[1]).story == [("alarm", 1265)]
    assert not script.watch(1).alarms.roll.boxes


def zones_of(text=ZONES, model=PEOPLE):
    return zones_in_view(model, Watching.checked(tomllib.loads(text)).zones)


@pytest.fixture
def stays():
    return Stays("ward", zones_of())


def told(events):
    assert_alerts_close(events)
    return [(stay.label, stay.start, stay.end, stay.end_reason) for stay in actions_in(events)]


def test_someone_who_wavers_on_the_edge_has_one_stay(stays):
    events = waver(Script(take=stays.take)).watch(1).events
    assert told(events) == [("person_in_door", 0, 150, "completed")]


def test_each_person_and_each_zone_has_its_own_stay_and_track(stays):
    script = Script(take=stays.take).watch(4, standing_at(0.2) | standing_at(0.3, actor=2))
    events = script.watch(4, standing_at(0.8)).watch(0.5, standing_at(0.8), cut_by="frozen").events
    assert told(events) == [
        ("person_in_door", 0, 4, "completed"),
        ("person_in_door", 0, 4, "completed"),
        ("person_in_bed", 4, 8.5, "frozen"),
    ]
    first = len(PEOPLE.tracks)
    actors = [(stay.actor, stay.track) for stay in actions_in(events)]
    assert actors == [(2, first), (1, first), (1, first + 1)]


def test_a_reload_ends_only_the_stays_whose_zone_it_changes(stays):
    both = standing_at(0.2) | standing_at(0.8, actor=2)
    script = Script(take=stays.take).watch(4, both)
    script.events += stays.use_zones(zones_of(ZONES.replace("0.55", "0.6")))
    assert told(script.watch(4, both).watch(1).events) == [
        ("person_in_bed", 0, 4, "reloaded"),
        ("person_in_door", 0, 8, "completed"),
        ("person_in_bed", 4, 8, "completed"),
    ]


def test_a_view_has_stays_only_of_people_and_in_zones_that_it_sees():
    assert not zones_of(model=Model.load(FORMAT_1 / "scene.svp"))
    (zone,) = zones_of(model=PEOPLE.tuned(view=View((0.5, 0, 1, 1))))
    assert zone.label == "person_in_bed"
