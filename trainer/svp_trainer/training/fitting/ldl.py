"""Fit the maximum-entropy model `p(y | x) = softmax(theta x)` to label distributions."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.optimize import minimize
from scipy.special import xlogy

from stream_svp.numeric import Doubles, Floats


class DesignMatrix(Protocol):
    """The windows' feature matrix, which need not exist as an array."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def matmat(self, weights: Doubles, /) -> Doubles:
        """`X @ weights`."""

    def rmatmat(self, residuals: Doubles, /) -> Doubles:
        """`X.T @ residuals`."""


class Theta(NamedTuple):
    weights: Doubles
    bias: Doubles


@dataclass(frozen=True)
class Problem:
    """The weighted mean KL divergence from the targets, plus an L2 penalty on the weights."""

    matrix: DesignMatrix
    targets: Floats
    importance: Doubles
    """A weight for each window; they sum to 1."""
    penalty: float

    def loss_and_gradient(self, flat: Doubles) -> tuple[float, Doubles]:
        theta = self.unflatten(flat)
        # By unit, then window: NumPy reduces across long rows far faster than along short ones.
        logits = np.ascontiguousarray((self.matrix.matmat(theta.weights) + theta.bias).T)
        logits -= logits.max(axis=0)
        degrees = np.exp(logits)
        totals = degrees.sum(axis=0)
        cross_entropy = self.importance @ np.log(totals) - np.vdot(self._weighted, logits)
        residuals = degrees * (self.importance / totals) - self._weighted

        loss = cross_entropy - self._entropy + self.penalty / 2 * np.square(theta.weights).sum()
        slope = self.matrix.rmatmat(residuals.T) + self.penalty * theta.weights
        return float(loss), np.concatenate([slope.ravel(), residuals.sum(axis=1)])

    def unflatten(self, flat: Doubles) -> Theta:
        rows = flat.reshape(self.matrix.shape[1] + 1, -1)
        return Theta(rows[:-1], rows[-1])

    def solve(self, iterations: int, start: Theta | None = None, tolerance: float = 1e-5) -> Theta:
        size = (self.matrix.shape[1] + 1) * self.targets.shape[1]
        result = minimize(
            self.loss_and_gradient,
            np.vstack(start).ravel() if start else np.zeros(size),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": iterations, "ftol": tolerance, "gtol": tolerance / 100},
        )
        return self.unflatten(result.x)

    @cached_property
    def _weighted(self) -> Doubles:
        return np.ascontiguousarray(self.targets.T * self.importance)

    @cached_property
    def _entropy(self) -> float:
        return -float(xlogy(self._weighted, self.targets.T).sum())


def balanced(targets: Floats, strength: float) -> tuple[Floats, Doubles]:
    """Count rare units more: 0 leaves them as they are, and 1 makes all units count alike.

    Returns the tilted distributions, and each window's importance.
    """
    tilted = targets * (targets.mean(axis=0) + 1e-4) ** -strength
    totals = tilted.sum(axis=1, dtype=np.float64)
    return (tilted / totals[:, None]).astype(np.float32), totals / totals.sum()
