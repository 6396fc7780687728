"""What the tracker leaves undone to save CPU, and that nobody is missed for it."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from scenes import PEOPLE, Scene, labelled
from stream_svp import Parser
from svp_trainer.people.simulation import postures
from svp_trainer.people.simulation.performance import TICK

OWN_ACTIONS = replace(PEOPLE, features=replace(PEOPLE.features, is_sparing=False))


@pytest.fixture
def scene(monkeypatch):
    return Scene(monkeypatch)


def parse(frames, model=PEOPLE):
    parser = Parser(model)
    return [event for frame in frames for event in parser.push(frame)] + parser.finish()


def may_doze(frames, model=PEOPLE):
    """The times at which that changes, beginning with the first at which it may."""
    parser, answers = Parser(model), []
    for frame in frames:
        parser.push(frame)
        answers.append((frame.time, parser.longest_doze > 0))
    return [next(run)[0] for _, run in itertools.groupby(answers, lambda pair: pair[1])][1:]


def test_frames_that_a_calm_view_never_gets_make_no_difference(monkeypatch):
    def events(left_out):
        scene = Scene(monkeypatch)
        body = scene.person(-1.5)
        body.stay((31, 31))
        scene.walk(body, 0)
        scene.fall(body)
        frames = list(scene.frames(42))
        return parse(frame for tick, frame in enumerate(frames) if not left_out(tick))

    awake = events(lambda tick: False)
    assert labelled(awake, "fall")
    assert events(lambda tick: 75 < tick < 175 and tick % 25) == awake


@pytest.mark.parametrize(
    ("support", "model", "dozes"),
    [(0.5, PEOPLE, True), (0, PEOPLE, False), (0.5, OWN_ACTIONS, False)],
    ids=["in bed", "on the floor", "where a wave may matter"],
)
def test_a_camera_may_doze_over_a_sleeper_until_they_stir(scene, support, model, dozes):
    body = scene.lying_across(support)
    body.stay((50, 50), fidget=0)
    body.move(postures.sitting(scene.random), (1.5, 1.5), support=0)

    changes = may_doze(scene.frames(54), model)

    assert changes == ([pytest.approx(28, abs=5), pytest.approx(50.5, abs=0.6)] if dozes else [])


def with_a_curtain(frames, columns):
    """Its folds sway, behind anyone who is there."""
    x = np.arange(columns.start, columns.stop)
    for frame in frames:
        pixels = frame.pixels.copy()
        part = pixels[50:115, columns]
        folds = 150 + 70 * np.sin(x / 2.5 + 2 * np.sin(3 * frame.time))
        part[:] = np.where(part < 30, part, folds)
        yield frame._replace(pixels=pixels)


@pytest.mark.parametrize("has_second_look", [True, False])
def test_a_curtain_is_left_alone_once_it_is_known_if_second_looks_can_check_it(
    scene, has_second_look
):
    scene.has_second_look = has_second_look
    assert parse(with_a_curtain(scene.frames(60), slice(20, 50))) == []
    assert min(scene.looks) < 1
    assert (max(scene.looks) < 40) == has_second_look


def test_someone_who_falls_in_front_of_a_known_curtain_is_noticed(scene):
    body = scene.person(-1.5)
    body.stay((40, 40))
    scene.walk(body, 0)
    start = scene.fall(body)

    events = parse(with_a_curtain(scene.frames(60), slice(55, 105)))

    (fall,), (down,) = labelled(events, "fall"), labelled(events, "on_floor")
    assert fall.start == pytest.approx(start, abs=1)
    assert down.end_reason == "stream_end"


def test_someone_who_is_never_seen_outside_a_restless_place_is_found_there(scene):
    body = scene.person(-3, posture=postures.on_floor(scene.random))
    body.stay((40, 40))
    body.move(body.posture, (TICK, TICK), shift=scene.place(3))

    events = parse(with_a_curtain(scene.frames(160), slice(60, 100)))

    (down,) = labelled(events, "on_floor")
    assert 45 < down.start < 40 + 120


def pace(scene, body, lane, until):
    for x in itertools.cycle(lane):
        if body.ticks * TICK > until:
            return
        scene.walk(body, x)


def test_walkers_need_few_looks_and_whoever_falls_among_them_is_noticed(scene):
    lanes = (-0.9, -0.6), (0.6, 0.9), (-0.15, 0.15)
    for lane, until in zip(lanes, (30, 30, 20), strict=True):
        body = scene.person(lane[1])
        pace(scene, body, lane, until)
    start = scene.fall(body)

    (fall,) = labelled(scene.parse(30), "fall")

    assert fall.start == pytest.approx(start, abs=1)
    assert sum(10 < time < 20 for time in scene.looks) < 0.6 * len(lanes) * 10 / TICK


def test_someone_who_keeps_stopping_gets_ever_fewer_second_looks_until_they_fall(scene):
    body = scene.person(-0.5)
    for x in [0.5, -0.5] * 9:
        scene.walk(body, x)
        body.stay((2, 2), fidget=0)
    start = scene.fall(body)

    (down,) = labelled(scene.parse(start + 10), "on_floor")

    assert sum(start / 2 < time < start for time in scene.second_looks) <= 2
    assert 0 < min(time for time in scene.second_looks if time > start) - start < 3
    assert down.end_reason == "stream_end"
