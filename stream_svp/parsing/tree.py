"""Runs to a parse tree: units are its leaves, and actions its branches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from stream_svp.events import DeviationKind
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
    evidence: Evidence = Evidence()
    """For its label."""
    support: float = 0.0
    """The degree of this step alone, times its familiarity, summed over its ticks."""

    def joined(self, later: "Part") -> "Part":
        evidence = self.evidence.joined(later.evidence)
        return Part(self.unit, self.start, later.end, evidence, self.support + later.support)

    @property
    def confidence(self) -> float:
        return self.support / (self.end - self.start)


class Ending(Enum):
    COMPLETED = auto()
    ABANDONED = auto()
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
    deviations: list[tuple[DeviationKind, int]] = field(default_factory=list)
    """Each with its unit."""

    @property
    def end(self) -> int:
        return self.parts[-1].end

    @property
    def mean_score(self) -> float:
        return self.total_score / len(self.parts)


class Tree:
    """Emits each node once it is whole, and keeps only the action that is under way.

    The steps of a cycle are emitted as they end, for `cycles.py` to gather into actions.
    """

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
        self._cycles = {cycle.label for cycle in grammar.cycles}
        self._part: Part | None = None

    def grow(self, run: Run, at_stream_end: bool) -> Iterator[Leaf | Part | Branch]:
        label = self._grammar.units[run.rule.unit].label
        if self.under_way is None and label is not None and label not in self._cycles:
            self.under_way = Branch(label, run.start)
        yield from self._leaves(run, label)

        branch, part = self.under_way, self._part
        if not (run.closed and part):
            return
        self._part = None
        if not branch:
            yield part
            return
        branch.parts.append(part)
        if at_stream_end:
            branch.ending = Ending.STREAM_ENDED
        elif run.rule.target not in self._grammar.accepting:
            if len(branch.parts) < MAX_PARTS:
                return
            branch.ending = Ending.TOO_MANY_STEPS
        self.under_way = None
        yield branch

    def _leaves(self, run: Run, label: str | None) -> Iterator[Leaf]:
        unit = run.rule.unit
        while self._reported < run.end:
            start, end = self._reported, self._reported + self._longest_leaf
            if end > run.end and not run.closed:
                return
            end = self._reported = min(end, run.end)
            scores = self._describe(start, end)
            distribution = np.exp(scores)
            if label is not None:
                evidence = self._weigh(label, start, end)
                support = float(distribution[unit]) * evidence.familiarity
                piece = Part(unit, start, end, evidence, support)
                self._part = self._part.joined(piece) if self._part else piece
                if branch := self.under_way:
                    branch.evidence = branch.evidence.joined(evidence)
                    branch.total_score += float(scores[unit]) if start == run.start else 0
            yield Leaf(unit, start, end, distribution)
