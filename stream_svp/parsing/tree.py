"""Runs to a parse tree: units are its leaves, and actions its branches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stream_svp.numeric import Doubles
from stream_svp.parsing.chart import Run
from stream_svp.parsing.grammar import Grammar


class Leaf(NamedTuple):
    unit: int
    start: int
    end: int
    distribution: Doubles


class Part(NamedTuple):
    """One step of an action, whole even if it was reported as several leaves."""

    unit: int
    start: int
    end: int


@dataclass(slots=True)
class Branch:
    label: str
    parts: list[Part] = field(default_factory=list)
    support: float = 0.0
    """The degree of the action's own units, summed over its steps."""
    cut: bool = False
    """The stream ended while it was under way."""

    @property
    def start(self) -> int:
        return self.parts[0].start

    @property
    def end(self) -> int:
        return self.parts[-1].end


Node = Leaf | Branch


class Tree:
    """Emits each node once it is whole, and keeps only the action that is under way."""

    def __init__(
        self, grammar: Grammar, describe: Callable[[int, int], Doubles], longest_leaf: int
    ) -> None:
        """`describe(start, end)` is the log label distribution of those steps."""
        self._grammar = grammar
        self._describe = describe
        self._longest_leaf = longest_leaf
        self._units_of = {
            label: np.array([unit.label == label for unit in grammar.units])
            for label in grammar.labels
        }
        self._reported = 0
        self._branch: Branch | None = None

    def grow(self, run: Run, at_stream_end: bool = False) -> Iterator[Node]:
        unit = run.rule.unit
        label = self._grammar.units[unit].label
        if self._branch is None and label is not None:
            self._branch = Branch(label)

        while self._reported < run.end:
            start, end = self._reported, self._reported + self._longest_leaf
            if end > run.end and not run.closed:
                break
            end = self._reported = min(end, run.end)
            distribution = np.exp(self._describe(start, end))
            if self._branch:
                own = self._units_of[self._branch.label]
                self._branch.support += (end - start) * float(distribution[own].sum())
            yield Leaf(unit, start, end, distribution)

        if run.closed and self._branch:
            self._branch.parts.append(Part(unit, run.start, run.end))
            if at_stream_end or run.rule.target in self._grammar.accepting:
                branch, self._branch = self._branch, None
                branch.cut = at_stream_end
                yield branch
