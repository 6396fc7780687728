"""Write a track's grammar."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stream_svp.for_trainer.model_parts import BACKGROUND, START, Grammar, Production, Role, Unit
from svp_trainer.training.grammar.segmentation import Segmentation
from svp_trainer.training.grammar.step_order import StepOrders, make_units


class UnitLimits(NamedTuple):
    shortest: int
    longest: int


def observed_limits(
    segmentations: Sequence[Segmentation], units: int, background: int, longest: int
) -> list[UnitLimits]:
    """Each unit's limits: a little wider than most of its training pieces."""
    lengths: list[list[int]] = [[] for _ in range(units)]
    for segmentation in segmentations:
        for piece in segmentation.pieces():
            lengths[piece.unit].append(piece.length)
    limits = [UnitLimits(1, background)]
    for of_unit in lengths[1:]:
        low, high = np.quantile(of_unit or [1], [0.1, 0.95])
        shortest = max(1, min(round(0.8 * low), longest // 2))
        # Twice the shortest, so that repeats can make up every greater length.
        limits.append(UnitLimits(shortest, min(max(int(1.3 * high) + 1, 2 * shortest), longest)))
    return limits


def opening_costs(
    segmentations: Sequence[Segmentation], step_orders: StepOrders
) -> dict[str, float]:
    """The evidence that an action must gather to be worth beginning: more if it is usually long."""
    units = make_units(step_orders)
    lengths: dict[str | None, list[int]] = defaultdict(list)
    for pieces, _ in (action for segmentation in segmentations for action in segmentation.actions):
        lengths[units[pieces[0].unit].label].append(pieces[-1].end - pieces[0].start)
    return {
        label: float(np.clip(0.2 * np.median(lengths[label] or 0), 1, 7)) for label in step_orders
    }


class _State(NamedTuple):
    """Just after the step at `position`. A step that may or may not be the last has two."""

    label: str
    position: int
    final: bool


def write_grammar(
    step_orders: StepOrders,
    limits: Sequence[UnitLimits],
    opening_costs: Mapping[str, float],
    cut_cost: float,
) -> Grammar:
    """Actions in any order, with or without background between them. Any unit may repeat."""
    units = make_units(step_orders)
    states = [
        _State(label, position, final)
        for label, step_order in step_orders.items()
        for position in range(len(step_order.positions))
        for final in (False, True)
        if position in (step_order.last if final else {before for before, _ in step_order.follows})
    ]
    number = {state: index for index, state in enumerate(states, START + 1)}
    ends = [number[state] for state in states if state.final]

    idle = limits[BACKGROUND]
    rules = [Production(START, START, BACKGROUND, idle.shortest, idle.longest, Role.REPEATS)]
    rules += [
        Production(START, end, BACKGROUND, idle.shortest, idle.longest, Role.OPENS) for end in ends
    ]
    names = ["S"]
    for state in states:
        step_order = step_orders[state.label]
        unit = units.index(Unit(state.label, step_order.positions[state.position]))
        shortest, longest = limits[unit]
        ways_in = [(number[state], Role.REPEATS, 0.0)]
        if state.position in step_order.first:
            ways_in += [
                (source, Role.OPENS, -opening_costs[state.label]) for source in (START, *ends)
            ]
        ways_in += [
            (number[_State(state.label, before, False)], Role.FOLLOWS, 0.0)
            for before, after in sorted(step_order.follows)
            if after == state.position
        ]
        rules += [
            Production(number[state], source, unit, shortest, longest, role, weight)
            for source, role, weight in ways_in
        ]
        name = f"<{units[unit].name}{'.' * state.final}>"
        names.append(name + "'" * sum(other.startswith(name) for other in names))
    return Grammar(units, tuple(names), tuple(rules), (START, *ends), cut_cost)
