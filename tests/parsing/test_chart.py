from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oracles
from stream_svp import InputError
from stream_svp.paper.running_mean import RunningMeanChart
from stream_svp.parsing.chart import Chart, Search
from stream_svp.parsing.correction import error_correcting
from stream_svp.parsing.grammar import Cycle, Grammar, Link, Production, Role, Unit
from svp_trainer.training.grammar.rules import UnitLimits, write_grammar
from svp_trainer.training.grammar.step_order import StepOrder, make_units
from svp_trainer.training.paper.method import paper_limits, published_grammar

seeds = st.integers(0, 10**6)


def numbered(**counts):
    return {label: StepOrder.numbered(count) for label, count in counts.items()}


def sequence_grammar(step_orders, limits, opening_cost, cut_cost):
    return write_grammar(step_orders, limits, dict.fromkeys(step_orders, opening_cost), cut_cost)


def action_grammar(random, longest=5):
    step_orders = numbered(
        **{label: random.integers(1, 4) for label in "ab"[: random.integers(1, 3)]}
    )
    limits = [
        UnitLimits(*sorted(random.integers(1, longest + 1, 2).tolist()))
        for _ in make_units(step_orders)
    ]
    return sequence_grammar(step_orders, limits, random.uniform(0.1, 2), random.uniform(2.1, 4))


def correcting_grammar(random):
    plain = action_grammar(random)
    return error_correcting(replace(plain, cycles=(Cycle("a"),)))


def arbitrary_grammar(random):
    """Any rules at all, with no regard for actions."""
    sources = [0, 1, 2, *random.integers(0, 3, 3).tolist()]
    rules = []
    for source in sources:
        target, unit = random.integers(0, 3, 2).tolist()
        limits = sorted(random.integers(1, 4, 2).tolist())
        rules.append(Production(target, source, unit, *limits, Role.OPENS, random.normal()))
    return Grammar(
        make_units(numbered(a=2)), tuple("XYZ"), tuple(rules), (0,), random.uniform(0, 3)
    )


def random_scores(grammar, steps, random):
    return random.normal(size=(steps + 1, grammar.longest + 1, len(grammar.units)))


def advance(chart, *tables):
    """Each table is by length and unit, as the oracles have it."""
    return chart.advance(np.array([table.T for table in tables], order="C"))


def stream(grammar, scores, search, chart_type=Chart):
    """The closed runs, each with the step at which it was reported."""
    chart = chart_type(grammar, search)
    blocks = np.split(scores[1:], [n * n for n in range(1, int((len(scores) - 2) ** 0.5))])
    runs = [run for block in blocks for run in advance(chart, *block)] + chart.finish()
    reported = [(run, run.decided) for run in runs]
    closed = [(run, now) for run, now in reported if run.closed]
    for run, _ in reported:  # what was said of an open run stays true
        assert any(run[:2] == whole[:2] and run.end <= whole.end for whole, _ in closed)
    return closed


def spans(closed):
    return [(run.rule.unit, run.start, run.end) for run, _ in closed]


@given(seeds, st.integers(1, 7), st.sampled_from([action_grammar, arbitrary_grammar]))
@settings(max_examples=150)
def test_the_chart_equals_brute_force(seed, steps, make_grammar):
    random = np.random.default_rng(seed)
    grammar = make_grammar(random)
    scores = random_scores(grammar, steps, random)
    parses = list(oracles.all_parses(grammar, scores))

    found = spans(stream(grammar, scores, Search(max_lag=steps)))

    value = max(score for score, path in parses if oracles.merged(path) == found)
    assert value == pytest.approx(max(score for score, _ in parses))


@given(seeds, st.integers(1, 4))
@settings(max_examples=60)
def test_the_chart_equals_brute_force_when_it_corrects_errors(seed, steps):
    random = np.random.default_rng(seed)
    grammar = correcting_grammar(random)
    scores = 4 * random_scores(grammar, steps, random)  # so that mistakes are worth their cost
    parses = list(oracles.all_parses(grammar, scores))

    found = spans(stream(grammar, scores, Search(max_lag=steps)))

    value = max(score for score, path in parses if oracles.merged(path) == found)
    assert value == pytest.approx(max(score for score, _ in parses))


@given(seeds, st.booleans(), st.sampled_from([action_grammar, correcting_grammar]))
@settings(max_examples=40)
def test_streaming_equals_batch(seed, offline, make_grammar):
    random = np.random.default_rng(seed)
    grammar = make_grammar(random)
    scores = random_scores(grammar, 200, random)

    closed = stream(grammar, scores, Search(max_lag=200, offline=offline))

    assert spans(closed) == oracles.merged(oracles.batch_parse(grammar, scores)[1])


