"""Follow everyone in a run of pictures.

Whatever moves becomes a candidate, and a candidate becomes an actor when the pose network finds a
body there, and finds the same one from another angle. Its past is kept until then, so an actor's
stay begins when they first moved, and a car or a curtain has none. An actor is followed by their
points while those are found, and by their silhouette when they are not.

Who is who is decided here alone. Someone who is down keeps their number through a visit, a change
of light, a gap and a restart, until they get up and go or a second look shows their place empty.

Once nothing has moved for some seconds, the view is *calm*. Each picture is then only compared with
the last that was measured, and leaves no trace. So it makes no difference how many of them there
are, and a camera that has dozed goes on exactly as if it had not.
"""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from stream_svp.features.people import foreground
from stream_svp.features.people.body import Body, PoseFinder
from stream_svp.features.people.findings import BED, Look, Looker, overlap, shift
from stream_svp.features.people.following import LEAST_BLOB, Glimpse, Person
from stream_svp.features.people.foreground import Foreground, Pixels
from stream_svp.features.people.looking import Looking
from stream_svp.features.people.restless import RestlessPlaces
from stream_svp.features.people.search import Search
from stream_svp.features.people.sharing import share_out
from stream_svp.features.people.silhouette import Flow, Grid, blobs_of
from stream_svp.features.view import View
from stream_svp.frames import Box, Frame

MAX_ACTORS = 8
"""Past this, a newcomer waits, unless an actor's body has not been found for a minute."""
_MAX_CANDIDATES = 6
_FIRST_TICKS, _CROWDED_FOR, _LONG_LOST = 25, 190, 375  # ticks
_LONGEST_CROSSING, _VISITOR_STILL_FOR = 12, 50  # ticks
_CALM_AFTER = 25  # ticks
_LEAST_MOTION, _LEAST_STIR = LEAST_BLOB // 2, 3  # pixels: of a newcomer, and of an actor
_KEENER = 1.15  # so that a dozing camera wakes before its calm ends
_SAME_BODY = 0.22  # metres between two sets of points
_SAME_PERSON = 0.5  # of the smaller box
_FINE = (2 * foreground.WIDTH, 2 * foreground.HEIGHT)


class Update(NamedTuple):
    actor: int
    sightings: list[Glimpse]
    """One; or, for a new actor, all since they were first noticed; or none, if they have gone."""
    metre: float


