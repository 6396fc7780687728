"""The figures of a summary, from events that are made by hand."""

import random
from datetime import datetime, time
from itertools import count
from statistics import fmean
from zoneinfo import ZoneInfo

import pytest

from stream_svp.errors import InputError
from stream_svp.events import Action, Deviation, Gap, Segment, Step
from svp_trainer.summary import Bins, from_events, tabulate, timelines_of_events
from svp_trainer.summary.inputs import in_groups

PARIS = ZoneInfo("Europe/Paris")
UNITS = dict.fromkeys(["background", "eat/1", "dig/1", "job/pick", "job/screw", "job/check"], 0.0)


class Camera:
    """Makes the events that a parser would, one stretch of time after another."""

    def __init__(self, name="cage", start=0.0, actor=None):
        self.name, self.now, self.live, self.actor = name, start, start > 0, actor
        self.events, self.numbers = [], count(1)

    def send(self, kind, **fields):
        stamp = {"seq": next(self.numbers), "decided_at": self.now, "live": self.live}
        self.events.append(kind(camera=self.name, **stamp, **fields).to_dict())
        return self

    def wait(self, seconds):
        self.now += seconds
        return {"start": self.now - seconds, "end": self.now}

    def idle(self, seconds, label=None, step=None):
        common = {"track": 0, "distribution": UNITS, "actor": self.actor}
        return self.send(Segment, label=label, step=step, **common, **self.wait(seconds))

    def gap(self, seconds):
        return self.send(Gap, reason="camera_lost", **self.wait(seconds))

    def do(self, label, *steps, end_reason="completed", deviations=()):
        """Each step is a name and seconds, or only seconds if it has no name."""
        parts = []
        for name, seconds in (step if isinstance(step, tuple) else ("1", step) for step in steps):
            self.idle(seconds, label, name)
            parts.append(Step(name, self.now - seconds, self.now, seconds))
        return self.send(
            Action,
            track=0,
            id="",
            label=label,
            start=parts[0].start,
            end=self.now,
            confidence=1,
            steps=tuple(parts),
            end_reason=end_reason,
            model="m",
            actor=self.actor,
            deviations=tuple(Deviation(*deviation) for deviation in deviations),
        )


def timelines(events):
    return timelines_of_events(("here", event) for event in events)


def budget(events, label, *fields, bins=None):
    rows = [row for row in tabulate(timelines(events), bins).budget if row.label == label]
    return [tuple(getattr(row, field) for field in fields) for row in rows]


def paris(text):
    return datetime.fromisoformat(text).replace(tzinfo=PARIS).timestamp()


@pytest.mark.parametrize("seed", range(20))
def test_the_budget_equals_counting_seconds_whatever_the_order_and_repeats(seed):
    rng, camera, seconds, bouts = random.Random(seed), Camera(), [], []
    for _ in range(30):
        what, length = rng.choice(["eat", "dig", "idle", "gap"]), rng.randint(1, 25)
        bouts.append((what, len(seconds), length))
        seconds += [what] * length
        camera.do(what, length) if what in ("eat", "dig") else getattr(camera, what)(length)
    events = camera.events + rng.sample(camera.events, 10)
    rng.shuffle(events)
    width = rng.randint(5, 90)

    expected = []
    for edge in range(0, len(seconds), width):
        part = seconds[edge : edge + width]
        begun = [(at, size) for what, at, size in bouts if what == "eat" and 0 <= at - edge < width]
        mean = pytest.approx(fmean(size for _, size in begun)) if begun else None
        latency, blind = begun[0][0] - edge if begun else None, part.count("gap")
        expected.append((len(begun), part.count("eat"), mean, latency, len(part) - blind, blind))

    fields = ("bouts", "total", "mean_bout", "latency", "watched", "blind")
    assert budget(events, "eat", *fields, bins=Bins(width)) == expected


def test_a_label_of_the_model_that_never_happens_has_a_row():
    events = Camera().idle(5).do("eat", 5).events
    assert budget(events, "dig", "bouts", "total", "share", "latency") == [(0, 0, 0, None)]


