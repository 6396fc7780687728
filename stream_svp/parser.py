"""Frames in, events out. No clock, thread or socket: the caller does the I/O."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_svp.events import Event
from stream_svp.features.observations import START, Blind, Observations
from stream_svp.features.observer import Observer
from stream_svp.features.signal import SignalCheck
from stream_svp.frames import AnyFrame, VectorFrame
from stream_svp.model import Model
from stream_svp.numeric import Doubles
from stream_svp.parsing.track_parser import TrackParser
from stream_svp.reporting import Reporter

NO_FRAMES = "no_frames"

_DISPLACED = (
    "the camera no longer shows the view that it began with, so the model, masks and regions may "
    "not fit; turn it back, or check them and restart"
)


class Outlook(NamedTuple):
    time: float
    degrees: list[Doubles]
    """By track, then by unit."""


class Parser:
    """Parses one stream. Its memory and its time per frame do not grow with the stream."""

    def __init__(
        self, model: Model, camera: str = "camera", *, numbers: Iterator[int] | None = None
    ) -> None:
        """`numbers` gives each event its `seq`. Unless you pass it, they count from 1."""
        self._model = model
        self._observer = Observer(model.features, model.view)
        limits = model.signal_limits
        self._check = SignalCheck(limits, model.features.tick_seconds) if limits else None
        self._reporter = Reporter(model, camera, numbers or itertools.count(1))
        self._encode = model.encoder.stream()
        self._tracks: list[TrackParser] = []
        """Empty between one unbroken run of ticks and the next."""
        self._blind: Blind | None = None
        """The blind spell that is under way."""
        self._end: float | None = None
        self._pause_reason = ""
        self._vectors = 0

    def push(self, frame: AnyFrame | NDArray[Any]) -> list[Event]:
        """Take the next frame, and return the events that it decides; usually there are none.

        A bare array is the next vector of a model trained on vectors, at that model's rate.
        """
        if isinstance(frame, np.ndarray):
            frame = VectorFrame(self._vectors / self._model.features.rate, frame)
            self._vectors += 1
        measured = self._observer.push(frame)
        self._reporter.live = frame.live
        return [event for item in measured for event in self.observe(item)] if measured else []

    def observe(self, measured: Observations | Blind) -> list[Event]:
        """Like `push`, for what an `Observer` has already measured."""
        if self._check and isinstance(measured, Observations):
            return self._take(self._check.push(measured))
        return self._take([measured])

    def finish(self, reason: str = "stream_end") -> list[Event]:
        """Decide all that is left. An action under way gets `reason` as its `end_reason`.

        Frames may come again with later times. A `gap` with that reason covers the time between.
        """
        events = [event for item in self._observer.finish() for event in self.observe(item)]
        if self._check:
            events += self._take(self._check.finish())
        return events + self._close(reason)

    def resume(self, since: float, reason: str) -> None:
        """Carry on from another parser: a `gap` will cover `since` to the first frame."""
        self._end, self._pause_reason = since, reason
        self._observer.skip_to(since)

    @property
    def parsed_until(self) -> float | None:
        """After `finish`, the end of the last segment or gap."""
        return self._end

    @property
    def blind_reason(self) -> str | None:
        """While frames come that cannot be parsed, the reason that their `gap` will give."""
        return self._blind.reason if self._blind else None

    @property
    def problems(self) -> list[str]:
        """What the user should know about this stream just now, in plain words."""
        if self._check and self._check.problem:
            return [self._check.problem]
        return [_DISPLACED] if self._observer.displaced else []

    def outlook(self) -> Outlook | None:
        """What the LDL model makes of the latest moments, before any parse. For display."""
        outlooks = [outlook for track in self._tracks if (outlook := track.outlook())]
        if not outlooks:
            return None
        return Outlook(self._reporter.time_of(outlooks[0][0]), [degrees for _, degrees in outlooks])

    def _take(self, items: Iterable[Observations | Blind]) -> list[Event]:
        events: list[Event] = []
        for item in items:
            events += self._miss(item) if isinstance(item, Blind) else self._parse(item)
        return events

    def _miss(self, blind: Blind) -> list[Event]:
        events = []
        self._reporter.now = blind.end
        if self._blind and (self._blind.end, self._blind.reason) == (blind.start, blind.reason):
            blind = blind._replace(start=self._blind.start)
        else:
            events = self._close(blind.reason if blind.start == self._end else NO_FRAMES)
            events += self._gap_until(blind.start)
        self._blind, self._end = blind, blind.end
        return events

    def _parse(self, ticks: Observations) -> list[Event]:
        events: list[Event] = []
        reporter, start = self._reporter, float(ticks.times[0, START])
        if not self._tracks or start != self._end:
            reporter.now = reporter.now if self._tracks else start
            events += self._close(NO_FRAMES) + self._open(start)
        rows = self._encode(ticks)
        found = [
            (tick, number, finding)
            for number, track in enumerate(self._tracks)
            for tick, finding in track.push(rows, ticks.values)
        ]
        for tick, number, finding in sorted(found, key=lambda item: item[0]):
            _, reporter.end, reporter.now = ticks.times[tick].tolist()
            events.append(reporter.event(number, finding))
        _, reporter.end, reporter.now = ticks.times[-1].tolist()
        self._end = reporter.end
        return events

    def _open(self, start: float) -> list[Event]:
        model, tick_seconds = self._model, self._model.features.tick_seconds
        self._tracks = [
            TrackParser(track, tick_seconds, model.beam, model.max_lag) for track in model.tracks
        ]
        self._encode = model.encoder.stream()
        self._reporter.origin = self._reporter.now = start
        return self._gap_until(start)

    def _gap_until(self, time: float) -> list[Event]:
        return [] if self._end is None else self._reporter.gap(self._end, time, self._pause_reason)

    def _close(self, reason: str) -> list[Event]:
        """End the run of ticks, or the blind spell, that is under way."""
        tracks, blind = self._tracks, self._blind
        self._tracks, self._blind = [], None
        if tracks or blind:
            self._pause_reason = reason
        if blind:
            return self._reporter.gap(blind.start, blind.end, blind.reason)
        return [
            self._reporter.event(number, finding, reason)
            for number, track in enumerate(tracks)
            for finding in track.finish()
        ]
