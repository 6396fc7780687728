"""Decide which labels share a track, and which orders of steps to try for each label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from svp_trainer.annotations import Interval
from svp_trainer.annotations.overlaps import assign_tracks
from svp_trainer.annotations.records import check_label_count
from svp_trainer.data.examples import Example, distinct_intervals
from svp_trainer.training.grammar.step_order import StepOrder, StepOrders, named_step_orders

TrackPlan = Mapping[str, Sequence[StepOrder]]
"""For each label of one track, the step orders to try. The first stands unless another wins."""

_TICKS_PER_STEP = 1.5  # the fewest for which a number of steps is worth trying
_LONG_ACTION = 10.0  # seconds; a longer one is most often one movement repeated


class Planning(Protocol):
    def tracks(self, examples: Sequence[Example]) -> list[tuple[str, ...]]:
        """The labels of each track."""

    def step_counts(self, actions: Sequence[Interval]) -> Sequence[int]:
        """The numbers of steps to try for a label with these actions, the likeliest first."""


@dataclass(frozen=True)
class SharedTracks:
    """Labels share a track unless they overlap."""

    tick_seconds: float
    most_steps: int = 3

    def tracks(self, examples: Sequence[Example]) -> list[tuple[str, ...]]:
        return assign_tracks([example.intervals for example in examples])

    def step_counts(self, actions: Sequence[Interval]) -> list[int]:
        low, middle, high = np.quantile([action.duration for action in actions], [0.1, 0.5, 0.9])
        most = min(int(middle / (_TICKS_PER_STEP * self.tick_seconds)), self.most_steps)
        # An action whose length varies widely, like walking, has no set steps.
        if high > 4 * low or most < 2:
            return [1]
        return [1, most] if middle > _LONG_ACTION else [most, 1]


def plan_tracks(
    examples: Sequence[Example], planning: Planning, stated: StepOrders
) -> list[TrackPlan]:
    intervals = distinct_intervals(examples)
    check_label_count(len({interval.label for interval in intervals}))
    named = named_step_orders(intervals, stated)

    def step_orders(label: str) -> list[StepOrder]:
        if label in named:
            return [named[label]]
        actions = [interval for interval in intervals if interval.label == label]
        return [StepOrder.numbered(count) for count in planning.step_counts(actions)]

    return [{label: step_orders(label) for label in track} for track in planning.tracks(examples)]


def first_step_orders(plan: TrackPlan) -> StepOrders:
    return {label: step_orders[0] for label, step_orders in plan.items()}


def step_order_turns(plan: TrackPlan) -> list[StepOrders]:
    """All labels try their n-th step order together, or their last if they have fewer."""
    return [
        {label: orders[min(turn, len(orders) - 1)] for label, orders in plan.items()}
        for turn in range(max(map(len, plan.values())))
    ]
