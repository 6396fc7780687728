"""One source's frames in, the events of all its views out.

A *view* is a camera, or one region of it. Its name is what its events give as their `camera`.
Each has a parser, and may have rules and zones, whose alarms and stays come among its events.
"""

import itertools
import statistics
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence

from stream_svp.alarms.moments import MomentMaker
from stream_svp.alarms.rules import Rule
from stream_svp.alarms.sightings import Sighting
from stream_svp.alarms.state import Alarms
from stream_svp.alarms.stays import Stays, zones_in_view
from stream_svp.events import Event
from stream_svp.features.observations import Measured, Roll
from stream_svp.features.view import Polygon
from stream_svp.frames import AnyFrame, Box, Frame, VectorFrame
from stream_svp.model import Model
from stream_svp.numeric import Bytes, Doubles
from stream_svp.parser import Outlook, Parser

_TOO_SLOW = (
    "the camera is too slow: it gives under {:.2g} frames a second, so quick actions are missed; "
    "raise its frame rate"
)
_INTERVALS_KEPT, _FEWEST_INTERVALS = 25, 3


class Pipeline:
    """A view's parser can start and end at any frame. Its events go on being numbered in turn."""

    def __init__(
        self,
        models: Mapping[str, Model],
        rules: Mapping[str, Sequence[Rule]] | None = None,
        zones: Mapping[str, Polygon] | None = None,
        *,
        in_daemon: bool = False,
    ) -> None:
        """The daemon keeps what must outlive a worker: it numbers the events, and finds the alarms
        and the stays in what `take_sightings` gives.
        """
        self._in_daemon = in_daemon
        self._sightings: list[tuple[str, Sighting]] = []
        self._moment_makers: dict[str, MomentMaker] = {}
        self._zones = zones or {}
        self._stays: dict[str, Stays] = {}
        self._parsers: dict[str, Parser] = {}
        self.models: dict[str, Model] = {}
        self._numbers: dict[str, Iterator[int]] = defaultdict(
            lambda: itertools.repeat(0) if in_daemon else itertools.count(1)
        )
        self._intervals: deque[float] = deque(maxlen=_INTERVALS_KEPT)
        self._last_frame_at: float | None = None
        """None if frames may have been left out since."""
        self._alarms = {
            view: Alarms(view, view_rules, numbers=self._numbers[view])
            for view, view_rules in (rules or {}).items()
            if view_rules
        }
        for view, model in models.items():
            self.start(view, model)

    def start(self, view: str, model: Model) -> None:
        """Parse this view from the next frame on, whatever that frame's time."""
        if view in self._parsers:
            raise ValueError(f"{view} is being parsed already")
        self._parsers[view] = Parser(model, view, numbers=self._numbers[view])
        self.models[view] = model
        zones = zones_in_view(model, self._zones)
        self._stays[view] = Stays(view, zones, self._numbers[view])
        if self._in_daemon or view in self._alarms or zones:
            self._moment_makers[view] = MomentMaker(model, self._parsers[view])

    def end(self, view: str, reason: str) -> list[Event]:
        """Decide all that is left of this view, and stop parsing it."""
        events = self._followed(view, self._parsers.pop(view).finish(reason))
        self._moment_makers.pop(view, None)
        return events

    def start_afresh(self) -> None:
        """After `finish`, let time begin anywhere. A parser refuses times that it has reported."""
        first_view = self.first_view
        for view in [*self._parsers]:
            roll = self._parsers[view].roll
            self.end(view, "")  # it has finished, so says nothing
            self.start(view, self.models[view])
            self.expect_people(view, roll)
        self.expect_view(first_view)

    def push(self, frame: AnyFrame) -> list[Event]:
        if self._last_frame_at is not None and not isinstance(frame, VectorFrame):
            self._intervals.append(frame.time - self._last_frame_at)
        self._last_frame_at = frame.time
        views = self._parsers.items()
        return [e for view, parser in views for e in self._followed(view, parser.push(frame))]

    def observe(self, view: str, measured: Measured) -> list[Event]:
        """Like `push`, for one view whose frames were measured earlier."""
        return self._followed(view, self._parsers[view].observe(measured))

    def finish(self, reason: str = "stream_end") -> list[Event]:
        """Frames have stopped. If they come again, a gap with this reason covers the wait."""
        self._last_frame_at = None
        views = self._parsers.items()
        return [e for view, parser in views for e in self._followed(view, parser.finish(reason))]

    def close(self, reason: str = "stream_end") -> list[Event]:
        """Like `finish`, when no frame will come again. It also clears the alarms that are on."""
        events = self.finish(reason)
        return events + [
            event for alarms in self._alarms.values() for event in alarms.close(reason)
        ]

    def acknowledge(self, which: str) -> list[Event]:
        """Clear the alarm with this id, or all of this name."""
        return [event for alarms in self._alarms.values() for event in alarms.acknowledge(which)]

    def take_sightings(self) -> list[tuple[str, Sighting]]:
        """In the daemon: those since the last call, each with its view."""
        sightings, self._sightings = self._sightings, []
        return sightings

    def body_points(self, view: str) -> dict[int, Doubles]:
        return self._parsers[view].body_points()

    def boxes(self, view: str) -> dict[int, Box]:
        return self._parsers[view].boxes

    def resume(self, view: str, since: float, reason: str) -> None:
        """A gap will cover `since` to this view's next frame."""
        self._parsers[view].resume(since, reason)

    def expect_people(self, view: str, roll: Roll) -> None:
        self._parsers[view].expect(roll)

    def is_watching(self, view: str) -> bool:
        return self._parsers[view].watched is not None

    def outlook(self, view: str) -> Outlook | None:
        return self._parsers[view].outlook()

    def change_detector(self, frame: Frame) -> Callable[[Frame], bool]:
        """Gives a function that says of each later frame whether it must end a doze."""
        detectors = [parser.change_detector(frame) for parser in self._parsers.values()]

        def notices(later: Frame) -> bool:
            self._last_frame_at = None  # dozing says nothing of the camera's rate
            return any(detector(later) for detector in detectors)

        return notices

    @property
    def first_view(self) -> Bytes | None:
        """A small picture of what the camera should show. `expect_view` takes it back."""
        steadiers = (parser.steadier for parser in self._parsers.values())
        return next((steadier.first_view.picture for steadier in steadiers if steadier), None)

    def expect_view(self, picture: Bytes | None) -> None:
        """With None, whatever the camera shows next is its proper view."""
        for parser in self._parsers.values():
            if parser.steadier:
                parser.steadier.expect(picture)

    @property
    def longest_doze(self) -> float:
        """Seconds of frames that every view could do without, if the picture stays the same."""
        return min((parser.longest_doze for parser in self._parsers.values()), default=0.0)

    @property
    def is_occupied(self) -> bool:
        return any(parser.is_occupied for parser in self._parsers.values())

    @property
    def parsed_until(self) -> dict[str, float]:
        """Where each view's events end, for the views that have had any."""
        ends = {view: parser.parsed_until for view, parser in self._parsers.items()}
        return {view: end for view, end in ends.items() if end is not None}

    @property
    def blind_reason(self) -> str | None:
        """Why no view can parse the frames that are coming. None if any view can."""
        reasons = [parser.blind_reason for parser in self._parsers.values()]
        return reasons[0] if all(reasons) else None

    @property
    def problems(self) -> list[str]:
        """Sentences that begin with their view's name."""
        is_known = len(self._intervals) >= _FEWEST_INTERVALS
        interval = statistics.median(self._intervals) if is_known else 0.0
        problems = []
        for view, parser in self._parsers.items():
            least = self.models[view].least_frame_rate
            slow = [_TOO_SLOW.format(least)] if interval * least > 1 else []
            problems += [f"{view}: {problem}" for problem in parser.problems + slow]
        return problems

    def _followed(self, view: str, events: list[Event]) -> list[Event]:
        """The parser's events, and then the stays and the alarms that they lead to."""
        maker = self._moment_makers.get(view)
        for sighting in maker.follow(events) if maker else ():
            if self._in_daemon:
                self._sightings.append((view, sighting))
            else:
                events += self._stays[view].take(sighting)
                events += self._alarms[view].take(sighting) if view in self._alarms else []
        return events