def test_a_window_keeps_the_time_inside_it_and_the_bouts_that_begin_there():
    events = Camera().idle(5).do("eat", 10).idle(5).do("eat", 20).events
    found = budget(events, "eat", "bouts", "total", "latency", bins=Bins(since=10, until=30))
    assert found == [(1, 15, 10)]
    with pytest.raises(InputError, match="not within 0 s to 40 s"):
        budget(events, "eat", bins=Bins(since=50))


def test_an_action_that_a_gap_divides_is_two_bouts_that_are_cut_short():
    camera = Camera().idle(1).do("eat", 4, end_reason="camera_lost").gap(10).do("eat", 5)
    assert budget(camera.events, "eat", "bouts", "cut_short", "share") == [(2, 2, 0.9)]


def test_an_action_under_way_when_the_file_ends_keeps_its_time():
    events = Camera(start=2e9).idle(10).idle(30, "eat", "1").idle(30, "eat", "1").events
    assert budget(events, "eat", "bouts", "total", "cut_short") == [(1, 60, 1)]


def test_a_stray_step_is_no_bout():
    events = Camera(start=2e9).idle(2, "job", "screw").idle(60).events
    assert budget(events, "job", "bouts", "total") == [(0, 0)]


def test_segments_without_their_actions_get_a_warning(caplog):
    events = Camera(start=2e9).do("eat", 5).idle(60).events
    timelines([event for event in events if event["type"] == "segment"])
    assert "save its actions topic too" in caplog.text


def test_time_that_the_subscriber_missed_is_blind():
    events = Camera(start=2e9).idle(30).idle(30).idle(30).gap(5).events
    del events[1]
    blind = [(row.reason, row.gaps, row.total) for row in tabulate(timelines(events)).blind]
    assert blind == [("camera_lost", 1, 5), ("not_recorded", 1, 30)]


def test_actions_alone_do_not_say_what_was_watched():
    events = Camera(start=2e9).idle(10).do("eat", 5).events[-1:]
    assert budget(events, "eat", "total", "watched", "blind", "latency") == [(5, None, None, None)]


def test_two_runs_on_a_camera_both_count_though_their_numbers_repeat():
    runs = [Camera(start=start).idle(5).do("eat", 5).events for start in (2e9, 2e9 + 100)]
    assert budget(runs[0] + runs[1], "eat", "bouts", "watched", "blind") == [(2, 20, 90)]


def test_an_empty_room_is_watched_unless_events_are_missing():
    camera = Camera(start=2e9, actor=1).do("eat", 10)
    camera.wait(100)
    alarm = {"type": "alarm", "camera": "cage", "seq": next(camera.numbers), "decided_at": 2e9 + 50}
    camera.actor = 2
    camera.idle(0).do("eat", 10)
    assert budget([alarm, *camera.events], "eat", "watched", "blind") == [(120, 0)]
    assert budget(camera.events, "eat", "watched", "blind") == [(20, 100)]


def visits(camera, count):
    for _ in range(count):
        camera.do("eat", 5).wait(10)
    return camera


@pytest.mark.parametrize("repeated", range(6))
def test_an_empty_room_is_not_watched_between_two_daemons_that_both_count_from_1(repeated):
    first, second = visits(Camera(start=2e9, actor=1), 1), visits(Camera("cage", 2e9 + 1000, 1), 3)
    second.events.insert(repeated, second.events[repeated])
    assert budget(first.events + second.events, "eat", "watched", "blind") == [(40, 995)]


def test_an_empty_room_is_blind_while_the_daemon_is_down_and_only_once():
    """After a crash, a gap may begin before the last one ended."""
    camera = visits(Camera(start=2e9, actor=1), 1).gap(100)
    camera.wait(20)
    camera.send(Gap, reason="crashed", start=camera.now - 50, end=camera.wait(200)["end"])
    visits(camera, 1)
    assert budget(camera.events, "eat", "watched", "blind") == [(20, 320)]


def test_two_actors_at_once_both_count():
    camera = Camera(actor=1).do("eat", 10)
    camera.now, camera.actor = 0, 2
    camera.do("eat", 10)
    assert budget(camera.events, "eat", "bouts", "total", "watched") == [(2, 20, 10)]


