"""What the maximum-entropy LDL models share, whichever way they describe a window."""

from dataclasses import dataclass

import numpy as np

from stream_svp.errors import InputError
from stream_svp.numeric import Doubles, Floats

BLOCK = 32
"""The most ticks that a scorer takes ahead of the tables that it has given."""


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