@given(seeds, st.floats(0.01, 10), st.integers(1, 15), st.none() | st.integers(1, 15))
def test_a_beam_and_forced_commits_still_tile_and_obey_the_grammar(seed, beam, max_lag, usual_lag):
    random = np.random.default_rng(seed)
    grammar = action_grammar(random)
    search = Search(max_lag, beam, usual_lag=usual_lag)

    closed = stream(grammar, random_scores(grammar, 150, random), search)

    runs = [run for run, _ in closed]
    assert (runs[0].start, runs[-1].end) == (0, 150)
    for run, following in pairwise(runs):
        assert following.start == run.end
        assert following.rule.source == run.rule.target
        repeats = -(-(run.end - run.start) // run.rule.longest)
        assert run.end - run.start >= repeats * run.rule.shortest
    assert all(now - run.end <= max_lag + 1 for run, now in closed)


@given(seeds, st.integers(1, 3))
@settings(max_examples=12)
def test_streamed_eq_6_equals_algorithm_1(seed, steps):
    step_orders = numbered(a=steps)
    limits = [UnitLimits(3, longest // 15) for _, longest in paper_limits(step_orders)]
    grammar = published_grammar(step_orders, limits)
    scores = -np.abs(random_scores(grammar, 150, np.random.default_rng(seed)))

    closed = stream(grammar, scores, Search(max_lag=150), chart_type=RunningMeanChart)

    assert spans(closed) == oracles.merged(oracles.algorithm_1(grammar, scores))


def test_the_lead_names_the_action_its_start_and_its_margin():
    grammar = sequence_grammar(numbered(a=1), [UnitLimits(1, 2)] * 2, 1, 50)
    by_step = np.array([[0, -9]] * 3 + [[-2, 0]] * 4, float)
    chart = Chart(grammar, Search(max_lag=100))
    for end in range(1, 8):
        advance(chart, np.array([by_step[max(end - k, 0) : end].sum(0) for k in range(3)]))
    assert chart.leads()[-1] == (1, 3, 2)  # the best rival leaves the action for the last step


def test_the_ring_wraps_and_scores_are_rebased_without_changing_the_parse():
    random = np.random.default_rng(1)
    grammar = action_grammar(random)
    scores = random_scores(grammar, 1500, random)
    # The same cost for each step, whoever covers it: sums pass the re-basing limit every 20 steps.
    heavy = scores - 500 * np.arange(grammar.longest + 1)[:, None]

    closed = stream(grammar, heavy, Search(max_lag=120))

    assert spans(closed) == oracles.merged(oracles.batch_parse(grammar, scores)[1])


def test_background_settles_although_survivors_cut_it_differently():
    grammar = sequence_grammar(numbered(a=1), [UnitLimits(1, 5), UnitLimits(1, 3)], 1, 5)
    table = np.arange(6)[:, None] * np.array([0.0, -10.0])  # every way to cut it ties
    chart = Chart(grammar, Search(max_lag=500))

    runs = [run for _ in range(100) for run in advance(chart, table)]

    assert runs[-1].end >= 95
    assert {(run.start, run.closed) for run in runs} == {(0, False)}


def test_an_action_is_final_before_it_is_known_what_follows():
    grammar = sequence_grammar(numbered(a=1, b=1), [UnitLimits(1, 4)] * 3, 0.5, 5)
    by_step = np.array([[-9, 0, -9]] * 4 + [[0, -9, 0]] * 3, float)  # a, then background or b
    chart = Chart(grammar, Search(max_lag=100, beam=4))
    runs = []
    for end in range(1, 8):
        runs += advance(chart, np.array([by_step[max(end - k, 0) : end].sum(0) for k in range(5)]))

    assert (runs[-1].rule.unit, *runs[-1][1:4]) == (1, 0, 4, True)


def closed_runs(by_tick, search):
    """Of two labels, from what each tick gives to background, `a` and `b`. Opening costs 2."""
    grammar = sequence_grammar(numbered(a=1, b=1), [UnitLimits(1, 12)] * 3, 2, 50)
    sums = np.cumulative_sum(np.array(by_tick, float), axis=0, include_initial=True)
    starts = (np.arange(len(sums))[:, None] - np.arange(13)).clip(0)
    return stream(grammar, sums[:, None] - sums[starts], search)


A, B, RATHER_A, RATHER_B = [-9, 0, -9], [-9, -9, 0], [-9, 0, -0.1], [-9, -0.7, 0]


@pytest.mark.parametrize(
    ("search", "units"),
    [(Search(3), [1, 2, 1]), (Search(8, usual_lag=3), [1]), (Search(3, usual_lag=8), [1, 2, 1])],
)
def test_a_hesitation_splits_an_action_only_if_the_dispute_is_cut_short(search, units):
    closed = closed_runs([A] * 8 + [RATHER_B] * 5 + [A] * 12, search)
    assert [run.rule.unit for run, _ in closed] == units


@pytest.mark.parametrize(("usual_lag", "wait"), [(None, 8), (4, 4)])
def test_doubt_about_a_boundary_is_not_waited_for_beyond_the_usual_lag(usual_lag, wait):
    closed = closed_runs([A] * 8 + [RATHER_A] + [B] * 16, Search(8, 5, usual_lag=usual_lag))
    run, decided = closed[0]
    assert (run.end, decided - run.end) == (9, wait)


@pytest.mark.parametrize(
    "change",
    [{"target": 1}, {"source": 1}, {"unit": -1}, {"shortest": 0}, {"longest": 10**6}],
)
def test_a_malformed_rule_is_refused(change):
    rule = Production(0, 0, 0, 1, 2, Role.REPEATS)
    with pytest.raises(InputError):
        Grammar((Unit(),), ("S",), (rule, replace(rule, **change)), (0,), 1.0)


@pytest.mark.parametrize("links", [[(2, 0)], [(0, 0)], [(0, 1), (1, 0)]])
def test_a_link_to_nowhere_or_in_a_circle_is_refused(links):
    rules = tuple(Production(state, state, 0, 1, 2, Role.REPEATS) for state in (0, 1))
    with pytest.raises(InputError):
        Grammar(
            (Unit(),), ("S", "T"), rules, (0,), 1.0, links=tuple(Link(*ends, 0) for ends in links)
        )
