"""Cycles as they were really done. A script has a letter for each step; a dot is background.

The label `job` has steps from a to e, and the plain label `call` is x.
"""

import re
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_svp import Model, Parser
from stream_svp.features.familiarity import Profile
from stream_svp.features.observations import Blind, Observations
from stream_svp.features.vectors import VectorFeatures
from stream_svp.model import Training
from stream_svp.parsing.correction import error_correcting
from stream_svp.parsing.grammar import Cycle, Durations
from stream_svp.parsing.track import Track, Tuning
from stream_svp.scoring.pooled import PooledHead
from stream_svp.stretch_parser import MAX_WAITING_DEVIATIONS, Stamper, StretchParser
from support import actions_in, assert_alerts_close, assert_tiles
from svp_trainer.training.grammar.file import compile_order
from svp_trainer.training.grammar.rules import UnitLimits, write_grammar
from svp_trainer.training.grammar.step_order import StepOrder, make_units

TICK = 0.25
STEP = 8  # ticks
FIVE = "a, b, c, d, e"


class Logits:
    """An encoder for input that is already the logits of the units."""

    gives = "vectors"
    look_ahead = 0

    def __init__(self, width):
        self.width = width

    def reads(self, features):
        return True

    def stream(self):
        return lambda ticks: ticks.values


class UnstoredModel(Model):
    id = "test"


def model_of(expression=FIVE, trimmed=False, step=STEP, tick=TICK, too_short=None):
    order = compile_order(expression)
    orders = {"job": order, "call": StepOrder.numbered(1)}
    units = make_units(orders)
    limits = [UnitLimits(1, 8), *[UnitLimits(step * 3 // 4, 2 * step)] * (len(units) - 1)]
    durations = dict.fromkeys(
        order.positions, Durations(too_short or step * 0.6, too_short or step * 0.9, step * 2.2)
    )
    grammar = write_grammar(orders, limits, {"job": 6, "call": 2}, 8)
    grammar = replace(grammar, cycles=(Cycle("job", durations, trimmed),))
    weights = np.zeros((len(units), 3, len(units)), "f4")
    weights[:, 1] = np.eye(len(units))
    head = PooledHead(weights, np.zeros((3, len(units)), "f4"), 1, 1)
    roomy = Profile(np.zeros(len(units), "f4"), np.ones(len(units), "f4"), 1e3, 0, 1e3)
    track = Track(grammar, head, dict.fromkeys(orders, Tuning(profile=roomy)))
    facts = Training("0", "default", 0, 0, 0, False, {})
    features = VectorFeatures(1 / tick, len(units), 1)
    return UnstoredModel(features, Logits(len(units)), (track,), 15.0, 20 * tick, facts)


def ticks_of(model, script, step=STEP, start=0.0, noise=0.3, seed=0):
    """A number after a letter or a dot is its length in ticks."""
    units = model.tracks[0].grammar.units
    names = [".", *(unit.step for unit in units[1:-1]), "x"]
    shown = [
        names.index(name)
        for name, length in re.findall(r"([a-z.])(\d*)", script)
        for _ in range(int(length or step))
    ]
    values = 5 * np.eye(len(units))[shown]
    values += np.random.default_rng(seed).normal(0, noise, values.shape)
    times = start + (np.arange(len(shown))[:, None] + [0, 1, 1]) * model.features.tick_seconds
    return Observations.of_values(times, np.float32(values))


def parse(model, *measured):
    parser = Parser(model)
    events = [event for item in measured for event in parser.observe(item)] + parser.finish()
    assert_alerts_close(events)
    assert_tiles(events)
    return actions_in(events)


def told(actions):
    """Such as "abd skipped:c | abcd"."""
    return " | ".join(
        " ".join(
            [
                "".join(step.step for step in action.steps) if action.label == "job" else "x",
                *(f"{deviation.kind}:{deviation.step}" for deviation in action.deviations),
            ]
        )
        for action in actions
    )


def story(script, expression=FIVE, **options):
    model = model_of(expression, **options)
    return told(parse(model, ticks_of(model, script)))


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("abcde", "abcde"),
        ("abde", "abde skipped:c"),
        ("bcde", "bcde skipped:a"),
        ("abcd", "abcd skipped:e"),
        ("abce", "abce skipped:d"),
        ("ade", "ade skipped:b skipped:c"),
        ("ace", "ace skipped:b skipped:d"),
        ("acbde", "acbde out_of_order:c"),
        ("bacde", "bacde out_of_order:b"),
        ("abced", "abced out_of_order:e"),
        ("adcbe", "adcbe out_of_order:d out_of_order:c"),
        ("acdbe", "acdbe skipped:b out_of_order:b"),
        ("abcbde", "abcbde repeated:b"),
        ("abcbcde", "abcbcde repeated:b repeated:c"),
        ("abcdede", "abcdede repeated:d repeated:e"),
        ("abcade", "abcade repeated:a"),
        ("ab.16bcde", "abbcde repeated:b"),
        ("abeb6cde", "abebcde out_of_order:e"),
        ("abc30de", "abcde too_long:c"),
        ("abc3de", "abcde too_short:c"),
        ("a3bcde", "abcde too_short:a"),
        ("abcde3", "abcde too_short:e"),
    ],
)
def test_a_deviation_is_named(script, expected):
    assert story(f".{script}.") == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("abcdeabcde", "abcde | abcde"),
        ("abcdabcde", "abcd skipped:e | abcde"),
        ("abcdebcde", "abcde | bcde skipped:a"),
        ("abceacde", "abce skipped:d | acde skipped:b"),
        ("abcdebacde", "abcde | bacde out_of_order:b"),
        ("abcedabcde", "abced out_of_order:e | abcde"),
        ("ababcde", "ab skipped:c skipped:d skipped:e | abcde"),
        ("ab.abcde", "ab skipped:c skipped:d skipped:e | abcde"),
        ("ab.80cde", "abcde"),
        ("ab6.b6cde", "abbcde"),
        ("abx12cde", "x | abcde"),
        ("ab.x.cde", "x | abcde"),
        ("ab.200cde", "ab skipped:c skipped:d skipped:e | cde"),
        ("a.200", "a skipped:b skipped:c skipped:d skipped:e"),
        ("c.200", ""),
        ("c.abcde", "abcde"),
    ],
)
def test_cycles_are_told_apart(script, expected):
    assert story(f".{script}.") == expected


