"""Which person a row is about, and what `--from people` makes of a user's clips."""

from dataclasses import replace

import numpy as np
import pytest

from stream_svp import InputError, Model, Parser
from stream_svp.features.observations import Observations
from support import actions_in, cli
from svp_trainer.annotations import Clip, Interval, read_annotations
from svp_trainer.data import cache
from svp_trainer.data.actors import assign_to_actors
from svp_trainer.data.footage import Footage, examples_of, warn_of_unowned
from svp_trainer.jobs.people import build_people
from svp_trainer.people import adapting
from svp_trainer.people.simulation.episodes import FEATURES, episode


def stay(actor, start, end, left, step=0.0):
    """Someone upright, who goes `step` across the picture at each tick."""
    edges = np.arange(start, end + 0.01, 0.16)
    times = np.column_stack([edges[:-1], edges[1:], edges[1:]])
    values = np.zeros((len(times), FEATURES.value_width), "f4")
    lefts = left + step * np.arange(len(times))[:, None]
    return Observations.of_values(times, values, actor, lefts * [1, 0, 1, 0] + [0, 0.2, 0.2, 0.9])


@pytest.mark.parametrize(
    ("start", "point", "owner", "unsure"),
    [
        (1, None, 0, ()),
        (6, None, None, (0, 1)),
        (6, (0.2, 0.5), 0, ()),
        (6, (0.95, 0.5), 1, ()),
        (6, (0.5, 0.05), None, (0, 1)),
        (30, None, None, ()),
    ],
)
def test_an_action_goes_to_the_only_person_or_the_one_at_its_point(start, point, owner, unsure):
    action = Interval(start, start + 2, "wave", point=point)
    shares = assign_to_actors([action], [stay(1, 0, 10, 0.1), stay(2, 5, 10, 0.7)])
    assert shares == [((action,) * (n == owner), (action,) * (n in unsure)) for n in range(2)]


def test_a_passer_by_who_crosses_the_point_does_not_get_the_action():
    action = Interval(0, 8, "rest", point=(0.45, 0.55))
    shares = assign_to_actors([action], [stay(1, 0, 8, 0.4), stay(2, 0, 8, 0.05, step=0.015)])
    assert shares == [((action,), ()), ((), ())]


def test_someone_who_was_lost_and_found_again_is_not_taught_as_background():
    action = Interval(0, 10, "rest")
    shares = assign_to_actors([action], [stay(1, 0, 7, 0.4), stay(2, 8, 10, 0.4)])
    assert shares == [((action,), ()), ((), (action,))]


@pytest.fixture(scope="module")
def lying_and_walking():
    """Two simulated people, over the same 3 s, and what each does then."""

    def doing(label, actor):
        examples = (example for seed in range(40) for example in episode((99, seed)))
        example, action = next(
            (example, action)
            for example in examples
            for action in example.intervals
            if action.label == label and action.duration > 3
        )
        ticks = example.observations
        boxes = np.tile([0.4, 0.2, 0.6, 0.9], (len(ticks), 1))
        return replace(ticks, times=ticks.times + 100 - action.end, actor=actor, boxes=boxes)

    return [doing("lying", 1), doing("walk", 2)]


@pytest.mark.parametrize(("label", "owner"), [("Lying", 0), ("walk", 1)])
def test_lying_goes_to_who_lies_and_not_to_a_passer_by(lying_and_walking, label, owner):
    action = Interval(97, 100, label)
    shares = assign_to_actors([action], lying_and_walking)
    assert shares == [((action,) * (index == owner), ()) for index in range(2)]


def test_a_bystander_does_not_get_the_action_of_someone_who_is_hardly_seen(lying_and_walking):
    action = Interval(97, 300, "lying")
    shares = assign_to_actors([action], [lying_and_walking[0], stay(2, 90, 300, 0.1)])
    assert shares == [((), (action,))] * 2


def test_an_action_that_may_be_anyones_is_left_out_with_a_warning(tmp_path, caplog):
    with cache.storing(tmp_path / "entry") as store:
        store(stay(1, 0, 10, 0.1))
        store(stay(2, 5, 10, 0.7))
    alone, crowded = Interval(1, 3, "wave"), Interval(6, 8, "wave", where="a.csv, line 3")
    footage = [Footage(Clip("a.mp4", (alone, crowded)), tmp_path / "entry", 10)]

    warn_of_unowned(footage)

    assert "left out 1 labelled actions, the first at a.csv, line 3" in caplog.text
    taught = [(example.intervals, example.ambiguous) for example in examples_of(footage)]
    assert taught == [((alone,), (crowded,)), ((), (crowded,))]


def test_a_point_is_read_and_printed_again(tmp_path):
    text = "Video;Start;End;Label;Actor X;Actor Y\na.mp4;1;2;wave;0,25;0,5\na.mp4;1;2;wave;;\n"
    (tmp_path / "a.csv").write_text(text)
    (tmp_path / "b.csv").write_text(cli("labels", tmp_path / "a.csv").stdout)
    for name in ("a.csv", "b.csv"):
        (clip,) = read_annotations(tmp_path / name).clips
        assert [interval.point for interval in clip.intervals] == [(0.25, 0.5), None]


@pytest.mark.parametrize("point", ["320,200", "0.5,", "left,0.5"])
def test_a_point_in_pixels_or_half_a_point_is_refused(tmp_path, point):
    (tmp_path / "a.csv").write_text(
        f"video,start,end,label,actor_x,actor_y\na.mp4,1,2,wave,{point}"
    )
    with pytest.raises(InputError, match=r"line 2.*from 0 to 1"):
        read_annotations(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--from", "people"], "no label 'pick up'"),
        (["--actors", "people", "--preset", "paper"], "--preset paper cannot go with --actors"),
    ],
)
def test_what_cannot_be_trained_is_refused_before_any_work(labels, tmp_path, options, message):
    (tmp_path / "a.csv").write_text(
        f"video,start,end,label\n{labels.parent}/take-0.mp4,1,2,pick up"
    )
    result = cli("train", tmp_path / "a.csv", "-o", tmp_path / "m.svp", *options, status=2)
    assert message in result.stderr


def found(model, example, label):
    parser = Parser(model)
    events = parser.observe(example.observations) + parser.finish()
    return [action for action in actions_in(events) if action.label == label]


def with_falls(seeds):
    ready_made = Model.load("people")
    examples = (example for seed in seeds for example in episode((99, seed)))
    return [example for example in examples if found(ready_made, example, "fall")]


def test_labels_that_the_user_left_out_are_filled_in_but_falls_never_are():
    examples = [replace(example, intervals=()) for example in with_falls(range(6))]

    def labels(labelled):
        return {
            i.label for example in adapting.completed(examples, labelled) for i in example.intervals
        }

    assert "lying" in labels(set())
    assert "fall" not in labels(set())
    assert "lying" not in labels({"lying"})


@pytest.mark.long
@pytest.mark.slow
def test_false_alarms_are_learned_without_forgetting_falls():
    """On a small simulation. Two falls stand in for the false alarms, which is the hardest case."""
    examples = with_falls(range(30))
    alarms, others = [replace(example, intervals=()) for example in examples[:2]], examples[2:]

    model = build_people(episodes=400, users=adapting.completed(alarms, set())).model

    assert not any(found(model, example, "fall") for example in alarms)
    assert np.mean([bool(found(model, example, "fall")) for example in others]) > 0.6
