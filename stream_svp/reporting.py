"""Turn what a track parser finds, in ticks and unit numbers, into events."""

import hashlib
from collections.abc import Iterator
from typing import TypedDict

from stream_svp.events import Action, Event, Gap, Segment, Started, Step, Withdrawn
from stream_svp.model import Model
from stream_svp.parsing.alerts import Alert, Confirmation, Withdrawal
from stream_svp.parsing.track_parser import Finding
from stream_svp.parsing.tree import Ending, Leaf

_END_REASONS = {Ending.COMPLETED: "completed", Ending.TOO_MANY_STEPS: "step_limit"}


class _Stamp(TypedDict):
    camera: str
    seq: int
    decided_at: float
    live: bool


class Reporter:
    """Names, numbers and dates the events of one stream. Its owner keeps its times up to date."""

    def __init__(self, model: Model, camera: str, numbers: Iterator[int]) -> None:
        self._model = model
        self._camera = camera
        self._seq = numbers
        self.live = False
        self.origin = 0.0
        """When tick 0 began."""
        self.end = 0.0
        """When the latest tick ended. The last of a stream may be short."""
        self.now = 0.0
        """The time of the newest frame."""

    def event(self, track: int, finding: Finding, cut_reason: str = "") -> Event:
        """`cut_reason` is why the stream has stopped, if it has."""
        match finding:
            case Leaf():
                return self._segment(track, finding)
            case Alert():
                return self._started(track, finding)
            case Confirmation():
                return self._action(track, finding, cut_reason)
            case Withdrawal(alert):
                return Withdrawn(
                    **self._stamp(), track=track, id=self._id(alert), label=alert.label
                )

    def gap(self, start: float, end: float, reason: str) -> list[Event]:
        """No event, if it would have no length."""
        start, end = _rounded(start), _rounded(end)
        return [Gap(**self._stamp(), start=start, end=end, reason=reason)] if start < end else []

    def time_of(self, tick: int) -> float:
        return _rounded(min(self.origin + tick * self._model.features.tick_seconds, self.end))

    def _segment(self, track: int, leaf: Leaf) -> Segment:
        units = self._model.tracks[track].grammar.units
        degrees = zip(units, leaf.distribution.tolist(), strict=True)
        return Segment(
            **self._stamp(),
            track=track,
            label=units[leaf.unit].label,
            step=units[leaf.unit].step,
            start=self.time_of(leaf.start),
            end=self.time_of(leaf.end),
            distribution={unit.name: round(degree, 6) for unit, degree in degrees},
        )

    def _started(self, track: int, alert: Alert) -> Started:
        return Started(
            **self._stamp(),
            track=track,
            id=self._id(alert),
            label=alert.label,
            start=self.time_of(alert.start),
            confidence=round(self._model.tracks[track].alert_confidence(alert), 6),
        )

    def _action(self, track: int, confirmation: Confirmation, cut_reason: str) -> Action:
        alert, branch = confirmation
        units = self._model.tracks[track].grammar.units
        steps = []
        for part in branch.parts:
            start, end = self.time_of(part.start), self.time_of(part.end)
            steps.append(Step(str(units[part.unit].step), start, end, _rounded(end - start)))
        return Action(
            **self._stamp(),
            track=track,
            id=self._id(alert),
            label=branch.label,
            start=steps[0].start,
            end=steps[-1].end,
            confidence=round(self._model.tracks[track].confidence(branch), 6),
            steps=tuple(steps),
            end_reason=_END_REASONS.get(branch.ending, cut_reason),
            model=self._model.id,
        )

    def _id(self, alert: Alert) -> str:
        identity = (self._camera, self.origin, alert.label, alert.start, alert.raised)
        return hashlib.blake2b(repr(identity).encode(), digest_size=8).hexdigest()

    def _stamp(self) -> _Stamp:
        return _Stamp(
            camera=self._camera,
            seq=next(self._seq),
            decided_at=_rounded(self.now),
            live=self.live,
        )


def _rounded(seconds: float) -> float:
    return round(seconds, 6)
