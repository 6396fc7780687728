"""Where each semantic unit lies in the training footage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_svp.for_trainer.measuring import END, START
from stream_svp.for_trainer.model_parts import BACKGROUND, Unit
from stream_svp.numeric import Doubles, Ints
from svp_trainer.annotations import Interval
from svp_trainer.annotations.overlaps import one_at_a_time
from svp_trainer.training.grammar.step_order import StepOrders, make_units

UNKNOWN = -1
"""In place of a unit, for ticks that are marked as ambiguous."""


class Piece(NamedTuple):
    """A semantic unit in a stretch of footage. Its times are in ticks."""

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
class Segmentation:
    """One stretch of footage, as one track sees it."""

    ticks: int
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
        if position < self.ticks:
            yield Piece(BACKGROUND, position, self.ticks)

    def unit_by_tick(self) -> Ints:
        pieces = list(self.pieces())
        units = np.repeat([piece.unit for piece in pieces], [piece.length for piece in pieces])
        for start, end in self.ambiguous:
            units[start:end][units[start:end] == BACKGROUND] = UNKNOWN
        return units


def segment(
    times: Doubles,
    intervals: Sequence[Interval],
    ambiguous: Sequence[Interval],
    step_orders: StepOrders,
) -> Segmentation:
    """Begin as Algorithm 1 does: an action whose steps are not labelled is cut into equal ones."""
    middles = (times[:, START] + times[:, END]) / 2
    number = {unit: index for index, unit in enumerate(make_units(step_orders))}

    def tick_at(seconds: float) -> int:
        return int(np.searchsorted(middles, seconds))

    actions = []
    position = 0
    for interval in one_at_a_time(action for action in intervals if action.label in step_orders):
        if interval.end <= times[0, START] or interval.start >= times[-1, END]:
            continue
        names = [step.label for step in interval.steps] or step_orders[interval.label].usual
        start = max(tick_at(interval.start), position)
        end = min(
            max(tick_at(interval.end), start + len(names)), len(times)
        )  # a tick for each step
        cuts = equal_cuts(start, end, len(names))
        if interval.steps:
            inner = [min(max(tick_at(time), start), end) for time in _transitions(interval)]
            cuts = [start, *inner, end]
        pieces = tuple(
            Piece(number[Unit(interval.label, name)], first, last)
            for name, (first, last) in zip(names, pairwise(cuts), strict=False)
            if first < last
        )
        if pieces:
            actions.append(Instance(pieces, pinned=bool(interval.steps)))
            position = end
    unknown = tuple((tick_at(interval.start), tick_at(interval.end)) for interval in ambiguous)
    return Segmentation(len(times), tuple(actions), unknown)


def _transitions(interval: Interval) -> Sequence[float]:
    """Typed steps overlap a little, or leave a little out: they meet halfway."""
    return [(step.end + following.start) / 2 for step, following in pairwise(interval.steps)]


def equal_cuts(start: int, end: int, parts: int) -> list[int]:
    """The edges of nearly equal parts; fewer parts if there are too few ticks."""
    return sorted({start + round((end - start) * part / parts) for part in range(parts + 1)})
