"""Decide where to point the pose networks, which are too costly to run everywhere."""

import math

from stream_svp.features.people.body import Body, PoseFinder, Square
from stream_svp.features.people.following import SURE, Person
from stream_svp.features.people.foreground import Pixels
from stream_svp.frames import Frame

_QUARTER = math.pi / 2
_FAIRLY_SURE = 0.9
_ALIKE = 0.14  # metres between two sets of points


def look_for(
    track: Person, frame: Frame, foreground: Pixels, finder: PoseFinder
) -> tuple[Body | None, bool]:
    """The track's body, and whether the detector saw it too.

    The points' network needs to be told which way is up, so a lost body is sought in another way
    at each tick.
    """
    square = track.next_square()
    followed = finder.locate(frame, square) if square else None
    if followed and not track.accepts(followed, foreground):
        followed = None
    if followed and not _deserves_second_opinion(followed, track):
        return followed, False
    square, by_detector = _guess(track)
    squares = finder.detect(frame, square) if by_detector else [square]
    left, top, right, bottom = track.box
    centre = ((left + right) / 2, (top + bottom) / 2)
    nearest = min(squares, key=lambda found: math.dist(found[:2], centre), default=None)
    body = finder.locate(frame, nearest) if nearest else None
    better = body and (not followed or body.certainty > followed.certainty)
    if body and better and track.accepts(body, foreground):
        return body, by_detector
    return followed, False


def _deserves_second_opinion(body: Body, track: Person) -> bool:
    """Once the network has a body upside down, it would follow that for ever."""
    return body.certainty < SURE and (not track.is_confirmed or track.doubts % 2 == 1)


def is_person(body: Body, frame: Frame, finder: PoseFinder) -> bool:
    """The network draws a body on a chair too, but not the same one from a tilted square."""
    if body.certainty < _FAIRLY_SURE:
        return False
    tilted = body.square._replace(angle=body.square.angle + 0.35, side=1.2 * body.square.side)
    again = finder.locate(frame, tilted)
    return bool(again and again.certainty >= _FAIRLY_SURE and body.distance_to(again) < _ALIKE)


def _guess(track: Person) -> tuple[Square, bool]:
    """A square, and whether it is for the detector."""
    left, top, right, bottom = track.box
    x, y, extent = (left + right) / 2, (top + bottom) / 2, max(right - left, bottom - top)
    axis = 0.0
    if shape := track.silhouette:
        x, y, extent = shape.x, shape.y, max(extent, 3.6 * shape.long)
        axis = shape.angle if shape.long > 1.3 * shape.short else 0.0
    if track.last_body:
        extent = max(extent, 1.1 * track.metre)
        # Of the two ways along the axis, begin with the one nearer to how they were.
        axis += math.pi * (math.cos(axis - track.last_body.square.angle) < -0.3)
    turns = (
        (axis, False),
        (axis, True),
        (axis + math.pi, False),
        (axis + math.pi, True),
        (0.0, True),
        (axis + _QUARTER, False),
        (axis - _QUARTER, False),
    )
    angle, by_detector = turns[(track.failures + track.doubts) % len(turns)]
    return Square(x, y, extent * (1.8 if by_detector else 1.35), angle), by_detector
