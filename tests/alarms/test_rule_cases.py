"""What a family, or a foreman, expects of an alarm, case by case."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from alarm_scripts import BED, FAR_FLOOR, FLOOR, NOT_IN_BED, Script, motion_in
from stream_svp import Model
from stream_svp.alarms.limits import Area, Hours
from stream_svp.alarms.rules import Rule, fallen_rule
from stream_svp.alarms.sightings import OpenAction
from stream_svp.alarms.state import Alarms
from stream_svp.stretch_parser import CertainDeviation
from support import FORMATS

HOUR = 3600
BERLIN = ZoneInfo("Europe/Berlin")
LYING = Rule(name="floor", when=("lying",), seconds=30, area=NOT_IN_BED)
STILL = Rule(name="still", lack="motion", seconds=60)


def person(label, box=FLOOR, number=1):
    return {number: (label, box)}


@pytest.fixture(scope="module")
def default_rule():
    return fallen_rule(Model.load("people"), NOT_IN_BED)


@pytest.fixture
def fallen(default_rule):
    return Script(default_rule).watch(2, person("fall"))


def test_an_alarm_says_who_where_since_when_and_on_what_it_rests(fallen):
    (alarm,) = fallen.watch(60, person("on_floor")).events
    assert (alarm.name, alarm.since, alarm.decided_at) == ("fallen", 2, 22)
    assert (alarm.actor, alarm.box, alarm.actions) == (1, FLOOR, ("1",))


def test_the_floor_may_be_recognised_late_and_with_breaks(fallen):
    fallen.watch(40, person(None))
    for _ in range(4):
        fallen.watch(8, person("on_floor")).watch(25, person(None))
    assert fallen.story == [("alarm", 42 + 2 * 33 + 4)]


def test_getting_up_clears_it_but_a_failed_attempt_does_not(fallen):
    fallen.watch(30, person("on_floor")).watch(3, person("standup")).watch(30, person("on_floor"))
    fallen.watch(3, person("standup")).watch(10, person(None))
    assert fallen.story == [("alarm", 22), ("ended", 70.5)]


def test_a_fall_does_not_hasten_it_after_getting_up_or_in_bed_or_for_another_person(fallen):
    fallen.watch(40, person(None) | person("on_floor", FAR_FLOOR, 2))
    fallen.watch(3, person("standup")).watch(5, person(None)).watch(50, person("on_floor"))
    fallen.watch(70).watch(2, person("fall", BED, 3)).watch(100, person("on_floor", BED, 3))
    assert not fallen.events


def test_the_night_in_bed_does_not_count_towards_a_roll_out_of_it(default_rule):
    script = Script(replace(default_rule, area=Area())).watch(100, person("lying"), can_look=False)
    script.watch(2, person("fall"), can_look=False).watch(30, person("lying"), can_look=False)
    assert script.story == [("alarm", 122)]


def test_a_carer_who_walks_by_does_not_clear_it(fallen):
    fallen.watch(30, person("on_floor")).watch(60, person("on_floor") | person("walk", number=2))
    assert fallen.story == [("alarm", 22)]


def test_without_a_fall_it_takes_a_minute(default_rule):
    assert Script(default_rule).watch(100, person("on_floor")).story == [("alarm", 60)]


@pytest.mark.parametrize(("lain_for", "rings_at"), [(4, 60), (12, 72)])
def test_the_minute_counts_from_when_they_lay_down_if_that_was_only_just_before(
    default_rule, lain_for, rings_at
):
    script = Script(default_rule).watch(lain_for, person("lying"))
    assert script.watch(100, person("on_floor")).story == [("alarm", rings_at)]


def test_lying_counts_after_a_fall_only_while_there_is_no_second_look(fallen):
    assert not fallen.watch(25, person("lying")).events
    assert fallen.watch(25, person("lying"), can_look=False).story == [("alarm", 47)]


@pytest.mark.parametrize(("reason", "rings_at"), [("acknowledged", [932]), ("wrong", [])])
def test_it_rings_again_if_they_are_still_down_15_minutes_after_an_acknowledgement(
    fallen, reason, rings_at
):
    fallen.watch(30, person("on_floor"))
    fallen.events += fallen.alarms.acknowledge("fallen", reason)
    fallen.watch(400, person("on_floor")).restart().watch(1500, person("on_floor"))
    assert fallen.story == [("alarm", 22), (reason, 32), *(("alarm", time) for time in rings_at)]


@pytest.mark.parametrize(("down_for", "rings_at"), [(30, 22), (10, 122)])
def test_a_timer_goes_on_while_its_actor_is_looked_for_after_a_gap(fallen, down_for, rings_at):
    fallen.watch(down_for, person("on_floor")).miss(100).restart()
    assert fallen.alarms.roll == ({1: FLOOR}, 1)
    assert fallen.watch(300, expected=[1]).story == [("alarm", rings_at)]
    assert fallen.watch(6).story[1:] == [("ended", down_for + 407.5)]


def test_it_stays_on_for_someone_who_has_not_stirred_when_the_model_drops_the_label(fallen):
    fallen.watch(30, person("on_floor"), sees_motion=True)
    fallen.watch(200, person(None), sees_motion=True, moved=motion_in(BED))
    assert fallen.story == [("alarm", 22)]
    fallen.watch(2, person("standup"), sees_motion=True, moved=motion_in(FLOOR))
    assert fallen.watch(20, person(None)).story[1:] == [("ended", 237.5)]


def test_it_clears_soon_after_they_have_gone(fallen):
    assert fallen.watch(30, person("on_floor")).watch(20).story == [("alarm", 22), ("left", 37.5)]


def test_but_a_short_mistake_about_someone_who_sits_still_does_not_grow_into_an_alarm():
    script = Script(LYING).watch(10, person("lying"), sees_motion=True)
    assert not script.watch(200, person(None), sees_motion=True).events


def test_a_scene_that_keeps_still_is_as_it_was_before_a_gap():
    script = Script(replace(LYING, area=Area())).watch(
        10, {None: ("lying", None)}, sees_motion=True
    )
    script.miss(100).restart().watch(60, sees_motion=True)
    script.watch(20, sees_motion=True, moved=motion_in(FLOOR))
    assert script.story == [("alarm", 130), ("ended", 180.5)]


@pytest.mark.parametrize("rule", [LYING, replace(STILL, seconds=30)], ids=["lying", "still"])
def test_an_acknowledged_alarm_rings_again_only_for_a_new_cause(rule):
    script = Script(rule).watch(40, person("lying")).acknowledge(rule.name).acknowledge(rule.name)
    script.restart().watch(100, person("lying")).miss(60).watch(100, person("lying"))
    script.watch(10, person("walk"), moved=motion_in(FLOOR))
    script.watch(40, person("lying"))
    assert script.story == [("alarm", 30), ("acknowledged", 40), ("alarm", 340)]


def test_an_acknowledged_count_starts_again():
    script = Script(Rule(name="often", when=("fall",), times=2, period=HOUR, clear_after=0))
    for number in range(4):
        script.watch(1, person("fall")).watch(9, person(None))
        if number == 1:
            script.acknowledge(script.events[0].id)
    assert script.story == [("alarm", 10.5), ("acknowledged", 20), ("alarm", 30.5)]


def test_a_reload_keeps_a_rules_alarm_unless_it_watches_for_something_else():
    script = Script(LYING, STILL).watch(70, person("lying"))
    assert len(script.restart(replace(LYING, seconds=35, picture="marked"), STILL).alarms_on) == 2
    script.restart(replace(LYING, when=("lying", "fall")))
    assert [(event.name, event.reason) for event in script.events[2:]] == [
        ("floor", "changed"),
        ("still", "removed"),
    ]
    assert script.watch(40, person("lying")).story[-1] == ("alarm", 100)


@pytest.mark.parametrize("step", [-1.7e9, -HOUR, HOUR, 1e9])
def test_a_step_of_the_clock_moves_no_timer(step):
    script = Script(STILL, time=1.8e9, live=True).watch(45)
    script.time += step
    (alarm,) = script.watch(30).events
    assert (alarm.since, alarm.decided_at) == (1.8e9 + step, 1.8e9 + step + 60)


def test_an_alert_that_is_not_sure_yet_holds_back_an_alarm_for_its_absence():
    script = Script(Rule(name="idle", without=("walk",), seconds=10)).watch(9)
    script.watch(4, open_actions=[OpenAction("x", "walk", None)]).watch(1)
    assert script.story == [("alarm", 13.5)]


def test_a_short_break_does_not_clear_it_though_the_next_alert_is_slow_to_come():
    script = Script(LYING).watch(40, person("lying")).watch(2, person(None))
    script.watch(8, person(None), likely=[OpenAction("", "lying", 1)])
    assert script.story == [("alarm", 30)]
    script.watch(60, person(None), likely=[OpenAction("", "lying", 1)])
    assert script.story[1:] == [("ended", 55)]


def test_each_cycle_that_deviates_rings_once_as_soon_as_that_is_certain():
    def deviating(key, *kinds):
        found = [CertainDeviation("wash", key, kind, "soap", None, script.time) for kind in kinds]
        under_way = [OpenAction(key, "wash", None)]
        script.watch(0.5, deviations=found, open_actions=under_way).watch(
            9.5, open_actions=under_way
        )

    script = Script(Rule(name="bad", when=("wash",), deviations=("skipped",), clear_after=30))
    deviating("a", "too_long")
    deviating("b", "skipped", "skipped")
    deviating("c", "skipped")
    script.watch(60)
    assert script.story == [("alarm", 10.5), ("alarm", 20.5), ("ended", 50), ("ended", 60)]
    assert script.events[0].actions == ("b",)


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp()


NIGHT = Hours(((22 * 60, 31 * 60),), BERLIN)


@pytest.mark.parametrize(("evening", "hours"), [("01-04", 9), ("03-27", 8), ("10-30", 10)])
def test_a_night_is_one_period_across_midnight_and_a_change_of_the_clocks(evening, hours):
    start = at(f"2027-{evening} 22:00")
    periods = [NIGHT.period_at(start + 60 * minute, True) for minute in range(-1, 60 * hours + 1)]
    assert periods == [None, *[f"2027-{evening} 22:00"] * 60 * hours, None]


def test_only_the_hours_count_but_their_end_clears_nothing():
    script = Script(replace(LYING, hours=NIGHT), time=at("2027-01-04 21:58"), live=True)
    script.watch(200, person("lying")).miss(9 * HOUR).watch(100, person("lying"))
    ((kind, time),) = script.story
    assert (kind, time) == ("alarm", pytest.approx(at("2027-01-04 22:00:30"), abs=0.5, rel=0))


def test_a_timer_starts_again_each_night_even_if_the_day_was_not_seen():
    script = Script(replace(STILL, hours=NIGHT), time=at("2027-01-05 06:00"), live=True)
    assert not script.watch(50).miss(17 * HOUR).watch(50).events


@pytest.mark.parametrize(("began", "alarms"), [(None, 1), ("23:00", 1), ("12:00", 0)])
def test_a_recording_has_hours_only_if_it_is_given_a_date(began, alarms):
    hours = replace(NIGHT, recorded_at=began and datetime.fromisoformat(f"2027-01-04 {began}"))
    assert len(Script(replace(STILL, hours=hours)).watch(70).events) == alarms


def test_a_pause_is_blindness_only_if_the_rule_says_so():
    blind = Rule(name="blind", lack="video", seconds=60)
    alarms = Script(blind, replace(blind, name="strict", even_if_paused=True)).alarms
    assert [alarm.name for alarm in alarms.miss(100, 100, True, paused=True)] == ["strict"]


def test_timers_that_0_2_0_stored_go_on():
    """It wrote the file after this same story, with one alarm on and another timer running."""
    stored = (FORMATS / "timers-0.2.0.json").read_bytes()
    both = person("lying") | person("lying", FAR_FLOOR, 2)
    script = Script(LYING).watch(20, person("lying")).watch(20, both)

    script.alarms = Alarms("ward", [LYING], stored)
    assert not script.alarms.reconcile(script.alarms_on)
    assert script.watch(15, both).story == [("alarm", 30), ("alarm", 50)]


def test_a_cause_outlasts_its_acknowledgement_and_says_when_it_last_held(fallen):
    (alarm,) = fallen.watch(30, person("on_floor")).events
    assert fallen.alarms.causes() == [("fallen", "1", alarm.id, 32)]
    fallen.acknowledge("fallen").watch(10, person("on_floor")).watch(4, person("walk"))
    assert fallen.alarms.causes() == [("fallen", "1", None, 42)]
    assert not fallen.watch(10, person("walk")).alarms.causes()
