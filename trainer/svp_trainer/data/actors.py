"""Decide which of the people in a clip each labelled action belongs to."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from stream_svp.events import Action
from stream_svp.for_trainer.measuring import END, START, Observations
from stream_svp.for_trainer.running import Parser
from stream_svp.model import READY_MADE, Model
from stream_svp.numeric import Floats
from svp_trainer.annotations import Interval
from svp_trainer.annotations.records import name_key

_LEAST_SHARE = 0.3  # of an action, for which its actor must be in view
_NEAR = 0.1  # of the picture


class Share(NamedTuple):
    """What a clip's labels say of one stay. The rest of it is background."""

    own: tuple[Interval, ...]
    unsure: tuple[Interval, ...] = ()
    """Actions that may or may not be this person's."""


def during(intervals: Sequence[Interval], stretch: Observations) -> tuple[Interval, ...]:
    start, end = stretch.times[0, START], stretch.times[-1, END]
    return tuple(
        interval for interval in intervals if interval.start < end and interval.end > start
    )


def assign_to_actors(intervals: Sequence[Interval], stays: Sequence[Observations]) -> list[Share]:
    """Only someone who is seen beside an action's owner is known not to be doing it."""
    recognised = cache(_recognised)
    owners = {interval: _owner(interval, stays, recognised) for interval in intervals}
    return [
        Share(
            tuple(interval for interval in intervals if owners[interval] is stay),
            tuple(i for i in during(intervals, stay) if not _are_together(owners[i], stay)),
        )
        for stay in stays
    ]


def _owner(
    interval: Interval,
    stays: Sequence[Observations],
    recognised: Callable[[Observations], list[Interval]],
) -> Observations | None:
    """The only one in view, or at the action's point, or whom the ready-made model sees do it.

    How much someone moves is no evidence: the person who is lying moves least.
    """
    boxes = {stay: seen for stay in stays if (seen := _boxes_during(interval, stay)) is not None}
    candidates = [stay for stay in stays if during([interval], stay)]
    if point := interval.point:
        outside = {
            stay: np.maximum(seen[:, :2] - point, point - seen[:, 2:]).max(axis=1).min()
            for stay, seen in boxes.items()
        }
        reach = 0 if min(outside.values(), default=0) <= 0 else _NEAR
        candidates = [stay for stay in boxes if outside[stay] <= reach]
    if len(candidates) > 1:
        key = name_key(interval.label)
        doers = [
            stay
            for stay in candidates
            if any(found.label == key and found.overlap(interval) for found in recognised(stay))
        ]
        candidates = doers or candidates
    candidates = [stay for stay in candidates if stay in boxes]
    if point and candidates:  # by the mean, since a passer-by may cross the very point
        centres = {stay: (boxes[stay][:, :2] + boxes[stay][:, 2:]) / 2 for stay in candidates}
        return min(candidates, key=lambda stay: np.hypot(*(centres[stay] - point).T).mean())
    return candidates[0] if len(candidates) == 1 else None


def _boxes_during(interval: Interval, stay: Observations) -> Floats | None:
    """None if they are in view for too little of it."""
    middles = stay.times[:, [START, END]].mean(axis=1)
    ticks = stay.part(*np.searchsorted(middles, [interval.start, interval.end]).tolist())
    seen = (ticks.times[:, END] - ticks.times[:, START]).sum()
    return ticks.boxes if seen >= _LEAST_SHARE * interval.duration else None


def _are_together(one: Observations | None, other: Observations) -> bool:
    """Otherwise they may be one person, who was lost and found again."""
    return one is not None and bool(
        one.times[0, START] < other.times[-1, END] and other.times[0, START] < one.times[-1, END]
    )


def _recognised(stay: Observations) -> list[Interval]:
    parser = Parser(_ready_made())
    events = parser.observe(stay) + parser.finish()
    return [Interval(e.start, e.end, e.label) for e in events if isinstance(e, Action)]


@cache
def _ready_made() -> Model:
    return Model.load(READY_MADE)
