"""Following people, on scenes from the simulator, whose truth is known. No network is run."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest

from scenes import PEOPLE, Scene, labelled
from stream_svp import Action, Gap, Parser, Segment, Started, View
from stream_svp.features.people.body import HIPS, Square
from stream_svp.features.people.description import WIDTH, PersonDescriber, without_body
from stream_svp.features.people.following import Glimpse, Person
from stream_svp.features.people.silhouette import Flow, Grid, Silhouette
from stream_svp.features.people.tracker import MAX_ACTORS, Tracker
from support import actions_in, assert_alerts_close, assert_tiles
from svp_trainer.people.simulation import postures
from svp_trainer.people.simulation.episodes import episode
from svp_trainer.people.simulation.performance import TICK


@pytest.fixture
def scene(monkeypatch):
    return Scene(monkeypatch)


def centre(event):
    return (event.box[0] + event.box[2]) / 2


def test_someone_who_crosses_the_room_is_one_actor_and_does_not_fall(scene):
    body = scene.person(-1.4)
    body.stay((2, 2))
    scene.walk(body, 1.5)

    events = scene.parse(25)

    assert {event.actor for event in events} == {1}
    assert {event.label for event in events if isinstance(event, Started)} == {"walk"}
    start, end = assert_tiles(events, track=0)
    assert (start, end) == assert_tiles(events, track=1)
    assert 2 < start < 4 < end < 18
    assert_alerts_close(events)


@pytest.mark.parametrize("side", [-1, 1])
def test_the_stay_of_someone_who_walks_out_ends_as_they_pass_the_side(scene, side):
    body = scene.person(-0.3 * side)
    body.stay((1, 1))
    scene.walk(body, side)
    passing = body.ticks * TICK
    scene.walk(body, 1.5 * side)

    events = scene.parse(15)

    assert {event.actor for event in events} == {1}
    assert assert_tiles(events, track=0)[1] == pytest.approx(passing, abs=0.8)


@pytest.mark.parametrize("side", [-1, 1])
def test_someone_who_falls_with_their_head_out_at_the_side_has_not_left(scene, side):
    body = scene.person(0)
    body.stay((1, 1))
    scene.walk(body, 0.7 * side)
    scene.fall(body)

    events = scene.parse(20)

    assert [fall.actor for fall in labelled(events, "fall")] == [1]
    assert assert_tiles(events, track=0)[1] > 19


def test_two_who_fall_at_once_each_get_their_own_fall(scene):
    for side in (-1, 1):
        body = scene.person(0.2 * side)
        body.stay((1, 1))
        scene.walk(body, 0.5 * side)
        body.stay((2, 2))
        start = scene.fall(body)

    events = scene.parse(12)

    left, right = sorted(labelled(events, "fall"), key=centre)
    assert left.actor != right.actor
    assert centre(left) < 0.5 < centre(right)
    assert (left.start, right.start) == pytest.approx((start, start), abs=1)
    assert {action.actor for action in labelled(events, "lying")} == {left.actor, right.actor}
    assert [event.seq for event in events] == list(range(1, len(events) + 1))


def test_someone_on_the_floor_is_kept_when_the_network_loses_them(scene):
    body = scene.person(-0.4)
    scene.walk(body, 0.1)
    start = scene.fall(body)
    scene.is_blind = lambda time: time > start + 2

    events = scene.parse(150)

    (lying,) = labelled(events, "lying")
    assert lying.start < start + 3
    assert (lying.end, lying.end_reason) == (pytest.approx(150, abs=0.2), "stream_end")
    assert len(labelled(events, "fall")) == 1
    assert sum(time > 90 for time in scene.looks) < 20


@pytest.mark.parametrize("seed", [None, 1, 2], ids=["wrong from the start", "1", "2"])
def test_a_wrong_body_on_a_still_picture_does_not_end_lying(scene, seed):
    """If the body is wrong even as they come to rest, only the second look knows better."""
    if seed:
        scene.random = np.random.default_rng(seed)
    body = scene.person(-0.4)
    scene.walk(body, 0.1)
    start = scene.fall(body)
    locate = scene.locate

    def sat_up(frame, square):
        found = locate(frame, square)
        if not found or frame.time < start + 6:
            return found
        hips, quarter = found.points[HIPS].mean(axis=0), Square(0, 0, 1, -found.square.angle).turn
        return replace(found, points=(found.points - hips) @ quarter.T + hips)

    scene.locate = sat_up

    events = scene.parse(60)

    for label in ("on_floor", "lying") if seed else ("on_floor",):
        (down,) = labelled(events, label)
        assert (down.start < start + 3, down.end_reason) == (True, "stream_end")


def test_someone_who_slumps_too_slowly_to_show_motion_is_looked_at_again(scene):
    body = scene.person(0, posture=postures.on_floor(scene.random))
    body.move(body.posture, (0.16, 0.16), about=HIPS, turn=body.turn_to(np.array([1, 0])))
    body.stay((10, 10), fidget=0)
    body.move(postures.on_back(scene.random), (90, 90), about=HIPS, fidget=0)

    lying = labelled(scene.parse(110), "lying")[-1]

    assert (lying.start > 30, lying.end_reason) == (True, "stream_end")


def test_someone_who_passes_in_front_does_not_carry_off_who_lies_there(scene):
    body = scene.person(-0.3)
    scene.walk(body, 0)
    start = scene.fall(body)
    passer = scene.person(-1.6, depth=-0.8)
    passer.stay((9, 9))
    scene.walk(passer, 1.6, depth=-0.8)

    (lying,) = labelled(scene.parse(35), "lying")

    assert (lying.actor, lying.start < start + 3, lying.end_reason) == (1, True, "stream_end")


def test_a_fall_that_only_the_silhouette_saw_is_reported_once_they_are_recognised(scene):
    body = scene.person(-1.3)
    body.stay((2, 2))
    scene.walk(body, 0)
    start = scene.fall(body)
    scene.is_blind = lambda time: time < start + 1.5

    (fall,) = labelled(scene.parse(16), "fall")

    assert fall.start == pytest.approx(start, abs=1)


def test_someone_who_lies_there_from_the_start_is_found(scene):
    scene.lying_across()
    actions = {(action.label, action.end_reason) for action in actions_in(scene.parse(20))}
    assert actions == {("lying", "stream_end"), ("on_floor", "stream_end")}


def test_what_moves_and_has_no_body_is_no_actor(scene):
    scene.has_second_look = False
    scene.walk(scene.person(-1.3), 1.3)
    scene.is_blind = lambda time: True
    assert scene.parse(12) == []


def test_the_networks_rest_in_an_empty_room(scene):
    scene.parse(60)
    assert 0 < max(scene.looks + scene.second_looks) < 20


def test_a_tracker_is_idle_once_nothing_moves_and_then_skips_a_repeated_picture(
    scene,
):
    body = scene.person(-1.5)
    body.stay((15, 15))
    scene.walk(body, 0)
    frames = list(scene.frames(22))
    tracker, idle = Tracker(frames[0], View(), scene, scene), []
    for frame in frames:
        tracker.push(frame)
        idle.append(tracker.is_idle)
        if tracker.is_idle:
            assert tracker.push(frame._replace(pixels=None)) == []
    assert [is_idle for is_idle, _ in itertools.groupby(idle)] == [False, True, False]


def test_keyframes_are_enough_to_find_someone_who_lies_there_from_the_start(scene):
    scene.lying_across()
    keyframes = list(scene.frames(8))[::12]
    tracker = Tracker(keyframes[0], View(), scene, scene)
    for keyframe in keyframes:
        for _ in range(12):
            tracker.push(keyframe)
    assert (tracker.actors, tracker.is_idle) == ([1], False)


def test_past_the_limit_newcomers_wait_and_that_is_said(monkeypatch):
    scene = Scene(monkeypatch, distance=(7, 9))  # so far that they do not touch
    for x in np.linspace(-0.9, 0.9, MAX_ACTORS + 2):
        body = scene.person(x)
        body.stay((15, 15), fidget=10)

    events = scene.parse(15)

    assert len({event.actor for event in events if event.decided_at > 14.5}) == MAX_ACTORS
    assert f"more than {MAX_ACTORS} people" in scene.problems[0]


def test_a_hole_ends_every_stay_and_is_a_gap_even_with_nobody_in_view(scene):
    scene.has_second_look = False
    body = scene.person(-0.5)
    scene.walk(body, 0.5)
    parser, frames = Parser(PEOPLE), list(scene.frames(12))

    events = [event for frame in frames[:12] for event in parser.push(frame)]
    events += parser.finish("camera_lost")
    scene.is_blind = lambda time: True
    events += [event for frame in frames[40:50] for event in parser.push(frame)]
    events += parser.finish("stopped")
    events += [event for frame in frames[60:] for event in parser.push(frame)]

    gaps = [
        (e.reason, round(e.start / TICK), round(e.end / TICK)) for e in events if isinstance(e, Gap)
    ]
    assert gaps == [("camera_lost", 12, 40), ("stopped", 50, 60)]
    assert max(event.end for event in events if isinstance(event, Segment)) == pytest.approx(
        12 * TICK
    )


def test_a_patch_of_light_is_no_actor_even_if_the_network_draws_a_body_on_it(scene):
    scene.has_second_look = False  # so that only what moves is looked at
    scene.walk(scene.person(-0.5), 0.5)
    scene.detect = lambda frame, square: []
    walker = list(scene.frames(8))
    pattern = np.random.default_rng(0).uniform(40, 140, (30, 40)).repeat(4, 0).repeat(4, 1)
    empty = walker[0]._replace(pixels=pattern.astype(np.uint8))
    furniture = np.max([frame.pixels for frame in walker], axis=0) < 40

    def actors(paint):
        tracker, seen = Tracker(empty, View(), scene, scene), set()
        for frame in walker:
            shape = cv2.dilate(np.uint8((frame.pixels < 30) & ~furniture), np.ones((7, 7))) > 0
            tracker.push(frame._replace(pixels=np.where(shape, paint, pattern).astype(np.uint8)))
            seen |= set(tracker.actors)
        return seen

    assert actors(paint=230)
    assert not actors(paint=1.7 * pattern)


def test_boxes_are_over_the_whole_picture_whatever_the_region(scene):
    scene.walk(scene.person(-0.8), 0.8)
    # A simulated picture ignores the box, so it stands for the region's part of a larger one.
    events = scene.parse(6, PEOPLE.tuned(view=View((0.5, 0.5, 1, 1))))
    boxes = np.array([event.box for event in events if isinstance(event, Started | Action)])
    assert boxes.size
    assert 0.5 <= boxes.min() < boxes.max() <= 1


def test_a_description_is_free_of_place_size_and_mirroring(scene):
    body = scene.person(-0.3)
    scene.walk(body, 0.2)
    scene.fall(body)
    bodies = [
        found
        for frame in scene.frames(4)
        for detection in scene.detect(frame, whole_picture(scene))
        if (found := scene.locate(frame, detection))
    ]

    def described(scale, flip, shift, is_found=True):
        describer, rows = PersonDescriber(aspect=100), []
        for seen in bodies:
            moved = replace(
                seen,
                points=seen.points * (flip * scale, scale) + shift,
                shape=seen.shape * (flip, 1, 1),
            )
            box, (x, y) = moved.box(), moved.points.mean(axis=0)
            shape = Silhouette(box, x, y, 0.03 * scale**2, 0.2 * scale, 0.05 * scale, 0.4 * flip)
            motion = Flow(
                0.01 * scale**2, y, *(scale * np.array([0.02 * flip, 0.03, 0.05, 0.04, 0.01]))
            )
            sighting = Glimpse(moved if is_found else None, shape, motion, box)
            rows.append(describer.describe(sighting, 0.3 * scale))
        return np.array(rows)

    plain = described(0.5, 1, (20, 0.2))
    assert plain.shape[0] > 10
    assert plain.shape[1] == WIDTH
    assert described(0.25, -1, (60, 0.5)) == pytest.approx(plain, abs=1e-4)
    assert described(0.5, 1, (20, 0.2), is_found=False) == pytest.approx(without_body(plain))


def whole_picture(scene):
    return Square(scene.stage.aspect / 2, 0.5, scene.stage.aspect)


def test_an_episode_depends_only_on_its_seed():
    one, again, other = (episode(seed)[0] for seed in ((7, 1), (7, 1), (7, 2)))
    assert one.intervals == again.intervals != other.intervals
    assert np.array_equal(one.observations.values, again.observations.values)


def test_a_scrap_of_foreground_is_not_described_as_someone_who_is_lost():
    grid, box = Grid(4 / 3), (0.5, 0.2, 0.7, 0.8)
    person = Person(grid, grid.box_mask(box), box)
    for place in (box, (0.55, 0.77, 0.6, 0.8)):
        person.advance(grid.box_mask(place), Flow(), can_look=False)

    whole, scrap = person.sightings
    assert whole.silhouette.box == pytest.approx(box, abs=0.02)
    assert scrap.silhouette is None
