"""Name the deviations in a parse: match the steps that were seen to the order that was expected.

The chart settles which steps were done within `max_lag`. What to call a mistake can take whole
steps longer: after `a c`, step `b` is skipped if `d` comes next, but not if `b` does. So this is an
edit distance over the settled steps, which keeps several *readings* until a step comes in its
place. Each step is one of:

- matched to a position further on, and those between are `skipped`;
- an extra one, which is `repeated` if this cycle has had it, and otherwise `out_of_order`;
- either of those, as the first step of another cycle.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from stream_svp.events import DeviationKind
from stream_svp.parsing.step_graph import BEGIN, END, StepGraph

# In skipped steps. The costs lie between whole numbers so that likely readings do not tie.
_EXTRA = 1.1
_AGAIN = 0.6  # for a step that came early, and then again in its place
_NEW_CYCLE = 0.3
# To leave out many steps in a row is one mistake. Two steps in order after it show that a cycle
# was abandoned, and three that it jumped ahead.
_ABANDONING, _JUMPING = 1.5, 2.5
_BY_LENGTH = 0.001  # yet of two jumps, the shorter is the likelier
_CLOSE = 0.5  # a reading that is this near the best, and ends a cycle elsewhere, is waited for

_MOST_READINGS = 16
_MOST_PENDING = 6


class NamedDeviation(NamedTuple):
    kind: DeviationKind | Literal["completed", "abandoned"]
    """The last two say that a cycle is over, and that the next begins at `tick`."""
    unit: int
    tick: int
    """The start of the step that showed it."""


class _Reading(NamedTuple):
    cost: float = 0.0
    position: int = BEGIN
    done: frozenset[int] = frozenset()
    """The units that this cycle has had."""
    early: frozenset[int] = frozenset()
    """Those that came out of order, and so are not missed when their place is passed."""
    notes: tuple[NamedDeviation, ...] = ()
    in_place: bool = False
    """Whether the latest step came where it should."""

    @property
    def cycle_ends(self) -> list[int]:
        return [note.tick for note in self.notes if note.kind in ("completed", "abandoned")]


class FinalAlignment(NamedTuple):
    """The best reading, if no more steps come."""

    notes: tuple[NamedDeviation, ...]
    owed: list[int]
    """The units that are left to do."""
    onward: list[int]
    """The positions that could come next, of steps that the cycle has not had."""


class Alignment:
    """Follows cycles of one label, for as long as their steps keep coming."""

    def __init__(self, graph: StepGraph, unseen_start: bool, resumes: list[int]) -> None:
        """The first step may be any after an `unseen_start`, and else also one of `resumes`."""
        self.pending: list[int] = []
        """The starts of the steps whose reading is not yet certain."""
        self._graph = graph
        self._readings = [_Reading()]
        self._shortcuts = list(graph.units) if unseen_start else resumes
        self._unseen_start = unseen_start

    def add(self, unit: int, tick: int) -> tuple[NamedDeviation, ...]:
        """Take the beginning of a step, and return what has become certain."""
        candidates: list[_Reading] = []
        for reading in self._readings:
            candidates += self._continued(reading, unit, tick)
            if reading.position != BEGIN:
                candidates += self._continued(self._renewed(reading, tick), unit, tick)
        distinct: dict[tuple[int, frozenset[int]], _Reading] = {}
        for reading in sorted(candidates, key=lambda reading: reading.cost):
            distinct.setdefault((reading.position, reading.early), reading)
        self._readings = list(distinct.values())[:_MOST_READINGS]
        self.pending.append(tick)

        best = self._readings[0]
        contested = any(
            reading.cost < best.cost + _CLOSE and reading.cycle_ends != best.cycle_ends
            for reading in self._readings
        )
        if (contested or not best.in_place) and len(self.pending) < _MOST_PENDING:
            return ()
        # Those that differ only in position stay, for a step that has several.
        self._readings = [
            reading._replace(cost=0.0, notes=())
            for reading in self._readings
            if reading.notes == best.notes
        ]
        self.pending, self._shortcuts = [], []
        return best.notes

    def expects(self, unit: int) -> bool:
        """Whether this step may come next within the cycle."""
        position = self._readings[0].position
        return position != BEGIN and self._graph.leads_to(position, unit)

    @property
    def is_over(self) -> bool:
        """Whether nothing is in doubt, and no step could follow."""
        onward = (self._graph.steps_after(reading.position) for reading in self._readings)
        return not self.pending and not any(onward)

    def ending(self) -> FinalAlignment:
        best = min(
            self._readings,
            key=lambda reading: reading.cost + _cost_of(self._owed(reading), _ABANDONING),
        )
        graph = self._graph
        onward = [at for at in graph.steps_after(best.position) if graph.units[at] not in best.done]
        return FinalAlignment(best.notes, self._owed(best), onward)

    def _continued(self, reading: _Reading, unit: int, tick: int) -> Iterator[_Reading]:
        cost, position, done, early, notes, _ = reading
        graph, renewed = self._graph, bool(reading.cycle_ends)
        first_of_all = position == BEGIN and not renewed
        routes = graph.routes(position, early, self._shortcuts if first_of_all else ())
        for target, passed in routes.items():
            if graph.units.get(target) != unit:
                continue
            skipped = [missed for missed in passed if missed not in early]
            # Going back within a cycle must not pass for another cycle that begins halfway.
            most = len(skipped) if position == BEGIN and renewed else _JUMPING
            guessed = first_of_all and self._unseen_start and target not in graph.following[BEGIN]
            yield _Reading(
                cost + _cost_of(skipped, most) + _AGAIN * (unit in early),
                target,
                done | {unit},
                early - {unit, *passed},
                (*notes, *(NamedDeviation("skipped", missed, tick) for missed in skipped)),
                in_place=not skipped and not guessed,
            )
        yield _Reading(
            cost + _EXTRA,
            position,
            done | {unit},
            early if unit in done else early | {unit},
            (*notes, NamedDeviation("repeated" if unit in done else "out_of_order", unit, tick)),
        )

    def _renewed(self, reading: _Reading, tick: int) -> _Reading:
        owed = self._owed(reading)
        return _Reading(
            cost=reading.cost + _NEW_CYCLE + _cost_of(owed, _ABANDONING),
            notes=(
                *reading.notes,
                *(NamedDeviation("skipped", unit, tick) for unit in owed),
                NamedDeviation("abandoned" if owed else "completed", 0, tick),
            ),
        )

    def _owed(self, reading: _Reading) -> list[int]:
        passed = self._graph.routes(reading.position, reading.early).get(END, ())
        return [unit for unit in passed if unit not in reading.early]


def _cost_of(skipped: list[int], most: float) -> float:
    return min(len(skipped), most) + _BY_LENGTH * len(skipped)
