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

from stream_svp.for_trainer.model_parts import Evidence
from stream_svp.numeric import Doubles
from svp_trainer.annotations import Interval
from svp_trainer.spans import (
    as_spans,
    exactly_without,
    joined,
    overlapping,
    overlaps_any,
    paired_in_turn,
)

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
    return list(compress(others, overlaps_any(spans_of(others), _surroundings([interval]))))


def noticed(truth: Sequence[Interval], detected: Sequence[Interval]) -> list[Interval]:
    """The true actions that have a detection near them."""
    return list(compress(truth, overlaps_any(spans_of(truth), _surroundings(detected))))


def false_alerts(
    alerts: Sequence[RaisedAlert], truth: Sequence[Interval], ambiguous: Sequence[Interval]
) -> list[RaisedAlert]:
    """The alerts with no true action near them, except any that touch an ambiguous stretch."""
    excused = joined([_surroundings(truth), spans_of(ambiguous)])
    return list(compress(alerts, ~overlaps_any(_claimed(alerts), excused)))


def count_repeats(alerts: Sequence[RaisedAlert], truth: Sequence[Interval]) -> int:
    """How many alerts near true actions are left over, once each action has been given one."""
    # Taking both sides in the order in which they end pairs as many as can be paired.
    claimed = _claimed(sorted(alerts, key=lambda alert: alert.raised_at))
    around = _surroundings(truth)
    in_order = (
        (rows, actions[np.lexsort((around[actions, 1], rows))])
        for rows, actions in overlapping(claimed, around)
    )
    return int(overlaps_any(claimed, around).sum()) - len(paired_in_turn(in_order))


def stray_seconds(
    detected: Sequence[Interval], truth: Sequence[Interval], ambiguous: Sequence[Interval]
) -> float:
    """The detected time that is neither near a true action nor ambiguous."""
    excused = [(action.start - NEAR_SECONDS, action.end + NEAR_SECONDS) for action in truth]
    excused += [(unsure.start, unsure.end) for unsure in ambiguous]
    claimed = [(detection.start, detection.end) for detection in detected]
    return round(math.fsum(end - start for start, end in exactly_without(claimed, excused)), 6)


def spans_of(intervals: Sequence[Interval]) -> Doubles:
    return as_spans([time for interval in intervals for time in (interval.start, interval.end)])


def _claimed(alerts: Sequence[RaisedAlert]) -> Doubles:
    return as_spans([time for alert in alerts for time in (alert.start, alert.raised_at)])


def _surroundings(intervals: Sequence[Interval]) -> Doubles:
    reach = NEAR_SECONDS + _ROUNDING
    return spans_of(intervals) + as_spans([-reach, reach])
