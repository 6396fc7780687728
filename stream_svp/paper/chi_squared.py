"""The paper's LDL model: a bag of words through the explicit chi-squared map, and a length prior.

The map (Vedaldi and Zisserman, with two sample steps) is not linear, but it is homogeneous. With
`r = sqrt(L h)`, `c = f r cos(L ln h)` and `s = f r sin(L ln h)` for each word's count `h`, and `N`
the total count:

    A = r . W0      B = c . Wc + s . Ws      C = s . Wc - c . Ws
    logits = (A + cos(L ln N) B + sin(L ln N) C) / sqrt(N)

So each open window keeps `A`, `B` and `C`, and a new frame touches only its own words.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from stream_svp.encoders import RowKind, Rows
from stream_svp.numeric import Doubles, Ints, compiled
from stream_svp.scoring import Tables
from stream_svp.scoring.maxent import MaxentHead

INTERVAL = 0.5
"""The map's sample interval, L."""


def chi_squared_map(values: Doubles) -> Doubles:
    """Each value's `r`, `c` and `s`, along a new last axis."""
    root = np.sqrt(INTERVAL * values)
    phase = INTERVAL * np.log(np.where(values > 0, values, 1))
    factor = np.sqrt(2 / np.cosh(np.pi * INTERVAL))
    return np.stack([root, factor * root * np.cos(phase), factor * root * np.sin(phase)], axis=-1)


@dataclass(frozen=True, eq=False)
class ChiSquaredHead(MaxentHead):
    """A feature is a word, and its three values are `r`, `c` and `s`."""

    kind: ClassVar[str] = "chi_squared"
    takes: ClassVar[RowKind] = "words"

    @property
    def before(self) -> int:
        return 0

    @property
    def after(self) -> int:
        return 0

    def scorer(self, longest: int, history: int) -> "ChiSquaredScorer":
        return ChiSquaredScorer(self, longest, history)


class ChiSquaredScorer:
    """Scores windows of up to `longest` ticks, and can describe any within `history` ticks."""

    def __init__(self, head: ChiSquaredHead, longest: int, history: int) -> None:
        self._weights = head.weights.astype(np.float64)
        self._prior = head.length_terms(longest)
        self._recent: deque[Ints] = deque(maxlen=history)
        self._now = 0
        # The window that starts at tick i has the slot i % longest.
        self._counts = np.zeros((longest, head.features), np.int32)
        self._totals = np.zeros(longest, np.int64)
        self._sums = np.zeros((longest, 3, head.units))
        self._table = np.zeros((longest + 1, head.units))

    def push(self, rows: Rows) -> Iterator[Tables]:
        """Take each tick's words, and yield `log p(unit | last k ticks)`."""
        return map(self._score, rows)

    def _score(self, words: Ints) -> Tables:
        self._recent.append(words)
        self._now += 1
        largest = int(self._totals.max()) + len(words)
        gains, factors = _look_ups(1 << largest.bit_length())
        _add_words(self._now, words, self._weights, gains, self._counts, self._totals, self._sums)
        _window_logits(self._now, self._totals, self._sums, factors, self._prior, self._table)
        _normalise(self._table, min(self._now, len(self._totals)))
        return self._table.T[None].copy()

    def finish(self) -> Iterator[Tables]:
        return iter([])

    def log_distribution(self, start: int, end: int) -> Doubles:
        first = self._now - len(self._recent)
        words = np.concatenate(list(islice(self._recent, start - first, end - first)))
        present, counts = np.unique(words, return_counts=True)
        mapped = chi_squared_map(counts / len(words))
        logits = np.tensordot(mapped, self._weights[present])
        logits += self._prior[min(end - start, len(self._prior) - 1)]
        return np.asarray(logits - np.logaddexp.reduce(logits))


@cache
def _look_ups(size: int) -> tuple[Doubles, Doubles]:
    """By count, what one more adds to `r`, `c` and `s`; and by total, the factors of A, B, C."""
    gains = np.diff(chi_squared_map(np.arange(size + 1.0)), axis=0)
    totals = np.arange(size).clip(1)
    phase = INTERVAL * np.log(totals)
    factors = np.column_stack([np.ones(size), np.cos(phase), np.sin(phase)])
    return gains, factors / np.sqrt(totals)[:, None]


@compiled
def _add_words(
    now: int,
    words: Ints,
    weights: Doubles,
    gains: Doubles,
    counts: NDArray[np.int32],
    totals: Ints,
    sums: Doubles,
) -> None:
    newest = (now - 1) % len(totals)
    counts[newest], totals[newest], sums[newest] = 0, 0, 0
    for slot in range(min(now, len(totals))):
        totals[slot] += len(words)
        for word in words:
            count = counts[slot, word]
            counts[slot, word] = count + 1
            r, c, s = gains[count, 0], gains[count, 1], gains[count, 2]
            for unit in range(sums.shape[2]):
                cosine, sine = weights[word, 1, unit], weights[word, 2, unit]
                sums[slot, 0, unit] += r * weights[word, 0, unit]
                sums[slot, 1, unit] += c * cosine + s * sine
                sums[slot, 2, unit] += s * cosine - c * sine


@compiled
def _window_logits(
    now: int, totals: Ints, sums: Doubles, factors: Doubles, prior: Doubles, table: Doubles
) -> None:
    units = table.shape[1]
    for length in range(1, min(now, len(totals)) + 1):
        slot = (now - length) % len(totals)
        for unit in range(units):
            logit = prior[length, unit]
            for part in range(3):
                logit += factors[totals[slot], part] * sums[slot, part, unit]
            table[length, unit] = logit


@compiled
def _normalise(table: Doubles, longest: int) -> None:
    """Turn the logits of lengths 1 to `longest` into log degrees, in place."""
    units = table.shape[1]
    for length in range(1, longest + 1):
        top, total = -np.inf, 0.0
        for unit in range(units):
            top = max(top, table[length, unit])
        for unit in range(units):
            total += np.exp(table[length, unit] - top)
        normaliser = top + np.log(total)
        for unit in range(units):
            table[length, unit] -= normaliser
