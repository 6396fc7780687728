"""Runs to a parse tree: units are its leaves, and actions its branches."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from stream_svp.numeric import Doubles
from stream_svp.parsing.chart import Run
from stream_svp.parsing.grammar import Grammar

MAX_PARTS = 1000
"""A grammar with loops could go round for months; an action is closed after this many steps."""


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


class Ending(Enum):
    COMPLETED = auto()
    STREAM_ENDED = auto()
    TOO_MANY_STEPS = auto()


@dataclass(slots=True)
class Branch:
    label: str
    start: int
    parts: list[Part] = field(default_factory=list)
    ending: Ending = Ending.COMPLETED
    support: float = 0.0
    """The degree of the action's own units, summed over time."""
    total_score: float = 0.0
    """Eq. 5's s, summed over its parts."""

    @property
    def end(self) -> int:
        return self.parts[-1].end

    @property
    def mean_score(self) -> float:
        return self.total_score / len(self.parts)

    @property
    def evidence(self) -> tuple[float, float]:
        """What its confidence rests on: the log odds of its mean degree, and its log length."""
        length = self.end - self.start
        degree = min(max(self.support / length, 1e-4), 1 - 1e-4)
        return math.log(degree / (1 - degree)), math.log(length)


class Tree:
    """Emits each node once it is whole, and keeps only the action that is under way."""

    def __init__(
        self, grammar: Grammar, describe: Callable[[int, int], Doubles], longest_leaf: int
    ) -> None:
        """`describe(start, end)` is the log label distribution of those ticks."""
        self.under_way: Branch | None = None
        self._grammar = grammar
        self._describe = describe
        self._longest_leaf = longest_leaf
        self._units_of = {
            label: np.array([unit.label == label for unit in grammar.units])
            for label in grammar.labels
        }
        self._reported = 0

    def grow(self, run: Run, at_stream_end: bool) -> Iterator[Leaf | Branch]:
        label = self._grammar.units[run.rule.unit].label
        if self.under_way is None and label is not None:
            self.under_way = Branch(label, run.start)
        yield from self._leaves(run)

        branch = self.under_way
        if not (run.closed and branch):
            return
        branch.parts.append(Part(run.rule.unit, run.start, run.end))
        if at_stream_end:
            branch.ending = Ending.STREAM_ENDED
        elif run.rule.target not in self._grammar.accepting:
            if len(branch.parts) < MAX_PARTS:
                return
            branch.ending = Ending.TOO_MANY_STEPS
        self.under_way = None
        yield branch

    def _leaves(self, run: Run) -> Iterator[Leaf]:
        while self._reported < run.end:
            start, end = self._reported, self._reported + self._longest_leaf
            if end > run.end and not run.closed:
                return
            end = self._reported = min(end, run.end)
            scores = self._describe(start, end)
            distribution = np.exp(scores)
            if branch := self.under_way:
                its_units = self._units_of[branch.label]
                branch.support += (end - start) * float(distribution[its_units].sum())
                branch.total_score += float(scores[run.rule.unit]) if start == run.start else 0
            yield Leaf(run.rule.unit, start, end, distribution)
