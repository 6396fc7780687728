"""How well detections match the truth."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise, starmap
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np

from stream_svp.for_trainer.model_parts import Evidence
from stream_svp.numeric import Ints
from svp_trainer.annotations import Interval
from svp_trainer.annotations.records import name_key
from svp_trainer.evaluation import noticing, segmental
from svp_trainer.evaluation.noticing import RaisedAlert, spans_of
from svp_trainer.spans import overlapping, overlaps_any, paired_in_turn

IOUS = (0.3, 0.4, 0.5, 0.6, 0.7)
USUAL_IOU = 0.4


@dataclass(frozen=True, slots=True)
class Detection(Interval):
    """An action from the parser, with details that a file of predictions does not have."""

    alerted_at: float | None = None
    """When its `started` was raised."""
    completed_at: float | None = None
    """When its `action` was decided; None if the stream's end cut it short."""
    evidence: Evidence = field(default_factory=Evidence)


@dataclass(frozen=True)
class Outcome:
    """One video's truth, and what was detected in it."""

    truth: Sequence[Interval]
    detected: Sequence[Interval]
    seconds: float | None = None
    """The video's length, if it is known."""
    ambiguous: Sequence[Interval] = ()
    """A false alarm that touches one of these is not counted."""
    alerts: Sequence[RaisedAlert] | None = None
    """Every `started`, withdrawn or not. None for detections that come without alerts."""
    start: float = 0.0
    trained_on: bool | None = None
    """Whether the model learned from this very recording, if that is known."""

    @property
    def raised(self) -> Sequence[RaisedAlert]:
        """The alerts that reach a user. A detection that comes without one is itself the alert."""
        if self.alerts is not None:
            return self.alerts
        return [
            RaisedAlert(found.label, found.start, found.end, found.confidence, confirmed=True)
            for found in self.detected
        ]

    @property
    def withdrawn(self) -> list[str]:
        """The label of each alert that was withdrawn."""
        return [alert.label for alert in self.alerts or () if not alert.confirmed]

    def by_label(self) -> list["Outcome"]:
        """One outcome for each label that occurs in this one."""
        return [self.only(label) for label in labels_in([self])]

    def only(self, label: str) -> "Outcome":
        key = name_key(label)
        return replace(
            self,
            truth=[action for action in self.truth if name_key(action.label) == key],
            detected=[found for found in self.detected if name_key(found.label) == key],
            alerts=self.alerts and [alert for alert in self.alerts if name_key(alert.label) == key],
        )


class Match(NamedTuple):
    detected: Interval
    truth: Interval | None


def labels_in(outcomes: Sequence[Outcome]) -> list[str]:
    """Every label in the truth, the detections or the alerts. The truth's spelling wins."""
    spellings = [alert.label for outcome in outcomes for alert in outcome.alerts or ()]
    spellings += [found.label for outcome in outcomes for found in outcome.detected]
    spellings += [action.label for outcome in outcomes for action in outcome.truth]
    names = {name_key(label): label for label in spellings}
    return [names[key] for key in sorted(names)]


def matches(outcomes: Sequence[Outcome], least_iou: float = USUAL_IOU) -> list[Match]:
    """Each detection, with the true action that it finds, or with None."""
    parts = (part for outcome in outcomes for part in outcome.by_label())
    return [pair for part in parts for pair in _match(part, least_iou)]


def _match(outcome: Outcome, least_iou: float) -> Iterator[Match]:
    """ActivityNet's rule: surest first, each takes the free truth that it overlaps best."""
    ranked = sorted(outcome.detected, key=_doubt)
    detected, true = spans_of(ranked), spans_of(outcome.truth)

    def best_first(rows: Ints, actions: Ints) -> tuple[Ints, Ints]:
        (starts, ends), (true_starts, true_ends) = detected[rows].T, true[actions].T
        shared = np.minimum(ends, true_ends) - np.maximum(starts, true_starts)
        ious = shared / (true_ends - true_starts + (ends - starts) - shared)
        order = np.lexsort((actions, -ious, rows))
        order = order[ious[order] >= least_iou]
        return rows[order], actions[order]

    found = paired_in_turn(starmap(best_first, overlapping(detected, true)))
    is_excused = overlaps_any(detected, spans_of(outcome.ambiguous))
    for row, detection in enumerate(ranked):
        if row in found:
            yield Match(detection, outcome.truth[found[row]])
        elif not is_excused[row]:
            yield Match(detection, None)


def average_precision(pairs: Sequence[Match], truths: int) -> float:
    """Area under the interpolated precision-recall curve. Tied confidences make one point."""
    if not pairs or not truths:
        return 0.0
    ranked = sorted(pairs, key=lambda pair: _doubt(pair.detected))
    hits = np.cumsum([pair.truth is not None for pair in ranked])
    doubts = np.array([_doubt(pair.detected) for pair in ranked])
    points = np.flatnonzero(np.append(np.diff(doubts) != 0, True))
    precision = np.maximum.accumulate((hits[points] / (points + 1))[::-1])[::-1]
    return float(precision @ np.diff(hits[points], prepend=0) / truths)


