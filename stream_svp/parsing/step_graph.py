"""The orders in which a label's steps may be done, read back from its rules."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from stream_svp.parsing.grammar import Grammar, Role

BEGIN, END = -1, -2
"""The positions before an action's first step and after its last."""


@dataclass(frozen=True)
class StepGraph:
    """A *position* is a place in the order. A step that can come in two places has two."""

    position_of: Mapping[int, int]
    """By state. A position has the number of its first state."""
    units: Mapping[int, int]
    """By position."""
    following: Mapping[int, tuple[int, ...]]
    """What may come after each position, and after BEGIN. END is among them."""

    @classmethod
    def of(cls, grammar: Grammar, label: str) -> Self:
        """States that are entered in the same ways, such as a step's final and non-final state,
        are one position.
        """
        units: dict[int, int] = {}
        sources: dict[int, set[int]] = defaultdict(set)
        for rule in grammar.rules:
            if grammar.units[rule.unit].label == label:
                units[rule.target] = rule.unit
                if rule.role is not Role.REPEATS:
                    sources[rule.target].add(BEGIN if rule.role is Role.OPENS else rule.source)

        alike: dict[tuple[int, frozenset[int]], int] = {}
        position_of = {
            state: alike.setdefault((unit, frozenset(sources[state])), state)
            for state, unit in sorted(units.items())
        }
        following: dict[int, set[int]] = {position: set() for position in (BEGIN, *alike.values())}
        for state, position in position_of.items():
            for source in sources[state]:
                following[position_of.get(source, BEGIN)].add(position)
            if state in grammar.accepting:
                following[position].add(END)
        return cls(
            position_of,
            {position: units[position] for position in alike.values()},
            {position: tuple(sorted(after)) for position, after in following.items()},
        )

    def steps_after(self, position: int) -> list[int]:
        return [after for after in self.following[position] if after != END]

    def leads_to(self, position: int, unit: int) -> bool:
        return any(self.units[after] == unit for after in self.steps_after(position))

    def ends_with(self, unit: int) -> bool:
        """Whether nothing may follow this step, wherever it comes."""
        return not any(self.steps_after(at) for at, there in self.units.items() if there == unit)

    def routes(
        self, origin: int, excused: Collection[int] = (), shortcuts: Iterable[int] = ()
    ) -> dict[int, tuple[int, ...]]:
        """For each position that lies ahead, the units that are passed over on the way there.

        It is the way that passes the fewest, not counting the `excused` units. The `shortcuts`
        are taken to follow `origin` directly.
        """
        routes: dict[int, tuple[int, ...]] = {}
        nearest = (*self.following[origin], *shortcuts)
        queue: list[tuple[int, tuple[int, ...], int, int]] = sorted(
            (0, (), position, origin) for position in nearest
        )
        while queue:
            owed, passed, position, previous = heapq.heappop(queue)
            if position in routes:
                continue
            routes[position] = passed
            if position == END:
                continue
            unit = self.units[position]
            if unit != self.units.get(previous):  # a step twice in a row is seen as one
                owed, passed = owed + (unit not in excused), (*passed, unit)
            for after in self.following[position]:
                heapq.heappush(queue, (owed, passed, after, position))
        return routes
