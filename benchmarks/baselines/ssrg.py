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
from svp_trainer.data.examples import EncodedSet, inner_folds
from svp_trainer.evaluation.metrics import USUAL_IOU, Outcome, summarise
from svp_trainer.fitting.windows import no_longer_than
from svp_trainer.grammar.rules import Limits, paper_limits, write_grammar
from svp_trainer.grammar.segmentation import Layout, Piece, lay_out
from svp_trainer.grammar.step_order import Course

GRID = 5
STEP_COUNTS = (1, 2, 3)
COSTS = (3.0, 1.0, 10.0)
LATENT_ROUNDS, PASSES = 3, 4

_BLOCK = 120  # grid steps; small blocks give the solver more updates for each pass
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
        self.courses = {self.label: Course.numbered(self.steps)}
        limits = [Limits(a // GRID, b // GRID) for a, b in paper_limits(self.courses, 300)]
        grammar = write_grammar(self.courses, limits, {self.label: 0}, math.inf, as_published=True)
        # Each background segment has features of its own, so repeats must not be merged.
        rules = (replace(rule, role=Role.OPENS) for rule in grammar.rules)
        self.grammar = replace(grammar, rules=tuple(rules))
        self.longest = [each.longest for each in limits]
        # The last row is the length prior.
        self.weights = np.zeros((self.vocabulary + 1, 3, self.steps + 1))

    def fit(self, data: EncodedSet) -> "Ssrg":
        blocks = list(self._blocks(data))
        truths = [block.pieces for block in blocks]
        in_action = np.concatenate([_in_action(truth) for truth in truths])
        # A missed step counts for more than a false one, or rare actions are never predicted.
        miss = math.sqrt((1 - in_action.mean()) / max(in_action.mean(), 1e-3))
        random = np.random.default_rng(0)
        for round_ in range(LATENT_ROUNDS):
            if round_:
                truths = [self.parse(b.words, -_FORBIDDEN * _errors(b, 1))[0] for b in blocks]
            self._solve(blocks, truths, miss, random)
        return self

    def parse(self, words: list[Ints], extra: Doubles | None = None) -> tuple[list[Piece], Doubles]:
        """The best parse and the scores. `extra[step]` is added for background and for action."""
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

    def judge(self, data: EncodedSet) -> list[Outcome]:
        outcomes = []
        for (steps, clip), words in zip(data.examples, data.vectors, strict=True):
            times = _on_grid(steps.times)
            pieces, scores = self.parse(_pooled(words))
            detected = []
            for index in (index for index, piece in enumerate(pieces) if piece.unit == 1):
                own = pieces[index : index + self.steps]
                rows = [(scores[piece.end - 1, piece.length], piece.unit) for piece in own]
                margin = sum(row[unit] - row[BACKGROUND] for row, unit in rows)
                span = times[own[0].start, START], times[own[-1].end - 1, END]
                detected.append(Interval(*span, self.label, float(margin)))
            truth = [each for each in clip.intervals if each.label == self.label]
            seconds = float(times[-1, END] - times[0, START])
            outcomes.append(Outcome(truth, detected, seconds, clip.ambiguous))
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

    def _blocks(self, data: EncodedSet) -> Iterator[Block]:
        for (steps, clip), words in zip(data.examples, data.vectors, strict=True):
            layout, pooled = lay_out(_on_grid(steps.times), clip, self.courses), _pooled(words)
            for start, end in pairwise(_block_edges(layout)):
                own = [
                    Piece(unit, max(first, start) - start, min(last, end) - start)
                    for unit, first, last in layout.pieces()
                    if first < end and last > start
                ]
                if not any(first < end and last > start for first, last in layout.ambiguous):
                    yield Block(pooled[start:end], list(no_longer_than(own, self.longest)))


def train(data: EncodedSet, label: str) -> Ssrg:
    """The step count, then the cost C, by 3-fold cross-validation within `data`."""
    folds = inner_folds(data.examples, 3)
    splits = [
        [
            EncodedSet.of(data.encoder, part)
            for part in ([each for other in folds if other is not fold for each in other], fold)
        ]
        for fold in folds
    ]

    @cache
    def merit(steps: int, cost: float) -> float:
        models = (Ssrg(label, steps, data.encoder.width, cost).fit(rest) for rest, _ in splits)
        outcomes = [o for m, (_, held) in zip(models, splits, strict=True) for o in m.judge(held)]
        return float(summarise(outcomes)["map"][str(USUAL_IOU)])

    steps = max(STEP_COUNTS, key=lambda count: merit(count, COSTS[0]))
    cost = max(COSTS, key=lambda each: merit(steps, each))
    return Ssrg(label, steps, data.encoder.width, cost).fit(data)


def _block_edges(layout: Layout) -> list[int]:
    """Cuts that leave background on both sides."""
    idle = layout.unit_by_step() == BACKGROUND
    edges = [0]
    for step in range(_BLOCK, layout.steps - _BLOCK // 2):
        if step - edges[-1] >= _BLOCK and idle[step - 2 : step + 2].all():
            edges.append(step)
    return [*edges, layout.steps]


def _in_action(pieces: Sequence[Piece]) -> Ints:
    return np.repeat([int(p.unit != BACKGROUND) for p in pieces], [p.length for p in pieces])


def _errors(block: Block, miss: float) -> Doubles:
    """The Hamming loss of calling each step background, and of calling it action."""
    truth = _in_action(block.pieces)
    return np.column_stack([miss * truth, 1.0 - truth]) / 10


def _pooled(words: Sequence[Ints]) -> list[Ints]:
    return [np.concatenate(words[start : start + GRID]) for start in range(0, len(words), GRID)]


def _on_grid(times: Doubles) -> Doubles:
    starts = times[::GRID, START]
    return np.column_stack([starts, np.append(starts[1:], times[-1, END])])
