from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.sparse.linalg import aslinearoperator
from scipy.special import log_softmax, rel_entr, softmax

from stream_svp.parsing.track import WeightedSum
from stream_svp.scoring.pooled import PooledHead
from svp_trainer.training.fitting.alignment import Bounds, best_cuts, realign
from svp_trainer.training.fitting.design_matrices import PooledMatrix
from svp_trainer.training.fitting.ldl import Problem, balanced
from svp_trainer.training.fitting.windows import (
    label_distributions,
    scattered_windows,
    sliding_windows,
)
from svp_trainer.training.grammar.segmentation import Instance, Piece, Segmentation

seeds = st.integers(0, 10**6)


def window_features(vectors, start, end, before, after):
    def mean(first, last):
        return vectors[np.clip(np.arange(first, last), 0, len(vectors) - 1)].mean(axis=0)

    return np.column_stack([mean(start - before, start), mean(start, end), mean(end, end + after)])


@given(seeds, st.integers(1, 30), st.integers(1, 5), st.integers(1, 5))
def test_fast_window_scores_equal_the_direct_formula(seed, ticks, before, after):
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(ticks, 6)).astype("f4")
    weights, prior = (random.normal(size=size).astype("f4") for size in ((6, 3, 4), (3, 4)))
    scorer = PooledHead(weights, prior, before, after).scorer(longest=7, history=30)

    tables = []
    for part in np.array_split(vectors, random.integers(1, ticks + 1)):
        tables += [table.T.copy() for block in scorer.push(part) for table in block]
    tables += [table.T.copy() for block in scorer.finish() for table in block]

    assert len(tables) == ticks
    for end, table in enumerate(tables, 1):
        for length in range(1, min(7, end) + 1):
            features = window_features(vectors, end - length, end, before, after)
            direct = log_softmax(
                np.einsum("fp,fpu->u", features, weights) + [1, length, length**2] @ prior
            )
            assert table[length] == pytest.approx(direct, abs=1e-4)
            assert scorer.log_distribution(end - length, end) == pytest.approx(direct, abs=1e-4)


@pytest.fixture
def problem_and_matrix():
    random = np.random.default_rng(0)
    clips = [random.normal(size=(ticks, 4)) for ticks in (20, 3, 11)]
    windows = [scattered_windows(len(clip), 8, 15, random) for clip in clips]
    matrix = [
        window_features(clip, start, end, 3, 2).ravel()
        for clip, spans in zip(clips, windows, strict=True)
        for start, end in spans
    ]
    targets = random.dirichlet(np.ones(3), len(matrix))
    return Problem(PooledMatrix(clips, windows, 3, 2), *balanced(targets, 0.5), 0.1), matrix


def test_the_loss_is_the_kl_divergence_on_the_features_that_the_parser_sees(problem_and_matrix):
    problem, matrix = problem_and_matrix
    flat = np.random.default_rng(1).normal(size=13 * 3)
    weights, bias = problem.unflatten(flat)

    divergence = rel_entr(problem.targets, softmax(matrix @ weights + bias, axis=1)).sum(axis=1)

    expected = problem.importance @ divergence + 0.05 * np.square(weights).sum()
    assert problem.loss_and_gradient(flat)[0] == pytest.approx(expected)


def test_the_gradient_matches_finite_differences(problem_and_matrix):
    problem, _ = problem_and_matrix
    flat = np.random.default_rng(1).normal(size=13 * 3)
    numeric = approx_fprime(flat, lambda point: problem.loss_and_gradient(point)[0], 1e-7)
    assert problem.loss_and_gradient(flat)[1] == pytest.approx(numeric, abs=1e-5)


def test_the_fit_recovers_distributions_that_the_model_can_express():
    random = np.random.default_rng(0)
    features = random.normal(size=(200, 5))
    targets = softmax(features @ random.normal(size=(5, 3)) + [1, 0, -1], axis=1)

    problem = Problem(aslinearoperator(features), targets, np.full(200, 1 / 200), 0)
    weights, bias = problem.solve(500, tolerance=1e-12)

    assert softmax(features @ weights + bias, axis=1) == pytest.approx(targets, abs=1e-4)


def test_sliding_windows_reproduce_figure_2():
    pieces = [Piece(0, 0, 10), Piece(1, 10, 30), Piece(2, 30, 50)]  # b, a1 twice as long, a2
    windows = sliding_windows(pieces)
    rows = label_distributions(pieces, windows, 3).astype(float).round(6).tolist()
    by_start = {
        start: row for (start, end), row in zip(windows, rows, strict=True) if end - start == 20
    }

    backward = [by_start[10 - t] for t in range(10)]
    forward = [by_start[10 + 2 * t] for t in range(10)]

    assert len(windows) == 10 + 19 + 10
    assert (backward[0], backward[1], backward[9]) == ([0, 1, 0], [0.05, 0.95, 0], [0.45, 0.55, 0])
    assert (forward[1], forward[9]) == ([0, 0.9, 0.1], [0, 0.1, 0.9])


def test_no_ambiguity_gives_hard_labels():
    pieces = [Piece(0, 0, 10), Piece(1, 10, 30)]
    assert set(label_distributions(pieces, sliding_windows(pieces, 0), 2).ravel()) == {0, 1}


@given(seeds, st.integers(6, 12), st.integers(1, 3), st.integers(1, 2))
def test_eq_4_equals_exhaustive_search(seed, length, parts, shortest):
    scores = np.random.default_rng(seed).normal(size=(length + 1, length + 1, parts))

    def total(cuts):
        spans = list(pairwise(cuts))
        if any(end - start < shortest for start, end in spans):
            return -np.inf
        return sum(scores[end, end - start, part] for part, (start, end) in enumerate(spans))

    every = ([0, *inner, length] for inner in combinations(range(1, length), parts - 1))
    assert best_cuts(scores, shortest) == max(every, key=total)


def test_realignment_moves_a_transition_to_where_the_features_change():
    vectors = np.eye(3, dtype="f4")[[0] * 5 + [1] * 6 + [2] * 14 + [0] * 5]
    weights = np.zeros((3, 3, 3), "f4")
    weights[:, 1] = 5 * np.eye(3)
    segmentation = Segmentation(30, (Instance((Piece(1, 5, 15), Piece(2, 15, 25))),))

    moved = realign(
        segmentation,
        vectors,
        PooledHead(weights, np.zeros((3, 3), "f4"), 2, 2),
        Bounds(),
        WeightedSum(),
    )

    assert moved.actions[0].pieces == (Piece(1, 5, 11), Piece(2, 11, 25))
