"""The default alarm, from pictures of the simulator's people. No network is run."""

from concurrent.futures import Future

import cv2
import numpy as np
import pytest

from scenes import PEOPLE, Scene, labelled
from stream_svp import Model
from stream_svp.alarms.limits import Area
from stream_svp.alarms.rules import fallen_rule
from stream_svp.alarms.state import Alarms
from stream_svp.features.people.body import HIPS
from stream_svp.features.people.screens import is_on_screen
from stream_svp.model import file, stored
from stream_svp.pipeline import Pipeline
from svp_trainer.people.simulation import postures
from svp_trainer.people.simulation.performance import TICK

RULE = fallen_rule(PEOPLE, Area())


@pytest.fixture
def scene(monkeypatch):
    return Scene(monkeypatch)


def watch(frames, model=PEOPLE):
    pipeline = Pipeline({"room": model}, {"room": [fallen_rule(model, Area())]})
    return [event for frame in frames for event in pipeline.push(frame)] + pipeline.close()


def story(events):
    told = [event for event in events if event.type in ("alarm", "cleared")]
    return [getattr(event, "reason", "alarm") for event in told], [e.decided_at for e in told]


def fallen(scene, seconds):
    body = scene.person(-0.4)
    scene.walk(body, 0.1)
    start = scene.fall(body)
    body.stay((seconds, seconds), fidget=0)
    return body, start


def get_up_and_go(scene, body):
    body.move(postures.on_all_fours(scene.random), (1, 1), about=HIPS)
    body.move(postures.squatting(scene.random), (1, 1), about=HIPS)
    body.move(postures.standing(scene.random), (1, 1))
    scene.walk(body, 1.8)


@pytest.mark.parametrize("has_second_look", [True, False])
def test_it_rings_20_s_after_a_fall_and_clears_when_they_get_up(scene, has_second_look):
    scene.has_second_look = has_second_look
    body, start = fallen(scene, 30)
    get_up_and_go(scene, body)

    events = watch(scene.frames(55))

    assert story(events)[0] == ["alarm", "ended"]
    rang, cleared = story(events)[1]
    assert 20 < rang - start < 26
    assert 31 < cleared - start < 45
    assert bool(labelled(events, "on_floor")) == has_second_look


@pytest.mark.parametrize("posture", [postures.on_back, postures.on_floor])
def test_it_rings_after_60_s_for_someone_who_is_down_from_the_start(scene, posture):
    body = scene.person(0, posture=posture(scene.random))
    body.move(body.posture, (0.16, 0.16), about=HIPS, turn=body.turn_to(np.array([1, 0])))
    kinds, (rang, _) = story(watch(scene.frames(70)))
    assert (kinds, 60 < rang < 68) == (["alarm", "stream_end"], True)
    assert len(scene.second_looks) < 10


def test_a_sleeper_under_the_covers_is_in_bed_until_they_get_up(scene):
    body = scene.lying_across(support=0.5)
    body.stay((70, 70), fidget=0)
    body.move(postures.sitting(scene.random), (1.5, 1.5), about=HIPS, support=0)
    sat_at = body.ticks * TICK
    body.move(postures.standing(scene.random), (1, 1))
    scene.walk(body, 1.8)
    look = scene.look

    def covered(frame, box, number):
        outcome, seen = Future(), look(frame, box, number).result()
        outcome.set_result(seen._replace(someone=-3) if 5 < frame.time < 70 else seen)
        return outcome

    scene.look, scene.is_blind = covered, lambda time: 5 < time < 70
    events = watch(scene.frames(80))

    (in_bed,) = labelled(events, "in_bed")
    assert (in_bed.start < 4, in_bed.end) == (True, pytest.approx(sat_at, abs=3))
    assert story(events)[0] == labelled(events, "on_floor") == []


def test_a_visitor_who_kneels_by_them_does_not_take_their_place(scene):
    fallen(scene, 1)
    visitor = scene.person(-1.6, depth=-0.5)
    visitor.stay((8, 8))
    scene.walk(visitor, 0.1, depth=-0.5)
    visitor.move(postures.kneeling(scene.random), (1, 1))
    visitor.stay((6, 6), fidget=8)
    visitor.move(postures.standing(scene.random), (1, 1))
    scene.walk(visitor, 1.8, depth=-0.5)

    events = watch(scene.frames(40))

    assert story(events)[0] == ["alarm", "stream_end"]
    (down,) = [action for action in labelled(events, "on_floor") if action.actor == 1]
    assert down.end_reason == "stream_end"
    assert 1 not in {action.actor for action in labelled(events, "standup")}


def across_a_gap(scene, during_gap, light=1.0, restarts=False):
    """Someone falls and rings the alarm. After that, the pose network never finds them again."""
    body, start = fallen(scene, 26)
    before = body.ticks
    during_gap(body)
    after = body.ticks
    body.stay((10, 10), fidget=0)
    # With no second look, only the body shows that they lie, so it must be seen at rest.
    scene.is_blind = lambda time: time > start + (2 if scene.has_second_look else 5)
    frames = list(scene.frames(after * TICK + 45))
    pipeline, alarms, events = (
        Pipeline({"room": PEOPLE}, in_daemon=True),
        Alarms("room", [RULE]),
        [],
    )

    def follow(parsed):
        events.extend(parsed)
        for _, sighting in pipeline.take_sightings():
            events.extend(alarms.take(sighting))

    for frame in frames[:before]:
        follow(pipeline.push(frame))
    follow(pipeline.finish("camera_lost"))
    assert story(events)[0] == ["alarm"]
    events.clear()
    if restarts:
        pipeline = Pipeline({"room": PEOPLE}, in_daemon=True)
        alarms = Alarms("room", [RULE], alarms.saved())
        pipeline.expect_people("room", alarms.roll)
    for frame in frames[after + 10 :]:
        follow(pipeline.push(frame._replace(pixels=cv2.convertScaleAbs(frame.pixels, alpha=light))))
    follow(pipeline.finish())
    return events


