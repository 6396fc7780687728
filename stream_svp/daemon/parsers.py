"""A camera's parsers, one for each of its views, used as one."""

from collections.abc import Mapping

from stream_svp.events import Event
from stream_svp.frames import AnyFrame
from stream_svp.model import Model
from stream_svp.parser import Parser


class Parsers:
    def __init__(self, models: Mapping[str, Model]) -> None:
        """`models` are keyed by the name that a view's events carry."""
        self._parsers = {view: Parser(model, view) for view, model in models.items()}

    def push(self, frame: AnyFrame) -> list[Event]:
        return [event for parser in self._parsers.values() for event in parser.push(frame)]

    def finish(self, reason: str) -> list[Event]:
        return [event for parser in self._parsers.values() for event in parser.finish(reason)]

    def resume(self, view: str, since: float, reason: str) -> None:
        self._parsers[view].resume(since, reason)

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
