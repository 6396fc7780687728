"""One grammar with its LDL model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Protocol, Self

import numpy as np

from stream_svp.errors import InputError
from stream_svp.features.familiarity import Profile
from stream_svp.numeric import Floats
from stream_svp.parsing.alerts import Alert
from stream_svp.parsing.chart import Chart
from stream_svp.parsing.correction import error_correcting
from stream_svp.parsing.evidence import Calibration
from stream_svp.parsing.grammar import Grammar
from stream_svp.parsing.tree import Branch
from stream_svp.scoring import Head

LONGEST_SEGMENT = 30.0
"""Seconds. A longer unit is reported in pieces, so that a quiet camera is still heard from."""
MAX_SENSITIVITY = 20.0


@dataclass(frozen=True)
class Tuning:
    """What is particular to one label, beside its rules and weights."""

    sensitivity: float = 0.0
    """Added to the log degree of its units: above 0 it is found more readily."""
    action_calibration: Calibration = field(default_factory=Calibration)
    alert_calibration: Calibration = field(default_factory=Calibration)
    profile: Profile | None = None

    def __post_init__(self) -> None:
        if not abs(self.sensitivity) <= MAX_SENSITIVITY:
            raise InputError(f"a sensitivity must lie within {MAX_SENSITIVITY:g} of 0")


class Objective(Protocol):
    """How the scores of units make the score of a parse, and the confidence of an action."""

    kind: ClassVar[str]
    """Its name in a model file."""
    chart: ClassVar[type[Chart]]

    def length_weights(self, longest: int) -> Floats:
        """What a unit's log degree is multiplied by, for each length from 0 to `longest`."""

    def confidence(self, action: Branch, tuning: Tuning) -> float: ...


@dataclass(frozen=True)
class WeightedSum:
    """Weighted by length, a parse's score does not depend on how finely it cuts the stream."""

    kind: ClassVar[str] = "weighted_sum"
    chart: ClassVar[type[Chart]] = Chart

    def length_weights(self, longest: int) -> Floats:
        return np.arange(longest + 1, dtype=np.float32)

    def confidence(self, action: Branch, tuning: Tuning) -> float:
        return tuning.action_calibration.confidence(action.evidence)


@dataclass(frozen=True, eq=False)
class Track:
    """Labels that exclude each other."""

    grammar: Grammar
    head: Head
    tunings: dict[str, Tuning]
    objective: Objective = field(default_factory=WeightedSum)

    def __post_init__(self) -> None:
        if self.head.units != len(self.grammar.units):
            raise InputError("a track's LDL model and grammar have different units")
        if set(self.tunings) != set(self.grammar.labels):
            raise InputError("a track's tunings and grammar have different labels")

    @cached_property
    def correcting_grammar(self) -> Grammar:
        """What the chart parses with: `grammar`, and rules for the mistakes in its cycles."""
        return error_correcting(self.grammar)

    def cells(self, tick_seconds: float, max_lag: float) -> float:
        """About how many a parser of it keeps, at some 60 bytes each."""
        grammar = self.correcting_grammar
        lanes = {(rule.target, rule.unit, rule.shortest, rule.longest) for rule in grammar.rules}
        rows = len(lanes if self.objective.chart.shares_lanes else grammar.rules) + len(
            grammar.states
        )
        ticks = grammar.longest + (max_lag + LONGEST_SEGMENT) / tick_seconds
        return (rows + len(grammar.units)) * ticks

    def more_sensitive(self, by_label: Mapping[str, float]) -> Self:
        tunings = {
            label: replace(tuning, sensitivity=tuning.sensitivity + by_label.get(label, 0.0))
            for label, tuning in self.tunings.items()
        }
        return replace(self, tunings=tunings)

    def confidence(self, action: Branch) -> float:
        return self.objective.confidence(action, self.tunings[action.label])

    def alert_confidence(self, alert: Alert) -> float:
        return self.tunings[alert.label].alert_calibration.confidence(alert.evidence)
