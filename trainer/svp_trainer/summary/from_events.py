"""Events in, a timeline for each camera out.

The events may come in any order, and any number of times. An action is known again by its times,
and not by its `seq`, which starts from 1 each time that `parse` is run.
"""

import logging
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stream_svp.errors import InputError
from stream_svp.events import CRASHED
from stream_svp.numeric import Doubles
from svp_trainer.spans import SLIVER, as_spans, joined, union, without
from svp_trainer.summary.event_files import LocatedRecord
from svp_trainer.summary.event_shapes import (
    ActionEvent,
    AnyEvent,
    GapEvent,
    SegmentEvent,
    SpanEvent,
    checked_event,
)
from svp_trainer.summary.timeline import (
    BoutEnding,
    BoutList,
    Bouts,
    Timeline,
    looks_like_unix_time,
)

log = logging.getLogger(__name__)

MAX_ITEMS = 10_000_000
NOT_RECORDED = "not_recorded"
"""The reason for blind time of which the events say nothing, as when a subscriber was away."""

_ENDINGS = {"completed": BoutEnding.WHOLE, "abandoned": BoutEnding.ABANDONED}
_TRACK_LAG = 35.0  # seconds by which one track's segments may trail another's
_COMPARED_EVENTS = 50  # two parses that differ are nearly sure to do so this early


def timelines_of_events(events: Iterable[LocatedRecord]) -> list[Timeline]:
    """Each event is a dictionary, and comes after its place, which is for messages."""
    cameras: dict[str, _Camera] = defaultdict(_Camera)
    items = 0
    for where, item in events:
        if event := checked_event(where, item):
            items += cameras[event.camera].take(where, event)
        if items > MAX_ITEMS:
            raise InputError(
                f"{where}: there are over {MAX_ITEMS:,} actions, steps and gaps, the limit for one "
                f"summary; give fewer files at a time"
            )
    return [camera.timeline(name) for name, camera in cameras.items() if camera.live is not None]


class _Camera:
    def __init__(self) -> None:
        self.live: bool | None = None
        self._has_actors = False
        self._bouts: dict[str, BoutList] = defaultdict(BoutList)
        self._known_actions: set[int] = set()
        self._segments: dict[str, _SpanList] = defaultdict(_SpanList)
        self._all_segments = _SpanList()
        self._gaps: dict[str, _SpanList] = defaultdict(_SpanList)
        self._runs = _SeqRuns()
        self._units: dict[str, None] = {}
        """The model's `label/step` names, in its order."""
        self._marks: dict[int | str, object] = {}

    def take(self, where: str, event: AnyEvent) -> int:
        """Return how many more items are now held."""
        items = self._runs.add(event.seq, event.decided_at)
        if not isinstance(event, SpanEvent):
            return items
        self._check_is_one_source(where, event)
        self._has_actors |= event.actor is not None
        match event:
            case GapEvent():
                items += self._gaps[event.reason].add(event.start, event.end)
            case SegmentEvent():
                self._units |= dict.fromkeys(event.distribution)
                items += self._all_segments.add(event.start, event.end)
                if event.label is not None:
                    items += self._segments[event.label].add(event.start, event.end)
            case ActionEvent():
                items += self._take_action(event)
        return items

    def timeline(self, name: str) -> Timeline:
        if self._segments and not self._known_actions and self._runs.has_breaks:
            log.warning("%s has segments but no action; save its actions topic too", name)
        gaps: dict[str, Doubles] = {}
        for reason in sorted(self._gaps, key=lambda reason: reason == CRASHED):
            # When a crash came is not known, so its gap may reach back into another.
            gaps[reason] = without(self._gaps[reason].spans, joined(gaps.values()))
        blind = joined(gaps.values())
        bouts = self._finished_bouts(blind)
        segments = self._all_segments.spans
        seen = joined([segments, *(of_label.spans for of_label in bouts.values())])
        known = joined([seen, blind])
        end = float(known.max(initial=0))
        start = float(known.min(initial=end)) if self.live else 0.0
        if not (len(segments) or gaps):
            return Timeline(name, bool(self.live), start, end, bouts, watched=None)
        if self._has_actors or not len(segments):  # an empty room sends no segments
            seen = joined([seen, self._runs.spans(bool(self.live)).clip(start, end)])
        gaps[NOT_RECORDED] = without(as_spans([start, end]), joined([seen, blind]))
        return Timeline(name, bool(self.live), start, end, bouts, without(seen, blind), gaps)

    def _take_action(self, action: ActionEvent) -> int:
        key = hash((action.label, action.track, action.actor, action.start, action.end))
        if key in self._known_actions:
            return 0
        self._known_actions.add(key)
        steps = [(step.step, step.end - step.start) for step in action.steps if step.is_named]
        ending = _ENDINGS.get(action.end_reason, BoutEnding.CUT_SHORT)
        if action.end_reason == "stream_end" and steps and not self.live:
            usual = self._steps_of(action.label)
            if len(usual) > 1 and steps[-1][0] == usual[-1]:  # a clip that is trimmed to a cycle
                ending = BoutEnding.WHOLE
        deviations = None
        if action.deviations is not None and (steps or action.deviations):
            deviations = [(deviation.kind, deviation.step) for deviation in action.deviations]
        self._bouts[action.label].add(action.start, action.end, ending, steps, deviations)
        return 1 + len(steps) + len(deviations or ())

    def _finished_bouts(self, blind: Doubles) -> dict[str, Bouts]:
        labels = {*self._bouts, *self._segments}
        prefixes = tuple(f"{label}/" for label in labels)  # a name may itself have a slash
        unseen = (unit for unit in self._units if "/" in unit and not unit.startswith(prefixes))
        labels |= {unit.rpartition("/")[0] for unit in unseen}
        finished = {}
        for label in labels:
            listed = self._bouts[label]
            for start, end in self._unfinished(label).tolist():
                listed.add(start, end, BoutEnding.CUT_SHORT)
            bouts = listed.finished([s for s in self._steps_of(label) if not s.isdecimal()])
            begun_unseen = _is_near(bouts.starts, blind[:, 1], SLIVER)
            endings = np.where(begun_unseen, BoutEnding.CUT_SHORT, bouts.endings).astype(np.int8)
            finished[label] = replace(bouts, endings=endings)
        return finished

    def _unfinished(self, label: str) -> Doubles:
        """An action that was under way at a crash, or at a log's end, has only its segments.

        Elsewhere, segments with no action are stray steps that the parser chose not to report.
        """
        left = without(self._segments[label].spans, self._bouts[label].spans)
        breaks = self._all_segments.spans[:, 1] if self.live else np.empty(0)
        return as_spans(left[_is_near(left[:, 1], breaks, _TRACK_LAG)])

    def _steps_of(self, label: str) -> list[str]:
        prefix = f"{label}/"
        return [unit.removeprefix(prefix) for unit in self._units if unit.startswith(prefix)]

    def _check_is_one_source(self, where: str, event: SpanEvent) -> None:
        """Two recordings of one name, or two parses of one recording, would be added up."""
        live = looks_like_unix_time(event.decided_at) if event.live is None else event.live
        marks: dict[int | str, object] = {"live": live}
        if not live and event.seq <= _COMPARED_EVENTS:
            marks[event.seq] = (event.start, event.end)
        if not live and isinstance(event, ActionEvent):
            marks["model"] = event.model
        if any(self._marks.setdefault(key, mark) != mark for key, mark in marks.items()):
            raise InputError(
                f"{where}: the earlier events of {event.camera} are from another recording of that "
                f"name, or another parse of it; summarise the two apart"
            )
        self.live = live