@pytest.mark.parametrize(
    ("expression", "script", "expected"),
    [
        ("a, b?, c", "ac", "ac"),
        ("a, b, c?", "ab40", "ab too_long:b"),
        ("a, b, c?", "ab40c", "abc too_long:b"),  # b outlasts max_lag, and may be the last
        ("a, (b | c), d", "acd", "acd"),
        ("a, (b | c), d", "ad", "ad skipped:b"),
        ("a, (b, c)+, d", "abcbcbcd", "abcbcbcd"),
        ("a, (b, c)+, d", "abcbd", "abcbd skipped:c"),
        ("(a, b)+", "abab", "abab"),
        ("a, b, a, c", "abac", "abac"),
        ("a, b, a, c", "abc", "abc skipped:a"),
        ("a, b, c | a, d, e", "a17de", "ade"),
        ("a, a, b", "a16b", "ab"),
        ("a, b", "abab.b", "ab | ab | b skipped:a"),
    ],
)
def test_a_stated_grammar_keeps_its_meaning(expression, script, expected):
    assert story(f".{script}.", expression) == expected


@pytest.mark.parametrize(
    ("script", "expected", "if_trimmed"),
    [
        ("cde.", "cde", "cde"),
        ("b6cde.", "bcde", "bcde"),
        ("bcde.", "bcde", "bcde skipped:a"),
        ("bacde.", "bacde out_of_order:a", "bacde out_of_order:a"),
        (".abc", "abc", "abc"),
        (".abcd6", "abcd", "abcd"),
        (".abcd", "abcd", "abcd skipped:e"),
        (".abd", "abd skipped:c", "abd skipped:c skipped:e"),
        ("deabcdeab", "de | abcde | ab", "de | abcde | ab"),
    ],
)
def test_the_ends_of_a_recording_accuse_only_if_recordings_hold_whole_cycles(
    script, expected, if_trimmed
):
    assert (story(script), story(script, trimmed=True)) == (expected, if_trimmed)


