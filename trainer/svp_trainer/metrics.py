"""How well detections match the truth."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from svp_trainer.annotations import Interval
from svp_trainer.annotations.records import name_key

IOUS = (0.3, 0.4, 0.5, 0.6, 0.7)
USUAL_IOU = 0.4
_COUNTS = ("found", "missed", "false_alarms")


@dataclass(frozen=True)
class Outcome:
    """One video's truth, and what was detected in it."""

    truth: Sequence[Interval]
    detected: Sequence[Interval]
    seconds: float | None = None
    """The video's length, if it is known."""
    waits: Sequence[float] = ()
    """From the end of each completed action to its event."""


class Match(NamedTuple):
    detected: Interval
    truth: Interval | None


def match(truth: Sequence[Interval], detected: Sequence[Interval], least: float) -> Iterator[Match]:
    """ActivityNet's rule: surest first, each takes the free truth that it overlaps best."""
    starts, ends = np.array([(each.start, each.end) for each in truth]).reshape(-1, 2).T
    free = np.ones(len(truth), bool)
    for each in sorted(detected, key=_doubt):
        shared = np.maximum(np.minimum(ends, each.end) - np.maximum(starts, each.start), 0)
        ious = np.where(free, shared / (ends - starts + each.duration - shared), 0)
        if ious.max(initial=0) >= least:
            free[ious.argmax()] = False
            yield Match(each, truth[int(ious.argmax())])
        else:
            yield Match(each, None)


def average_precision(matches: Sequence[Match], truths: int) -> float:
    """With all-point interpolation. Detections that tie in confidence count as one point."""
    if not matches or not truths:
        return 0.0
    ranked = sorted(matches, key=lambda each: _doubt(each.detected))
    hits = np.cumsum([each.truth is not None for each in ranked])
    doubts = np.array([_doubt(each.detected) for each in ranked])
    points = np.flatnonzero(np.append(np.diff(doubts) != 0, True))
    precision = np.maximum.accumulate((hits[points] / (points + 1))[::-1])[::-1]
    return float(precision @ np.diff(hits[points], prepend=0) / truths)


def seconds_in_error(truth: Sequence[Interval], detected: Sequence[Interval]) -> float:
    """How long the labels that are detected differ from those that are true."""
    changes: dict[float, list[tuple[int, str, int]]] = defaultdict(list)
    for side, intervals in enumerate((truth, detected)):
        for each in intervals:
            changes[each.start].append((side, name_key(each.label), 1))
            changes[each.end].append((side, name_key(each.label), -1))
    under_way: tuple[Counter[str], Counter[str]] = (Counter(), Counter())
    wrong = 0.0
    for time, until in pairwise(sorted(changes)):
        for side, label, change in changes[time]:
            under_way[side][label] += change
        if set(+under_way[0]) != set(+under_way[1]):
            wrong += until - time
    return wrong


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Scores over the pooled detections, as fractions. mAP is over the labels that have truth."""
    names = {name_key(each.label): each.label for o in outcomes for each in o.detected}
    names |= {name_key(each.label): each.label for o in outcomes for each in o.truth}
    labels = {names[key]: _summarise_label(_only(key, outcomes)) for key in sorted(names)}
    true_labels = [scores for scores in labels.values() if scores["found"] + scores["missed"]]
    totals = {key: sum(each[key] for each in labels.values()) for key in _COUNTS}
    waits = [wait for outcome in outcomes for wait in outcome.waits]
    return {
        "map": {
            str(least): fmean([each["ap"][str(least)] for each in true_labels] or [0])
            for least in IOUS
        },
        **_rates(totals),
        "frame_accuracy": _frame_accuracy(outcomes),
        "median_wait": float(np.median(waits)) if waits else None,
        "labels": labels,
    }


def _only(key: str, outcomes: Sequence[Outcome]) -> list[Outcome]:
    def own(intervals: Sequence[Interval]) -> list[Interval]:
        return [each for each in intervals if name_key(each.label) == key]

    return [replace(each, truth=own(each.truth), detected=own(each.detected)) for each in outcomes]


def _summarise_label(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    truths = sum(len(each.truth) for each in outcomes)
    matches = {
        least: [pair for each in outcomes for pair in match(each.truth, each.detected, least)]
        for least in IOUS
    }
    found = sum(pair.truth is not None for pair in matches[USUAL_IOU])
    false_alarms = len(matches[USUAL_IOU]) - found
    return {
        "ap": {str(least): average_precision(matches[least], truths) for least in IOUS},
        **_rates({"found": found, "missed": truths - found, "false_alarms": false_alarms}),
        "frame_accuracy": _frame_accuracy(outcomes),
    }


def _rates(counts: Mapping[str, int]) -> dict[str, float]:
    found, missed, false_alarms = (counts[key] for key in _COUNTS)
    return {"f1": 2 * found / max(2 * found + missed + false_alarms, 1), **counts}


def _frame_accuracy(outcomes: Sequence[Outcome]) -> float | None:
    seconds = sum(each.seconds or 0 for each in outcomes)
    if not seconds:
        return None
    return 1 - sum(seconds_in_error(each.truth, each.detected) for each in outcomes) / seconds


def _doubt(detected: Interval) -> float:
    return -1.0 if detected.confidence is None else -detected.confidence