def seconds_in_error(outcome: Outcome) -> float:
    """How long the labels that are detected differ from those that are true."""
    changes: dict[float, list[tuple[int, str, int]]] = defaultdict(list)
    for side, intervals in enumerate((outcome.truth, outcome.detected, outcome.ambiguous)):
        for interval in intervals:
            changes[interval.start].append((side, name_key(interval.label), 1))
            changes[interval.end].append((side, name_key(interval.label), -1))
    true, detected, ambiguous = under_way = [Counter[str]() for _ in range(3)]
    wrong = 0.0
    for time, until in pairwise(sorted(changes)):
        for side, label, change in changes[time]:
            under_way[side][label] += change
        if set(+true) != set(+detected) and not +ambiguous:
            wrong += until - time
    return wrong


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Scores over the pooled detections, as fractions. mAP is over the labels that have truth."""
    labels: dict[str, dict[str, Any]] = {}
    runs = [segmental.runs_of(video.truth, video.detected, video.ambiguous) for video in outcomes]
    runs_by_label = {label: [video.only(label) for video in runs] for label in labels_in(outcomes)}
    for label, label_runs in runs_by_label.items():
        of_label = [outcome.only(label) for outcome in outcomes]
        truths = sum(len(outcome.truth) for outcome in of_label)
        ap = {str(iou): average_precision(matches(of_label, iou), truths) for iou in IOUS}
        labels[label] = {**_alert_scores(of_label), "ap": ap, **_timing_scores(of_label)}
        labels[label]["f1_at"] = segmental.f1_at_overlaps(label_runs)
    true_aps = [row["ap"] for row in labels.values() if row["found"] + row["missed"]]
    mean_ap = {str(iou): fmean([ap[str(iou)] for ap in true_aps] or [0]) for iou in IOUS}
    known = [outcome.trained_on for outcome in outcomes if outcome.trained_on is not None]
    return {
        "clips": len(outcomes),
        "training_clips": sum(known) if known else None,
        **_alert_scores(outcomes),
        "map": mean_ap,
        **_timing_scores(outcomes),
        "edit": segmental.edit_score(runs),
        "f1_at": segmental.f1_at_overlaps(list(chain.from_iterable(runs_by_label.values()))),
        "labels": labels,
    }


def _alert_scores(outcomes: Sequence[Outcome]) -> dict[str, float | None]:
    """Scores that ask only for a detection or an alert to be near a true action."""
    parts = [part for outcome in outcomes for part in outcome.by_label()]
    false_alerts = [
        alert
        for part in parts
        for alert in noticing.false_alerts(part.raised, part.truth, part.ambiguous)
    ]
    seconds = sum(outcome.seconds or 0 for outcome in outcomes)
    return {
        "noticed": sum(len(noticing.noticed(part.truth, part.detected)) for part in parts),
        "false_alerts": len(false_alerts),
        "false_alerts_per_hour": 3600 * len(false_alerts) / seconds if seconds else None,
        "false_alerts_withdrawn": sum(not alert.confirmed for alert in false_alerts),
        "repeated_alerts": sum(noticing.count_repeats(part.raised, part.truth) for part in parts),
        "stray_seconds": sum(
            noticing.stray_seconds(part.detected, part.truth, part.ambiguous) for part in parts
        ),
        "seconds": seconds or None,
    }


def _timing_scores(outcomes: Sequence[Outcome]) -> dict[str, float | None]:
    """Scores at the usual IoU. One that cannot be known, such as a rate with no video, is None."""
    pairs = matches(outcomes)
    hits = [(pair.detected, pair.truth) for pair in pairs if pair.truth]
    truths, false_alarms = sum(len(outcome.truth) for outcome in outcomes), len(pairs) - len(hits)
    seconds = sum(outcome.seconds or 0 for outcome in outcomes)
    parsed = [
        found for outcome in outcomes for found in outcome.detected if isinstance(found, Detection)
    ]
    withdrawn = sum(len(outcome.withdrawn) for outcome in outcomes)
    return {
        "f1": 2 * len(hits) / max(truths + len(pairs), 1),
        "found": len(hits),
        "missed": truths - len(hits),
        "false_alarms": false_alarms,
        "false_alarms_per_hour": 3600 * false_alarms / seconds if seconds else None,
        "frame_accuracy": 1 - sum(map(seconds_in_error, outcomes)) / seconds if seconds else None,
        "mean_iou": fmean([_iou(*pair) for pair in hits] or [0]),
        "boundary_error": _median(
            (abs(found.start - true.start) + abs(found.end - true.end)) / 2 for found, true in hits
        ),
        "alert_delay": _median(
            found.alerted_at - true.start
            for found, true in hits
            if isinstance(found, Detection) and found.alerted_at is not None
        ),
        "median_wait": _median(
            found.completed_at - found.end for found in parsed if found.completed_at
        ),
        "withdrawn_share": withdrawn / (withdrawn + len(parsed)) if withdrawn or parsed else None,
    }


def _iou(one: Interval, other: Interval) -> float:
    return one.overlap(other) / (one.duration + other.duration - one.overlap(other))


def _median(values: Iterable[float]) -> float | None:
    listed = list(values)
    return median(listed) if listed else None


def _doubt(detected: Interval) -> float:
    """A sort key that puts the surest detection first."""
    return -1.0 if detected.confidence is None else -detected.confidence
