"""Follow everyone in a run of pictures.

Whatever moves becomes a candidate, and a candidate becomes an actor when the pose network finds a
body there, and finds the same one from another angle. Its past is kept until then, so an actor's
stay begins when they first moved, and a car or a curtain has none. An actor is followed by their
points while those are found, and by their silhouette when they are not.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_svp.features.people import foreground, search
from stream_svp.features.people.body import Body, BodyProposal, PoseFinder
from stream_svp.features.people.following import LEAST_BLOB, Glimpse, Person
from stream_svp.features.people.foreground import Foreground, Pixels
from stream_svp.features.people.sharing import share_out
from stream_svp.features.people.silhouette import Grid, blobs_of
from stream_svp.features.people.sweep import Sweep
from stream_svp.features.view import View
from stream_svp.frames import Frame

MAX_ACTORS = 8
"""Past this, a newcomer waits, unless an actor's body has not been found for a minute."""
_MAX_CANDIDATES = 6
_FIRST_TICKS, _LEAST_SWEEP_INTERVAL, _CROWDED_FOR, _LONG_LOST = 25, 400, 190, 375  # ticks
_BUSY_FOR, _BUSY_SWEEP_WAIT, _CALM_SWEEP_WAIT = 50, 24, 4  # ticks
_SAME_BODY = 0.22  # metres between two sets of points
_LONGEST_CROSSING = 12  # ticks
_FINE = (2 * foreground.WIDTH, 2 * foreground.HEIGHT)


class Update(NamedTuple):
    actor: int
    sightings: list[Glimpse]
    """One; or, for a new actor, all since they were first noticed; or none, if they have gone."""
    metre: float


