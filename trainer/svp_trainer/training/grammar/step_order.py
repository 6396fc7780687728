"""The ways in which an action's steps may follow each other."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Self

from stream_svp.errors import InputError
from stream_svp.for_trainer.model_parts import Unit
from svp_trainer.annotations import Interval


@dataclass(frozen=True)
class StepOrder:
    """A position automaton. A step that can occur in two places has two positions."""

    positions: tuple[str, ...]
    first: frozenset[int]
    last: frozenset[int]
    follows: frozenset[tuple[int, int]]
    usual: tuple[str, ...] = ()
    """The steps that an example is taken to have if none are labelled."""
    named: bool = True
    """Whether the user named the steps. Only then can an action deviate from them."""
    unbounded: frozenset[str] = frozenset()
    """The steps that may be done any number of times in a row."""

    @classmethod
    def numbered(cls, count: int) -> Self:
        """Steps that are learned: 1, 2, 3."""
        names = tuple(str(number + 1) for number in range(count))
        return replace(cls.seen_in([names]), named=False)

    @classmethod
    def seen_in(cls, examples: Sequence[tuple[str, ...]]) -> Self:
        """Each step may follow any that it follows in an example."""
        names = tuple(dict.fromkeys(name for example in examples for name in example))
        paths = [[names.index(name) for name in example] for example in examples]
        return cls(
            names,
            frozenset(path[0] for path in paths),
            frozenset(path[-1] for path in paths),
            frozenset(pair for path in paths for pair in pairwise(path)),
            Counter(examples).most_common(1)[0][0],
        )

    def allows(self, steps: Sequence[str]) -> bool:
        possible, here = set(self.first), set()
        for step in steps:
            here = {position for position in possible if self.positions[position] == step}
            possible = {after for before, after in self.follows if before in here}
        return bool(here & self.last)


StepOrders = Mapping[str, StepOrder]
"""By label."""


def make_units(step_orders: StepOrders) -> tuple[Unit, ...]:
    steps = (
        Unit(label, step)
        for label, step_order in step_orders.items()
        for step in step_order.positions
    )
    return (Unit(), *dict.fromkeys(steps))


def named_step_orders(intervals: Sequence[Interval], stated: StepOrders) -> dict[str, StepOrder]:
    """The step order of each label whose steps are named: as stated, or else as labelled."""
    examples = defaultdict(list)
    for interval in intervals:
        if interval.steps:
            examples[interval.label].append(_step_names(interval))
    step_orders = {label: StepOrder.seen_in(seen) for label, seen in examples.items()}
    for label, step_order in stated.items():
        step_orders[label] = replace(
            step_order, usual=step_orders.get(label, step_order).usual or step_order.positions
        )
    return step_orders


def check_step_orders(intervals: Sequence[Interval], stated: StepOrders) -> None:
    """Refuse a grammar that the labels contradict, or that they cannot teach."""
    for label, step_order in stated.items():
        labelled = [action for action in intervals if action.label == label and action.steps]
        for interval in labelled:
            if not step_order.allows(_step_names(interval)):
                raise InputError(
                    f"{interval.where}: the grammar of {label!r} does not allow the steps "
                    f"{', '.join(_step_names(interval))}; correct one or the other. If that is not "
                    f"one whole action, add a row with no step from its start to its end"
                )
        taught = {step for action in labelled for step in _step_names(action)} or step_order.usual
        if untaught := [step for step in step_order.positions if step not in taught]:
            raise InputError(
                f"the grammar gives {label!r} the step {untaught[0]!r}, but no labelled row has "
                f"it; name the steps in a step column, or state a plain sequence"
            )


def _step_names(interval: Interval) -> tuple[str, ...]:
    return tuple(name for name, _ in groupby(step.label for step in interval.steps))
