"""Scoring and the DP alone: against plain loops, against other libraries, and as they grow."""

import json
import math
import subprocess
from functools import partial
from pathlib import Path

import numba
import numpy as np

from bench import side_by_side
from stream_svp.parsing.chart import Chart, Search
from stream_svp.parsing.grammar import Grammar, Production, Role, Unit
from stream_svp.parsing.track_parser import weigh
from stream_svp.scoring.pooled import PooledHead
from svp_trainer.training.grammar.rules import UnitLimits, write_grammar
from svp_trainer.training.grammar.step_order import StepOrder

TICKS, BEFORE, AFTER = 4000, 25, 3
USUAL, EXACT = Search(max_lag=20, beam=15), Search(max_lag=TICKS, offline=True)


def problem(actions, longest):
    """Actions of three steps, and vectors that wander through them under noise."""
    random, units = np.random.default_rng(0), 1 + 3 * actions
    step_orders = {f"action {number}": StepOrder.numbered(3) for number in range(actions)}
    grammar = write_grammar(
        step_orders, [UnitLimits(1, longest)] * units, dict.fromkeys(step_orders, 5), 8
    )
    order = [u for a in random.integers(actions, size=TICKS) for u in (0, *(3 * a + np.r_[1:4]))]
    truth = np.repeat(order, random.integers(10, 100, len(order)))[:TICKS]
    vectors = np.float32(4 * np.eye(units)[truth] + random.normal(size=(TICKS, units)))
    weights = np.float32(np.eye(units)[:, None] * np.array([0.1, 1, 0.1])[:, None])
    return grammar, PooledHead(weights, np.zeros((3, units), np.float32), BEFORE, AFTER), vectors


def ours(grammar, head, vectors, search):
    scorer, chart = head.scorer(grammar.longest, 0), Chart(grammar, search)
    bonus, lengths = np.zeros(head.units, "f4"), np.arange(grammar.longest + 1, dtype=np.float32)
    for tables in scorer.push(vectors):
        weigh(tables, bonus, lengths)
        chart.advance(tables)
    return chart.finish()


def plain(grammar, head, vectors):
    """Only the best score: it keeps no path, and decides nothing as it goes."""
    rules = np.array([(rule.target, rule.source, rule.unit) for rule in grammar.rules])
    weights = np.array([rule.weight for rule in grammar.rules])
    logits = np.einsum("sf,fpu->spu", vectors, head.weights, optimize=True)
    sums = np.cumsum(np.pad(logits, ((BEFORE + 1, AFTER), (0, 0), (0, 0)), "edge"), 0, np.float64)
    return _scalar_loops(sums, rules, weights, len(grammar.states), grammar.longest)


@numba.njit(error_model="numpy")
def _scalar_loops(sums, rules, weights, states, longest):
    ticks, units = len(sums) - BEFORE - AFTER - 1, sums.shape[2]
    entries, logits = np.full((ticks + 1, units), -np.inf), np.empty(units)
    best, chart = np.empty(units), np.full(states, -np.inf)
    chart[0] = 0
    for end in range(1, ticks + 1):
        for index, (_, source, unit) in enumerate(rules):
            entries[end - 1, unit] = max(entries[end - 1, unit], chart[source] + weights[index])
        best[:] = chart[:] = -np.inf
        for length in range(1, min(longest, end) + 1):
            start, last, top, total = end - length, end + BEFORE, -np.inf, 0.0
            share = 1 / length
            for u in range(units):
                logits[u] = (
                    (sums[start + BEFORE, 0, u] - sums[start, 0, u]) * (1 / BEFORE)
                    + (sums[last, 1, u] - sums[start + BEFORE, 1, u]) * share
                    + (sums[last + AFTER, 2, u] - sums[last, 2, u]) * (1 / AFTER)
                )
                top = max(top, logits[u])
            for u in range(units):
                total += math.exp(logits[u] - top)
            normaliser = top + math.log(total)
            for u in range(units):
                best[u] = max(best[u], entries[start, u] + length * (logits[u] - normaliser))
        for target, _, unit in rules:
            chart[target] = max(chart[target], best[unit])
    return chart.max()