def _is_near(times: Doubles, others: Doubles, reach: float) -> NDArray[np.bool_]:
    others = np.sort(others)
    return np.searchsorted(others, times - reach) < np.searchsorted(others, times + reach)


class _SpanList:
    """Joins a span to the last one if they touch, so a quiet month takes no room."""

    def __init__(self) -> None:
        self._times = array("d")

    def add(self, start: float, end: float) -> int:
        """Returns how many items it grew by."""
        times = self._times
        if times and start <= times[-1] and end >= times[-2]:
            times[-2], times[-1] = min(start, times[-2]), max(end, times[-1])
            return 0
        times.extend((start, end))
        return 1

    @property
    def spans(self) -> Doubles:
        return union(as_spans(self._times))


class _SeqRuns:
    """Runs of events with no `seq` missing. Within one, a silence means that nothing happened."""

    def __init__(self) -> None:
        self._runs = array("d")
        """Four values for each: its first and last time, and its first and last `seq`."""

    def add(self, seq: int, time: float) -> int:
        """Returns how many items it grew by."""
        runs = self._runs
        if runs and seq == runs[-1] + 1 and time >= runs[-3]:
            runs[-3], runs[-1] = time, seq
            return 0
        runs.extend((time, time, seq, seq))
        return 1

    @property
    def has_breaks(self) -> bool:
        return len(self._runs) > 4

    def spans(self, live: bool) -> Doubles:
        runs = np.array(self._runs).reshape(-1, 4)
        runs = runs[np.lexsort((runs[:, 2], runs[:, 0]))]
        sent_at = {} if live else {0.0: 0.0}
        latest = (0.0, 0.0)  # time and seq
        for run in runs:  # a duplicate, or a second file, may have come between two neighbours
            if run[0] > latest[0] and run[2] <= latest[1]:  # a new daemon, which counts afresh
                sent_at.clear()
            latest = max(latest, (run[1], run[3]))
            run[0] = sent_at.get(run[2] - 1, run[0])
            sent_at[run[3]] = run[1]
        return np.sort(runs[:, :2])
