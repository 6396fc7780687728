"""The rules give what a plain reading of the whole story gives, with gaps and restarts anywhere.

The batch evaluation sees only the watched ticks, joined end to end. The rules are rebuilt from what
they saved.
"""

from itertools import groupby, pairwise
from typing import NamedTuple

from hypothesis import given, settings
from hypothesis import strategies as st

from alarm_scripts import BED, FAR_FLOOR, FLOOR, NOT_IN_BED, TICK, Script, motion_in
from stream_svp.alarms.groups import joined
from stream_svp.alarms.limits import Area
from stream_svp.alarms.rules import Rule
from stream_svp.alarms.sightings import Moment
from stream_svp.alarms.state import Alarms
from stream_svp.alarms.stays import LONGEST_BREAK, Stays, Zone
from stream_svp.alarms.timers import FOUND_AFRESH_IN, SECOND_THOUGHTS
from support import actions_in, assert_alarms_clear, assert_alerts_close

PLACES = FLOOR, BED
LEFT_HALF = (((0, 0), (0.5, 0), (0.5, 1), (0, 1)),)
LABELS = st.sampled_from([None, None, "lying", "lying", "fall", "standup"])
# Off the grid of ticks, so that no comparison is a tie.
SECONDS = st.sampled_from([0.2, 1.2, 3.2, 7.2, 20.2])


class Scene(NamedTuple):
    ticks: int
    labels: tuple
    motion: tuple | None
    gap_before: float
    restarts: bool
    visitor: tuple | None
    """Where a third person is, who does nothing."""


