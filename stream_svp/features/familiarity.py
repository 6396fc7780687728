"""How much some ticks resemble a label's training examples.

A label distribution says only which unit fits best. Input unlike any example gets a near-certain
one all the same, since logits grow with distance. So confidence is scaled by this as well.
"""

from dataclasses import dataclass

import numpy as np

from stream_svp.errors import InputError
from stream_svp.numeric import Doubles, Floats

_LARGEST = 20.0  # deviations; one value that was always still must not decide alone
_FALL_OFF = np.log(1.5)  # a tick this far past a limit counts for 1/e


@dataclass(frozen=True, eq=False)
class Profile:
    """Generous limits on the observed values of one label, in deviations."""

    centre: Floats
    deviation: Floats
    """Of each value, over all the training footage."""
    farthest: float
    """From the centre."""
    least_change: float
    most_change: float
    """From one tick to the next."""

    def __post_init__(self) -> None:
        ordered = 0 <= self.least_change <= self.most_change
        shaped = self.centre.ndim == 1 and self.centre.shape == self.deviation.shape
        if not (ordered and shaped and min(self.farthest, self.most_change, *self.deviation) > 0):
            raise InputError("a label's profile is impossible")

    def familiarity(self, values: Floats) -> float:
        """1 if all these consecutive ticks are within the limits, and less as they depart."""
        excess = sizes(values - self.centre, self.deviation) / self.farthest
        change = sizes(np.diff(values, axis=0), self.deviation) + 1e-12
        by_change = np.maximum(change / self.most_change, self.least_change / change)
        if len(by_change):
            excess = np.maximum(excess, np.append(by_change[0], by_change))
        return float(np.exp(-np.square(np.log(np.maximum(excess, 1)) / _FALL_OFF)).mean())


def sizes(differences: Floats, deviation: Floats) -> Doubles:
    """The length of each row, in deviations."""
    scaled = np.clip(differences / deviation, -_LARGEST, _LARGEST)
    return np.asarray(np.linalg.norm(scaled, axis=1), np.float64)
