"""Frames in, events out. No clock, thread or socket: the caller does the I/O."""

import hashlib
import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from stream_svp.events import Action, Event, Gap, Segment, Started, Step, Withdrawn
from stream_svp.features.observations import START, Observations
from stream_svp.features.observer import Observer
from stream_svp.frames import AnyFrame, VectorFrame
from stream_svp.model import Model
from stream_svp.numeric import Doubles
from stream_svp.parsing.alerts import Alert, Confirmation, Withdrawal
from stream_svp.parsing.track_parser import Finding, TrackParser
from stream_svp.parsing.tree import Ending, Leaf


class _Stamp(TypedDict):
    camera: str
    seq: int
    decided_at: float
    live: bool


class Outlook(NamedTuple):
    time: float
    degrees: list[Doubles]
    """By track, then by unit."""


class Parser:
    """Parses one stream. Its memory and its time per frame do not grow with the stream."""

    def __init__(self, model: Model, camera: str = "camera") -> None:
        self._model = model
        self._camera = camera
        self._observer = Observer(model.features, model.view)
        self._seq = itertools.count(1)
        self._encode = model.encoder.stream()
        self._tracks: list[TrackParser] = []
        self._origin = self._now = 0.0
        self._end: float | None = None
        self._pause_reason = ""
        self._vectors = 0
        self._live = False

    def push(self, frame: AnyFrame | NDArray[Any]) -> list[Event]:
        """Take the next frame, and return the events that it decides; usually there are none.

        A bare array is the next vector of a model trained on vectors, at that model's rate.
        """
        if isinstance(frame, np.ndarray):
            frame = VectorFrame(self._vectors / self._model.features.rate, frame)
            self._vectors += 1
        self._live = frame.live
        blocks = self._observer.push(frame)
        return self._observe_all(blocks) if blocks else []

    def finish(self, reason: str = "stream_end") -> list[Event]:
        """Decide all that is left. An action under way gets `reason` as its `end_reason`.

        If frames come again later, a `gap` with that reason covers the time between.
        """
        return self._observe_all(self._observer.finish()) + self._close(reason)

    def resume(self, since: float, reason: str) -> None:
        """Carry on from another parser: a `gap` will cover `since` to the first frame."""
        self._end, self._pause_reason = since, reason

    @property
    def parsed_until(self) -> float | None:
        """After `finish`, the end of the last segment."""
        return self._end

    @property
    def blind_reason(self) -> str | None:
        """While frames come that cannot be parsed, the reason that their `gap` will give."""
        return None

    @property
    def problems(self) -> list[str]:
        """What the user should know about this stream just now, in plain words."""
        return []

    def outlook(self) -> Outlook | None:
        """What the LDL model makes of the latest moments, before any parse. For display."""
        own = [outlook for track in self._tracks if (outlook := track.outlook())]
        if not own:
            return None
        return Outlook(self._time(own[0][0]), [degrees for _, degrees in own])

    def observe(self, steps: Observations) -> list[Event]:
        """Like `push`, for steps that an `Observer` has already measured."""
        events: list[Event] = []
        start = float(steps.times[0, START])
        if self._tracks and start != self._end:
            events += self._close("no_frames")
        if not self._tracks:
            events += self._open(start)
        vectors = self._encode(steps)
        found = [
            (step, number, finding)
            for number, track in enumerate(self._tracks)
            for step, finding in track.push(vectors)
        ]
        for step, number, finding in sorted(found, key=lambda each: each[0]):
            _, self._end, self._now = steps.times[step].tolist()
            events.append(self._event(number, finding, ""))
        _, self._end, self._now = steps.times[-1].tolist()
        return events

    def _observe_all(self, blocks: Iterable[Observations]) -> list[Event]:
        return [event for steps in blocks for event in self.observe(steps)]

    def _open(self, start: float) -> list[Event]:
        model, step = self._model, self._model.features.tick_seconds
        self._tracks = [TrackParser(each, step, model.beam, model.max_lag) for each in model.tracks]
        self._encode = model.encoder.stream()
        self._origin = self._now = start
        if self._end is None or start <= self._end:
            return []
        since, until = _rounded(self._end), _rounded(start)
        return [Gap(**self._stamp(), start=since, end=until, reason=self._pause_reason)]

    def _close(self, reason: str) -> list[Event]:
        tracks, self._tracks = self._tracks, []
        if tracks:
            self._pause_reason = reason
        return [
            self._event(number, node, reason)
            for number, track in enumerate(tracks)
            for node in track.finish()
        ]

    def _event(self, track: int, finding: Finding, cut_reason: str) -> Event:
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

    def _segment(self, track: int, leaf: Leaf) -> Segment:
        units = self._model.tracks[track].grammar.units
        degrees = zip(units, leaf.distribution.tolist(), strict=True)
        return Segment(
            **self._stamp(),
            track=track,
            label=units[leaf.unit].label,
            step=units[leaf.unit].step,
            start=self._time(leaf.start),
            end=self._time(leaf.end),
            distribution={unit.name: round(degree, 6) for unit, degree in degrees},
        )

    def _started(self, track: int, alert: Alert) -> Started:
        return Started(
            **self._stamp(),
            track=track,
            id=self._id(alert),
            label=alert.label,
            start=self._time(alert.start),
            confidence=round(self._model.tracks[track].tunings[alert.label].alert_confidence, 6),
        )

    def _action(self, track: int, confirmation: Confirmation, cut_reason: str) -> Action:
        alert, branch = confirmation
        reasons = {Ending.COMPLETED: "completed", Ending.TOO_MANY_STEPS: "step_limit"}
        units = self._model.tracks[track].grammar.units
        steps = []
        for part in branch.parts:
            start, end = self._time(part.start), self._time(part.end)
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
            end_reason=reasons.get(branch.ending, cut_reason),
            model=self._model.id,
        )

    def _id(self, alert: Alert) -> str:
        identity = (self._camera, self._origin, alert.label, alert.start, alert.raised)
        return hashlib.blake2b(repr(identity).encode(), digest_size=8).hexdigest()

    def _stamp(self) -> _Stamp:
        return _Stamp(
            camera=self._camera,
            seq=next(self._seq),
            decided_at=_rounded(self._now),
            live=self._live,
        )

    def _time(self, step: int) -> float:
        assert self._end is not None
        return _rounded(min(self._origin + step * self._model.features.tick_seconds, self._end))


def _rounded(seconds: float) -> float:
    return round(seconds, 6)
