"""Write a track's grammar from its training layouts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_svp.parsing.grammar import BACKGROUND, START, Grammar, Role, Rule, Unit
from svp_trainer.layout import Layout, units_of


class Limits(NamedTuple):
    shortest: int
    longest: int


def duration_limits(
    layouts: Sequence[Layout], units: int, background: int, longest: int
) -> list[Limits]:
    """Each unit's limits: a little wider than most of its training pieces."""
    lengths: list[list[int]] = [[] for _ in range(units)]
    for layout in layouts:
        for piece in layout.pieces():
            lengths[piece.unit].append(piece.length)
    limits = [Limits(1, background)]
    for own in lengths[1:]:
        low, high = np.quantile(own or [1], [0.1, 0.95])
        shortest = max(1, min(round(0.8 * low), longest // 2))
        # Twice the shortest, so that repeats can make up every greater length.
        limits.append(Limits(shortest, min(max(int(1.3 * high) + 1, 2 * shortest), longest)))
    return limits


def sequence_grammar(
    units: tuple[Unit, ...], limits: Sequence[Limits], opening_cost: float, cut_cost: float
) -> Grammar:
    """Actions of ordered steps, in any order, with or without background between.

    State `n` means "just after unit n", so the start state is the one after background.
    """
    labels = dict.fromkeys(unit.label for unit in units if unit.label is not None)
    actions = [units_of(label, units) for label in labels]
    ends = [steps[-1] for steps in actions]

    def rule(unit: int, after: int, role: Role, cost: float = 0.0) -> Rule:
        return Rule(unit, after, unit, *limits[unit], role, -cost)

    rules = [rule(unit, unit, Role.REPEATS) for unit in range(len(units))]
    rules += [rule(BACKGROUND, end, Role.OPENS) for end in ends]
    for steps in actions:
        rules += [rule(steps[0], after, Role.OPENS, opening_cost) for after in (START, *ends)]
        rules += [rule(step, step - 1, Role.FOLLOWS) for step in steps[1:]]
    states = ("S", *(f"<{unit.name}>" for unit in units[1:]))
    return Grammar(units, states, tuple(rules), (START, *ends), cut_cost)
