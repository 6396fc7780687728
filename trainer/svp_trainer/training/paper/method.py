"""Fit a track as the paper does: its grammar, its fixed limits, and its bag of words."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy import sparse

from stream_svp.for_trainer.model_parts import (
    BACKGROUND,
    START,
    ChiSquaredHead,
    Encoder,
    Grammar,
    Objective,
    Production,
    Role,
    Rows,
    RunningMean,
    chi_squared_map,
)
from stream_svp.numeric import Doubles, Floats, Ints
from svp_trainer.training.fitting.alignment import Bounds
from svp_trainer.training.fitting.design_matrices import ContentMatrix, PooledMatrix, WindowMatrix
from svp_trainer.training.grammar.rules import UnitLimits, write_grammar
from svp_trainer.training.grammar.segmentation import Piece, Segmentation
from svp_trainer.training.grammar.step_order import StepOrders, make_units

_SHORTEST = 10
"""rho_l, in frames."""
_LONGEST = {1: 300, 2: 200, 3: 150}
"""rho_u, by an action's number of steps."""
_LONGEST_BACKGROUND = 300


class PaperMethod:
    """Only the windows of Eq. 1-3, with a length prior and no context."""

    objective: ClassVar[Objective] = RunningMean()

    def suited_to(self, segmentations: Sequence[Segmentation], window: float) -> "PaperMethod":
        return self

    def sliding_pieces(self, segmentation: Segmentation) -> list[Piece]:
        """A unit slides whole, however long it is."""
        return list(segmentation.pieces())

    def extra_windows(self, ticks: int, all_ticks: int, random: np.random.Generator) -> Ints:
        return np.empty((0, 2), np.int64)

    def design_matrix(
        self, encoder: Encoder, rows: Sequence[Rows], windows: Sequence[Ints]
    ) -> WindowMatrix:
        content: ContentMatrix
        if encoder.gives == "words":
            content = ChiSquaredMatrix(rows, windows, encoder.width)
        else:
            content = PooledMatrix(rows, windows, before=0, after=0)
        mean_length = np.mean(list(map(len, rows)))
        return WindowMatrix(content, windows, length_scale=float(1 / mean_length**2))

    def bounds(self, step_orders: StepOrders) -> Bounds:
        limits = paper_limits(step_orders)[-1]
        return Bounds(limits.shortest, limits.longest)

    def grammar(self, step_orders: StepOrders, segmentations: Sequence[Segmentation]) -> Grammar:
        return published_grammar(step_orders, paper_limits(step_orders))


def paper_limits(step_orders: StepOrders) -> list[UnitLimits]:
    counts = [len(step_orders[str(unit.label)].positions) for unit in make_units(step_orders)[1:]]
    longest = [_LONGEST_BACKGROUND, *(_LONGEST[min(count, 3)] for count in counts)]
    return [UnitLimits(_SHORTEST, frames) for frames in longest]


def published_grammar(step_orders: StepOrders, limits: Sequence[UnitLimits]) -> Grammar:
    """No step repeats, an action costs nothing to begin, and background lies between actions."""
    grammar = write_grammar(step_orders, limits, dict.fromkeys(step_orders, 0.0), math.inf)
    return replace(grammar, rules=tuple(filter(_is_published, grammar.rules)))


def _is_published(rule: Production) -> bool:
    opens_after_background = rule.role == Role.OPENS and rule.source == START
    return rule.unit == BACKGROUND or rule.role == Role.FOLLOWS or opens_after_background


class ChiSquaredMatrix:
    """Each window's word frequencies through the chi-squared map, as a sparse matrix."""

    def __init__(self, words: Sequence[Rows], windows: Sequence[Ints], size: int) -> None:
        by_example = [
            _word_counts(rows, spans, size) for rows, spans in zip(words, windows, strict=True)
        ]
        counts = sparse.csr_array(sparse.vstack(by_example))
        totals = np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
        mapped = chi_squared_map(counts.data / totals)
        columns = 3 * counts.indices[:, None] + np.arange(3, dtype=counts.indices.dtype)
        self.shape = (counts.shape[0], 3 * size)
        self._matrix = sparse.csr_array(
            (mapped.ravel().astype(np.float32), columns.ravel(), 3 * counts.indptr), self.shape
        )

    def matmat(self, weights: Doubles) -> Doubles:
        return np.asarray(self._matrix @ weights.astype(np.float32), np.float64)

    def rmatmat(self, residuals: Doubles) -> Doubles:
        return np.asarray(self._matrix.T @ residuals.astype(np.float32), np.float64)

    def head(self, weights: Floats, length_prior: Floats) -> ChiSquaredHead:
        return ChiSquaredHead(weights, length_prior)


def _word_counts(rows: Rows, windows: Ints, size: int) -> sparse.csr_array:
    words, offsets = np.concatenate(list(rows)), np.cumsum([0, *map(len, rows)])
    inside = [words[first:last] for first, last in offsets[windows].tolist()]
    columns = np.concatenate([*inside, words[:0]])
    counts = sparse.csr_array(
        (np.ones(len(columns)), columns, np.cumsum([0, *map(len, inside)])), (len(inside), size)
    )
    counts.sum_duplicates()
    return counts
