"""Eq. 4: move the transitions inside each action to where the model likes them best."""

from dataclasses import replace
from itertools import chain, islice, pairwise

import numpy as np

from stream_svp.numeric import Doubles, Floats
from stream_svp.parsing.pooled import PooledHead
from svp_trainer.layout import Layout, Piece

_LONGEST_ACTION = 1500  # steps; the work is quadratic, so a longer one keeps its equal parts


def realign(layout: Layout, vectors: Floats, head: PooledHead, least_share: float) -> Layout:
    """No step shrinks below `least_share` of an equal part."""
    actions = []
    for action in layout.actions:
        start, length = action[0].start, action[-1].end - action[0].start
        if len(action) == 1 or length > _LONGEST_ACTION:
            actions.append(action)
            continue
        units = [piece.unit for piece in action]
        scores = _window_scores(head, vectors, start, length, units)
        scores *= np.arange(length + 1)[:, None]
        cuts = best_cuts(scores, max(1, int(least_share * length / len(action))))
        spans = zip(units, pairwise(cuts), strict=True)
        actions.append(tuple(Piece(unit, start + a, start + b) for unit, (a, b) in spans))
    return replace(layout, actions=tuple(actions))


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


def mean_movement(old: list[Layout], new: list[Layout]) -> float:
    """Algorithm 1's delta, in steps."""
    moves = np.subtract(_transitions(old), _transitions(new))
    return float(np.abs(moves).mean()) if len(moves) else 0.0


def _transitions(layouts: list[Layout]) -> list[int]:
    return [piece.start for each in layouts for action in each.actions for piece in action[1:]]


def _window_scores(
    head: PooledHead, vectors: Floats, start: int, length: int, units: list[int]
) -> Doubles:
    """`log p(unit | window)` by the window's end and length, from the parser's own scorer."""
    first = max(0, start - head.before)
    scorer = head.scorer(length, history=0)
    pushed = (scorer.push(vector) for vector in vectors[first : start + length + head.after])
    tables = chain(chain.from_iterable(pushed), scorer.finish())
    scores = np.zeros((length + 1, length + 1, len(units)))
    for end, table in enumerate(islice(tables, start - first, start - first + length), 1):
        scores[end] = table[:, units]
    return scores
