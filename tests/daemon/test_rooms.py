"""What a room shows, from the simulator's people and from scripted moments."""

import numpy as np
import pytest

from scenes import PEOPLE, Scene
from stream_svp.alarms.sightings import Moment, OpenAction
from stream_svp.clock import Clock
from stream_svp.daemon.channel import Report
from stream_svp.daemon.plan import Plan
from stream_svp.daemon.rooms import Rooms
from stream_svp.parser import DISPLACED
from stream_svp.pipeline import Pipeline
from stream_svp.settings.schema import Settings
from svp_trainer.people.simulation import postures
from svp_trainer.people.simulation.performance import TICK

FLOOR, BED = (0.2, 0.8), (0.8, 0.8)


class Room(Clock):
    """It is its own clock."""

    def __init__(self, **settings):
        camera = {"source": "rtsp://camera/", "model": "people", **settings}
        settings = Settings.checked({"cameras": {"room": camera}})
        self.plan = Plan.with_models(settings, {"room": {None: PEOPLE}})
        self.now = 0.0
        self.rooms = Rooms(self)

    def monotonic(self):
        return self.now

    def time(self):
        return self.now

    def report(self, **fields):
        self.rooms.see("room", Report(online=True, **fields), self.plan)
        return self.rooms.shown("room")

    def watch(self, seconds, *people, place=FLOOR, expected=()):
        """Each person is the label that they have."""
        actors = dict(enumerate(people))
        for _ in range(seconds):
            self.now += 1
            moment = Moment(
                self.now,
                1,
                boxes=dict.fromkeys(actors, (0, 0, 1, 1)),
                places=dict.fromkeys(actors, place),
                expected=expected,
                open_actions=[OpenAction("", label, actor) for actor, label in actors.items()],
            )
            shown = self.report(sightings=[("room", moment)])
        return shown.state, shown.since


@pytest.mark.slow
def test_a_visit_with_a_fall(monkeypatch):
    scene = Scene(monkeypatch)
    body = scene.person(-0.8)
    scene.walk(body, 0.6)
    scene.walk(body, 0.1)
    fell_at = scene.fall(body)
    body.stay((30, 30), fidget=0)
    rose_at = body.ticks * TICK
    body.move(postures.standing(scene.random), (3, 3))
    body.stay((8, 8), fidget=0)
    scene.walk(body, 1.8)
    left_at = body.ticks * TICK

    room, pipeline, story = Room(), Pipeline({"room": PEOPLE}, in_daemon=True), {}
    for frame in scene.frames(left_at + 20):
        room.now = frame.time
        pipeline.push(frame)
        shown = room.report(sightings=pipeline.take_sightings())
        story[shown.since] = shown.state

    assert list(story.values())[-4:] == ["up", "on_floor", "up", "empty"], story
    assert np.abs(np.subtract(list(story)[-3:], [fell_at, rose_at, left_at])).max() < 8


@pytest.mark.parametrize(
    ("people", "state"),
    [
        ((), "empty"),
        (("in_bed",), "in_bed"),
        (("lying",), "lying"),
        (("in_bed", "walk"), "up"),
        (("walk", "on_floor", "in_bed"), "on_floor"),
    ],
)
def test_it_shows_whoever_matters_most(people, state):
    assert Room().watch(1, *people)[0] == state


def test_the_zone_named_bed_is_no_floor_just_as_for_the_alarm():
    room = Room(zones={"bed": [0.5, 0, 1, 1]})
    assert room.watch(5, "on_floor", place=BED)[0] == "in_bed"
    assert room.watch(5, "on_floor", place=FLOOR)[0] == "on_floor"


def test_a_flicker_or_a_short_gap_does_not_restart_the_time_but_a_long_gap_does():
    room = Room()
    asleep = room.watch(100, "in_bed")
    assert room.watch(2, "walk") == room.watch(2, "in_bed") == asleep == ("in_bed", 1)
    room.now += 10
    assert room.watch(10, expected=[0]) == room.watch(1, "in_bed") == asleep

    last_seen = room.now
    room.now += 100
    assert (room.report().state, room.report().since) == ("blind", last_seen)
    assert room.watch(10, expected=[0])[0] == "unknown"
    assert room.watch(1, "in_bed") == ("in_bed", room.now)


def test_a_change_that_lasts_is_dated_from_its_start():
    room = Room()
    room.watch(10)
    assert room.watch(5, "walk") == ("up", 11)


def test_a_camera_is_turned_for_as_long_as_its_worker_says_so():
    room = Room()
    room.report(problems=[f"room: {DISPLACED}"])
    assert room.rooms.turned == {"room"}
    room.report(problems=["room: the picture is frozen"])
    assert not room.rooms.turned
