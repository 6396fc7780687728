"""Gather the settled steps of one label into actions, each with its deviations.

A cycle stays open through a pause, or another label's action, until it is plainly over.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from statistics import median
from typing import NamedTuple

from stream_svp.events import DeviationKind
from stream_svp.parsing.alignment import Alignment, NamedDeviation
from stream_svp.parsing.chart import Run
from stream_svp.parsing.evidence import Evidence
from stream_svp.parsing.grammar import Cycle, Durations, Grammar
from stream_svp.parsing.step_graph import BEGIN, END, StepGraph
from stream_svp.parsing.tree import MAX_PARTS, Branch, Ending, Part

PAUSE = 1.0
"""Seconds. A shorter break between two steps is no pause."""
LONGEST_PAUSE = 30.0
"""Seconds. After this, a cycle that has steps left to do is abandoned."""
_FEWEST_WAITED = 20  # ticks, for models whose ticks are long
_BELIEVED, _BELIEVED_OUT_OF_TURN = 0.65, 0.8
"""The confidence that a step needs if it is too short. A made-up step is brief and doubtful.
One that is also out of its turn would be two mistakes at once, which is rarer still."""
_BRIEF, _BELIEVED_IF_BRIEF = 0.6, 0.3
"""Varied examples allow very short steps. One out of its turn, and under this share of the shortest
example, still needs some confidence."""


@dataclass(slots=True)
class Visit:
    """The latest step, with all its pieces if it was paused."""

    unit: int
    usual: Durations
    start: int
    piece_start: int
    end: int
    earlier_ticks: int = 0
    cut: bool = False
    """Some of it may not have been seen."""
    judged: bool = False

    @property
    def ticks(self) -> int:
        return self.earlier_ticks + self.end - self.piece_start

    def resume(self, start: int) -> None:
        self.earlier_ticks, self.piece_start, self.end = self.ticks, start, start

    def judge(self, over: bool) -> DeviationKind | None:
        """Its deviation, the first time that there is one. It may go on unless it is `over`."""
        usual = self.usual
        kind: DeviationKind | None = None
        if self.judged:
            return None
        if self.earlier_ticks >= usual.shortest_seen > 0 and usual.too_long < math.inf:
            latest = self.end - self.piece_start
            if latest >= usual.shortest_seen or self.ticks > usual.too_long:
                kind = "repeated"  # done in full before a pause, and again after it
        elif self.ticks > usual.too_long:
            kind = "too_long"
        elif over and self.ticks < usual.too_short and not self.cut:
            kind = "too_short"
        self.judged = kind is not None
        return kind


def is_rest_of_step(parts: Sequence[Part], start: int, usual: Durations) -> bool:
    """Whether the part at `start` only finishes a step that one other step broke into."""
    for first, _, second in zip(parts, parts[1:], parts[2:], strict=False):
        if second.start == start and first.unit == second.unit:
            lengths = (first.end - first.start, second.end - second.start)
            return min(lengths) < usual.shortest_seen and sum(lengths) <= usual.too_long
    return False


class Departure(NamedTuple):
    """A deviation that has become certain. Its action is still open, or is the next to end."""

    action: Branch
    kind: DeviationKind
    unit: int


class CycleFollower:
    def __init__(
        self, grammar: Grammar, cycle: Cycle, tick_seconds: float, whole_start: bool
    ) -> None:
        """`whole_start`: the stream begins where a recording does, and not after a blind spell."""
        self.under_way: Branch | None = None
        self.free_since = 0
        """The end of the last cycle."""
        self._cycle = cycle
        self._graph = graph = StepGraph.of(grammar, cycle.label)
        self._durations = {
            unit: cycle.durations.get(str(grammar.units[unit].step), Durations())
            for unit in graph.units.values()
        }
        self._pause = math.ceil(PAUSE / tick_seconds)
        self._patience = max(round(LONGEST_PAUSE / tick_seconds), _FEWEST_WAITED)
        least = {rule.unit: rule.shortest for rule in grammar.rules if rule.unit in self._durations}
        self._time_for_a_step = max(median(least.values()), self._pause)
        self._whole_start = whole_start
        self._unseen_until = self._time_for_a_step if whole_start else self._patience

        self._alignment = Alignment(graph, unseen_start=False, resumes=[])
        self._visit = Visit(0, Durations(), 0, 0, 0)
        self._held: list[NamedDeviation] = []
        """Deviations in duration, of steps whose cycle is not yet certain."""
        self._resumes: list[int] = []
        self._busy_until = 0
        """The end of the last step, even if it was not believed."""
        self._told = 0
        self._complete = False

    def see(self, run: Run) -> Iterator[Departure | Branch]:
        """Take each run of the track, whatever its label, each time that it grows."""
        unit = run.rule.unit
        if unit in self._durations:
            paused = run.start - self._busy_until > self._pause
            if self.under_way and not self._has_begun(run.start) and self._is_next(unit, paused):
                yield from self._close()
            resumes = self.under_way is not None and unit == self._visit.unit
            if resumes or not self._confidence_needed(unit, run.end - run.start):
                yield from self._take(unit, run.start, run.end)
        elif self.under_way:
            # A cycle that reached its end with a step missing may yet make that up.
            wait = self._pause if self._complete else self._patience
            if self._alignment.is_over or run.end - self._busy_until > wait:
                yield from self._close()

    def add(self, part: Part) -> Iterator[Departure | Branch]:
        """Take the step that was last seen, now that it has ended."""
        self._busy_until = part.end
        if not self._has_begun(part.start):
            if part.confidence < self._confidence_needed(part.unit, part.end - part.start):
                if part.start < self._unseen_until:
                    self._unseen_until = max(self._unseen_until, part.end + self._pause)
                return
            yield from self._take(part.unit, part.start, part.end)
        assert self.under_way
        parts = self.under_way.parts
        if parts and (parts[-1].unit, parts[-1].end) == (part.unit, part.start):
            part = parts.pop().joined(part)
        parts.append(part)
        if len(parts) >= MAX_PARTS:
            yield from self._close(Ending.TOO_MANY_STEPS)
            self._unseen_until = part.end + self._pause

    def finish(self, now: int, whole_end: bool) -> Iterator[Departure | Branch]:
        """`whole_end`: the stream ends where a recording does."""
        if not self.under_way:
            return
        visit = self._visit
        idle = now - self._busy_until
        visit.cut |= now == visit.end
        if idle and (self._complete or (whole_end and idle >= self._time_for_a_step)):
            yield from self._close()
        else:
            trimmed = whole_end and self._is_trimmed_at(visit.unit, visit.ticks)
            may_owe = math.inf if self._graph.ends_with(visit.unit) else int(trimmed)
            yield from self._close(Ending.STREAM_ENDED, may_owe)

    def _has_begun(self, start: int) -> bool:
        return self.under_way is not None and start == self._visit.piece_start

    def _confidence_needed(self, unit: int, ticks: int) -> float:
        # With no cycle under way, any step may be the end of one whose start was not seen.
        usual, is_due = self._durations[unit], not self.under_way or self._alignment.expects(unit)
        if ticks < usual.too_short:
            return _BELIEVED if is_due else _BELIEVED_OUT_OF_TURN
        return 0.0 if is_due or ticks >= _BRIEF * usual.shortest_seen else _BELIEVED_IF_BRIEF

    def _is_next(self, unit: int, paused: bool) -> bool:
        """Whether this step plainly begins the next cycle."""
        first = self._graph.leads_to(BEGIN, unit) and not self._alignment.expects(unit)
        return first and unit != self._visit.unit and (paused or self._alignment.is_over)

    def _take(self, unit: int, start: int, end: int) -> Iterator[Departure | Branch]:
        if not self._has_begun(start):
            yield from self._begin_step(unit, start)
        self._visit.end = end
        self._judge_length(over=False)
        yield from self._apply(())

    def _begin_step(self, unit: int, start: int) -> Iterator[Departure | Branch]:
        if self.under_way and unit == self._visit.unit:
            self._visit.resume(start)
            return
        cut = not self.under_way and start < self._unseen_until
        if self.under_way:
            self._judge_length(over=True)
        else:
            self.under_way = Branch(self._cycle.label, start)
            self._alignment = Alignment(self._graph, unseen_start=cut, resumes=self._resumes)
        self._visit = Visit(unit, self._durations[unit], start, start, start, cut=cut)
        yield from self._apply(self._alignment.add(unit, start))
        self._complete = not self._alignment.ending().owed

    def _judge_length(self, over: bool) -> None:
        if kind := self._visit.judge(over):
            self._held.append(NamedDeviation(kind, self._visit.unit, self._visit.start))

    def _apply(
        self, notes: tuple[NamedDeviation, ...], closing: bool = False
    ) -> Iterator[Departure | Branch]:
        """Give each certain deviation to its cycle, and end the cycles that the notes end."""
        if not (notes or self._held):
            return
        pending = [] if closing else self._alignment.pending
        certain = [note for note in self._held if not pending or note.tick < pending[0]]
        del self._held[: len(certain)]
        extra = {note.tick for note in notes if note.kind in ("repeated", "out_of_order")}
        certain = [note for note in certain if note.kind != "too_short" or note.tick not in extra]
        notes = tuple(note for note in notes if not self._only_resumes(note))
        for kind, unit, tick in sorted([*notes, *certain], key=lambda note: note.tick):
            assert self.under_way
            if kind == "completed" or kind == "abandoned":
                ended, parts = self.under_way, self.under_way.parts
                later = [part for part in parts if part.start >= tick]
                del parts[len(parts) - len(later) :]
                ended.ending = Ending.COMPLETED if kind == "completed" else Ending.ABANDONED
                yield from self._report(ended)
                self.under_way = Branch(ended.label, tick, later)
            else:
                self.under_way.deviations.append((kind, unit))
        if self.under_way and not closing:
            yield from self._tell(self.under_way)

    def _only_resumes(self, note: NamedDeviation) -> bool:
        parts = self.under_way.parts if self.under_way else []
        return note.kind == "repeated" and is_rest_of_step(
            parts, note.tick, self._durations[note.unit]
        )

    def _close(self, cut: Ending | None = None, may_owe: float = 0) -> Iterator[Departure | Branch]:
        """The steps that are left are skipped, unless it is `cut` with more than `may_owe`."""
        self._judge_length(over=True)
        notes, owed, onward = self._alignment.ending()
        yield from self._apply(notes, closing=True)
        action, self.under_way = self.under_way, None
        assert action
        if not cut or len(owed) <= may_owe:
            action.deviations += [("skipped", unit) for unit in owed]
        action.ending = cut or (Ending.ABANDONED if owed else Ending.COMPLETED)
        if not self._is_stray(action):
            self._resumes = onward
        yield from self._report(action)

    def _report(self, action: Branch) -> Iterator[Departure | Branch]:
        if not self._is_stray(action):
            if (unit := self._trimmed_away(action)) is not None:
                action.deviations.append(("skipped", unit))
            action.evidence = reduce(Evidence.joined, (part.evidence for part in action.parts))
            yield from self._tell(action)
            yield action
            self._unseen_until = 0
        self._told, self.free_since = 0, action.end

    def _tell(self, action: Branch) -> Iterator[Departure]:
        untold, self._told = action.deviations[self._told :], len(action.deviations)
        return (Departure(action, kind, unit) for kind, unit in untold)

    def _is_stray(self, action: Branch) -> bool:
        """One step by itself is no cycle, unless it is half of one, or a proper first step."""
        units = {part.unit for part in action.parts}
        kinds = [kind for kind, _ in action.deviations]
        lacking = kinds.count("skipped") + kinds.count("out_of_order")
        if len(units) > 1 or lacking <= 1 or self._told:
            return False
        return "too_short" in kinds or not self._graph.leads_to(BEGIN, units.pop())

    def _trimmed_away(self, action: Branch) -> int | None:
        """The first step, if a recording begins with the whole of the second."""
        unit, start, end, *_ = action.parts[0]
        at_start = self._whole_start and start < self._unseen_until
        if not (at_start and self._is_trimmed_at(unit, end - start)):
            return None
        routes = self._graph.routes(BEGIN)
        ways = (way for at, way in routes.items() if at != END and self._graph.units[at] == unit)
        passed = min(ways, key=len, default=())
        done = {part.unit for part in action.parts}
        return passed[0] if len(passed) == 1 and passed[0] not in done else None

    def _is_trimmed_at(self, unit: int, ticks: int) -> bool:
        """Whether a recording that has this step at one end is likely to hold its whole cycle."""
        return self._cycle.trimmed and ticks >= self._durations[unit].shortest_seen
