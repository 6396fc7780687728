"""One video's timeline, as lanes of SVG shapes: x is in seconds, and y runs from 0 to 100."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from stream_svp.events import Action, Gap, Segment
from stream_svp.for_trainer.media import BACKGROUND, Colour, Palette
from stream_svp.for_trainer.model_parts import Unit
from svp_trainer.annotations import Interval
from svp_trainer.evaluation.review import Review

_MARK_SPACINGS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400)
_MOST_MARKS = 9

GREYS = {"ambiguous": "#999", "not seen": "#333"}


class Bar(NamedTuple):
    start: float
    end: float
    colour: str
    text: str


class ShareArea(NamedTuple):
    points: str
    colour: str


class Lane(NamedTuple):
    name: str
    blocks: Sequence[Bar] = ()
    areas: Sequence[ShareArea] = ()

    def as_data(self) -> dict[str, Any]:
        """As timeline.js takes it."""
        blocks, areas = ([shape._asdict() for shape in part] for part in (self.blocks, self.areas))
        return {"name": self.name, "blocks": blocks, "areas": areas}


class TimelineDrawing(NamedTuple):
    name: str
    url: str | None
    seconds: float
    marks: range
    """The seconds that are marked on the time axis."""
    lanes: list[Lane]


def css_colour(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"


def timeline(review: Review, palette: Palette, url: str | None) -> TimelineDrawing:
    clip, outcome = review.footage.clip, review.outcome
    ends = [event.end for event in review.events if isinstance(event, Segment | Gap)]
    seconds = max([review.footage.seconds, *ends])  # with nobody in view, people have no segments
    lanes = list(_truth([*outcome.truth, *outcome.ambiguous], outcome.ambiguous, palette))
    for track, units in enumerate(review.units):
        colours = list(map(css_colour, palette.of_units(units)))
        by_unit = dict(zip(units, colours, strict=True))
        lanes.append(Lane("parse", list(_parse(review, track, by_unit))))
        lanes.append(Lane("degrees", areas=_stack(review, track, colours, seconds)))
    if withdrawn := list(_withdrawn(review, palette)):
        lanes.append(Lane("withdrawn", withdrawn))
    every = next(
        (spacing for spacing in _MARK_SPACINGS if seconds / spacing < _MOST_MARKS),
        _MARK_SPACINGS[-1],
    )
    name = f"{clip.video} ({clip.region})" if clip.region else clip.video
    return TimelineDrawing(name, url, seconds, range(0, int(0.96 * seconds) + 1, every), lanes)


def _truth(
    intervals: Sequence[Interval], ambiguous: Sequence[Interval], palette: Palette
) -> Iterator[Lane]:
    """The true actions. Those that happen at the same time get separate lanes."""
    lanes: list[list[Bar]] = [[]]
    for interval in sorted(intervals, key=lambda interval: interval.start):
        colour = (
            GREYS["ambiguous"]
            if interval in ambiguous
            else css_colour(palette.of_label(interval.label))
        )
        slack = min(0.5, interval.duration / 4)
        free = (lane for lane in lanes if not lane or lane[-1].end <= interval.start + slack)
        if (lane := next(free, None)) is None:
            lanes.append(lane := [])
        lane.append(Bar(interval.start, interval.end, colour, interval.label))
    return (Lane("truth", lane) for lane in lanes)


def _parse(review: Review, track: int, colours: dict[Unit, str]) -> Iterator[Bar]:
    for event in review.events:
        if isinstance(event, Gap):
            yield Bar(event.start, event.end, GREYS["not seen"], f"not seen ({event.reason})")
        elif isinstance(event, Action) and event.track == track:
            for step in event.steps:
                text = f"{event.label} ({event.confidence:.0%}), step {step.step}"
                yield Bar(step.start, step.end, colours[Unit(event.label, step.step)], text)


def _withdrawn(review: Review, palette: Palette) -> Iterator[Bar]:
    for alert in review.outcome.raised:
        if not alert.confirmed:
            colour = css_colour(palette.of_label(alert.label))
            yield Bar(alert.start, alert.raised_at, colour, f"{alert.label}, withdrawn")


def _stack(review: Review, track: int, colours: Sequence[str], seconds: float) -> list[ShareArea]:
    """The label distribution as a stacked area chart, with background at the top."""
    if not review.outlooks:
        return []
    times = np.array([0, *(outlook.time for outlook in review.outlooks), seconds])
    degrees = np.pad(
        [outlook.degrees[track][1:] for outlook in review.outlooks], ((1, 1), (0, 0)), "edge"
    )
    areas = [ShareArea(f"0,0 {seconds},0 {seconds},100 0,100", css_colour(BACKGROUND))]
    tops = (100 - 100 * degrees.cumsum(axis=1)).round().astype(int).T
    for top, colour in reversed(list(zip(tops, colours[1:], strict=True))):
        level = np.r_[False, (top[:-2] == top[1:-1]) & (top[1:-1] == top[2:]), False]
        corners = " ".join(f"{x:.2f},{y}" for x, y in zip(times[~level], top[~level], strict=True))
        areas.append(ShareArea(f"0,100 {corners} {seconds},100", colour))
    return areas
