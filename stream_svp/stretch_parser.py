"""Parse one unbroken stretch of ticks, of the whole scene or of one actor, into events."""

import hashlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

from stream_svp.encoders import RowStream
from stream_svp.events import (
    Action,
    Deviation,
    DeviationKind,
    Event,
    Segment,
    Started,
    Step,
    Withdrawn,
)
from stream_svp.features.observations import Observations
from stream_svp.model import Model
from stream_svp.numeric import Doubles
from stream_svp.parsing.alerts import Accusation, Alert, Confirmation, Withdrawal
from stream_svp.parsing.track_parser import Finding, TrackParser
from stream_svp.parsing.tree import Ending, Leaf

_END_REASONS = {
    Ending.COMPLETED: "completed",
    Ending.ABANDONED: "abandoned",
    Ending.TOO_MANY_STEPS: "step_limit",
}
_RECORDING_ENDED = "stream_end"
_SLACK = 12  # ticks
MAX_WAITING_DEVIATIONS = 1000


class CertainDeviation(NamedTuple):
    """Early word of a deviation. The `Action` with this `id` will list it, or just has."""

    label: str
    id: str
    kind: DeviationKind
    step: str
    actor: int | None
    time: float
    """When it became certain, as `decided_at`."""


class Stamp(TypedDict):
    camera: str
    seq: int
    decided_at: float
    live: bool


@dataclass
class Stamper:
    """Gives the fields that all events of one stream have."""

    camera: str
    numbers: Iterator[int]
    live: bool = False

    def stamp(self, now: float) -> Stamp:
        return Stamp(
            camera=self.camera, seq=next(self.numbers), decided_at=rounded(now), live=self.live
        )


def rounded(seconds: float) -> float:
    return round(seconds, 6)


