"""What the confidence of an alert or an action rests on, and how it is reckoned."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from stream_svp.errors import InputError

_SUREST = 1e-4  # how near a degree may come to 0 or 1


class Evidence(NamedTuple):
    """For one label, over some ticks."""

    ticks: int = 0
    support: float = 0.0
    """The degree of the label's units, summed over the ticks."""
    familiarity: float = 0.0
    """Their likeness to the label's examples, summed in the same way."""

    def joined(self, more: "Evidence") -> "Evidence":
        return Evidence(
            self.ticks + more.ticks,
            self.support + more.support,
            self.familiarity + more.familiarity,
        )

    @property
    def log_odds(self) -> float:
        """Of the mean degree."""
        degree = min(max(self.support / self.ticks, _SUREST), 1 - _SUREST)
        return math.log(degree / (1 - degree))


@dataclass(frozen=True)
class Calibration:
    """A logistic function of the evidence, fitted to held-out detections."""

    intercept: float = 0.0
    by_log_odds: float = 1.0
    by_log_length: float = 0.0
    longest: float = math.inf
    """Ticks. No example was longer, so going on for longer adds no confidence."""

    def __post_init__(self) -> None:
        weights = (self.intercept, self.by_log_odds, self.by_log_length)
        if not (all(map(math.isfinite, weights)) and self.longest >= 1):
            raise InputError("a label's calibration is impossible")

    def confidence(self, evidence: Evidence) -> float:
        log_odds = self.intercept + self.by_log_odds * evidence.log_odds
        log_odds += self.by_log_length * math.log(min(evidence.ticks, self.longest))
        return (1 + math.tanh(log_odds / 2)) / 2 * evidence.familiarity / evidence.ticks
