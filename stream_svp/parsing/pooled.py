"""The maximum-entropy LDL model over mean-pooled steps.

A window is described by three means: of its own steps, and of the steps just before and just
after it. Logits are linear in those, so each step is projected once, on arrival, and scoring all
the windows that end now costs `O(rho_u * units)` whatever the size of the features.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from stream_svp.errors import InputError
from stream_svp.numeric import Doubles, Floats, compiled
from stream_svp.parsing.grammar import MAX_DURATION
from stream_svp.parsing.maxent import MaxentHead, normalise
from stream_svp.parsing.ring import Ring

BEFORE, INSIDE, AFTER = range(3)


@dataclass(frozen=True, eq=False)
class PooledHead(MaxentHead):
    """A feature's three values are its means BEFORE, INSIDE and AFTER the window."""

    before: int
    after: int
    """Steps of context. Past either end of a stream, its first or last step stands in."""
    kind: Literal["pooled"] = "pooled"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (0 <= self.before <= MAX_DURATION and 0 <= self.after <= MAX_DURATION):
            raise InputError(f"context must be 0 to {MAX_DURATION} steps")

    def scorer(self, longest: int, history: int) -> "PooledScorer":
        return PooledScorer(self, longest, history)


class PooledScorer:
    """Scores windows of up to `longest` steps, and can describe any within `history` steps."""

    def __init__(self, head: PooledHead, longest: int, history: int) -> None:
        self._head = head
        self._weights = head.weights.reshape(head.features, -1)
        self._prior = head.length_terms(longest)
        self._longest = longest
        self._margin = head.before + head.after
        # Row `before + i` is step i: the rows ahead of it repeat the first step.
        self._logits = Ring(max(longest, history) + self._margin, (3, head.units))
        self._table = np.zeros((longest + 1, head.units))

    def push(self, vector: Floats) -> Iterator[Doubles]:
        """Take a step. Once its context is in, yield `log p(unit | last k steps)` by k and unit."""
        logits = (vector @ self._weights).reshape(3, -1).astype(np.float64)
        for _ in range(0 if self._logits.count else self._head.before):
            self._logits.append(logits)
        return self._append(logits)

    def finish(self) -> Iterator[Doubles]:
        count = self._logits.count
        for _ in range(self._head.after if count else 0):
            yield from self._append(self._logits.rows(count - 1, count)[0].copy())

    def log_distribution(self, start: int, end: int) -> Doubles:
        table = np.zeros((end - start + 1, self._head.units))
        self._score(start, end, table)
        return table[-1]  # type: ignore[no-any-return]

    def _append(self, logits: Doubles) -> Iterator[Doubles]:
        self._logits.append(logits)
        end = self._logits.count - self._margin
        if end > 0:
            self._score(max(0, end - self._longest), end, self._table)
            yield self._table

    def _score(self, start: int, end: int, table: Doubles) -> None:
        rows = self._logits.rows(start, end + self._margin)
        _window_logits(rows, self._prior, self._head.before, self._head.after, table)
        normalise(table, end - start)


@compiled
def _window_logits(rows: Doubles, prior: Doubles, before: int, after: int, table: Doubles) -> None:
    """Fill `table[k]` with the logits of every window that ends `after` rows before the last."""
    end, units = len(rows) - after, prior.shape[1]
    shared, inside, earlier = np.zeros((3, units))
    for row in range(end, len(rows)):
        for unit in range(units):
            shared[unit] += rows[row, AFTER, unit] / after
    for row in range(end - before, end):
        for unit in range(units):
            earlier[unit] += rows[row, BEFORE, unit]

    for length in range(1, end - before + 1):
        start = end - length
        for unit in range(units):
            inside[unit] += rows[start, INSIDE, unit]
            earlier[unit] += rows[start - before, BEFORE, unit] - rows[start, BEFORE, unit]
            means = shared[unit] + inside[unit] / length + earlier[unit] / max(before, 1)
            table[length, unit] = means + prior[min(length, len(prior) - 1), unit]
