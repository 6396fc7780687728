"""Frames in, events out. No clock, thread or socket: the caller does the I/O."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from stream_svp.events import Event, Gap
from stream_svp.features import Idling
from stream_svp.features.change_detector import ChangeDetector
from stream_svp.features.observations import (
    START,
    Blind,
    Left,
    Measured,
    Observations,
    Roll,
    Watched,
)
from stream_svp.features.observer import Observer
from stream_svp.features.people.extractor import PeopleExtractor
from stream_svp.features.people.tracker import MAX_ACTORS
from stream_svp.features.signal import SignalCheck
from stream_svp.features.steadying.steadier import BLANK, Steadier
from stream_svp.features.view import Point
from stream_svp.frames import AnyFrame, Box, Frame, VectorFrame
from stream_svp.model import Model
from stream_svp.numeric import Doubles
from stream_svp.stretch_parser import CertainDeviation, Stamper, StretchParser, rounded

NO_FRAMES, LEFT = "no_frames", "left"

_DEVIATIONS_KEPT = 1000

_CROWDED = f"more than {MAX_ACTORS} people are in view, so the latest to come are not followed"
DISPLACED = (
    "the camera no longer shows the view that it began with, so the model, masks and regions may "
    "not fit; turn it back, or check them and accept the new view (on the board, or with the topic "
    "accept_view)"
)


class Outlook(NamedTuple):
    time: float
    degrees: list[Doubles]
    """By track, then by unit. Of actors, those of the one who has been in view longest."""
    boxes: Mapping[int, tuple[float, ...]] | None = None
    boxes_at: float = 0.0
    """Where each actor is, and when. That is later than `time`, which waits for context."""


class Support(NamedTuple):
    """How well each label describes the latest ticks that have been scored, from 0 to 1."""

    time: float
    degrees: dict[str, float]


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
        self._stamper = Stamper(camera, numbers or itertools.count(1))
        self._stretches: dict[int | None, StretchParser] = {}
        """Those that are under way: the scene's, or one for each actor."""
        self._watched: Watched | None = None
        """The latest tick, while actors are being looked for."""
        self._blind: Blind | None = None
        """The blind spell that is under way."""
        self._end: float | None = None
        self._watching_since: float | None = None
        self._deviations: deque[CertainDeviation] = deque(maxlen=_DEVIATIONS_KEPT)
        """Of stretches that have ended."""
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
        self._stamper.live = frame.live
        if len(measured) > 1:
            measured = _batched(measured)
        return [event for item in measured for event in self.observe(item)] if measured else []

    def observe(self, measured: Measured) -> list[Event]:
        """Like `push`, for what an `Observer` has already measured."""
        if self._check and isinstance(measured, Observations):
            return self._take(self._check.push(measured))
        held = self._check.finish() if self._check else []  # a blind spell must not overtake them
        return self._take([*held, measured])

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
    def roll(self) -> Roll:
        return self._observer.roll

    def expect(self, roll: Roll) -> None:
        """Before the first frame: look for another parser's actors, and keep their numbers."""
        self._observer.expect(roll)

    @property
    def census(self) -> Watched | None:
        """The latest tick, while actors are being looked for."""
        return self._watched

    @property
    def parsed_until(self) -> float | None:
        """After `finish`, the end of the last segment or gap."""
        return self._end

    @property
    def blind_reason(self) -> str | None:
        """While frames come that cannot be parsed, the reason that their `gap` will give."""
        return self._blind.reason if self._blind else None

    @property
    def pause_reason(self) -> str:
        """Why parsing last stopped."""
        return self._pause_reason

    @property
    def is_occupied(self) -> bool:
        """Whether an actor is in view or, in a whole scene, an action is under way."""
        return any(stretch.actor or not stretch.is_idle for stretch in self._stretches.values())

    @property
    def longest_doze(self) -> float:
        """Seconds of frames that could be left out now, if the picture is the same after them."""
        extractor, model = self._observer.extractor, self._model
        if self.blind_reason == BLANK:
            return math.inf
        is_acting = any(not (s.actor or s.is_idle) for s in self._stretches.values())
        if is_acting or not (isinstance(extractor, Idling) and extractor.is_idle):
            return 0.0
        return model.features.longest_doze(model.briefest_visit)

    def change_detector(self, first: Frame) -> Callable[[Frame], bool]:
        """Gives a function that says of each later frame whether it must end a doze."""
        extractor = self._observer.extractor
        if isinstance(extractor, PeopleExtractor):
            return extractor.change_detector(first)
        return ChangeDetector(self._model.view, first).notices

    @property
    def problems(self) -> list[str]:
        """What the user should know about this stream just now, in plain words."""
        if self._check and self._check.problem:
            return [self._check.problem]
        crowded = bool(self._watched and self._watched.crowded)
        return [DISPLACED] * self._observer.displaced + [_CROWDED] * crowded

    def outlook(self) -> Outlook | None:
        """What the LDL model makes of the latest moments, before any parse. For display."""
        stretches = self._stretches.values()
        scored = next(filter(None, (stretch.outlook() for stretch in stretches)), None)
        if not self._watched:
            return Outlook(*scored) if scored else None
        nobody = [np.eye(len(track.grammar.units))[0] for track in self._model.tracks]
        time, degrees = scored or (self._watched.start, nobody)
        return Outlook(time, degrees, self.boxes, self._watched.start)

    @property
    def watched(self) -> tuple[float, float] | None:
        """The start and end of the unbroken time that is being parsed, if any is."""
        since, until = self._watching_since, self._end
        return None if since is None or until is None else (since, until)

    @property
    def live(self) -> bool:
        return self._stamper.live

    @property
    def steadier(self) -> Steadier | None:
        """None unless it reads pictures."""
        return self._observer.steadier

    @property
    def steady_frame(self) -> Frame | None:
        """The latest picture of the view, without the camera's shake."""
        return self._observer.steady_frame

    @property
    def boxes(self) -> dict[int, Box]:
        """Where each actor is now."""
        stretches = self._stretches.values()
        return {s.actor: cast(Box, s.box) for s in stretches if s.actor and s.box}

    def body_points(self) -> dict[int, Doubles]:
        """Of each actor whose body is being found, from 0 to 1 over the whole picture."""
        extractor = self._observer.extractor
        points = extractor.body_points() if isinstance(extractor, PeopleExtractor) else {}
        return {actor: body for actor, body in points.items() if actor in self._stretches}

    def places(self) -> dict[int, Point]:
        """The point on which each actor rests."""
        extractor = self._observer.extractor
        places = extractor.places() if isinstance(extractor, PeopleExtractor) else {}
        return {actor: place for actor, place in places.items() if actor in self._stretches}

    def support(self) -> dict[int | None, Support]:
        """By actor."""
        supports = {}
        for stretch in self._stretches.values():
            if outlook := stretch.outlook():
                degrees = dict.fromkeys(self._model.labels, 0.0)
                for track, shares in zip(self._model.tracks, outlook[1], strict=False):
                    for unit, share in zip(track.grammar.units, shares.tolist(), strict=False):
                        if unit.label:
                            degrees[unit.label] += share
                supports[stretch.actor] = Support(outlook[0], degrees)
        return supports

    def take_deviations(self) -> list[CertainDeviation]:
        """Those that have become certain since the last call."""
        deviations = [*self._deviations]
        self._deviations.clear()
        return deviations + [d for s in self._stretches.values() for d in s.take_deviations()]

    def _take(self, items: Iterable[Measured]) -> list[Event]:
        events: list[Event] = []
        for item in items:
            match item:
                case Observations():
                    events += self._parse(item)
                case Watched():
                    events += self._go_on_from(item.start, seeing=self._watched is not None)
                    self._watched, self._end = item, item.end
                case Left(actor):
                    events += self._end_stretch(self._stretches.pop(actor), LEFT)
                case Blind():
                    events += self._miss(item)
        return events

    def _parse(self, ticks: Observations) -> list[Event]:
        start, actor = float(ticks.times[0, START]), ticks.actor
        events = [] if actor else self._go_on_from(start, seeing=bool(self._stretches))
        if actor not in self._stretches:
            self._stretches[actor] = StretchParser(self._model, self._stamper, start, actor)
        events += self._stretches[actor].push(ticks)
        if not actor:
            self._end = self._stretches[actor].end
        return events

    def _go_on_from(self, start: float, seeing: bool) -> list[Event]:
        """Unless these ticks follow others at once, close those and report the gap between."""
        if seeing and start == self._end:
            return []
        events = self._close(NO_FRAMES) + self._gap(self._end, start, self._pause_reason)
        self._watching_since = start
        return events

    def _miss(self, blind: Blind) -> list[Event]:
        events = []
        if self._blind and (self._blind.end, self._blind.reason) == (blind.start, blind.reason):
            blind = blind._replace(start=self._blind.start)
        else:
            events = self._close(blind.reason if blind.start == self._end else NO_FRAMES, blind.end)
            events += self._gap(self._end, blind.start, self._pause_reason)
        self._blind, self._end = blind, blind.end
        return events

    def _close(self, reason: str, now: float | None = None) -> list[Event]:
        """End the stretches, or the blind spell, that are under way."""
        stretches, blind = self._stretches, self._blind
        if stretches or blind or self._watched:
            self._pause_reason = reason
        self._stretches, self._blind, self._watched = {}, None, None
        self._watching_since = None
        if blind:
            return self._gap(*blind)
        return [
            e for stretch in stretches.values() for e in self._end_stretch(stretch, reason, now)
        ]

    def _end_stretch(
        self, stretch: StretchParser, reason: str, now: float | None = None
    ) -> list[Event]:
        events = stretch.finish(reason, now)
        self._deviations += stretch.take_deviations()
        return events

    def _gap(self, start: float | None, end: float, reason: str) -> list[Event]:
        if start is None or rounded(start) >= rounded(end):
            return []
        return [
            Gap(**self._stamper.stamp(end), start=rounded(start), end=rounded(end), reason=reason)
        ]


def _batched(measured: list[Measured]) -> list[Measured]:
    """The ticks of a scene that one frame completes cost little more together than one alone."""
    ticks = [item for item in measured if isinstance(item, Observations) and not item.actor]
    return [Observations.joined(ticks)] if len(ticks) == len(measured) else measured
