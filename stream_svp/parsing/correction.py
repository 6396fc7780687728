"""The error-correcting grammar (Aho and Peterson, 1972): mistakes are rules too, at a cost.

A grammar that allows only the right order must make up whatever step is missing. So each cycle
gets these further rules, in which `p`, `q` and `r` are positions that follow each other:

    skip one step            <past q> -> <p>          <r> -> <past q> r
    go to any step           <astray> -> <p>          <q> -> <astray> q
    hurry a step             <q> -> <p> q, shorter than its least duration
    break off                <broken off> -> <p>      which goes on as S does
    begin or resume anywhere <free> -> <broken off>, or any state between actions
                                                      <q> -> <free> q

The rules on the left are links, which cover no time. Through them a few rules for each step do
the work of one for each pair of steps.

The costs follow from the label distributions. A window's degrees are the shares of its ticks, so a
parse that hides a step of `n` ticks inside its neighbour loses only about `n` in log degree,
however clear that step is. A cost must stay well under that, or it would overrule the evidence. So
each is a fraction of the step's least duration in ticks, which holds for any rate and any step.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

from stream_svp.parsing.grammar import START, Cycle, Grammar, Link, Production, Role
from stream_svp.parsing.step_graph import BEGIN, END, StepGraph

# A step in a wrong place takes two jumps, there and back: together, 0.7 of what it can earn.
_JUMP = 0.35
_SKIP = 0.12
_FEWEST_TICKS = 3  # a shorter step costs as much, so that one noisy tick makes no deviation
_MOST = 12.0  # a hypothesis that began by more than the beam behind would be dropped at once
_HURRIED = 0.25  # of its shortest example; less than this is not the step at all


def error_correcting(grammar: Grammar) -> Grammar:
    """A parse that makes no mistake keeps its score, except at the stream's ends."""
    return _Corrector(grammar).corrected() if grammar.cycles else grammar


class _Corrector:
    def __init__(self, plain: Grammar) -> None:
        self._plain = plain
        self._graphs = {cycle.label: StepGraph.of(plain, cycle.label) for cycle in plain.cycles}
        # Whether a step is the last must not be settled while it lasts, so it has one state.
        merged = {state: state for state in range(len(plain.states))}
        for graph in self._graphs.values():
            merged |= graph.position_of
        kept = {state: number for number, state in enumerate(sorted(set(merged.values())))}
        self._state = {state: kept[position] for state, position in merged.items()}
        self._names = [plain.states[state] for state in kept]
        self._rules = list(
            dict.fromkeys(
                replace(rule, target=self._state[rule.target], source=self._state[rule.source])
                for rule in plain.rules
            )
        )
        self._way_into = {rule.target: rule for rule in self._rules}
        self._openings = [
            rule for rule in self._rules if rule.source == START and rule.role is Role.OPENS
        ]
        self._broken_off, self._free = self._new_state("broken off"), self._new_state("free")
        self._under_way = self._new_state("under way")
        """No rule leads here, so it is alive only at the stream's start, at the cut cost."""

    def corrected(self) -> Grammar:
        additions = [
            addition
            for cycle in self._plain.cycles
            for write in (self._skips, self._jumps, self._hurries)
            for addition in write(cycle, self._graphs[cycle.label])
        ]
        rules = [addition for addition in additions if isinstance(addition, Production)]
        rules += [replace(rule, source=self._broken_off) for rule in self._openings]
        rules.append(replace(self._way_into[START], source=self._broken_off, role=Role.OPENS))

        between = sorted({self._state[state] for state in self._plain.accepting})
        links = [addition for addition in additions if isinstance(addition, Link)]
        links += [Link(self._free, state, 0.0) for state in (*between, self._broken_off)]
        # A stream may end in any step for nothing, or the steps still to come would be made up.
        steps = [self._state[at] for graph in self._graphs.values() for at in graph.units]
        return replace(
            self._plain,
            states=tuple(self._names),
            rules=(*self._rules, *rules),
            accepting=tuple(sorted({*between, *steps})),
            links=tuple(links),
        )

    def _skips(self, _: Cycle, graph: StepGraph) -> Iterator[Production | Link]:
        past = {
            position: self._new_state(f"past {self._plain.units[unit].name}")
            for position, unit in graph.units.items()
            if graph.steps_after(position)
        }
        for position in graph.units:
            state, onward = self._state[position], graph.steps_after(position)
            for after in onward:
                yield self._entry(after, past[position], Role.FOLLOWS, 0.0)
                if after in past:
                    yield Link(past[after], state, -self._cost(_SKIP, after))
            if END not in graph.following[position]:
                cost = min((self._cost(_SKIP, after) for after in onward), default=0.0)
                yield Link(self._broken_off, state, -cost)
        for first in graph.steps_after(BEGIN):
            cost = self._opening_cost(graph) + self._cost(_SKIP, first)
            for second in graph.steps_after(first):
                yield self._entry(second, self._free, Role.OPENS, cost)

    def _jumps(self, cycle: Cycle, graph: StepGraph) -> Iterator[Production | Link]:
        astray, opening = self._new_state(f"{cycle.label} astray"), self._opening_cost(graph)
        for position in graph.units:
            cost = self._cost(_JUMP, position)
            yield Link(astray, self._state[position], 0.0)
            yield self._entry(position, astray, Role.FOLLOWS, cost)
            yield self._entry(position, self._free, Role.OPENS, opening + cost)
            # A stream may begin in any step alike, or the first would be made up.
            refund = self._plain.cut_cost if self._plain.cut_cost < math.inf else 0.0
            yield self._entry(position, self._under_way, Role.OPENS, opening - refund)

    def _hurries(self, cycle: Cycle, graph: StepGraph) -> Iterator[Production | Link]:
        """A hurried step costs more than a skipped one, so it needs evidence in its favour.

        Only a step that can be called too short may be hurried, or a glimpse would pass for it.
        """
        for before in graph.following:
            for position in graph.steps_after(before):
                least = self._way_into[self._state[position]].shortest
                usual = cycle.durations.get(str(self._plain.units[graph.units[position]].step))
                if not usual:
                    continue
                shortest = max(round(_HURRIED * usual.shortest_seen), 2)
                if shortest >= min(least, usual.too_short):
                    continue
                cost = self._cost(_SKIP, position) + _JUMP * shortest
                if before == BEGIN:
                    cost += self._opening_cost(graph)
                    rule = self._entry(position, self._free, Role.OPENS, cost)
                else:
                    rule = self._entry(position, self._state[before], Role.FOLLOWS, cost)
                yield replace(rule, shortest=shortest, longest=least - 1)

    def _entry(self, position: int, source: int, role: Role, cost: float) -> Production:
        usual = self._way_into[self._state[position]]
        return replace(usual, source=source, role=role, weight=-min(cost, _MOST))

    def _cost(self, per_tick: float, position: int) -> float:
        return per_tick * max(self._way_into[self._state[position]].shortest, _FEWEST_TICKS)

    def _opening_cost(self, graph: StepGraph) -> float:
        units = set(graph.units.values())
        return min((-rule.weight for rule in self._openings if rule.unit in units), default=0.0)

    def _new_state(self, name: str) -> int:
        self._names.append(f"<{name}>")
        return len(self._names) - 1
