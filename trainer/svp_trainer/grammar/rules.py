"""Write a track's grammar."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stream_svp.parsing.grammar import BACKGROUND, START, Grammar, Role, Rule, Unit
from svp_trainer.grammar.segmentation import Layout
from svp_trainer.grammar.step_order import Course, make_units

PAPER_SHORTEST = 10
"""rho_l, in frames."""
_PAPER_LONGEST = {1: 300, 2: 200, 3: 150}
"""rho_u, by an action's number of steps."""


class Limits(NamedTuple):
    shortest: int
    longest: int


def paper_limits(courses: Mapping[str, Course], background: int) -> list[Limits]:
    counts = [len(courses[str(unit.label)].positions) for unit in make_units(courses)[1:]]
    longest = [background, *(_PAPER_LONGEST[min(count, 3)] for count in counts)]
    return [Limits(PAPER_SHORTEST, each) for each in longest]


def observed_limits(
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


def opening_costs(layouts: Sequence[Layout], courses: Mapping[str, Course]) -> dict[str, float]:
    """The evidence that an action must gather to be worth beginning: more if it is usually long."""
    units = make_units(courses)
    lengths: dict[str | None, list[int]] = defaultdict(list)
    for pieces, _ in (action for layout in layouts for action in layout.actions):
        lengths[units[pieces[0].unit].label].append(pieces[-1].end - pieces[0].start)
    return {label: float(np.clip(0.2 * np.median(lengths[label] or 0), 1, 7)) for label in courses}


class _State(NamedTuple):
    """Just after the step at `position`. A step that may or may not be the last has two."""

    label: str
    position: int
    final: bool


def write_grammar(
    courses: Mapping[str, Course],
    limits: Sequence[Limits],
    opening_costs: Mapping[str, float],
    cut_cost: float,
    as_published: bool = False,
) -> Grammar:
    """Actions in any order, each by its course. Background may repeat.

    Unless `as_published`, so may any step, and actions need no background between them.
    """
    units = make_units(courses)
    states = [
        _State(label, position, final)
        for label, course in courses.items()
        for position in range(len(course.positions))
        for final in (False, True)
        if position in (course.last if final else {before for before, _ in course.follows})
    ]
    number = {state: index for index, state in enumerate(states, START + 1)}
    ends = [number[state] for state in states if state.final]

    idle = limits[BACKGROUND]
    rules = [Rule(START, START, BACKGROUND, *idle, Role.REPEATS)]
    rules += [Rule(START, end, BACKGROUND, *idle, Role.OPENS) for end in ends]
    names = ["S"]
    for state in states:
        course = courses[state.label]
        unit = units.index(Unit(state.label, course.positions[state.position]))
        ways_in = [] if as_published else [(number[state], Role.REPEATS, 0.0)]
        if state.position in course.first:
            sources = [START] if as_published else [START, *ends]
            ways_in += [(source, Role.OPENS, -opening_costs[state.label]) for source in sources]
        ways_in += [
            (number[_State(state.label, before, False)], Role.FOLLOWS, 0.0)
            for before, after in sorted(course.follows)
            if after == state.position
        ]
        rules += [
            Rule(number[state], source, unit, *limits[unit], role, weight)
            for source, role, weight in ways_in
        ]
        name = f"<{units[unit].name}{'.' * state.final}>"
        names.append(name + "'" * sum(each.startswith(name) for each in names))
    return Grammar(units, tuple(names), tuple(rules), (START, *ends), cut_cost)
