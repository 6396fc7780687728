"""Draw a finished parse on its video: the action, its step, and the label distribution."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path

import cv2
import numpy as np

from stream_svp.events import Action, Gap, Segment
from stream_svp.exports import Parse
from stream_svp.exports.drawing import encode, even_size, write_text
from stream_svp.exports.palette import BACKGROUND, Palette
from stream_svp.frames import WHOLE
from stream_svp.numeric import Bytes
from stream_svp.sources import Source, frames_of
from stream_svp.sources.pictures import DecodedFrame

_PANEL, _MARGIN, _BAR = 72, 12, 12  # pixels
_LISTED_UNITS = 3

_IDLE = (255, 255, 255)
_LINE = 18  # pixels
_STALE_AFTER = 1.0  # seconds; nobody is drawn during a gap


def render(source: Source, parses: Sequence[Parse], path: Path) -> None:
    encode(path, _pictures(source, parses))


def _pictures(source: Source, parses: Sequence[Parse]) -> Iterator[tuple[float, Bytes]]:
    panels, overlays = [], []
    for parse in parses:
        if parse.model.features.follows_actors:
            overlays.append(ActorOverlay(parse))
        else:
            panels += [_Panel(parse, track) for track in range(len(parse.model.tracks))]
    size = None
    for frame in frames_of(source):
        assert isinstance(frame, DecodedFrame)
        size = size or even_size(frame.size, 640, 1280)
        picture = np.vstack(
            [frame.rgb(*size), *(panel.draw(frame.time, size[0]) for panel in panels)]
        )
        for parse in parses:
            if parse.model.view.box != WHOLE:
                left, top, right, bottom = (np.tile(size, 2) * parse.model.view.box).astype(int)
                cv2.rectangle(picture, (left, top), (right - 1, bottom - 1), (255, 255, 255))
                write_text(picture, parse.region or "", (left + 5, top + 18), 15)
        for overlay in overlays:
            overlay.draw(picture[: size[1]], frame.time)
        yield frame.time, picture


class _Panel:
    """One track's strip, below the picture so that it hides nothing."""

    def __init__(self, parse: Parse, track: int) -> None:
        self._prefix = f"{parse.region}: " if parse.region else ""
        self._units = parse.model.tracks[track].grammar.units
        self._palette = Palette(parse.model.labels)
        self._colours = self._palette.of_units(self._units)
        self._segments = [
            event
            for event in parse.events
            if isinstance(event, Segment | Gap) and event.track in (None, track)
        ]
        self._actions = [action for action in parse.actions if action.track == track]
        self._outlooks = [(outlook.time, outlook.degrees[track]) for outlook in parse.outlooks]

    def draw(self, time: float, width: int) -> Bytes:
        panel = np.full((_PANEL, width, 3), 24, np.uint8)
        segment = self._segments[max(bisect_right(self._segments, time, key=_start) - 1, 0)]
        text, colour = "background", BACKGROUND
        if isinstance(segment, Gap):
            text = f"not seen ({segment.reason})"
        elif segment.label:
            action = self._actions[bisect_right(self._actions, segment.start, key=_start) - 1]
            text = f"{segment.label}, step {segment.step} ({action.confidence:.0%})"
            colour = self._palette.of_label(segment.label, lighter=0.35)
        write_text(panel, self._prefix + text, (_MARGIN, 26), 20, colour)
        write_text(panel, f"{time // 60:.0f}:{time % 60:04.1f}", (width - 70, 26), 15)
        if self._outlooks:
            latest = max(bisect_right(self._outlooks, time, key=itemgetter(0)) - 1, 0)
            self._draw_distribution(panel, self._outlooks[latest][1].tolist())
        return panel

    def _draw_distribution(self, panel: Bytes, degrees: list[float]) -> None:
        edges = _MARGIN + np.cumsum([0, *degrees]) * (panel.shape[1] - 2 * _MARGIN)
        for unit, colour in enumerate(self._colours):
            panel[36 : 36 + _BAR, round(edges[unit]) : round(edges[unit + 1])] = colour
        likeliest = sorted(np.argsort(degrees)[-_LISTED_UNITS:].tolist())
        for place, unit in enumerate(likeliest):
            left = _MARGIN + place * panel.shape[1] // _LISTED_UNITS
            text = f"{self._units[unit].name} {degrees[unit]:.0%}"
            write_text(panel, text, (left, _PANEL - 7), 13, self._colours[unit])


def _start(event: Segment | Gap | Action) -> float:
    return event.start


class ActorOverlay:
    def __init__(self, parse: Parse) -> None:
        self._palette = Palette(parse.model.labels)
        self._outlooks = parse.outlooks
        self._actions: dict[int | None, list[Action]] = defaultdict(list)
        for action in sorted(parse.actions, key=lambda action: action.track):
            self._actions[action.actor].append(action)

    def draw(self, picture: Bytes, time: float) -> None:
        index = bisect_right(self._outlooks, time, key=lambda outlook: outlook.boxes_at) - 1
        if index < 0 or time - self._outlooks[index].boxes_at > _STALE_AFTER:
            return
        for actor, box in (self._outlooks[index].boxes or {}).items():
            actions = [
                action for action in self._actions[actor] if action.start <= time < action.end
            ]
            colours = [self._palette.of_label(action.label, lighter=0.35) for action in actions]
            left, top, right, bottom = (np.tile(picture.shape[1::-1], 2) * box).astype(int).tolist()
            cv2.rectangle(
                picture, (left, top), (right, bottom), colours[0] if colours else _IDLE, 2
            )
            lines = [f"{action.label} ({action.confidence:.0%})" for action in actions]
            for row, (text, colour) in enumerate(
                zip([str(actor), *lines], [_IDLE, *colours], strict=True), 1
            ):
                corner = (left + 5, min(top, len(picture) - 3 * _LINE) + row * _LINE)
                write_text(picture, text, (corner[0] + 1, corner[1] + 1), 16, (0, 0, 0))
                write_text(picture, text, corner, 16, colour)
