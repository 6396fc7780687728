"""What the maximum-entropy LDL models share, whichever way they describe a window."""

from dataclasses import dataclass

import numpy as np

from stream_svp.errors import InputError
from stream_svp.numeric import Doubles, Floats, compiled


@dataclass(frozen=True, eq=False)
class MaxentHead:
    weights: Floats
    """Indexed by feature, then the three values that a window has of it, then unit."""
    length_prior: Floats
    """The weights of `[1, l, l^2]`, by unit."""

    def __post_init__(self) -> None:
        if self.weights.shape[1:] != self.length_prior.shape or self.weights.shape[1:-1] != (3,):
            raise InputError("the LDL weights do not match the units")

    @property
    def features(self) -> int:
        return len(self.weights)

    @property
    def units(self) -> int:
        return int(self.weights.shape[2])

    def length_terms(self, longest: int) -> Doubles:
        """The part of the logits that depends only on the length, from 0 to `longest`."""
        return np.vander(np.arange(longest + 1.0), 3, increasing=True) @ self.length_prior


@compiled
def normalise(table: Doubles, longest: int) -> None:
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
