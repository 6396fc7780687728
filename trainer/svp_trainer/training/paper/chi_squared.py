"""The design matrix of the paper's bag of words."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from stream_svp.encoders import Rows
from stream_svp.numeric import Doubles, Floats, Ints
from stream_svp.paper.chi_squared import ChiSquaredHead, chi_squared_map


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
