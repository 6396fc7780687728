"""The rules give what a plain reading of the whole story gives, with gaps and restarts anywhere.

The batch evaluation sees only the watched ticks, joined end to end. The rules are rebuilt from what
they saved.
"""

from itertools import groupby, pairwise
from typing import NamedTuple

from hypothesis import given, settings
from hypothesis import strategies as st

from alarm_scripts import BED, FAR_FLOOR, FLOOR, NOT_IN_BED, TICK, Script, motion_in
from stream_svp.alarms.rules import Rule
from stream_svp.alarms.timers import FOUND_AFRESH_IN, SECOND_THOUGHTS
from support import assert_alarms_clear

PLACES = FLOOR, BED
LABELS = st.sampled_from([None, None, "lying", "lying", "fall", "standup"])
# Off the grid of ticks, so that no comparison is a tie.
SECONDS = st.sampled_from([0.2, 1.2, 3.2, 7.2, 20.2])


class Scene(NamedTuple):
    ticks: int
    labels: tuple
    motion: tuple | None
    gap_before: float
    restarts: bool


STORIES = st.lists(
    st.builds(
        Scene,
        ticks=st.sampled_from([1, 2, 3, 5, 9, 16, 45, 70]),
        labels=st.tuples(LABELS, LABELS),
        motion=st.sampled_from([None, None, None, FLOOR, BED]),
        gap_before=st.sampled_from([0, 0, 0, 0.5, 6, 4000]),
        restarts=st.booleans(),
    ),
    min_size=4,
    max_size=16,
)


class Tick(NamedTuple):
    time: float
    scene: Scene
    gap_before: float


def watched_ticks(story):
    ticks, time = [], 0
    for scene in story:
        time += scene.gap_before
        for number in range(scene.ticks):
            time += TICK
            ticks.append(Tick(time, scene, 0 if number else scene.gap_before))
    return ticks


def streamed(rule, story, places=PLACES):
    """When alarms rang and cleared. With no `places`, the first label is the scene's."""
    script = Script(rule)
    for scene in story:
        if scene.gap_before:
            script.miss(scene.gap_before)
        doing = {None: (scene.labels[0], None)}
        if places:
            doing = {1 + n: (scene.labels[n], places[n]) for n in range(2)}
        for _ in range(scene.ticks):
            script.watch(TICK, doing, moved=scene.motion and motion_in(scene.motion))
            if scene.restarts:
                script.restart()
    assert_alarms_clear(script.events + script.alarms.close("stream_end"))
    return sorted((event.decided_at, event.type) for event in script.events)


def timed(rule, ticks, person):
    """Go through the ticks that have a label of the rule's, and look at the break after each."""
    labels = [tick.scene.labels[person] for tick in ticks]
    marks = [n for n, label in enumerate(labels) if label in rule.when + rule.after]
    found, seconds, armed, rang = [], 0, False, False
    for mark, following in pairwise([*marks, len(ticks)]):
        armed = armed or not rule.after or labels[mark] in rule.after
        seconds += TICK * (armed and labels[mark] in rule.when)
        if seconds > rule.seconds and not rang:
            found.append((ticks[mark].time, "alarm"))
            rang = True
        for idle in range(mark + 1, following):
            patience = rule.within if rule.after and armed and not rang else rule.clear_after
            gaps = [n for n in range(mark + 1, idle + 1) if ticks[n].gap_before]
            if gaps and (gaps[0] - 1 - mark) * TICK < 2:
                patience = max(patience, FOUND_AFRESH_IN)
            if set(labels[mark : idle + 1]) & set(rule.until or ()):
                patience = min(patience, SECOND_THOUGHTS)
            if (idle - mark) * TICK > patience:
                found += [(ticks[idle].time, "cleared")] * rang
                seconds, armed, rang = 0, False, False
                break
    return found


def lacking(rule, ticks, is_sign):
    found = []
    runs = [(sign, list(run)) for sign, run in groupby(ticks, is_sign)]
    for (sign, run), (_, following) in pairwise([*runs, (True, [])]):
        if not sign and len(run) * TICK > rule.seconds:
            found.append((run[int(rule.seconds / TICK)].time, "alarm"))
            found += [(tick.time, "cleared") for tick in following[:1]]
    return found