class Tracker:
    def __init__(
        self, first: Frame, view: View, finder: PoseFinder, looker: Looker, is_sparing: bool = False
    ) -> None:
        """`is_sparing`: only what whole bodies do matters, so their limbs need fewer looks."""
        width, height = first.size
        self.grid = Grid(width / height)
        self.expected: dict[int, Box] = {}
        """Actors from before a gap, who have been neither found again nor seen to be gone."""
        self.last_number = 0
        self._is_sparing = is_sparing
        visible = view.visible(foreground.WIDTH, foreground.HEIGHT)
        self._foreground = Foreground(first.grey(*_FINE), visible)
        self._restless = RestlessPlaces(self.grid)
        self._search = Search(finder, self._foreground, self.grid, is_sparing)
        self._looking = Looking(looker, self._foreground, self._restless, self.grid.whole)
        self._tracks: list[Person] = []
        self._ticks = self._crowded_until = self._quiet_for = 0
        self._latest = -math.inf

    def expect(self, boxes: Mapping[int, Box], last_number: int) -> None:
        """Before the first picture: where an earlier tracker last had these actors."""
        self.expected, self.last_number = dict(boxes), last_number

    def push(self, frame: Frame) -> list[Update]:
        """Take the picture of the next tick."""
        is_repeated, self._latest = frame.time == self._latest, frame.time
        is_unchanged = self._is_calm and (
            is_repeated or not self._is_stir(self._foreground.would_move(frame.grey(*_FINE)))
        )
        if not is_unchanged:
            self._measure(frame)
        self._look_again(frame)
        ended = []
        if is_unchanged and self._is_calm:  # which a second look may have ended
            for track in self._tracks:
                track.end_tick(Flow(), self.can_look)
        else:
            ended = self._drop_twins()
            self._share_out()
        self._ticks += 1
        ended += [track for track in self._tracks if track.has_gone]
        self._tracks = [track for track in self._tracks if track not in ended]
        ended += self._admit()
        if any(track.seemed_down for track in ended):  # in case they are still there
            self._looking.search_again()
        updates = [Update(track.number, [], track.metre) for track in ended if track.number]
        for track in self._tracks:
            if track.number:
                updates.append(Update(track.number, list(track.sightings), track.metre))
                track.sightings.clear()
        return updates

    def resume(self, frame: Frame) -> None:
        """Prepare for this picture, the first after a gap.

        Whoever has plainly stayed is kept. The others are expected, unless they have plainly gone.
        """
        scene, actors = self._foreground, [track for track in self._tracks if track.number]
        scene.push(frame.grey(*_FINE))
        self._quiet_for = 0
        self._tracks = [
            track
            for track in actors
            if not scene.relit and track.has_stayed(scene.moved, scene.differs)
        ]
        for track in actors:
            track.may_have_left = track in self._tracks and track.has_stirred(scene.moved)
            is_unsure = scene.relit or track.unseen_scene.any() or self.can_look
            if track.number and track not in self._tracks and is_unsure:
                self.expected[track.number] = track.box
        places = [self.grid.box_mask(track.box) for track in self._tracks]
        self._add_candidates(claimed=np.logical_or.reduce([self.grid.empty(), *places]))
        self._looking.search_again(wait=0)

    @property
    def can_look(self) -> bool:
        """Whether second looks are being answered."""
        return self._looking.is_answered

    @property
    def boxes(self) -> dict[int, Box]:
        """Of the actors, and of those who are expected."""
        return self.expected | {track.number: track.box for track in self._tracks if track.number}

    @property
    def actors(self) -> list[int]:
        return [track.number for track in self._tracks if track.number]

    @property
    def people(self) -> dict[int, Person]:
        return {track.number: track for track in self._tracks if track.number}

    @property
    def bodies(self) -> dict[int, Body]:
        """Each actor's body, if it is being found."""
        return {track.number: track.body for track in self._tracks if track.number and track.body}

    @property
    def is_idle(self) -> bool:
        """Whether keyframes are enough. A wave would be missed, and an alarm would be late."""
        if not self._is_calm or (self.can_look and self._looking.is_searching):
            return False
        return all(
            self._is_sparing and (track.findings.verdict == BED or not track.is_down)
            for track in self._tracks
        )

    def change_detector(self, first: Frame) -> Callable[[Frame], bool]:
        """Gives a function that says of each later frame whether it would end the calm."""
        scene, since = self._foreground, first.grey(*_FINE)
        return lambda frame: self._is_stir(scene.would_move(frame.grey(*_FINE), since, _KEENER))

    @property
    def is_crowded(self) -> bool:
        """Whether someone was lately turned away, for want of room."""
        return self._ticks < self._crowded_until

    @property
    def _is_calm(self) -> bool:
        is_quiet = self._quiet_for >= _CALM_AFTER and not self._foreground.is_new
        return is_quiet and all(track.is_calm for track in self._tracks)

    def _is_stir(self, moved_pixels: int) -> bool:
        return moved_pixels >= (_LEAST_STIR if self._tracks else _LEAST_MOTION)

    def _measure(self, frame: Frame) -> None:
        scene, actors, was_calm = self._foreground, self.people.values(), self._is_calm
        scene.push(frame.grey(*_FINE))
        is_stir = was_calm or scene.relit or self._is_stir(int(np.count_nonzero(scene.moved)))
        self._quiet_for = 0 if is_stir else self._quiet_for + 1
        # Only second looks can show that nobody is in such a place, and in a crowd someone is.
        has_room = len(actors) < MAX_ACTORS
        moved = scene.moved_anywhere if self.can_look and has_room else self.grid.empty()
        self._restless.learn(moved, [actor.box for actor in actors])
        scene.ignored = self._restless.mask
        if scene.relit:
            self._note_new_scene()
        self._screen()
        self._search.push(frame, self._tracks, admits=has_room or self._ticks % 12 == 0)

    def _note_new_scene(self) -> None:
        for track in self._tracks:
            track.note_new_scene()
        self._looking.search_again()

    def _screen(self) -> None:
        visitors = [
            track
            for track in self._tracks
            if track.number
            and track.still_for < _VISITOR_STILL_FOR
            and track.findings.verdict != BED
        ]
        for track in self._tracks:
            near = np.add(track.box, 0.3 * track.metre * np.array([-1, -1, 1, 1])).tolist()
            is_visited = any(
                other.findings.stayed_for < track.findings.stayed_for and overlap(other.box, near)
                for other in visitors
            )
            track.screen(self._foreground, is_visited)

    def _look_again(self, frame: Frame) -> None:
        looking = self._looking
        if found := looking.push(frame, self._tracks, self.expected.values()):
            self._take_still(*found)
        if self.expected and looking.has_searched:
            self.expected = {}
        elif self.expected and not self.can_look:  # then only movement can settle it
            self.expected = {
                number: box
                for number, box in self.expected.items()
                if self._tracks or not self._foreground.differs[self.grid.box_mask(box)].any()
            }

    def _take_still(self, box: Box, look: Look) -> None:
        there = [track for track in self._tracks if overlap(track.box, box) > _SAME_PERSON]
        is_taken = any(track.number or track.is_moving for track in there)
        # Until an actor's body is found, only what moves of them is known. This may be the rest.
        is_taken |= any(
            actor.is_moving and not actor.body and overlap(actor.box, box)
            for actor in self.people.values()
        )
        if not is_taken and self._make_room():
            self._tracks = [track for track in self._tracks if track not in there]
            self._tracks.append(Person.found_still(self.grid, box, look, self._foreground))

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
                and (seen.is_screened, seen.age) >= (other.is_screened, other.age)
                and seen.body.distance_to(other.body) < _SAME_BODY
            ):
                other.note_look(None, self._foreground)
            if other.body or other.is_screened or not self.grid.covers(seen.body, other.mask):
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
        claimed, occupied, vacant = share_out(
            self._tracks, scene, self.grid, is_early, self.can_look
        )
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
            if moving[blob] < _LEAST_MOTION or areas[blob] < LEAST_BLOB or not self._make_room():
                break
            mask = free & (blobs == blob)
            if shape := grid.silhouette(mask):
                track = Person(grid, mask, shape.box)
                track.advance(mask, grid.motion(moved & mask, self._foreground), self.can_look)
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
            track.number = self._number_for(track)
            for actor in actors:  # who appears beside a bed may have come out of it
                actor.may_have_left |= overlap(actor.box, track.sightings[0].box) > 0
        return gave_way

    def _number_for(self, track: Person) -> int:
        """That of whoever is expected there. One who is down may have crawled there in the gap."""
        expected = self.expected
        nearest = min(expected, key=lambda number: shift(expected[number], track.box), default=0)
        if nearest and (track.is_down or overlap(expected[nearest], track.box) > _SAME_PERSON):
            del expected[nearest]
            return nearest
        self.last_number += 1
        return self.last_number
