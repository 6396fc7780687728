"""One grammar with its LDL model, and the parse of one stream by them."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Discriminator

from stream_svp.errors import InputError
from stream_svp.numeric import Doubles, Floats, vectorised
from stream_svp.parsing.alerts import Alert, Alerts, Confirmation, Withdrawal
from stream_svp.parsing.chart import Chart, Run, Search
from stream_svp.parsing.chi_squared import ChiSquaredHead
from stream_svp.parsing.grammar import Grammar
from stream_svp.parsing.maxent import Tables
from stream_svp.parsing.pooled import PooledHead
from stream_svp.parsing.tree import Branch, Leaf, Tree

LONGEST_SEGMENT = 30.0
"""Seconds. A longer unit is reported in pieces, so that a quiet camera is still heard from."""
MAX_SENSITIVITY = 20.0

# The lead at which an action is called, for each step of max_lag: one setting moves both waits.
_ALERT_LEAD = 0.1
_GLANCE = 0.64  # seconds

Head = PooledHead | ChiSquaredHead
Finding = Leaf | Alert | Confirmation | Withdrawal


@dataclass(frozen=True)
class Tuning:
    """What is particular to one label, beside its rules and weights."""

    sensitivity: float = 0.0
    """Added to the log degree of its units: above 0 it is found more readily."""
    calibration: tuple[float, float, float] = (0.0, 1.0, 0.0)
    """The log odds of its confidence: a constant, and the weights of an action's evidence."""
    alert_confidence: float = 0.5
    """The share of its alerts that came true on held-out footage."""

    def __post_init__(self) -> None:
        if not abs(self.sensitivity) <= MAX_SENSITIVITY:
            raise InputError(f"a sensitivity must lie within {MAX_SENSITIVITY:g} of 0")
        if not (all(map(math.isfinite, self.calibration)) and 0 <= self.alert_confidence <= 1):
            raise InputError("a label's calibration is impossible")


@dataclass(frozen=True, eq=False)
class Track:
    """Labels that exclude each other."""

    grammar: Grammar
    head: Annotated[Head, Discriminator("kind")]
    tunings: dict[str, Tuning]
    running_mean: bool = False
    """Maximise Eq. 6, and take the paper's confidence, in place of length-weighted sums."""

    def __post_init__(self) -> None:
        if self.head.units != len(self.grammar.units):
            raise InputError("a track's LDL model and grammar have different units")
        if set(self.tunings) != set(self.grammar.labels):
            raise InputError("a track's tunings and grammar have different labels")

    def cells(self, step_seconds: float, max_lag: float) -> float:
        """About how many a parser of it keeps, at some 60 bytes each."""
        grammar = self.grammar
        lanes = {(rule.target, rule.unit, rule.shortest, rule.longest) for rule in grammar.rules}
        rows = len(grammar.rules if self.running_mean else lanes) + len(grammar.states)
        steps = grammar.longest + (max_lag + LONGEST_SEGMENT) / step_seconds
        return (rows + len(grammar.units)) * steps

    def more_sensitive(self, by_label: Mapping[str, float]) -> Self:
        tunings = {
            label: replace(own, sensitivity=own.sensitivity + by_label.get(label, 0.0))
            for label, own in self.tunings.items()
        }
        return replace(self, tunings=tunings)

    def confidence(self, action: Branch) -> float:
        if self.running_mean:
            return math.exp(action.mean_score)
        log_odds = np.dot(self.tunings[action.label].calibration, (1, *action.evidence))
        return (1 + math.tanh(log_odds / 2)) / 2


class TrackParser:
    """Window scores, chart, tree and alerts, joined."""

    def __init__(self, track: Track, step_seconds: float, beam: float, max_lag: float) -> None:
        grammar = track.grammar
        lag, longest_leaf = (
            max(1, int(each / step_seconds + 1e-6)) for each in (max_lag, LONGEST_SEGMENT)
        )
        self._scorer = track.head.scorer(grammar.longest, history=longest_leaf + lag + 1)
        self._chart = Chart(grammar, Search(lag, beam), track.running_mean)
        self._tree = Tree(grammar, self._scorer.log_distribution, longest_leaf)
        self._glance = max(1, round(_GLANCE / step_seconds))
        self._alerts = Alerts(_ALERT_LEAD * lag)
        self._labels = [unit.label for unit in grammar.units]
        tunings = [track.tunings.get(label or "", Tuning()) for label in self._labels]
        self._sensitivity = np.array([each.sensitivity for each in tunings], np.float32)
        # Weighted by length, a parse's score does not depend on how finely it cuts the stream.
        lengths = np.arange(grammar.longest + 1, dtype=np.float32)
        self._weights = np.ones_like(lengths) if track.running_mean else lengths
        self._look_ahead = track.head.after
        self._pushed = 0

    def push(self, vectors: Any) -> list[tuple[int, Finding]]:
        """Take steps, as the model's encoder gives them. A finding names the one behind it."""
        offset = self._look_ahead - self._pushed - 1
        self._pushed += len(vectors)
        return [(now + offset, own) for now, own in self._advance(self._scorer.push(vectors))]

    def finish(self) -> list[Finding]:
        findings = [finding for _, finding in self._advance(self._scorer.finish())]
        return findings + self._settle(self._chart.finish(), ending=True)

    def outlook(self) -> tuple[int, Doubles] | None:
        """The label distribution of the last moments that have been scored, and their middle."""
        now = self._chart.now
        if not now:
            return None
        start = max(now - self._glance, 0)
        return (start + now) // 2, np.exp(self._scorer.log_distribution(start, now))

    def _advance(self, blocks: Iterable[Tables]) -> Iterator[tuple[int, Finding]]:
        chart = self._chart
        for tables in blocks:
            weigh(tables, self._sensitivity, self._weights)
            runs: dict[int, list[Run]] = {}
            for run in chart.advance(tables):
                runs.setdefault(run.decided, []).append(run)
            for now, (unit, start, margin) in enumerate(chart.leads(), chart.now - len(tables) + 1):
                findings = self._settle(runs[now], ending=False) if now in runs else []
                if label := self._labels[unit]:
                    findings += self._alerts.lead(now, label, start, margin)
                for finding in findings:
                    yield now, finding

    def _settle(self, runs: list[Run], ending: bool) -> list[Finding]:
        findings: list[Finding] = []
        for run in runs:
            for node in self._tree.grow(run, ending and run.end == run.decided):
                if isinstance(node, Branch):
                    findings += self._alerts.confirm(run.decided, node)
                else:
                    findings.append(node)
        if runs:
            findings += self._alerts.withdraw(runs[-1].end, self._tree.under_way)
        return findings


@vectorised
def weigh(tables: Tables, sensitivity: Floats, weights: Floats) -> None:
    """Turn log degrees into what the chart adds up, in place."""
    for step in range(len(tables)):
        for unit in range(len(sensitivity)):
            row = tables[step, unit]
            for length in range(len(row)):
                row[length] = (row[length] + sensitivity[unit]) * weights[length]
