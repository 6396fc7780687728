"""Decide which of the people in a clip each labelled action belongs to."""

from collections.abc import Sequence

import numpy as np

from stream_svp.features.observations import END, START, Observations
from svp_trainer.annotations import Interval

_LEAST_SHARE = 0.3  # of an action, for which its actor must be in view
_NEAR = 0.1  # of the picture


def during(intervals: Sequence[Interval], stretch: Observations) -> tuple[Interval, ...]:
    start, end = stretch.times[0, START], stretch.times[-1, END]
    return tuple(
        interval for interval in intervals if interval.start < end and interval.end > start
    )


def assign_to_actors(
    intervals: Sequence[Interval], stays: Sequence[Observations]
) -> list[tuple[Interval, ...]]:
    """For each stay, its actions. To everyone else, an action's time is background."""
    owners = [_owner(interval, stays) for interval in intervals]
    return [
        tuple(interval for interval, owner in zip(intervals, owners, strict=True) if owner == index)
        for index in range(len(stays))
    ]


def _owner(interval: Interval, stays: Sequence[Observations]) -> int | None:
    """Whoever is at the action's point or, with no point, whoever changes most during it."""
    fits = {}
    for index, stay in enumerate(stays):
        middles = stay.times[:, [START, END]].mean(axis=1)
        ticks = stay.part(*np.searchsorted(middles, [interval.start, interval.end]).tolist())
        seen = (ticks.times[:, END] - ticks.times[:, START]).sum()
        if ticks.boxes is None or not len(ticks) or seen < _LEAST_SHARE * interval.duration:
            continue
        corners = ticks.boxes.reshape(-1, 2, 2)
        if interval.point:
            outside = np.maximum(corners[:, 0] - interval.point, interval.point - corners[:, 1])
            if outside.max(axis=1).min() < _NEAR:
                fits[index] = -float(np.hypot(*(corners.mean(axis=1) - interval.point).T).min())
        else:
            fits[index] = float(ticks.values.std(axis=0).mean())
    return max(fits, key=fits.__getitem__, default=None)