@pytest.mark.parametrize(
    ("script", "first", "expected"), [(".abc3de.", 24, "abde skipped:c"), ("c7de.", 0, "de")]
)
def test_a_step_that_is_both_brief_and_doubtful_was_not_seen(script, first, expected):
    model = model_of(too_short=7.5)
    ticks = ticks_of(model, script, noise=0)
    of_c = ticks.values[:, 3] > 0
    ticks.values[of_c] = [4, -30, -30, 4.5, -30, 4, 4]
    parser = Parser(model)

    events = parser.observe(ticks) + parser.finish()

    assert (first * TICK, "c") in [(e.start, e.step) for e in events if e.type == "segment"]
    assert told(actions_in(events)) == expected


@pytest.mark.parametrize(
    ("script", "expected"), [(".abc6de.", "abcde too_short:c"), (".ac6bde.", "abde skipped:c")]
)
def test_a_brief_step_needs_more_confidence_out_of_its_turn(script, expected):
    model = model_of(too_short=7.5)
    ticks = ticks_of(model, script, noise=0)
    ticks.values[ticks.values[:, 3] > 0] = [-30, 4, -30, 5, -30, -30, -30]  # 0.73
    assert told(parse(model, ticks)) == expected


def test_a_doubtful_start_is_not_taken_for_the_first_step():
    model = model_of()
    ticks = ticks_of(model, "b16cde.", noise=0)
    ticks.values[:6, 1] = 4.95  # nearly as like a as b
    assert told(parse(model, ticks)) == "bcde"


@pytest.mark.parametrize("pause", ["", ".40"])
def test_a_gap_accuses_nobody(pause):
    model = model_of(trimmed=True)
    before = ticks_of(model, f".abcd{pause}")
    gap = Blind(before.times[-1, 1], 100, "frozen")

    actions = parse(model, before, gap, ticks_of(model, f"{pause}bcde.", start=100))

    assert told(actions) == "abcd | bcde"
    assert [action.end_reason for action in actions] == ["frozen", "completed"]


def test_an_abandoned_cycle_is_reported_while_the_stream_goes_on():
    model = model_of()
    (action,) = parse(model, ticks_of(model, ".abc.400"))
    assert (action.end_reason, action.end) == ("abandoned", 4 * STEP * TICK)
    assert 30 < action.decided_at - action.end <= 30 + model.max_lag + 1


@pytest.mark.parametrize("script", ["abcde.80", "abde.80", "abce.80", "abcdeabcde"])
def test_a_finished_cycle_is_not_kept_waiting(script):
    model = model_of()
    action = parse(model, ticks_of(model, f".{script}"))[0]
    assert action.end_reason == "completed"
    assert action.decided_at - action.end <= model.max_lag


@pytest.mark.parametrize(("step", "tick"), [(4, 1.0), (8, 0.1), (26, 0.1)])
def test_the_costs_hold_for_any_length_of_step(step, tick):
    model = model_of(step=step, tick=tick)
    ticks = ticks_of(model, ".abcde.abde.acbde.", step, noise=1.0)
    assert told(parse(model, ticks)) == "abcde | abde skipped:c | acbde out_of_order:c"


