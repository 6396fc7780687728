"""Decide where to point the pose networks, which are too costly to run everywhere.

A sparing search runs them only so often. That goes first to whoever may be falling, and then to
whoever has waited longest.
"""

import math
from collections.abc import Sequence

import numpy as np

from stream_svp.features.people.body import HIPS, SHOULDERS, Body, PoseFinder, Square
from stream_svp.features.people.findings import FLOOR, overlap
from stream_svp.features.people.following import AFTER_STOPPING, STILL_WAIT, SURE, Person
from stream_svp.features.people.foreground import Foreground
from stream_svp.features.people.silhouette import Grid
from stream_svp.frames import Frame

_QUARTER = math.pi / 2
_FAIRLY_SURE = 0.9
_ALIKE = 0.14  # metres between two sets of points
# Runs of a network: for each tick, for each track in it, and that may be saved up or owed.
_ALLOWANCE, _ALLOWANCE_EACH, _RESERVE = 1.35, 0.15, 25
_LURCH = 0.05  # metres
_BRISK = 0.048  # square metres in motion
_LEAST_COVER = 0.12  # of a skeleton, by foreground
_PATIENCE, _MOST_DOUBTS = 25, 8  # looks
# Ticks, of 0.16 s.
_HEAD_START = 8
_USUAL_WAIT, _SPARING_WAIT, _STALE_WAIT, _LONGEST_WAIT = 2, 4, 6, 64


class _Metered:
    """A `PoseFinder` that pays for each run."""

    def __init__(self, finder: PoseFinder) -> None:
        self._finder = finder
        self.credit = float(_RESERVE)

    def detect(self, frame: Frame, square: Square) -> list[Square]:
        self.credit -= 1
        return self._finder.detect(frame, square)

    def locate(self, frame: Frame, square: Square) -> Body | None:
        self.credit -= 1
        return self._finder.locate(frame, square)


class Search:
    def __init__(self, finder: PoseFinder, scene: Foreground, grid: Grid, is_sparing: bool) -> None:
        """With `is_sparing`, what limbs do may pass unseen, as long as the body does not lurch."""
        self._finder, self._scene, self._grid = _Metered(finder), scene, grid
        self._is_sparing = is_sparing

    def push(self, frame: Frame, tracks: Sequence[Person], admits: bool) -> None:
        """Look at each actor that needs it and, if it `admits` any, at one of the candidates."""
        finder = self._finder
        finder.credit = min(finder.credit + _ALLOWANCE + _ALLOWANCE_EACH * len(tracks), _RESERVE)
        wanting = [track for track in tracks if self._wants_look(track)]
        unproven = [track for track in wanting if track.number is None and track.body is None]
        chosen = [track for track in wanting if track not in unproven]
        unproven = [track for track in unproven if admits and not self._scene.is_light(track.mask)]
        if unproven:
            chosen.append(max(unproven, key=lambda track: track.unlooked_for * track.metre))
        for track in sorted(chosen, key=_urgency, reverse=True):
            if not self._is_sparing or finder.credit > -_RESERVE * (_urgency(track) > _HEAD_START):
                self._look_at(track, frame, tracks)

    def _wants_look(self, track: Person) -> bool:
        """Often while it moves, ever more rarely while it is not found, and not once it is still.

        A still picture has nothing new to tell. If the network were asked again and again, it would
        in the end draw a wrong body, and someone on the floor would seem to have sat up.
        """
        waited, still_for = track.unlooked_for, track.still_for
        if track.is_screened:
            return False
        if track.number and track.body and still_for >= AFTER_STOPPING:
            return waited % STILL_WAIT == 0 and track.has_changed_since_look(self._scene)
        if track.is_stale and not (track.evidence or track.has_just_stopped):
            return waited >= _STALE_WAIT
        if not track.body:
            wait = min(track.failures - _PATIENCE, max(still_for - AFTER_STOPPING, 2)) // 2
        elif not track.is_confirmed or 0 < track.doubts < _MOST_DOUBTS:
            wait = 0
        elif self._is_sparing:
            wait = 0 if _may_be_falling(track) else _SPARING_WAIT + still_for // 2
        else:
            wait = 0 if track.moved_since_look >= _BRISK else _USUAL_WAIT + still_for // 2
        return waited >= min(wait, _LONGEST_WAIT)

    def _look_at(self, track: Person, frame: Frame, tracks: Sequence[Person]) -> None:
        scene = self._scene
        body, detected = self._look_for(track, frame)
        if body and not track.body:
            skeleton = self._grid.body_mask(body, 0)
            if any(self._grid.covers(other.body, skeleton) for other in tracks if other.body):
                body = None
        is_proven = (
            body
            and not track.is_confirmed
            and not scene.is_light(track.mask)
            and _is_person(body, frame, self._finder)
        )
        track.note_look(body, scene, evidence=(1 + detected) if is_proven else 0)

    def _look_for(self, track: Person, frame: Frame) -> tuple[Body | None, bool]:
        """The track's body, and whether the detector saw it too.

        The points' network needs to be told which way is up, so a lost body is sought in another
        way at each tick.
        """
        finder, square = self._finder, _next_square(track)
        followed = finder.locate(frame, square) if square else None
        if followed and not self._fits(followed, track):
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
        if body and better and self._fits(body, track):
            return body, by_detector
        return followed, False

    def _fits(self, body: Body, track: Person) -> bool:
        """Whether these points can be theirs, and not a neighbour's or the furniture's."""
        x, y = body.points[[*SHOULDERS, *HIPS]].mean(axis=0).tolist()
        left, top, right, bottom = track.box
        outside = math.hypot(max(left - x, x - right, 0), max(top - y, y - bottom, 0))
        if outside > 0.5 * max(track.metre, body.metre):
            return False
        keeps_place = track.is_resting or track.findings.verdict == FLOOR
        if keeps_place and not track.body and overlap(body.box(), track.box) < 0.6:
            return False  # it is drawn on something beside them
        if track.is_confirmed and track.failures < 12 and not 0.55 < body.metre / track.metre < 1.8:
            return False
        if not track.body and track.silhouette and body.metre < 1.1 * track.silhouette.long:
            return False  # a whole body drawn on one limb
        on_known_scene = self._grid.body_mask(body, 0) & ~track.unseen_scene
        covered = np.count_nonzero(on_known_scene & self._scene.differs)
        hidden_at_rest = track.is_resting or np.count_nonzero(track.unseen_scene) > covered
        return bool(hidden_at_rest or covered >= _LEAST_COVER * np.count_nonzero(on_known_scene))


def _next_square(track: Person) -> Square | None:
    """Where the body should be now, if it was seen a moment ago."""
    if not track.last_body or track.failures > 0:
        return None
    square = track.last_body.square
    x, y = (0.7 * track.velocity).tolist()
    return square._replace(x=square.x + x, y=square.y + y)


def _may_be_falling(track: Person) -> bool:
    """Or may just have fallen, where the network has not found them."""
    return track.lurched_since_look > _LURCH or (track.has_just_stopped and not track.body)


def _urgency(track: Person) -> int:
    is_half_proven = track.evidence > 0 and not track.is_confirmed  # and proofs fade
    return track.unlooked_for + _HEAD_START * (_may_be_falling(track) or is_half_proven)


def _deserves_second_opinion(body: Body, track: Person) -> bool:
    """Once the network has a body upside down, it would follow that for ever."""
    return body.certainty < SURE and (not track.is_confirmed or track.doubts % 2 == 1)


def _is_person(body: Body, frame: Frame, finder: PoseFinder) -> bool:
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
