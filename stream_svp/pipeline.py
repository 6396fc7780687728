"""One source's frames in, the events of all its views out: the one loop for files and cameras.

A *view* is a camera, or one region of it. Its name is what its events give as their `camera`.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping

from stream_svp.events import Event
from stream_svp.features.observations import Measured
from stream_svp.frames import AnyFrame
from stream_svp.model import Model
from stream_svp.parser import Outlook, Parser


class Pipeline:
    """A view's parser can start and end at any frame. Its events go on being numbered in turn."""

    def __init__(self, models: Mapping[str, Model], *, numbered: bool = True) -> None:
        """The daemon's events are not `numbered` here: its outbox knows where `seq` left off."""
        self._parsers: dict[str, Parser] = {}
        self._numbers: dict[str, Iterator[int]] = defaultdict(
            lambda: itertools.count(1) if numbered else itertools.repeat(0)
        )
        for view, model in models.items():
            self.start(view, model)

    def start(self, view: str, model: Model) -> None:
        """Parse this view from the next frame on, whatever that frame's time."""
        if view in self._parsers:
            raise ValueError(f"{view} is being parsed already")
        self._parsers[view] = Parser(model, view, numbers=self._numbers[view])

    def end(self, view: str, reason: str) -> list[Event]:
        """Decide all that is left of this view, and stop parsing it."""
        return self._parsers.pop(view).finish(reason)

    def push(self, frame: AnyFrame) -> list[Event]:
        return [event for parser in self._parsers.values() for event in parser.push(frame)]

    def observe(self, view: str, measured: Measured) -> list[Event]:
        """Like `push`, for one view whose frames were measured earlier."""
        return self._parsers[view].observe(measured)

    def finish(self, reason: str = "stream_end") -> list[Event]:
        """Frames have stopped. If they come again, a gap with this reason covers the wait."""
        return [event for parser in self._parsers.values() for event in parser.finish(reason)]

    def resume(self, view: str, since: float, reason: str) -> None:
        """A gap will cover `since` to this view's next frame."""
        self._parsers[view].resume(since, reason)

    def outlook(self, view: str) -> Outlook | None:
        return self._parsers[view].outlook()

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
        views = self._parsers.items()
        return [f"{view}: {problem}" for view, parser in views for problem in parser.problems]