def test_a_step_is_as_sure_as_its_evidence():
    model = model_of()
    ticks = ticks_of(model, ".abcde.x.", noise=0)
    ticks.values[2 * STEP : 3 * STEP] *= 0.5

    job, call = parse(model, ticks)

    clear, faint = (np.exp(lead) / (np.exp(lead) + 6) for lead in (5, 2.5))
    assert [step.confidence for step in job.steps] == pytest.approx(
        [clear, faint, clear, clear, clear], abs=0.05
    )
    assert (call.steps[0].confidence, call.deviations) == (None, ())


def stretch_parser(model):
    return StretchParser(model, Stamper("camera", iter(range(10**6))), 0.0, None)


@pytest.mark.parametrize(
    ("script", "shown_at"),
    [(".acd16e16.", 24), (".acbd16e16.", 24), (".ab80cde.", 34), (".ab3c16d16e.", 19)],
)
def test_a_deviation_is_told_as_soon_as_it_is_certain(script, shown_at):
    model = model_of()
    parser = stretch_parser(model)

    (action,) = actions_in(parser.push(ticks_of(model, script)) + parser.finish("stream_end"))

    (early,) = parser.take_deviations()
    assert shown_at * TICK <= early.time <= (shown_at + 3) * TICK + model.max_lag < action.end
    assert parser.take_deviations() == []


def test_a_cycle_may_be_recognised_after_its_start_has_left_the_memory():
    model = model_of()
    ticks = ticks_of(model, ".abca300b30cde.")
    one_by_one = (ticks.part(tick, tick + 1) for tick in range(len(ticks)))
    assert told(parse(model, *one_by_one)) == (
        "abc skipped:d skipped:e | abcde too_long:a too_long:b"
    )


def test_deviations_that_nobody_takes_do_not_pile_up():
    model = model_of(step=4)
    parser = stretch_parser(model)
    parser.push(ticks_of(model, ".ab" * 400, 5))
    assert len(parser.take_deviations()) == MAX_WAITING_DEVIATIONS


@given(
    st.lists(st.tuples(st.sampled_from("abcde..x"), st.integers(1, 30)), min_size=1, max_size=30),
    st.sampled_from([FIVE, "a, (b, c)+, (d | e)?", "a?, b, c, b, d*, e"]),
    st.integers(1, 40),
    st.sampled_from([0.3, 3]),
)
@settings(max_examples=60)
def test_any_script_keeps_the_promises_of_events(pieces, expression, block, noise):
    model = model_of(expression, trimmed=block % 2)
    ticks = ticks_of(model, "".join(f"{name}{length}" for name, length in pieces), noise=noise)
    parser, events, early = stretch_parser(model), [], []
    for start in range(0, len(ticks), block):
        events += parser.push(ticks.part(start, start + block))
        early += parser.take_deviations()
        assert {one.id for one in early} <= {e.id for e in events if e.type == "started"}
    events += parser.finish("stream_end")
    early += parser.take_deviations()

    assert_alerts_close(events)
    assert_tiles(events)
    actions = actions_in(events)
    assert told(actions) == told(parse(model, ticks))
    assert [(one.id, one.kind, one.step) for one in early] == [
        (action.id, one.kind, one.step) for action in actions for one in action.deviations
    ]
    segments = (event for event in events if event.type == "segment")
    seen = [list(same) for _, same in groupby(segments, lambda event: (event.label, event.step))]
    spans = {(same[0].step, same[0].start, same[-1].end) for same in seen}
    steps = [step for action in actions if action.label == "job" for step in action.steps]
    assert all(
        any(
            name == step.step and start <= step.start < step.end <= end
            for name, start, end in spans
        )
        for step in steps
    )


def test_the_rules_grow_in_step_with_a_cycle():
    def size(steps):
        orders = {"job": StepOrder.seen_in([tuple(f"s{number}" for number in range(steps))])}
        plain = write_grammar(orders, [UnitLimits(6, 20)] * (steps + 1), {"job": 7}, 8)
        grammar = error_correcting(replace(plain, cycles=(Cycle("job"),)))
        return len(grammar.rules) + len(grammar.links)

    assert size(60) - size(40) == size(40) - size(20) <= 20 * 10
