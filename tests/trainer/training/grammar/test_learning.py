from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from stream_svp.features.observations import Observations
from stream_svp.parsing.correction import error_correcting
from stream_svp.parsing.grammar import BACKGROUND, START, Role
from svp_trainer.annotations import Interval
from svp_trainer.data.examples import Example
from svp_trainer.training.grammar.cycles import usual_durations
from svp_trainer.training.grammar.file import compile_order
from svp_trainer.training.grammar.label_order import succession_weights
from svp_trainer.training.grammar.learning import Longest, learn_grammar
from svp_trainer.training.grammar.segmentation import Instance, Piece, Segmentation, segment
from svp_trainer.training.grammar.shuffling import shuffled_copies
from svp_trainer.training.grammar.step_order import StepOrder


def segmentation(actions, pause=5):
    """Each action is a list of units, which last 10 ticks."""
    instances, tick = [], pause
    for units in actions:
        edges = pairwise(range(tick, tick + 10 * len(units) + 1, 10))
        instances.append(Instance(tuple(Piece(u, *e) for u, e in zip(units, edges, strict=True))))
        tick += 10 * len(units) + pause
    return Segmentation(tick, tuple(instances))


def learn(step_orders, segmentations, label_order=True):
    return learn_grammar(step_orders, segmentations, Longest(40, 12), 8, label_order)


def plain(labels):
    return dict.fromkeys(labels, StepOrder.numbered(1))


@pytest.mark.parametrize("examples", [4, 7, 40])
def test_one_ordinary_step_in_a_hundred_is_too_long_or_too_short(examples):
    random = np.random.default_rng(0)
    outside = []
    for _ in range(200):
        lengths = random.lognormal(6, 0.4, (5, examples + 50))
        durations = usual_durations({str(n): row[:examples] for n, row in enumerate(lengths)})
        for row, usual in zip(lengths[:, examples:], durations.values(), strict=True):
            outside += [*(row < usual.too_short) | (row > usual.too_long)]
    assert 0.003 < np.mean(outside) < 0.015


def test_steady_examples_leave_room_and_two_are_too_few():
    durations = usual_durations({"a": [30] * 20, "b": [30, 30]})
    assert list(durations) == ["a"]
    assert (durations["a"].too_short, durations["a"].too_long) == pytest.approx((18, 47))


def test_only_named_steps_make_a_cycle_and_a_looping_step_is_never_too_long():
    step_orders = {"job": compile_order("a, b+"), "call": StepOrder.numbered(2)}

    grammar = learn(step_orders, [segmentation([[1, 2], [3, 4]] * 4)])

    (cycle,) = grammar.cycles
    assert cycle.durations["a"].too_long < cycle.durations["b"].too_long == np.inf
    assert (len(grammar.deviation_kinds("job")), grammar.deviation_kinds("call")) == (5, ())


@pytest.mark.parametrize(("pause", "trimmed"), [(0, True), (20, False)])
def test_it_notices_recordings_that_were_cut_to_their_cycles(pause, trimmed):
    grammar = learn({"job": compile_order("a, b")}, [segmentation([[1, 2]], pause)] * 4)
    assert grammar.cycles[0].trimmed == trimmed


def opening_weights(grammar, unit, paused):
    """By unit, of the actions that may begin after an action of this one."""
    (state,) = {rule.target for rule in grammar.rules if rule.unit == unit}
    if paused:
        (state,) = (r.target for r in grammar.rules if (r.source, r.unit) == (state, BACKGROUND))
    rules = (rule for rule in grammar.rules if rule.source == state and rule.role is Role.OPENS)
    return {rule.unit: rule.weight for rule in rules if rule.unit != BACKGROUND}


@pytest.mark.parametrize("paused", [False, True])
def test_the_usual_successor_costs_least_and_no_other_is_forbidden(paused):
    grammar = learn(plain("abc"), [segmentation([[1], [2], [3]] * 8)])
    weights = opening_weights(grammar, 1, paused)
    assert -10 < weights[3] < -2 < weights[2] < 0


