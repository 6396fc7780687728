"""Scores as the person who gets the alerts sees them: was I told, and how often for nothing?

These ask only that a detection or an alert comes near a true action. That is easy to satisfy with
one endless detection, or with a burst of alerts, so `stray_seconds` and `count_repeats` measure
those two habits. Each function here takes the intervals of one label in one video.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from stream_svp.for_trainer.model_parts import Evidence
from stream_svp.numeric import Doubles
from svp_trainer.annotations import Interval
from svp_trainer.spans import as_spans, exactly_without

NEAR_SECONDS = 1.0
_ROUNDING = 1e-6  # 2.2 - 1.2 is a little over 1 in floating point


@dataclass(frozen=True, slots=True)
class RaisedAlert:
    """A `started` event. It says that an action has been under way from `start` to `raised_at`."""

    label: str
    start: float
    raised_at: float
    confidence: float | None
    confirmed: bool
    """Whether it became an action. If not, it was withdrawn."""
    evidence: Evidence = field(default_factory=Evidence)


def near(interval: Interval, others: Sequence[Interval]) -> list[Interval]:
    """Those of the others that overlap this interval, or come within `NEAR_SECONDS` of it."""
    return list(compress(others, _is_near(_spans(others), interval.start, interval.end)))


def noticed(truth: Sequence[Interval], detected: Sequence[Interval]) -> list[Interval]:
    """The true actions that have a detection near them."""
    spans = _spans(detected)
    return [action for action in truth if _is_near(spans, action.start, action.end).any()]


def false_alerts(
    alerts: Sequence[RaisedAlert], truth: Sequence[Interval], ambiguous: Sequence[Interval]
) -> list[RaisedAlert]:
    """The alerts with no true action near them, except any that touch an ambiguous stretch."""
    spans = _spans(truth)
    return [
        alert
        for alert in alerts
        if not _is_near(spans, alert.start, alert.raised_at).any()
        and not any(
            unsure.start < alert.raised_at and alert.start < unsure.end for unsure in ambiguous
        )
    ]


def count_repeats(alerts: Sequence[RaisedAlert], truth: Sequence[Interval]) -> int:
    """How many alerts near true actions are left over, once each action has been given one."""
    # Taking both sides in the order in which they end pairs as many as can be paired.
    spans = _spans(sorted(truth, key=lambda action: action.end))
    free = np.ones(len(spans), bool)
    repeats = 0
    for alert in sorted(alerts, key=lambda alert: alert.raised_at):
        nearby = _is_near(spans, alert.start, alert.raised_at)
        if (nearby & free).any():
            free[(nearby & free).argmax()] = False
        elif nearby.any():
            repeats += 1
    return repeats


def stray_seconds(
    detected: Sequence[Interval], truth: Sequence[Interval], ambiguous: Sequence[Interval]
) -> float:
    """The detected time that is neither near a true action nor ambiguous."""
    excused = [(action.start - NEAR_SECONDS, action.end + NEAR_SECONDS) for action in truth]
    excused += [(unsure.start, unsure.end) for unsure in ambiguous]
    claimed = [(detection.start, detection.end) for detection in detected]
    return round(math.fsum(end - start for start, end in exactly_without(claimed, excused)), 6)


def _spans(intervals: Sequence[Interval]) -> Doubles:
    return as_spans([(interval.start, interval.end) for interval in intervals])


def _is_near(spans: Doubles, start: float, end: float) -> NDArray[np.bool_]:
    reach = NEAR_SECONDS + _ROUNDING
    return (spans[:, 0] <= end + reach) & (spans[:, 1] >= start - reach)
