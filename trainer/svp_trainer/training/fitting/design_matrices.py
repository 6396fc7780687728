"""The features of the training windows, as matrices with a row for each window."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy import sparse

from stream_svp.for_trainer.model_parts import AFTER, BEFORE, INSIDE, Head, PooledHead, Rows
from stream_svp.numeric import Doubles, Floats, Ints
from svp_trainer.training.fitting.ldl import DesignMatrix, Theta


class ContentMatrix(DesignMatrix, Protocol):
    """What is in each window, in three columns for each of the encoder's features."""

    def head(self, weights: Floats, length_prior: Floats) -> Head: ...


class WindowMatrix:
    """What is in each window, then `[l, l^2] / Z`. The prior's constant is the model's bias."""

    def __init__(
        self, content: ContentMatrix, windows: Sequence[Ints], length_scale: float
    ) -> None:
        """`length_scale` is 1 / Z. With 0, a window's length says nothing of its label."""
        starts, ends = np.concatenate(windows).T
        lengths = ends - starts
        self._content = content
        self._scale = length_scale
        self._lengths: Doubles = length_scale * np.column_stack([lengths, lengths**2])
        self.shape = (content.shape[0], content.shape[1] + 2)

    def matmat(self, weights: Doubles) -> Doubles:
        return self._content.matmat(weights[:-2]) + self._lengths @ weights[-2:]

    def rmatmat(self, residuals: Doubles) -> Doubles:
        return np.vstack([self._content.rmatmat(residuals), self._lengths.T @ residuals])

    def head(self, theta: Theta) -> Head:
        weights = theta.weights[:-2].reshape(-1, 3, len(theta.bias))
        prior = np.vstack([theta.bias, self._scale * theta.weights[-2:]])
        return self._content.head(weights.astype(np.float32), prior.astype(np.float32))


class PooledMatrix:
    """Means before, inside and after each window, without forming them.

    Ticks are projected first and pooled second, as in the parser, so a window costs the same
    whatever the size of the features.
    """

    def __init__(
        self, vectors: Sequence[Rows], windows: Sequence[Ints], before: int, after: int
    ) -> None:
        self._before, self._after = before, after
        padded = [np.pad(np.asarray(rows), ((before, after), (0, 0)), "edge") for rows in vectors]
        origins = np.cumsum([before, *map(len, padded)])
        self._ticks = np.concatenate(padded)
        shifted = [spans + origin for spans, origin in zip(windows, origins, strict=False)]
        starts, ends = np.concatenate(shifted).T
        self.shape = (len(starts), 3 * self._ticks.shape[1])

        # A mean is the difference of two prefix sums, over its length.
        spans = {
            BEFORE: (starts - before, starts),
            INSIDE: (starts, ends),
            AFTER: (ends, ends + after),
        }
        columns = [3 * edge + part for part, span in spans.items() for edge in span]
        values = [
            sign / np.maximum(end - start, 1) for start, end in spans.values() for sign in (-1, 1)
        ]
        rows = np.tile(np.arange(len(starts)), len(columns))
        self._means = sparse.csr_array(
            (np.concatenate(values), (rows, np.concatenate(columns))),
            shape=(len(starts), 3 * (len(self._ticks) + 1)),
        )
        self._transposed = self._means.T.tocsr()

    def matmat(self, weights: Doubles) -> Doubles:
        logits = self._ticks @ weights.reshape(self._ticks.shape[1], -1).astype(self._ticks.dtype)
        sums = np.cumulative_sum(logits, axis=0, dtype=np.float64, include_initial=True)
        return np.asarray(self._means @ sums.reshape(-1, weights.shape[1]))

    def rmatmat(self, residuals: Doubles) -> Doubles:
        by_sum = (self._transposed @ residuals).reshape(len(self._ticks) + 1, -1)
        by_tick = np.cumsum(by_sum[:0:-1], axis=0)[::-1].astype(self._ticks.dtype)
        return np.asarray((self._ticks.T @ by_tick).reshape(self.shape[1], -1), np.float64)

    def head(self, weights: Floats, length_prior: Floats) -> PooledHead:
        return PooledHead(weights, length_prior, self._before, self._after)
