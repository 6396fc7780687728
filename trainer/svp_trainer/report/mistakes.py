"""Misses and false alarms, each with the likely reason, worst first."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from svp_trainer.annotations import Interval
from svp_trainer.annotations.records import name_key
from svp_trainer.evaluation import Review
from svp_trainer.metrics import Outcome, matches

_MISTIMED, _CONFUSED, _OUTRIGHT = range(3)
_CONFUSED_SHARE = 0.3


class Mistake(NamedTuple):
    video: int
    kind: str
    interval: Interval
    reason: str
    gravity: tuple[int, float, float]


def mistakes_in(reviews: Sequence[Review]) -> list[Mistake]:
    """Outright ones, then wrong labels, then wrong times; of each, the surest and longest first."""
    found = [own for number, each in enumerate(reviews) for own in _mistakes(number, each.outcome)]
    return sorted(found, key=lambda each: each.gravity, reverse=True)


def _mistakes(video: int, outcome: Outcome) -> Iterator[Mistake]:
    pairs = matches([outcome])
    found = {id(pair.truth) for pair in pairs}
    for truth in (each for each in outcome.truth if id(each) not in found):
        rank, other = _nearest(truth, outcome.detected)
        reasons = ("found, but with other times", f"taken for {other}", "nothing was found")
        yield Mistake(video, "missed", truth, reasons[rank], (rank, 1, truth.duration))
    for alarm in (pair.detected for pair in pairs if pair.truth is None):
        rank, other = _nearest(alarm, outcome.truth)
        reasons = ("labelled, but with other times", f"labelled as {other}", "nothing is labelled")
        gravity = (rank, alarm.confidence or 0, alarm.duration)
        yield Mistake(video, "false alarm", alarm, reasons[rank], gravity)


def _nearest(interval: Interval, others: Sequence[Interval]) -> tuple[int, str]:
    touching = sorted((each for each in others if interval.overlap(each)), key=interval.overlap)
    if any(name_key(each.label) == name_key(interval.label) for each in touching):
        return _MISTIMED, interval.label
    if touching and interval.overlap(touching[-1]) > _CONFUSED_SHARE * interval.duration:
        return _CONFUSED, touching[-1].label
    return _OUTRIGHT, ""
