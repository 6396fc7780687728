"""SSRG (Pirsiavash and Ramanan, 2014): a segmental grammar scored by a latent structured SVM.

A parse scores the sum of `w[unit] . [chi-squared map of its words, 1, l, l^2]` over its segments.
Training alternates between completing the true parse (its cuts are latent) and block-coordinate
Frank-Wolfe passes, in which the project's chart finds the worst-offending parse.

It searches on a grid of 5 frames, which is 25 times less work than frame by frame.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_svp.features.observations import END, START
from stream_svp.numeric import Doubles, Ints
from stream_svp.paper.chi_squared import ChiSquaredHead, chi_squared_map
from stream_svp.parsing.chart import Chart, Search
from stream_svp.parsing.grammar import BACKGROUND, Role
from svp_trainer.annotations import Interval
from svp_trainer.data.examples import Example
from svp_trainer.data.folds import inner_folds
from svp_trainer.evaluation.metrics import USUAL_IOU, Outcome, summarise
from svp_trainer.training.fitting.method import repeats
from svp_trainer.training.grammar.rules import UnitLimits
from svp_trainer.training.grammar.segmentation import Piece, Segmentation, segment
from svp_trainer.training.grammar.step_order import StepOrder
from svp_trainer.training.paper.method import paper_limits, published_grammar

GRID = 5
STEP_COUNTS = (1, 2, 3)
COSTS = (3.0, 1.0, 10.0)
LATENT_ROUNDS, PASSES = 3, 4

_BLOCK = 120  # grid cells; small blocks give the solver more updates for each pass
_FORBIDDEN = 1e3


class Block(NamedTuple):
    words: list[Ints]
    pieces: list[Piece]


@dataclass
class Ssrg:
    label: str
    steps: int
    vocabulary: int
    cost: float

    def __post_init__(self) -> None:
        self.step_orders = {self.label: StepOrder.numbered(self.steps)}
        limits = [UnitLimits(a // GRID, b // GRID) for a, b in paper_limits(self.step_orders)]
        grammar = published_grammar(self.step_orders, limits)
        # Each background segment has separate features, so repeats must not be merged.
        rules = (replace(rule, role=Role.OPENS) for rule in grammar.rules)
        self.grammar = replace(grammar, rules=tuple(rules))
        self.longest = [limit.longest for limit in limits]
        # The last row is the length prior.
        self.weights = np.zeros((self.vocabulary + 1, 3, self.steps + 1))

    def fit(self, examples: Sequence[Example]) -> "Ssrg":
        blocks = list(self._blocks(examples))
        truths = [block.pieces for block in blocks]
        in_action = np.concatenate([_in_action(truth) for truth in truths])
        # A missed cell counts for more than a false one, or rare actions are never predicted.
        miss = math.sqrt((1 - in_action.mean()) / max(in_action.mean(), 1e-3))
        random = np.random.default_rng(0)
        for round_ in range(LATENT_ROUNDS):
            if round_:
                truths = [self.parse(b.words, -_FORBIDDEN * _errors(b, 1))[0] for b in blocks]
            self._solve(blocks, truths, miss, random)
        return self

    def parse(self, words: list[Ints], extra: Doubles | None = None) -> tuple[list[Piece], Doubles]:
        """The best parse and the scores. `extra[cell]` is added for background and for action."""
        longest, units = self.grammar.longest, self.steps + 1
        # The scorer normalises; a further unit with no weights shows by how much.
        padded = np.pad(self.weights, ((0, 0), (0, 0), (0, 1)))
        prior = padded[-1] / longest ** np.arange(3)[:, None]
        scorer = ChiSquaredHead(padded[:-1], prior).scorer(longest, history=0)
        tables = np.concatenate(list(scorer.push(words))).transpose(0, 2, 1)
        scores = augmented = tables[..., :units] - tables[..., units:]
        if extra is not None:
            sums = np.cumulative_sum(extra[:, [0] + [1] * self.steps], axis=0, include_initial=True)
            ends = np.arange(1, len(words) + 1)[:, None]
            augmented = scores + sums[ends] - sums[np.maximum(ends - np.arange(longest + 1), 0)]
        chart = Chart(self.grammar, Search(max_lag=len(words), offline=True))
        runs = chart.advance(np.ascontiguousarray(augmented.transpose(0, 2, 1))) + chart.finish()
        return [Piece(run.rule.unit, run.start, run.end) for run in runs if run.closed], scores

    def judge(self, examples: Sequence[Example]) -> list[Outcome]:
        outcomes = []
        for example in examples:
            times = _on_grid(example.observations.times)
            pieces, scores = self.parse(_pooled(example.rows))
            detected = []
            for index in (index for index, piece in enumerate(pieces) if piece.unit == 1):
                steps = pieces[index : index + self.steps]
                rows = [(scores[piece.end - 1, piece.length], piece.unit) for piece in steps]
                margin = sum(row[unit] - row[BACKGROUND] for row, unit in rows)
                start, end = times[steps[0].start, START], times[steps[-1].end - 1, END]
                detected.append(Interval(start, end, self.label, float(margin)))
            truth = [action for action in example.intervals if action.label == self.label]
            seconds = float(times[-1, END] - times[0, START])
            outcomes.append(Outcome(truth, detected, seconds, example.ambiguous))
        return outcomes

    def _solve(
        self,
        blocks: Sequence[Block],
        truths: Sequence[list[Piece]],
        miss: float,
        random: np.random.Generator,
    ) -> None:
        """Lacoste-Julien et al. (2013), with weighted averaging."""
        wanted = [self._features(b.words, truth) for b, truth in zip(blocks, truths, strict=True)]
        shares, losses = np.zeros((len(blocks), *self.weights.shape)), np.zeros(len(blocks))
        self.weights, average = np.zeros((2, *self.weights.shape))
        order = np.concatenate([random.permutation(len(blocks)) for _ in range(PASSES)])
        for update, index in enumerate(order):
            block, errors = blocks[index], _errors(blocks[index], miss)
            worst, _ = self.parse(block.words, errors)
            corner = self.cost * (wanted[index] - self._features(block.words, worst))
            loss = self.cost * errors[np.arange(len(errors)), _in_action(worst)].sum()
            away = shares[index] - corner
            gap = np.vdot(away, self.weights) - losses[index] + loss
            rate = np.clip(gap / (np.vdot(away, away) + 1e-12), 0, 1)
            shares[index] -= rate * away
            self.weights = self.weights - rate * away
            losses[index] += rate * (loss - losses[index])
            average += 2 / (update + 2) * (self.weights - average)
        self.weights = average

    def _features(self, words: list[Ints], pieces: Sequence[Piece]) -> Doubles:
        features = np.zeros_like(self.weights)
        for unit, start, end in pieces:
            present, counts = np.unique(np.concatenate(words[start:end]), return_counts=True)
            features[present, :, unit] += chi_squared_map(counts / counts.sum())
            features[-1, :, unit] += ((end - start) / self.grammar.longest) ** np.arange(3)
        return features

    def _blocks(self, examples: Sequence[Example]) -> Iterator[Block]:
        for example in examples:
            times, pooled = _on_grid(example.observations.times), _pooled(example.rows)
            segmentation = segment(times, example.intervals, example.ambiguous, self.step_orders)
            for start, end in pairwise(_block_edges(segmentation)):
                pieces = [
                    Piece(unit, max(first, start) - start, min(last, end) - start)
                    for unit, first, last in segmentation.pieces()
                    if first < end and last > start
                ]
                if not any(first < end and last > start for first, last in segmentation.ambiguous):
                    cut = [
                        part
                        for piece in pieces
                        for part in repeats(piece, self.longest[piece.unit])
                    ]
                    yield Block(pooled[start:end], cut)


def train(examples: Sequence[Example], vocabulary: int, label: str) -> Ssrg:
    """The step count, then the cost C, by 3-fold cross-validation within the examples."""
    folds = inner_folds(examples, 3)

    @cache
    def merit(steps: int, cost: float) -> float:
        outcomes = []
        for held_out in folds:
            rest = [example for fold in folds if fold is not held_out for example in fold]
            outcomes += Ssrg(label, steps, vocabulary, cost).fit(rest).judge(held_out)
        return float(summarise(outcomes)["map"][str(USUAL_IOU)])

    steps = max(STEP_COUNTS, key=lambda count: merit(count, COSTS[0]))
    cost = max(COSTS, key=lambda candidate: merit(steps, candidate))
    return Ssrg(label, steps, vocabulary, cost).fit(examples)


def _block_edges(segmentation: Segmentation) -> list[int]:
    """Cuts that leave background on both sides."""
    idle = segmentation.unit_by_tick() == BACKGROUND
    edges = [0]
    for cell in range(_BLOCK, segmentation.ticks - _BLOCK // 2):
        if cell - edges[-1] >= _BLOCK and idle[cell - 2 : cell + 2].all():
            edges.append(cell)
    return [*edges, segmentation.ticks]


def _in_action(pieces: Sequence[Piece]) -> Ints:
    return np.repeat([int(p.unit != BACKGROUND) for p in pieces], [p.length for p in pieces])


def _errors(block: Block, miss: float) -> Doubles:
    """The Hamming loss of calling each cell background, and of calling it action."""
    truth = _in_action(block.pieces)
    return np.column_stack([miss * truth, 1.0 - truth]) / 10


def _pooled(words: Sequence[Ints]) -> list[Ints]:
    return [np.concatenate(words[start : start + GRID]) for start in range(0, len(words), GRID)]


def _on_grid(times: Doubles) -> Doubles:
    starts = times[::GRID, START]
    return np.column_stack([starts, np.append(starts[1:], times[-1, END])])
