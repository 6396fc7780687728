"""The maximum-entropy LDL model over mean-pooled ticks.

A window is described by three means: of its own ticks, and of the ticks just before and just
after it. Logits are linear in those, so each tick is projected once, on arrival, and scoring all
the windows that end now costs `O(rho_u * units)` whatever the size of the features.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stream_svp.encoders import RowKind, Rows
from stream_svp.errors import InputError
from stream_svp.numeric import Doubles, Floats, compiled
from stream_svp.scoring import Tables, windows
from stream_svp.scoring.maxent import BLOCK, MaxentHead
from stream_svp.scoring.windows import AFTER, BEFORE, INSIDE

MAX_CONTEXT = 3000

_BLOCK_BYTES = 2**18  # the chart should find the tables still in the processor's cache


@dataclass(frozen=True, eq=False)
class PooledHead(MaxentHead):
    """A feature's three values are its means BEFORE, INSIDE and AFTER the window."""

    before: int
    after: int
    """Ticks of context. Past either end of a stream, its first or last tick stands in."""
    kind: ClassVar[str] = "pooled"
    takes: ClassVar[RowKind] = "vectors"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (0 <= self.before <= MAX_CONTEXT and 0 <= self.after <= MAX_CONTEXT):
            raise InputError(f"context must be 0 to {MAX_CONTEXT} ticks")

    def scorer(self, longest: int, history: int) -> "PooledScorer":
        return PooledScorer(self, longest, history)


class PooledScorer:
    """Scores windows of up to `longest` ticks, and can describe any within `history` ticks."""

    def __init__(self, head: PooledHead, longest: int, history: int) -> None:
        self._head = head
        self._weights = head.weights.reshape(head.features, -1)
        self._prior = head.length_terms(longest).T.astype(np.float32, order="C")
        self._margin = head.before + head.after
        # The ring. Row `before + i` is tick i: the rows ahead of it repeat the first tick.
        self._logits = np.zeros((history + self._margin + BLOCK + 1, 3, head.units), np.float32)
        self._rows = 0
        self._open = np.zeros((2, 2, head.units, longest + 1), np.float32)
        self._scratch = np.zeros((3, max(longest + 1, head.units)), np.float32)
        self._scratch[2, 1:] = 1 / np.arange(1, self._scratch.shape[1])
        block = min(max(_BLOCK_BYTES // self._prior.nbytes, 1), BLOCK)
        self._tables = np.zeros((block, *self._prior.shape), np.float32)

    def push(self, rows: Rows) -> Iterator[Tables]:
        """Take ticks, and yield `log p(unit | last k ticks)` for those whose context is in.

        Each block of tables is overwritten by the next.
        """
        if not len(rows):
            return iter(())
        logits = np.asarray(rows) @ self._weights
        if not self._rows:
            logits = np.pad(logits, ((self._head.before, 0), (0, 0)), "edge")
        return self._append(logits)

    def finish(self) -> Iterator[Tables]:
        last = self._logits[(self._rows - 1) % len(self._logits)].reshape(1, -1)
        return self._append(last.repeat(self._head.after if self._rows else 0, axis=0))

    def log_distribution(self, start: int, end: int) -> Doubles:
        if start < self._rows - len(self._logits):
            raise IndexError(f"tick {start} has left the ring")
        prior = self._prior[:, min(end - start, self._prior.shape[1] - 1)].astype(np.float64)
        return _describe(self._logits, start, end, self._head.before, self._head.after, prior)

    def _append(self, logits: Floats) -> Iterator[Tables]:
        head, tables = self._head, self._tables
        for first in range(0, len(logits), len(tables)):
            block = logits[first : first + len(tables)]
            count = windows.score(
                block,
                ring=self._logits,
                rows=self._rows,
                before=head.before,
                after=head.after,
                prior=self._prior,
                open_windows=self._open,
                scratch=self._scratch,
                tables=tables,
            )
            self._rows += len(block)
            if count:
                yield tables[:count]


@compiled
def _describe(
    ring: Floats, start: int, end: int, before: int, after: int, logits: Doubles
) -> Doubles:
    """Add one window's three means to `logits`, and normalise them."""
    edges = (start, start + before, end + before, end + before + after)
    for part in (BEFORE, INSIDE, AFTER):
        for row in range(edges[part], edges[part + 1]):
            for unit in range(len(logits)):
                logits[unit] += ring[row % len(ring), part, unit] / (edges[part + 1] - edges[part])
    logits -= logits.max()
    logits -= np.log(np.exp(logits).sum())
    return logits