GAPS = [{}, {"light": 0.3}, {"restarts": True}]


@pytest.mark.parametrize("gap", GAPS, ids=str)
def test_someone_on_the_floor_keeps_their_number_and_their_alarm_through_a_gap(scene, gap):
    events = across_a_gap(scene, lambda body: None, **gap)
    (down,) = labelled(events, "on_floor")
    assert (down.actor, down.end_reason, story(events)[0]) == (1, "stream_end", [])


@pytest.mark.parametrize("gap", GAPS, ids=str)
def test_the_alarm_clears_if_they_left_during_a_gap(scene, gap):
    events = across_a_gap(scene, lambda body: get_up_and_go(scene, body), **gap)
    assert (story(events)[0], labelled(events, "on_floor")) == (["ended"], [])


@pytest.mark.parametrize("gap", GAPS, ids=str)
def test_without_the_second_look_a_gap_does_not_clear_it(scene, gap):
    scene.has_second_look = False
    assert story(across_a_gap(scene, lambda body: None, **gap))[0] == []


def test_a_change_of_light_soon_after_the_start_finds_who_was_not_seen_before(scene):
    scene.lying_across()
    look, scene.is_blind = scene.look, lambda time: True

    def dim(frame, box, number):
        outcome, seen = Future(), look(frame, box, number).result()
        outcome.set_result(seen._replace(someone=-1) if frame.time < 8 else seen)
        return outcome

    scene.look = dim
    frames = (f._replace(pixels=f.pixels // 3) if f.time < 8 else f for f in scene.frames(20))
    (down,) = labelled(watch(frames), "on_floor")
    assert 8 < down.start < 15


@pytest.mark.parametrize("x", [0.15, -0.25])
def test_someone_whom_a_visitor_hid_at_the_start_is_found_once_they_go(scene, x):
    scene.lying_across()
    visitor = scene.person(x, depth=-0.5)
    visitor.stay((4, 4), fidget=30)
    scene.walk(visitor, 1.8, depth=-0.5)
    scene.is_blind = lambda time: True

    kinds, times = story(watch(scene.frames(100)))
    assert kinds == ["alarm", "stream_end"]
    assert times[0] < 98


def test_an_empty_room_is_searched_only_once_more_after_a_visit(scene):
    scene.walk(scene.person(0), 1.8)
    watch(scene.frames(120))
    assert 30 < scene.second_looks[-1] < 40


def test_a_body_that_is_drawn_wrongly_does_not_overrule_the_second_looks(scene):
    """The pose network sees someone on a chair. Every second look sees them on the floor."""
    scene.person(0, posture=postures.sitting(scene.random))
    look = scene.look

    def on_the_floor(frame, box, number):
        outcome, seen = Future(), look(frame, box, number).result()
        outcome.set_result(seen._replace(placing=np.array([0.0, -5, -4])))
        return outcome

    scene.look = on_the_floor
    assert story(watch(scene.frames(85)))[0] == ["alarm", "stream_end"]


def test_a_camera_that_repeats_its_pictures_rings_too(scene):
    fallen(scene, 70)
    frames = list(scene.frames(75))
    slow = (frame._replace(pixels=frames[n - n % 3].pixels) for n, frame in enumerate(frames))
    assert story(watch(slow))[0] == ["alarm", "stream_end"]


def test_no_frame_waits_for_a_second_look(scene):
    scene.look = lambda frame, box, number: Future()
    fallen(scene, 30)
    assert story(watch(scene.frames(32)))[0] == ["alarm", "stream_end"]


def test_a_model_that_does_not_read_second_looks_rings_as_in_0_2_0(scene, tmp_path):
    """The shipped one, cut down to what 0.2.0 stored. Inputs that it lacks are at their means."""
    body, width = stored.body_of(PEOPLE), 206
    body["features"], body["tracks"] = {"kind": "people"}, body["tracks"][:2]
    encoder, scaling = body["encoder"], body["encoder"]["inputs"]["scaling"]
    scaling |= {name: values[:width] for name, values in scaling.items()}
    encoder["layer"]["weights"] = encoder["layer"]["weights"][:width]
    file.write(tmp_path / "old.svp", body)
    fallen(scene, 30)
    assert story(watch(scene.frames(32), Model.load(tmp_path / "old.svp")))[0][0] == "alarm"


@pytest.mark.parametrize(
    ("corners", "extent", "is_screen"),
    [
        ([(40, 20), (120, 20), (120, 65), (40, 65)], (0.5, 0.2, 0.9, 0.5), True),
        ([(40, 20), (120, 20), (120, 65), (40, 65)], (0.1, 0.2, 0.9, 0.5), False),
        ([(55, 60), (105, 60), (135, 110), (25, 110)], (0.5, 0.6, 0.8, 0.8), False),
        ([(60, 10), (100, 10), (100, 100), (60, 100)], (0.55, 0.2, 0.8, 0.8), False),
    ],
    ids=["television", "walked in front of it", "rug", "doorway"],
)
def test_only_an_upright_frame_that_they_never_crossed_is_a_screen(corners, extent, is_screen):
    picture = np.random.default_rng(0).normal(150, 2, (120, 160)).astype(np.uint8)
    cv2.fillConvexPoly(picture, np.array(corners), 60)
    assert is_on_screen(picture, extent, 4 / 3) == is_screen
