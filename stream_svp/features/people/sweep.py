"""Search the whole picture for people who keep still, and so are not foreground.

The detector looks at tiles of two sizes, turned every way, one tile at a time. Both networks see
people in furniture now and then, so one sighting is never enough. Someone is believed if their head
is seen from many sides, or they are seen lying in the same way several times, or they are upright
and their body is the same from a tilted square.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from stream_svp.features.people.body import FAINTEST, LIKELY, Body, BodyProposal, PoseFinder, Square
from stream_svp.features.people.following import SURE
from stream_svp.features.people.search import is_person
from stream_svp.frames import Frame

_EIGHTH = math.pi / 4
_SAME_HEAD = 0.07  # heights
_VOTES_NEEDED = 2.8
_SAME_BODY = 0.15  # metres
_SIGHTINGS_NEEDED = 3
_UPRIGHT = 0.6  # the cosine of the trunk's angle
_FAIRLY_SURE = 0.9
_LEAST_METRE = 0.14  # heights; tiny bodies are drawn on all kinds of clutter


class Sweep:
    def __init__(self, aspect: float) -> None:
        self._tiles = deque(_all_tiles(aspect))
        self._heads: list[tuple[Square, BodyProposal]] = []
        """Each with the tile in which it was seen."""
        self._lying: list[Body] = []

    @property
    def is_over(self) -> bool:
        return not self._tiles

    def look(
        self, frame: Frame, finder: PoseFinder, is_known: Callable[[BodyProposal], bool]
    ) -> Iterator[Body]:
        """The people in the next tile, other than those who are known."""
        tile = self._tiles.popleft()
        for detection in finder.detect(frame, tile):
            if is_known(detection):
                continue
            self._heads.append((tile, detection))
            votes = self._votes(detection)
            if votes < _VOTES_NEEDED and detection.chance < LIKELY:
                continue
            body = _body_at(detection, frame, finder)
            if body and self._believes(body, votes, frame, finder):
                yield body

    def _believes(self, body: Body, votes: float, frame: Frame, finder: PoseFinder) -> bool:
        if body.certainty < _FAIRLY_SURE or body.metre < _LEAST_METRE:
            return False
        if votes >= _VOTES_NEEDED:
            return True
        if math.cos(body.square.angle) < _UPRIGHT:
            # More is asked here, since a mistake would be `lying` for ever.
            self._lying.append(body)
            alike = sum(body.distance_to(other) < _SAME_BODY for other in self._lying)
            return alike >= _SIGHTINGS_NEEDED and votes >= _VOTES_NEEDED / 2
        return is_person(body, frame, finder, has_moved=False)

    def _votes(self, detection: BodyProposal) -> float:
        """Tiles overlap, so only the best of each size and angle counts."""
        best: dict[tuple[float, float], float] = {}
        for tile, other in self._heads:
            if math.dist(other.head, detection.head) < _SAME_HEAD:
                view = tile.side, tile.angle
                best[view] = max(best.get(view, 0), other.chance - FAINTEST)
        return sum(best.values())


def _body_at(detection: BodyProposal, frame: Frame, finder: PoseFinder) -> Body | None:
    body = finder.locate(frame, detection.square)
    for attempt in range(2):  # the detector aims only roughly
        if body and (attempt == 0 or body.certainty < SURE):
            body = finder.locate(frame, body.square)
    return body


def _all_tiles(aspect: float) -> Iterator[Square]:
    """The whole picture upright first, and then on each side, as someone lies."""
    whole = min(aspect, 1) * (max(aspect, 1) if aspect < 1.5 else 1.25)
    for share, eighths in ((1.1, (0, 2, 6, 4, 1, 7, 3, 5)), (0.7, (2, 6, 0, 4))):
        for angle in eighths:
            side = whole if share > 1 and not angle else share * min(aspect, 1)
            for y in _centres(1, side):
                yield from (Square(x, y, side, angle * _EIGHTH) for x in _centres(aspect, side))


def _centres(length: float, side: float) -> list[float]:
    count = min(math.ceil(max(length - side, 0) / (0.75 * side) - 1e-6) + 1, 6)
    return np.linspace(side / 2, length - side / 2, count).tolist() if count > 1 else [length / 2]
