"""Runs to a parse tree: units are its leaves, and actions its branches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from stream_svp.numeric import Doubles
from stream_svp.parsing.chart import Run
from stream_svp.parsing.evidence import Evidence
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
    evidence: Evidence = field(default_factory=Evidence)
    total_score: float = 0.0
    """Eq. 5's s, summed over its parts."""

    @property
    def end(self) -> int:
        return self.parts[-1].end

    @property
    def mean_score(self) -> float:
        return self.total_score / len(self.parts)


class Tree:
    """Emits each node once it is whole, and keeps only the action that is under way."""

    def __init__(
        self,
        grammar: Grammar,
        describe: Callable[[int, int], Doubles],
        weigh: Callable[[str, int, int], Evidence],
        longest_leaf: int,
    ) -> None:
        """`describe(start, end)` is the log label distribution of those ticks, and
        `weigh(label, start, end)` the evidence that they hold for a label.
        """
        self.under_way: Branch | None = None
        self._grammar = grammar
        self._describe = describe
        self._weigh = weigh
        self._longest_leaf = longest_leaf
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
                branch.evidence = branch.evidence.joined(self._weigh(branch.label, start, end))
                branch.total_score += float(scores[run.rule.unit]) if start == run.start else 0
            yield Leaf(run.rule.unit, start, end, distribution)
