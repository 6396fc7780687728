"""Search the picture for people who keep still, and so are not foreground.

A second look at the whole view shows where people may be, and so do looks at its quarters if that
finds nobody. Each such place then gets a look of its own, which must plainly show someone. So does
each place in which someone was before a gap. A smaller search covers only the restless places.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Self

from stream_svp.features.people.findings import PLAINLY_SOMEONE, Look, figure_at, overlap
from stream_svp.frames import Box

_MOST_FIGURES = 10  # from one look
_STILL_THERE = 1.5  # log odds; less is asked where someone is known to have been


class Place(NamedTuple):
    box: Box
    kind: Literal["whole", "quarter", "restless", "figure", "expected"]
    looks: int = 0


class Sweep:
    def __init__(self, places: Iterable[Place], was_dark: bool = False) -> None:
        self._places = deque(places)
        self.was_dark = was_dark
        """Whether any look was too dark to show that a place is empty."""

    @classmethod
    def of_view(cls, whole: Box, expected: Iterable[Box]) -> Self:
        across, down = whole[2] / 2, whole[3] / 2
        quarters = [(x, y, x + across, y + down) for y in (down, 0) for x in (0, across)]
        places = [*(Place(box, "expected") for box in expected), Place(whole, "whole")]
        return cls([*places, *(Place(box, "quarter") for box in quarters)])

    def next_place(self, actors: Sequence[Box]) -> Place | None:
        """None when the search is over."""
        while self._places:
            box, kind, _ = place = self._places[0]
            is_taken = any(kind == "quarter" or overlap(box, actor) > 0.5 for actor in actors)
            if kind == "whole" or not is_taken:
                return place
            self._places.popleft()
        return None

    def note(self, look: Look) -> Box | None:
        """Take the look at the next place. Returns where it shows someone, if it does."""
        place = self._places.popleft()
        self.was_dark |= look.is_dark
        if place.kind in ("whole", "quarter", "restless"):
            figures = look.figures if place.kind == "whole" or look.someone > 0 else []
            self._places.extendleft(Place(box, "figure") for box in figures[:_MOST_FIGURES][::-1])
            return None
        figure = figure_at(place.box, look.figures)
        if place.kind == "expected" and look.someone > _STILL_THERE:
            return place.box
        if figure and look.someone > PLAINLY_SOMEONE:
            return figure
        if not place.looks and place.kind == "expected":
            self._places.appendleft(place._replace(looks=1))
        elif not place.looks and figure and look.someone > 0:
            self._places.appendleft(Place(figure, "figure", looks=1))
        return None