STORIES = st.lists(
    st.builds(
        Scene,
        ticks=st.sampled_from([1, 2, 3, 5, 9, 16, 45, 70]),
        labels=st.tuples(LABELS, LABELS),
        motion=st.sampled_from([None, None, None, FLOOR, BED]),
        gap_before=st.sampled_from([0, 0, 0, 0.5, 6, 4000]),
        restarts=st.booleans(),
        visitor=st.sampled_from([None, FLOOR, FLOOR, BED]),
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
    if rule.when:  # an alarm outlasts its label where it is seen that nothing moves
        story = [scene._replace(motion=None) for scene in story]
    script = played(Script(rule), story, places)
    assert_alarms_clear(script.events + script.alarms.close("stream_end"))
    return sorted((event.decided_at, event.type) for event in script.events)


def played(script, story, places):
    for scene in story:
        if scene.gap_before:
            script.miss(scene.gap_before)
        doing = {None: (scene.labels[0], None)}
        if places:
            doing = {1 + n: (scene.labels[n], places[n]) for n in range(2)}
            doing |= {3: (None, scene.visitor)} if scene.visitor else {}
        for _ in range(scene.ticks):
            script.watch(TICK, doing, moved=scene.motion and motion_in(scene.motion))
            if scene.restarts:
                script.restart()
    return script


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


def lacking_after(rule, ticks, is_arming, is_sign, is_answer):
    """For each tick, look back for the latest sign and the latest `after`."""
    found, is_on = [], False
    for now, tick in enumerate(ticks):
        armed, sign = (
            max((n for n in range(now + 1) if test(ticks[n])), default=-1)
            for test in (is_arming, is_sign)
        )
        is_waiting = armed >= 0 and not (is_answer and sign > armed)
        if is_on and sign == now:
            found, is_on = [*found, (tick.time, "cleared")], False
        if is_waiting and (now - max(armed, sign)) * TICK > rule.seconds and not is_on:
            found, is_on = [*found, (tick.time, "alarm")], True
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


IN_BED = BED, BED
"""Where the first two people are, so that only the visitor is ever out of it."""


def visits_floor(tick):
    return tick.scene.visitor == FLOOR


@settings(max_examples=40)
@given(STORIES, SECONDS, SECONDS)
def test_a_person_who_stays_outside_a_zone(story, seconds, clear_after):
    story = [scene._replace(gap_before=0) for scene in story]
    rule = Rule(
        name="a", when=("person",), seconds=seconds, clear_after=clear_after, area=NOT_IN_BED
    )
    as_label = [scene._replace(labels=["person" * (scene.visitor == FLOOR)]) for scene in story]
    assert streamed(rule, story, IN_BED) == timed(rule, watched_ticks(as_label), 0)


@settings(max_examples=40)
@given(STORIES, SECONDS)
def test_no_person_outside_a_zone(story, seconds):
    rule = Rule(name="a", without=("person",), seconds=seconds, area=NOT_IN_BED)
    assert streamed(rule, story, IN_BED) == lacking(rule, watched_ticks(story), visits_floor)


@settings(max_examples=60)
@given(STORIES, SECONDS, st.sampled_from(["lying", "standup"]))
def test_no_label_after_another_or_after_itself(story, seconds, missed):
    def has(label):
        return lambda tick: tick.scene.labels[0] == label

    rule = Rule(name="a", after=("lying",), without=(missed,), seconds=seconds, area=NOT_IN_BED)
    expected = lacking_after(
        rule, watched_ticks(story), has("lying"), has(missed), is_answer=missed != "lying"
    )
    assert streamed(rule, story) == expected


@settings(max_examples=40)
@given(STORIES, SECONDS)
def test_no_person_after_a_label(story, seconds):
    rule = Rule(name="a", after=("lying",), without=("person",), seconds=seconds)
    script, ticks = Script(rule), watched_ticks([s._replace(gap_before=0) for s in story])
    for tick in ticks:
        visitor, label = tick.scene.visitor, tick.scene.labels[0]
        script.watch(TICK, {1: (label, visitor)} if visitor else {})
        if tick.scene.restarts:
            script.restart()
    expected = lacking_after(
        rule,
        ticks,
        is_arming=lambda tick: tick.scene.visitor and tick.scene.labels[0] == "lying",
        is_sign=lambda tick: tick.scene.visitor,
        is_answer=False,
    )
    assert [(event.decided_at, event.type) for event in script.events] == expected


@settings(max_examples=40)
@given(STORIES, STORIES, SECONDS, st.sampled_from(["motion", "standup"]))
def test_nothing_in_any_view_of_a_group(one, other, seconds, missed):
    """Each view is blind in its gaps and after its story, and their clocks are far apart."""
    rule = Rule(name="a", without=(missed,), seconds=seconds)
    rule = Rule(name="a", lack=missed, seconds=seconds) if missed == "motion" else rule
    moments, signs = {}, set()
    for story, offset in ((one, -1000), (other, 1000)):
        story = [scene._replace(gap_before=scene.gap_before % 7, restarts=False) for scene in story]
        script = played(Script(time=offset, take=lambda seen: [seen]), story, PLACES)
        for moment in (seen for seen in script.events if isinstance(seen, Moment)):
            moments.setdefault(moment.time - offset, []).append(moment)
        for time, scene, _ in watched_ticks(story):
            if scene.motion if missed == "motion" else missed in scene.labels:
                signs.add(time)
    ticks = [Tick(TICK * n, None, 0) for n in range(1, round(max(moments) / TICK) + 50)]
    alarms = Alarms("flat", [rule])
    events = [e for t, _, _ in ticks for e in alarms.take(joined(moments.get(t, []), t, TICK))]
    expected = lacking(rule, ticks, lambda tick: tick.time in signs)
    assert [(event.decided_at, event.type) for event in events] == expected


@settings(max_examples=60)
@given(STORIES)
def test_stays_in_a_zone(story):
    story = [scene._replace(gap_before=0, restarts=False) for scene in story]
    ticks, visits = watched_ticks(story), []
    for _, in_view in groupby(ticks, lambda tick: bool(tick.scene.visitor)):
        times = [tick.time for tick in in_view if visits_floor(tick)]
        breaks = [n for n in range(1, len(times)) if times[n] - times[n - 1] - TICK > LONGEST_BREAK]
        visits += [times[first:last] for first, last in pairwise([0, *breaks, len(times)])]
    # A stay begins with two ticks in a row.
    starts = [[a for a, b in pairwise(times) if b - a == TICK] for times in visits]
    expected = [(s[0] - TICK, times[-1]) for s, times in zip(starts, visits, strict=True) if s]

    stays = Stays("ward", [Zone("person_in_floor", 3, Area(inside=LEFT_HALF), "model")])
    events = played(Script(take=stays.take), story, IN_BED).events + stays.close("stream_end")
    assert_alerts_close(events)
    assert [(stay.start, stay.end) for stay in actions_in(events)] == expected
