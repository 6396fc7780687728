"""Which person a row is about, and what `--from people` makes of a user's clips."""

from dataclasses import replace

import numpy as np
import pytest

from stream_svp import InputError, Model, Parser
from stream_svp.features.observations import Observations
from support import actions_in, cli
from svp_trainer.annotations import Interval, read_annotations
from svp_trainer.data.actors import assign_to_actors
from svp_trainer.jobs.people import build_people
from svp_trainer.people import adapting
from svp_trainer.simulation.episodes import episode


def stay(actor, start, end, left, liveliness):
    edges = np.arange(start, end + 0.01, 0.16)
    times = np.column_stack([edges[:-1], edges[1:], edges[1:]])
    values = np.random.default_rng(0).normal(0, liveliness, (len(times), 5)).astype("f4")
    return Observations.of_values(
        times, values, actor, np.tile([left, 0.2, left + 0.2, 0.9], (len(times), 1))
    )


@pytest.mark.parametrize(
    ("start", "point", "owner"),
    [(1, None, 0), (6, None, 1), (6, (0.2, 0.5), 0), (6, (0.5, 0.05), None), (30, None, None)],
)
def test_an_action_goes_to_the_person_at_its_point_or_else_to_the_liveliest(start, point, owner):
    action = Interval(start, start + 2, "wave", point=point)
    shares = assign_to_actors([action], [stay(1, 0, 10, 0.1, 0.1), stay(2, 5, 10, 0.7, 1)])
    assert shares == [(action,) * (index == owner) for index in range(2)]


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


@pytest.mark.slow
def test_false_alarms_are_learned_without_forgetting_falls():
    """On a small simulation. Two falls stand in for the false alarms, which is the hardest case."""
    examples = with_falls(range(30))
    alarms, others = [replace(example, intervals=()) for example in examples[:2]], examples[2:]

    model = build_people(episodes=200, users=adapting.completed(alarms, set())).model

    assert not any(found(model, example, "fall") for example in alarms)
    assert np.mean([bool(found(model, example, "fall")) for example in others]) > 0.6