@pytest.mark.parametrize(
    ("start", "bins", "hours"),
    [
        ("2026-03-28T12:00", Bins(86_400, zone=PARIS), [12, 23, 13]),
        ("2026-10-24T12:00", Bins(86_400, zone=PARIS), [12, 25, 11]),
        ("2026-10-24T12:00", Bins(3600, zone=PARIS), [1] * 48),
        ("2026-03-28T12:00", Bins(3600, zone=PARIS), [1] * 48),
        ("2026-10-24T12:00", Bins(8 * 3600, zone=PARIS, day_start=time(6)), [2, 8, 9, 8, 8, 8, 5]),
        ("2026-06-06T12:00", Bins(7 * 86_400, zone=PARIS), [36, 12]),  # from a Saturday
    ],
)
def test_live_bins_follow_the_calendar(start, bins, hours):
    events = Camera(start=paris(start)).idle(48 * 3600).events
    assert budget(events, "eat", "watched", bins=bins) == [(3600 * length,) for length in hours]


def test_groups_pool_bouts_and_say_how_many_had_none():
    cameras = [Camera("a1").idle(2).do("eat", 2), Camera("a2").idle(6).do("eat", 4)]
    cameras += [Camera("a3").idle(6), Camera("b1").idle(9)]
    lines = timelines([event for camera in cameras for event in camera.events])

    rows = tabulate(in_groups(lines, [("treated", "a*")]), by="group").budget

    other, treated = (row for row in rows if row.label == "eat")
    assert (other.place.name, other.bouts, treated.place.name) == ("(no group)", 0, "treated")
    assert (treated.total, treated.share, treated.mean_bout, treated.latency) == (6, 0.3, 3, 4)
    assert (treated.members, treated.members_with_bout) == (3, 2)


def test_cycles_steps_and_deviations():
    camera = Camera().idle(1)
    camera.do("job", ("pick", 2), ("screw", 6), ("check", 2)).idle(2)
    camera.do("job", ("pick", 2), ("check", 4), deviations=[("skipped", "screw")]).idle(2)
    twice = ("pick", 1), ("screw", 5), ("screw", 5), ("check", 3)
    camera.do("job", *twice, deviations=[("repeated", "screw")]).idle(2)
    left_out = [("skipped", "screw"), ("skipped", "check")]
    camera.do("job", ("pick", 3), end_reason="abandoned", deviations=left_out).idle(9)
    camera.do("job", ("pick", 1), end_reason="camera_lost").gap(500).idle(1)
    camera.do("job", ("pick", 2), ("screw", 1), end_reason="stream_end")

    summary = tabulate(timelines(camera.events))

    (cycles,) = summary.cycles
    assert cycles[1:] == ("job", 3, 10, 10, 4, 6, 14, 12, 2, 1, 3)
    assert [(row.step, row.done, row.mean, row.skipped, row.repeated) for row in summary.steps] == [
        ("pick", 4, 2, 0, 0),
        ("screw", 2, 8, 2, 1),
        ("check", 3, 3, 1, 0),
    ]


def test_a_clip_that_is_trimmed_to_one_cycle_has_a_cycle_time():
    camera = Camera().do("job", ("pick", 2), ("screw", 6), ("check", 2), end_reason="stream_end")
    assert tabulate(timelines(camera.events)).cycles[0][2:4] == (1, 10)


def test_what_cannot_be_added_up_is_refused():
    with pytest.raises(InputError, match="another recording of that name"):
        timelines(Camera().idle(5).events + Camera().idle(6).events)
    with pytest.raises(InputError, match="door is live and cage is a recording"):
        tabulate(timelines(Camera().idle(5).events + Camera("door", 2e9).idle(5).events))


def test_limits(monkeypatch):
    with pytest.raises(InputError, match="over 100,000 bins"):
        tabulate(timelines(Camera().idle(1e6).events), Bins(1))
    monkeypatch.setattr(from_events, "MAX_ITEMS", 10)
    quiet, busy = Camera(), Camera()
    for _ in range(100):
        quiet.idle(30)
        busy.do("eat", 1)
    assert budget(quiet.events, "eat", "watched") == [(3000,)]
    with pytest.raises(InputError, match="over 10 actions, steps and gaps"):
        timelines(busy.events)
