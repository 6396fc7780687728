"""The feature matrices of training windows, one for each kind of LDL head."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from stream_svp.numeric import Doubles, Floats, Ints
from stream_svp.parsing.pooled import AFTER, BEFORE, INSIDE, PooledHead
from svp_trainer.ldl import Theta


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
        values = [sign / (end - start) for start, end in spans.values() for sign in (-1, 1)]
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

    def head(self, theta: Theta) -> PooledHead:
        weights = theta.weights.reshape(self._steps.shape[1], 3, -1).astype(np.float32)
        return PooledHead(weights, theta.bias.astype(np.float32), self._before, self._after)
