"""Where each semantic unit lies in the training footage."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_svp.features.observations import END, START
from stream_svp.numeric import Doubles, Ints
from stream_svp.parsing.grammar import BACKGROUND, Unit
from svp_trainer.annotations import Clip, Interval
from svp_trainer.annotations.overlaps import one_at_a_time
from svp_trainer.grammar.step_order import Course, make_units

UNKNOWN = -1
"""In place of a unit, for steps that are marked as ambiguous."""


class Piece(NamedTuple):
    """A semantic unit in a stretch of footage, in steps."""

    unit: int
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


class Instance(NamedTuple):
    """One labelled action."""

    pieces: tuple[Piece, ...]
    pinned: bool = False
    """Its steps were labelled too, so they are not for Eq. 4 to move."""


@dataclass(frozen=True)
class Layout:
    """One stretch of footage, as one track sees it."""

    steps: int
    actions: tuple[Instance, ...]
    ambiguous: tuple[tuple[int, int], ...] = ()

    def pieces(self) -> Iterator[Piece]:
        """The actions' pieces and the background between them, in order."""
        position = 0
        for pieces, _ in self.actions:
            if pieces[0].start > position:
                yield Piece(BACKGROUND, position, pieces[0].start)
            yield from pieces
            position = pieces[-1].end
        if position < self.steps:
            yield Piece(BACKGROUND, position, self.steps)

    def unit_by_step(self) -> Ints:
        pieces = list(self.pieces())
        units = np.repeat([piece.unit for piece in pieces], [piece.length for piece in pieces])
        for start, end in self.ambiguous:
            units[start:end][units[start:end] == BACKGROUND] = UNKNOWN
        return units


def lay_out(times: Doubles, clip: Clip, courses: Mapping[str, Course]) -> Layout:
    """Begin as Algorithm 1 does: an action whose steps are not labelled is cut into equal ones."""
    middles = (times[:, START] + times[:, END]) / 2
    number = {unit: index for index, unit in enumerate(make_units(courses))}

    def step_at(seconds: float) -> int:
        return int(np.searchsorted(middles, seconds))

    actions = []
    position = 0
    for interval in one_at_a_time(each for each in clip.intervals if each.label in courses):
        if interval.end <= times[0, START] or interval.start >= times[-1, END]:
            continue
        names = [step.label for step in interval.steps] or courses[interval.label].usual
        start = max(step_at(interval.start), position)
        end = min(max(step_at(interval.end), start + len(names)), len(times))  # a step for each
        cuts = equal_cuts(start, end, len(names))
        if interval.steps:
            cuts = [start, *(min(max(step_at(t), start), end) for t in _transitions(interval)), end]
        pieces = tuple(
            Piece(number[Unit(interval.label, name)], first, last)
            for name, (first, last) in zip(names, pairwise(cuts), strict=False)
            if first < last
        )
        if pieces:
            actions.append(Instance(pieces, pinned=bool(interval.steps)))
            position = end
    ambiguous = tuple((step_at(each.start), step_at(each.end)) for each in clip.ambiguous)
    return Layout(len(times), tuple(actions), ambiguous)


def _transitions(interval: Interval) -> Sequence[float]:
    """Typed steps overlap a little, or leave a little out: they meet halfway."""
    return [(step.end + following.start) / 2 for step, following in pairwise(interval.steps)]


def equal_cuts(start: int, end: int, parts: int) -> list[int]:
    """The edges of nearly equal parts; fewer parts if there are too few steps."""
    return sorted({start + round((end - start) * part / parts) for part in range(parts + 1)})