@settings(max_examples=40)
@given(STORIES, SECONDS, SECONDS)
def test_a_label_that_lasts_in_a_scene(story, seconds, clear_after):
    rule = Rule(name="a", when=("lying",), seconds=seconds, clear_after=clear_after)
    expected = timed(rule, watched_ticks(story), 0)
    assert streamed(rule, story, places=None) == expected


@settings(max_examples=40)
@given(STORIES, SECONDS, SECONDS)
def test_a_label_that_lasts_outside_a_zone(story, seconds, clear_after):
    rule = Rule(
        name="a", when=("lying",), seconds=seconds, clear_after=clear_after, area=NOT_IN_BED
    )
    assert streamed(rule, story) == timed(rule, watched_ticks(story), 0)


@given(STORIES, SECONDS, SECONDS, SECONDS, st.sampled_from([(), ("standup",)]))
def test_one_label_after_another(story, seconds, within, clear_after, until):
    rule = Rule(
        name="a",
        after=("fall",),
        when=("lying",),
        seconds=seconds,
        within=within,
        clear_after=clear_after,
        until=until,
    )
    # The second person only stands about, far from the first.
    story = [scene._replace(labels=(scene.labels[0], "standup")) for scene in story]
    expected = timed(rule, watched_ticks(story), 0)
    assert streamed(rule, story, (FLOOR, FAR_FLOOR)) == expected


@settings(max_examples=40)
@given(STORIES, SECONDS)
def test_two_people_have_an_alarm_each(story, seconds):
    story = [scene._replace(gap_before=0) for scene in story]
    rule, ticks = Rule(name="a", when=("lying",), seconds=seconds), watched_ticks(story)
    assert streamed(rule, story) == sorted(timed(rule, ticks, 0) + timed(rule, ticks, 1))


@settings(max_examples=40)
@given(STORIES, SECONDS)
def test_no_motion_outside_a_zone(story, seconds):
    rule = Rule(name="a", lack="motion", seconds=seconds, area=NOT_IN_BED)
    expected = lacking(rule, watched_ticks(story), lambda tick: tick.scene.motion == FLOOR)
    assert streamed(rule, story) == expected


@settings(max_examples=40)
@given(STORIES, SECONDS)
def test_no_label_from_anyone(story, seconds):
    rule = Rule(name="a", without=("standup",), seconds=seconds)
    expected = lacking(rule, watched_ticks(story), lambda tick: "standup" in tick.scene.labels)
    assert streamed(rule, story) == expected


@settings(max_examples=40)
@given(STORIES, st.sampled_from([2, 3]), st.sampled_from([10.2, 40.2, 5000.2]))
def test_so_many_in_a_period(story, times, period):
    single = Rule(name="a", when=("lying",), seconds=0.2, clear_after=0.2)
    rule, ticks = Rule(**vars(single) | {"times": times, "period": period}), watched_ticks(story)
    starts = [time for time, kind in timed(single, ticks, 0) if kind == "alarm"]
    is_on = [sum(0 <= t.time - start < period for start in starts) >= times for t in ticks]
    expected = [
        (tick.time, "alarm" if now else "cleared")
        for tick, (before, now) in zip(ticks, pairwise([False, *is_on]), strict=True)
        if before != now
    ]
    assert streamed(rule, story, places=None) == expected


@settings(max_examples=40)
@given(STORIES, st.sampled_from([0.25, 6.25, 300.25]))
def test_no_video(story, seconds):
    rule, expected, blind, seen = Rule(name="a", lack="video", seconds=seconds), [], 0, 0
    for tick in watched_ticks(story):
        if blind < seconds < blind + tick.gap_before:
            expected.append((tick.time - TICK - tick.gap_before + seconds - blind, "alarm"))
        blind, seen = blind + tick.gap_before, TICK + (0 if tick.gap_before else seen)
        if seen >= rule.clear_after:
            expected += [(tick.time, "cleared")] * (blind > seconds)
            blind = 0
    assert streamed(rule, story) == expected