class Tracker:
    def __init__(
        self, first: Frame, view: View, finder: PoseFinder, numbers: Iterator[int]
    ) -> None:
        width, height = first.size
        self.grid = Grid(width / height)
        self._finder = finder
        self._numbers = numbers
        visible = view.visible(foreground.WIDTH, foreground.HEIGHT)
        self._foreground = Foreground(first.grey(*_FINE), visible)
        self._tracks: list[Person] = []
        self._sweep = Sweep(self.grid.aspect)
        self._busy_until = 0
        self._ticks = self._swept_at = self._crowded_until = 0
        self._latest = -math.inf

    def push(self, frame: Frame) -> list[Update]:
        """Take the picture of the next tick."""
        is_repeated, self._latest = frame.time == self._latest, frame.time
        if is_repeated and self.is_idle:  # a dozing camera gives each keyframe many times
            self._sweep_on(frame)
            if self.is_idle:
                self._ticks += 1
                return []
        else:
            self._foreground.push(frame.grey(*_FINE))
            self._look(frame)
            self._sweep_on(frame)
        ended = self._drop_twins()
        self._share_out()
        self._ticks += 1
        ended += [track for track in self._tracks if track.has_gone]
        self._tracks = [track for track in self._tracks if track not in ended]
        ended += self._admit()
        updates = [Update(track.number, [], track.metre) for track in ended if track.number]
        for track in self._tracks:
            if track.number:
                updates.append(Update(track.number, list(track.sightings), track.metre))
                track.sightings.clear()
        return updates

    def resume(self, frame: Frame) -> bool:
        """Prepare for this picture, the first after a gap. False if it shows another scene.

        Whoever has stayed in their place is kept: the networks might never find them again.
        """
        scene = self._foreground
        scene.push(frame.grey(*_FINE))
        if scene.relit:
            return False
        self._tracks = [
            track
            for track in self._tracks
            if track.number and track.has_stayed(scene.moved, scene.differs)
        ]
        places = [self.grid.box_mask(track.box) for track in self._tracks]
        self._add_candidates(claimed=np.logical_or.reduce([self.grid.empty(), *places]))
        self._sweep, self._swept_at = Sweep(self.grid.aspect), self._ticks
        return True

    @property
    def actors(self) -> list[int]:
        return [track.number for track in self._tracks if track.number]

    @property
    def bodies(self) -> dict[int, Body]:
        """Each actor's body, if it is being found."""
        return {track.number: track.body for track in self._tracks if track.number and track.body}

    @property
    def is_idle(self) -> bool:
        """Whether nothing is being followed. The sweep needs no more than keyframes."""
        return not self._tracks

    @property
    def is_crowded(self) -> bool:
        """Whether someone was lately turned away, for want of room."""
        return self._ticks < self._crowded_until

    def _look(self, frame: Frame) -> None:
        """At each actor that needs it, and at the candidate that has waited longest."""
        scene = self._foreground
        wanting = [track for track in self._tracks if track.wants_look(scene)]
        unproven = [track for track in wanting if track.number is None and track.body is None]
        chosen = max(unproven, key=lambda track: track.unlooked_for * track.metre, default=None)
        if len(self.actors) == MAX_ACTORS and self._ticks % 12:
            chosen = None
        for track in wanting:
            if track is not chosen and track in unproven:
                continue
            body, detected = search.look_for(track, frame, scene.differs, self._finder)
            if body and not track.body and self._is_taken(body):
                body = None
            proven = (
                body
                and not track.is_confirmed
                and not scene.is_light(track.mask)
                and search.is_person(body, frame, self._finder, has_moved=True)
            )
            track.note_look(body, scene, evidence=(1 + detected) if proven else 0)

    def _sweep_on(self, frame: Frame) -> None:
        """Someone who is still from the start, or since the lights changed, is not foreground.

        Later comers all move. More sweeps would only, in the end, take a chair for someone. While
        somebody is up and about, the sweep goes slowly, and leaves the time to following them.
        """
        if self._foreground.relit and self._ticks - self._swept_at > _LEAST_SWEEP_INTERVAL:
            self._sweep, self._swept_at = Sweep(self.grid.aspect), self._ticks
        if any(track.is_moving and not track.is_stale for track in self._tracks):
            self._busy_until = self._ticks + _BUSY_FOR
        is_busy = self._ticks < self._busy_until
        wait = _BUSY_SWEEP_WAIT if is_busy else _CALM_SWEEP_WAIT if self.actors else 1
        if not self._sweep.is_over and (self._ticks - self._swept_at) % wait == 0:
            for body in self._sweep.look(frame, self._finder, self._is_followed):
                self._take_still(body)

    def _is_followed(self, detection: BodyProposal) -> bool:
        return any(
            math.dist(track.body.square[:2], detection.square[:2]) < 0.45 * track.metre
            for track in self._tracks
            if track.body
        )

    def _take_still(self, body: Body) -> None:
        if self._is_taken(body):
            return
        mask = self.grid.body_mask(body, 0.1 * body.metre)
        lost = [track for track in self._tracks if self._may_be(track, body, mask)]
        if lost or self._make_room():
            track = lost[0] if lost else Person(self.grid, mask, body.box())
            self._tracks += [] if lost else [track]
            track.unseen_scene = self.grid.grown(mask, 0.1 * body.metre) & ~self._foreground.differs
            track.note_look(body, self._foreground, evidence=2)

    def _may_be(self, track: Person, body: Body, mask: Pixels) -> bool:
        """Whether the track has lost this body, or has drawn a small one on a part of it."""
        if track.body:
            return self._covers(body, self.grid.body_mask(track.body, 0))
        return bool((track.mask & mask).any())

    def _is_taken(self, body: Body) -> bool:
        """Whether it lies mostly on a body that is being followed."""
        skeleton = self.grid.body_mask(body, 0)
        return any(self._covers(track.body, skeleton) for track in self._tracks if track.body)

    def _covers(self, body: Body, mask: Pixels) -> bool:
        overlap = self.grid.body_mask(body, 0.2 * body.metre) & mask
        return bool(np.count_nonzero(overlap) > 0.6 * np.count_nonzero(mask))

    def _make_room(self) -> bool:
        """For another candidate. Screens and curtains must not take every place."""
        candidates = [track for track in self._tracks if track.number is None]
        if len(candidates) >= _MAX_CANDIDATES and candidates[0].is_stale:
            self._tracks.remove(candidates.pop(0))
        return len(candidates) < _MAX_CANDIDATES

    def _drop_twins(self) -> list[Person]:
        """Leave one track on each body. Returns the others."""
        dropped: list[Person] = []
        for seen, other in itertools.permutations(self._tracks, 2):
            if not seen.body or seen in dropped or other in dropped:
                continue
            if (
                other.body
                and seen.age >= other.age
                and seen.body.distance_to(other.body) < _SAME_BODY
            ):
                other.note_look(None, self._foreground)
            if other.body or not self._covers(seen.body, other.mask):
                continue
            if seen.number is None and other.age >= seen.age:  # it has found who the other lost
                other.take_over(seen, self._foreground)
                dropped.append(seen)
            elif other.number is None:
                dropped.append(other)
            elif not other.is_resting:  # or a carer who kneels would replace who lies there
                other.shadowed_for += 1
                dropped += [other] * (other.shadowed_for > _LONGEST_CROSSING)
        self._tracks = [track for track in self._tracks if track not in dropped]
        return dropped

    def _share_out(self) -> None:
        """Give each track its part of the foreground, and make candidates of the rest."""
        scene, is_early = self._foreground, self._ticks < _FIRST_TICKS
        if not self._tracks and not scene.moved.any():
            scene.learn()
            return
        claimed, occupied, vacant = share_out(self._tracks, scene, self.grid, is_early)
        if (scene.moved & ~claimed).any():
            occupied |= self._add_candidates(claimed)
        scene.learn(occupied, vacant)

    def _add_candidates(self, claimed: Pixels) -> Pixels:
        """Of the blobs that move and touch no track. Returns the pixels that they take."""
        grid, taken = self.grid, self.grid.empty()
        free, moved = self._foreground.differs, self._foreground.moved
        count, blobs = blobs_of(grid.grown(free, 0.02))
        areas = np.bincount(blobs[free], minlength=count)
        moving = np.bincount(blobs[free & moved], minlength=count)
        moving[blobs[claimed & free]] = 0
        for blob in np.argsort(-moving).tolist():
            if moving[blob] < LEAST_BLOB / 2 or areas[blob] < LEAST_BLOB or not self._make_room():
                break
            mask = free & (blobs == blob)
            if shape := grid.silhouette(mask):
                track = Person(grid, mask, shape.box)
                track.advance(mask, grid.motion(moved & mask, self._foreground))
                self._tracks.append(track)
                taken |= mask
        return taken

    def _admit(self) -> list[Person]:
        """Make actors of the candidates that are confirmed. Returns those who gave way to them."""
        gave_way = []
        for track in [track for track in self._tracks if track.is_confirmed and not track.number]:
            actors = [actor for actor in self._tracks if actor.number]
            if len(actors) == MAX_ACTORS:
                faintest = max(actors, key=lambda actor: actor.lost_for)
                if faintest.lost_for < _LONG_LOST:
                    self._crowded_until = self._ticks + _CROWDED_FOR
                    track.body, track.evidence = None, 0
                    continue
                self._tracks.remove(faintest)
                gave_way.append(faintest)
            track.number = next(self._numbers)
        return gave_way