class StretchParser:
    def __init__(self, model: Model, stamper: Stamper, start: float, actor: int | None) -> None:
        tick_seconds = model.features.tick_seconds
        self._model = model
        self._stamper = stamper
        self._actor = actor
        self._rows = RowStream(model.encoder)
        whole_start = start < tick_seconds and actor is None and not stamper.live
        self._tracks = [
            TrackParser(
                track,
                tick_seconds,
                model.beam,
                model.max_lag,
                model.usual_lag,
                whole_start,
                model.encoder.look_ahead,
            )
            for track in model.tracks
        ]
        self._origin = self._now = self.end = start
        self._ticks = 0
        self._boxes: list[list[float]] = []
        self._boxes_kept = round(model.longest_wait / tick_seconds) + _SLACK
        self._deviations: deque[CertainDeviation] = deque(maxlen=MAX_WAITING_DEVIATIONS)

    @property
    def actor(self) -> int | None:
        return self._actor

    @property
    def is_idle(self) -> bool:
        return all(track.is_idle for track in self._tracks)

    def push(self, ticks: Observations) -> list[Event]:
        self._ticks += len(ticks)
        if ticks.boxes is not None:
            self._boxes = self._boxes[-self._boxes_kept :] + ticks.boxes.tolist()
        rows = self._rows.push(ticks)
        events: list[Event] = []
        found = [
            (tick, number, finding)
            for number, track in enumerate(self._tracks)
            for tick, finding in track.push(rows, ticks.values)
        ]
        for tick, number, finding in sorted(found, key=lambda item: item[0]):
            _, self.end, self._now = ticks.times[tick].tolist()
            events += self._events(number, finding)
        _, self.end, self._now = ticks.times[-1].tolist()
        return events

    def finish(self, reason: str, now: float | None = None) -> list[Event]:
        self._now = max(self._now, now or self._now)
        whole_end = reason == _RECORDING_ENDED and not self._stamper.live
        late_rows = self._rows.finish()
        return [
            event
            for number, track in enumerate(self._tracks)
            for finding in track.finish(whole_end, late_rows)
            for event in self._events(number, finding, reason)
        ]

    def take_deviations(self) -> list[CertainDeviation]:
        """Those that have become certain since the last call. Only the latest 1,000 are kept."""
        taken = list(self._deviations)
        self._deviations.clear()
        return taken

    def outlook(self) -> tuple[float, list[Doubles]] | None:
        """The time of the latest moments that have been scored, and each track's degrees."""
        outlooks = [outlook for track in self._tracks if (outlook := track.outlook())]
        if not outlooks:
            return None
        return self._time_of(outlooks[0][0]), [degrees for _, degrees in outlooks]

    @property
    def box(self) -> tuple[float, ...] | None:
        return self._box_at(self._ticks)

    def _events(self, track: int, finding: Finding, cut_reason: str = "") -> Iterator[Event]:
        match finding:
            case Leaf():
                yield self._segment(track, finding)
            case Alert():
                yield self._started(track, finding)
            case Confirmation():
                yield self._action(track, finding, cut_reason)
            case Withdrawal(alert):
                yield Withdrawn(
                    **self._stamp(),
                    actor=self._actor,
                    track=track,
                    id=self._id(alert),
                    label=alert.label,
                )
            case Accusation(alert, kind, unit):
                step, now = self._step_name(track, unit), rounded(self._now)
                self._deviations.append(
                    CertainDeviation(alert.label, self._id(alert), kind, step, self._actor, now)
                )

    def _segment(self, track: int, leaf: Leaf) -> Segment:
        units = self._model.tracks[track].grammar.units
        degrees = zip(units, leaf.distribution.tolist(), strict=True)
        return Segment(
            **self._stamp(),
            actor=self._actor,
            track=track,
            label=units[leaf.unit].label,
            step=units[leaf.unit].step,
            start=self._time_of(leaf.start),
            end=self._time_of(leaf.end),
            distribution={unit.name: round(degree, 6) for unit, degree in degrees},
        )

    def _started(self, track: int, alert: Alert) -> Started:
        return Started(
            **self._stamp(),
            actor=self._actor,
            track=track,
            id=self._id(alert),
            label=alert.label,
            start=self._time_of(alert.start),
            confidence=round(self._model.tracks[track].alert_confidence(alert), 6),
            box=self._box_at(alert.raised),
        )

    def _action(self, track: int, confirmation: Confirmation, cut_reason: str) -> Action:
        alert, branch = confirmation
        named = any(
            cycle.label == branch.label for cycle in self._model.tracks[track].grammar.cycles
        )
        steps = []
        for part in branch.parts:
            start, end = self._time_of(part.start), self._time_of(part.end)
            confidence = round(part.confidence, 6) if named else None
            name = self._step_name(track, part.unit)
            steps.append(Step(name, start, end, rounded(end - start), confidence))
        return Action(
            **self._stamp(),
            actor=self._actor,
            track=track,
            id=self._id(alert),
            label=branch.label,
            start=steps[0].start,
            end=steps[-1].end,
            confidence=round(self._model.tracks[track].confidence(branch), 6),
            steps=tuple(steps),
            end_reason=_END_REASONS.get(branch.ending, cut_reason),
            model=self._model.id,
            box=self._box_at(branch.end - 1),
            deviations=tuple(
                Deviation(kind, self._step_name(track, unit)) for kind, unit in branch.deviations
            ),
        )

    def _step_name(self, track: int, unit: int) -> str:
        return str(self._model.tracks[track].grammar.units[unit].step)

    def _id(self, alert: Alert) -> str:
        identity: tuple[object, ...] = (
            self._stamper.camera,
            self._origin,
            alert.label,
            alert.start,
            alert.raised,
        )
        identity += () if self._actor is None else (self._actor,)
        return hashlib.blake2b(repr(identity).encode(), digest_size=8).hexdigest()

    def _stamp(self) -> Stamp:
        return self._stamper.stamp(self._now)

    def _time_of(self, tick: int) -> float:
        return rounded(min(self._origin + tick * self._model.features.tick_seconds, self.end))

    def _box_at(self, tick: int) -> tuple[float, ...] | None:
        if not self._boxes:
            return None
        age = min(max(self._ticks - tick, 1), len(self._boxes))
        return tuple(round(side, 4) for side in self._boxes[-age])