def test_labels_in_no_order_get_no_weights():
    random = np.random.default_rng(0)
    counts = random.poisson(np.outer([1, 2, 5, 1], [1, 2, 5, 1]), (100, 4, 4))
    assert sum(succession_weights(table.astype(float)).any() for table in counts) <= 5


@pytest.mark.parametrize(("pause", "allowed"), [(5, False), (0, True)])
def test_an_action_follows_its_own_label_at_once_only_if_an_example_does(pause, allowed):
    grammar = learn(plain("a"), [segmentation([[1]] * 5, pause)])
    assert (1 in opening_weights(grammar, 1, paused=False)) == allowed
    assert 1 in opening_weights(grammar, 1, paused=True)


def test_label_order_can_be_switched_off():
    grammar = learn(plain("abc"), [segmentation([[1], [2], [3]] * 8)], label_order=False)
    assert opening_weights(grammar, 1, paused=False) == {1: -2, 2: -2, 3: -2}


@pytest.mark.parametrize("count", [30, 200])
def test_many_labels_in_order_at_most_double_the_rules(count):
    step_orders = plain(map(str, range(count)))
    examples = [segmentation([[unit] for unit in range(1, count + 1)] * 3)]
    sizes = [len(learn(step_orders, examples, on).rules) for on in (False, True)]
    assert sizes[1] <= (2 if count == 30 else 1) * sizes[0]


def test_a_cycle_among_ordered_labels_can_still_be_corrected():
    step_orders = {"job": compile_order("a, b, c")} | plain("xy")
    grammar = error_correcting(learn(step_orders, [segmentation([[1, 2, 3], [4], [5]] * 8)]))
    free = grammar.states.index("<free>")
    pauses = {number for number, name in enumerate(grammar.states) if "pause" in name}
    assert len(pauses) == 3
    assert {START, *pauses} <= {link.source for link in grammar.links if link.target == free}


def example_with_steps():
    """Each tick's value is its unit."""
    units = np.repeat([0, 1, 2, 3, 0, 1, 2, 3], [4, 3, 5, 7, 2, 6, 4, 3])
    times = (np.arange(len(units))[:, None] + [0, 1, 1]) / 2
    actions = tuple(
        Interval(
            cuts[0],
            cuts[-1],
            "job",
            steps=tuple(Interval(*s, name) for name, s in zip("abc", pairwise(cuts), strict=True)),
        )
        for cuts in ([2, 3.5, 6, 9.5], [10.5, 13.5, 15.5, 17])
    )
    return Example(Observations.of_values(times, np.float32(units)[:, None]), actions, "video")


def test_shuffled_steps_keep_their_labels():
    example, orders = example_with_steps(), set()
    for copy in shuffled_copies([example], seed=0):
        pieces = segment(
            copy.observations.times, copy.intervals, (), {"job": compile_order("a,b,c")}
        )
        assert pieces.unit_by_tick().tolist() == copy.observations.values[:, 0].tolist()
        orders |= {tuple(step.label for step in action.steps) for action in copy.intervals}
    assert len(orders) > 2


def test_a_recording_keeps_its_first_ticks_whichever_step_comes_first():
    example = example_with_steps()
    trimmed = replace(example, observations=example.observations.part(4, 34))
    copies = shuffled_copies([trimmed] * 4, seed=0)
    assert {tuple(copy.observations.values[:2, 0]) for copy in copies} == {(1, 1)}
    assert {copy.intervals[0].steps[0].label for copy in copies} == set("abc")


def test_steps_that_another_label_overlaps_are_not_shuffled():
    example = example_with_steps()
    overlapped = replace(example, intervals=(Interval(1, 17, "alarm"), *example.intervals))
    assert shuffled_copies([overlapped], seed=0) == []
