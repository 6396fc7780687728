"""Where each semantic unit lies in the training footage."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_svp.features.observations import END, START, Observations
from stream_svp.numeric import Ints
from stream_svp.parsing.grammar import BACKGROUND, Unit
from svp_trainer.annotations import Interval
from svp_trainer.overlaps import one_at_a_time


class Piece(NamedTuple):
    """A semantic unit in a stretch of footage, in steps."""

    unit: int
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


@dataclass(frozen=True)
class Layout:
    """One stretch of footage, as one track sees it."""

    steps: int
    actions: tuple[tuple[Piece, ...], ...]

    def pieces(self) -> Iterator[Piece]:
        """The actions' pieces and the background between them, in order."""
        position = 0
        for action in self.actions:
            if action[0].start > position:
                yield Piece(BACKGROUND, position, action[0].start)
            yield from action
            position = action[-1].end
        if position < self.steps:
            yield Piece(BACKGROUND, position, self.steps)

    def unit_by_step(self) -> Ints:
        pieces = list(self.pieces())
        return np.repeat([piece.unit for piece in pieces], [piece.length for piece in pieces])


def make_units(step_counts: Mapping[str, int]) -> tuple[Unit, ...]:
    steps = (Unit(label, str(n + 1)) for label, count in step_counts.items() for n in range(count))
    return (Unit(), *steps)


def units_of(label: str, units: Sequence[Unit]) -> list[int]:
    return [number for number, unit in enumerate(units) if unit.label == label]


def lay_out(stretch: Observations, intervals: Sequence[Interval], units: Sequence[Unit]) -> Layout:
    """Begin as Algorithm 1 does, with each action cut into equal steps."""
    middles = (stretch.times[:, START] + stretch.times[:, END]) / 2
    labels = {unit.label for unit in units}
    actions = []
    position = 0
    for interval in one_at_a_time(each for each in intervals if each.label in labels):
        if interval.end <= stretch.times[0, START] or interval.start >= stretch.times[-1, END]:
            continue
        own = units_of(interval.label, units)
        start, end = np.searchsorted(middles, [interval.start, interval.end]).tolist()
        start = max(start, position)
        end = min(max(end, start + len(own)), len(stretch))  # a brief action still gets each step
        if start < end:
            cuts = pairwise(equal_cuts(start, end, len(own)))
            actions.append(tuple(Piece(unit, *cut) for unit, cut in zip(own, cuts, strict=False)))
            position = end
    return Layout(len(stretch), tuple(actions))


def equal_cuts(start: int, end: int, parts: int) -> list[int]:
    """The edges of nearly equal parts; fewer parts if there are too few steps."""
    return sorted({start + round((end - start) * part / parts) for part in range(parts + 1)})