def against_scalar_loops(_):
    for actions in (2, 20):
        grammar, head, vectors = problem(actions, 300)
        works = [partial(plain, grammar, head, vectors)]
        works += [partial(ours, grammar, head, vectors, search) for search in (USUAL, EXACT)]
        scalar, *rates = TICKS / np.array(side_by_side(*works))
        for name, rate in zip(
            ("deciding as it goes", "exact, decided at the end"), rates, strict=True
        ):
            result = f"{rate / scalar:.1f} times ({rate:,.0f} against {scalar:,.0f} ticks a second)"
            yield f"Scoring and DP, {1 + 3 * actions} units, {name}", result, "2.5 or more"


def growth(_):
    for actions, longest in ((4, 40), (4, 400), (40, 40)):
        grammar, head, vectors = problem(actions, longest)
        (seconds,) = side_by_side(partial(ours, grammar, head, vectors, USUAL))
        yield f"A tick of {actions} actions, rho_u = {longest}", f"{1e6 * seconds / TICKS:.1f} µs"


def against_peers(bench):
    """A semi-Markov CRF in the form that all three take: any unit may follow any other."""
    installs = ("torch==2.13.0 numpy", "--no-deps torch-struct flash-semicrf")
    python = bench.environment("peers", *installs) / "python"
    # torch-struct multiplies matrices of side rho_u times units, so it can run only the first.
    for ticks, longest, units in ((128, 12, 7), (1000, 300, 7)):
        random = np.random.default_rng(0)
        by_tick, by_length, moves = (
            random.normal(size=(rows, units)) for rows in (ticks, longest, units)
        )
        sums = np.cumulative_sum(by_tick, axis=0, include_initial=True)
        np.savez(bench.folder / "crf.npz", sums=sums, by_length=by_length, moves=moves)
        command = [python, Path(__file__).with_name("peers.py"), bench.folder / "crf.npz"]
        peers = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

        starts = np.maximum(np.arange(1, ticks + 1)[:, None] - np.arange(longest + 1), 0)
        scores = sums[1:, None] - sums[starts] + np.pad(by_length, ((1, 0), (0, 0)))
        tables = np.ascontiguousarray(scores.transpose(0, 2, 1))
        search = partial(_best_parse, _any_order(moves, longest), tables)
        (seconds,) = side_by_side(search, rounds=21)
        optimum = sum(
            run.rule.weight + tables[run.end - 1, run.rule.unit, run.end - run.start]
            for run in search()
        )
        assert all(math.isclose(peer["optimum"], optimum, rel_tol=1e-4) for peer in peers.values())
        name, fastest = min(peers.items(), key=lambda item: item[1]["seconds"])
        result = f"{fastest['seconds'] / seconds:.0f} times faster than {name}; the same optimum"
        yield f"DP, {ticks} ticks, rho_u = {longest}, {units} units", result, "10 or more"


def _any_order(moves, longest):
    """State 0 is the start, from which a unit is entered by its best move, as in the peers."""
    units = range(len(moves))
    weights = np.vstack([moves.max(axis=0), moves])
    rules = [
        Production(unit + 1, source, unit, 1, longest, Role.OPENS, float(weights[source, unit]))
        for source in range(len(weights))
        for unit in units
    ]
    named = (Unit(), *(Unit(str(unit), "1") for unit in units[1:]))
    states = range(len(weights))
    return Grammar(named, tuple(map(str, states)), tuple(rules), tuple(states), math.inf)


def _best_parse(grammar, tables):
    chart = Chart(grammar, Search(max_lag=len(tables), offline=True))
    return [run for run in chart.advance(tables) + chart.finish() if run.closed]
