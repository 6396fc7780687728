"""Eq. 4: move the transitions inside each action to where the model likes them best."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from stream_svp.for_trainer.model_parts import Head, Objective, Rows, Tables
from stream_svp.numeric import Doubles
from svp_trainer.training.grammar.segmentation import Instance, Piece, Segmentation

_LONGEST_ACTION = 1500  # ticks; the work is quadratic


class Bounds(NamedTuple):
    """Where there is room, no step shrinks below `shortest`, or `least_share` of an equal part.

    An action whose equal parts exceed `longest` keeps them: no cuts would let the parser find it.
    """

    shortest: int = 1
    longest: int = _LONGEST_ACTION
    least_share: float = 0.0


def realign(
    segmentation: Segmentation, rows: Rows, head: Head, bounds: Bounds, objective: Objective
) -> Segmentation:
    """Each step's score is weighted as the parser's objective would weight it."""
    actions = []
    for action in segmentation.actions:
        pieces = action.pieces
        start, length = pieces[0].start, pieces[-1].end - pieces[0].start
        units, equal = [piece.unit for piece in pieces], length // len(pieces)
        movable = len(pieces) > 1 and not action.pinned
        if movable and equal <= bounds.longest and length <= _LONGEST_ACTION:
            scores = _window_scores(head, rows, start, length, units)
            scores *= objective.length_weights(length)[:, None]
            least = max(bounds.shortest, int(bounds.least_share * equal))
            spans = zip(units, pairwise(best_cuts(scores, min(equal, least))), strict=True)
            action = Instance(tuple(Piece(unit, start + a, start + b) for unit, (a, b) in spans))
        actions.append(action)
    return replace(segmentation, actions=tuple(actions))


def best_cuts(scores: Doubles, shortest: int) -> list[int]:
    """The edges that give the highest total, where part `i` earns `scores[end, length, i]`."""
    total, _, parts = scores.shape
    ends, lengths = np.arange(total)[:, None], np.arange(total)
    allowed = (lengths >= shortest) & (lengths <= ends)
    best = np.where(lengths == 0, 0.0, -np.inf)
    choices = []
    for part in range(parts):
        totals = np.where(allowed, best[ends - lengths] + scores[:, :, part], -np.inf)
        best = totals.max(axis=1)
        choices.append(totals.argmax(axis=1))
    cuts = [total - 1]
    for choice in reversed(choices):
        cuts.append(cuts[-1] - int(choice[cuts[-1]]))
    return cuts[::-1]


def mean_movement(old: list[Segmentation], new: list[Segmentation]) -> float:
    """Algorithm 1's delta, in ticks."""
    moves = np.subtract(_transitions(old), _transitions(new))
    return float(np.abs(moves).mean()) if len(moves) else 0.0


def _transitions(segmentations: list[Segmentation]) -> list[int]:
    return [
        piece.start
        for segmentation in segmentations
        for pieces, pinned in segmentation.actions
        if not pinned
        for piece in pieces[1:]
    ]


def _window_scores(head: Head, rows: Rows, start: int, length: int, units: list[int]) -> Doubles:
    """`log p(unit | window)` by the window's end and length, from the parser's own scorer."""
    first = max(0, start - head.before)
    scorer = head.scorer(length, history=0)

    def blocks() -> Iterator[Tables]:
        yield from scorer.push(rows[first : start + length + head.after])
        yield from scorer.finish()

    tables = chain.from_iterable(blocks())
    scores = np.zeros((length + 1, length + 1, len(units)))
    for end, table in enumerate(islice(tables, start - first, start - first + length), 1):
        scores[end] = table[units].T
    return scores
