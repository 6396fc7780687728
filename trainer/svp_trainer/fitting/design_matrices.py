"""The feature matrices of training windows, one for each kind of LDL head."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from stream_svp.numeric import Doubles, Floats, Ints
from stream_svp.paper.chi_squared import ChiSquaredHead, chi_squared_map
from stream_svp.paper.encoders import WordEncoder
from stream_svp.scoring import Head
from stream_svp.scoring.pooled import PooledHead
from stream_svp.scoring.windows import AFTER, BEFORE, INSIDE
from svp_trainer.data.examples import EncodedSet
from svp_trainer.fitting.ldl import Theta
from svp_trainer.training.recipe import Recipe


def make_design(training: EncodedSet, windows: Sequence[Ints], recipe: Recipe) -> "WindowDesign":
    content: PooledDesign | ChiSquaredDesign
    if isinstance(training.encoder, WordEncoder):
        content = ChiSquaredDesign(training.vectors, windows, training.encoder.width)
    else:
        content = PooledDesign(training.vectors, windows, *recipe.context)
    mean_video = np.mean([len(each) for each in training.vectors])
    scale = float(1 / mean_video**2) if recipe.length_prior else 0.0
    starts, ends = np.concatenate(windows).T
    return WindowDesign(content, ends - starts, scale)


class WindowDesign:
    """What is in each window, then `[l, l^2] / Z`. The prior's constant is the model's bias."""

    def __init__(
        self, content: "PooledDesign | ChiSquaredDesign", lengths: Ints, scale: float
    ) -> None:
        self._content = content
        self._scale = scale
        self._lengths: Doubles = scale * np.column_stack([lengths, lengths**2])
        self.shape = (content.shape[0], content.shape[1] + 2)

    def matmat(self, weights: Doubles) -> Doubles:
        return self._content.matmat(weights[:-2]) + self._lengths @ weights[-2:]

    def rmatmat(self, residuals: Doubles) -> Doubles:
        return np.vstack([self._content.rmatmat(residuals), self._lengths.T @ residuals])

    def head(self, theta: Theta) -> Head:
        weights = theta.weights[:-2].reshape(-1, 3, len(theta.bias))
        prior = np.vstack([theta.bias, self._scale * theta.weights[-2:]])
        return self._content.head(weights.astype(np.float32), prior.astype(np.float32))


class ChiSquaredDesign:
    """Each window's word frequencies through the chi-squared map, as a sparse matrix."""

    def __init__(self, words: Sequence[Sequence[Ints]], windows: Sequence[Ints], size: int) -> None:
        by_video = [_word_counts(*pair, size) for pair in zip(words, windows, strict=True)]
        counts = sparse.csr_array(sparse.vstack(by_video))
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


def _word_counts(steps: Sequence[Ints], windows: Ints, size: int) -> Any:
    words, offsets = np.concatenate(steps), np.cumsum([0, *map(len, steps)])
    own = [words[first:last] for first, last in offsets[windows].tolist()]
    columns = np.concatenate([*own, words[:0]])
    counts = sparse.csr_array(
        (np.ones(len(columns)), columns, np.cumsum([0, *map(len, own)])), (len(own), size)
    )
    counts.sum_duplicates()
    return counts


class PooledDesign:
    """Means before, inside and after each window, without forming them.

    Steps are projected first and pooled second, as in the parser, so a window costs the same
    whatever the size of the features.
    """

    def __init__(
        self, vectors: Sequence[Floats], windows: Sequence[Ints], before: int, after: int
    ) -> None:
        self._before, self._after = before, after
        padded = [np.pad(each, ((before, after), (0, 0)), "edge") for each in vectors]
        origins = np.cumsum([before, *map(len, padded)])
        self._steps = np.concatenate(padded)
        starts, ends = np.concatenate([own + origins[n] for n, own in enumerate(windows)]).T
        self.shape = (len(starts), 3 * self._steps.shape[1])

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
            shape=(len(starts), 3 * (len(self._steps) + 1)),
        )
        self._transposed = self._means.T.tocsr()

    def matmat(self, weights: Doubles) -> Doubles:
        logits = self._steps @ weights.reshape(self._steps.shape[1], -1).astype(self._steps.dtype)
        sums = np.cumulative_sum(logits, axis=0, dtype=np.float64, include_initial=True)
        return np.asarray(self._means @ sums.reshape(-1, weights.shape[1]))

    def rmatmat(self, residuals: Doubles) -> Doubles:
        by_sum = (self._transposed @ residuals).reshape(len(self._steps) + 1, -1)
        by_step = np.cumsum(by_sum[:0:-1], axis=0)[::-1].astype(self._steps.dtype)
        return (self._steps.T @ by_step).reshape(self.shape[1], -1).astype(np.float64)

    def head(self, weights: Floats, length_prior: Floats) -> PooledHead:
        return PooledHead(weights, length_prior, self._before, self._after)
