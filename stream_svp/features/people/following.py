"""One thing that is being followed. It is an actor once a network has confirmed it."""

import math
from collections import deque
from typing import NamedTuple, Self

import numpy as np

from stream_svp.features.people.berth import Berth
from stream_svp.features.people.body import HIPS, SHOULDERS, Body, Square
from stream_svp.features.people.findings import (
    BED,
    FLOOR,
    PLAINLY_SOMEONE,
    UP,
    Finding,
    Findings,
    Look,
    around,
    overlap,
)
from stream_svp.features.people.foreground import Foreground, Pixels
from stream_svp.features.people.screens import is_on_screen
from stream_svp.features.people.silhouette import Flow, Grid, Silhouette
from stream_svp.frames import Box
from stream_svp.numeric import Floats

# Ticks, of 0.16 s.
REMEMBERED = 50
"""Of a candidate's past. From a ceiling, someone is often not recognised until they have fallen."""
_RESTS_AFTER = 3
_WAKES_AFTER = 3
_HIDDEN_FOR, _OUTSIDE_FOR, _CANDIDATE_HIDDEN_FOR = 62, 12, 3
_CANDIDATE_STILL_FOR = 50
_PATIENCE = 25
_AFTER_STOPPING = 16
_STALE_AFTER, _STALE_WAIT = 75, 6
_LONGEST_WAIT, _STILL_WAIT = 64, 8

SURE = 0.97
"""The certainty below which the network has often drawn the wrong body."""

LEAST_BLOB = 14  # pixels of the foreground

_STIRRING = 0.012  # square metres in motion
_PRESENT = 0.07  # square metres of foreground
_LIMB = 0.2  # square metres
_LEAST_COVER = 0.12  # of a skeleton, by foreground
_ON_SCREEN = 15.0  # logits against their being down
_TOO_CLOSE_TO_TELL = 0.5  # logits
_EVIDENCE_NEEDED, _DOUBT = 1.5, 0.03
# The log odds of someone, by a second look, below which their place is empty: where it is like the
# empty scene, where that is not known, and where it differs from it.
_EMPTY_IF_PLAIN, _EMPTY_IF_UNKNOWN, _EMPTY_IF_DIFFERENT = 3.0, 1.5, -1.5


class Glimpse(NamedTuple):
    """All that one tick showed of one person."""

    body: Body | None
    """None if the network has lost them. While they keep still, their last points stand."""
    silhouette: Silhouette | None
    motion: Flow
    box: Box
    finding: Finding | None = None
    """None if second looks cannot be taken."""


class Person:
    def __init__(self, grid: Grid, mask: Pixels, box: Box) -> None:
        self._grid = grid
        self.number: int | None = None
        """None while it is only a candidate."""
        self.mask = mask
        self.box = box
        self.silhouette = grid.silhouette(mask)
        self.body: Body | None = None
        self.last_body: Body | None = None
        self.metre = max(box[2] - box[0], box[3] - box[1]) / 1.5
        """A guess, until the body has been seen."""
        self.evidence = 0.0
        self.unseen_scene = grid.empty()
        """Where they have been since before the scene was learned, and so are not foreground."""
        self.shadowed_for = 0
        """Ticks for which it has been lost under another actor's body."""
        self.findings = Findings(box)
        self.is_screened = False
        """Whether they are down and a visitor is in the way. They then stay just as they were."""
        self.may_have_left = False
        """Whether they could have left a bed unseen. Otherwise they are under the covers."""
        self.sightings: deque[Glimpse] = deque(maxlen=REMEMBERED)
        """Those that have not been passed on."""
        self.failures = 0
        """Looks in a row that found no body."""
        self.doubts = 0
        """Looks in a row that found one, but not surely."""
        self.unlooked_for = 0
        self.still_for = 0
        self.age = self.lost_for = 0
        self._stirred_for = 0
        self._hidden_for = 0
        self._resting = False
        self._moved_since_look = 0.0
        self._velocity = np.zeros(2)
        self._last_seen: Floats | None = None
        self._second_seen: Floats | None = None
        """The picture at the last look, and at the last second look."""
        self.seemed_down = False
        """Whether any second look has shown someone who may be on the floor."""
        self._extent: Box | None = None
        """Around all that they have covered while they moved."""
        self._berth: Berth | None = None
        self._is_present = True
        """Whether there is enough foreground to be them."""

    @classmethod
    def found_still(cls, grid: Grid, box: Box, look: Look, scene: Foreground) -> Self:
        """By a second look alone."""
        person = cls(grid, grid.box_mask(box, -0.1 * min(box[2] - box[0], box[3] - box[1])), box)
        person.evidence, person._resting = _EVIDENCE_NEEDED, True
        person.unseen_scene = grid.box_mask(box, 0.1 * person.metre) & ~scene.differs
        person.findings.note(look, box, is_empty=False)
        person._second_seen = scene.picture
        return person

    @property
    def is_confirmed(self) -> bool:
        return self.evidence >= _EVIDENCE_NEEDED

    @property
    def has_gone(self) -> bool:
        """Nobody leaves without moving, so an actor who came to rest in sight is kept, until
        their place is seen to be empty.
        """
        if self.findings.empty_looks > 1:
            return True
        if self.number is None:
            hidden = self._hidden_for > _CANDIDATE_HIDDEN_FOR
            return hidden or self.still_for > _CANDIDATE_STILL_FOR
        is_hidden = self._hidden_for > (_OUTSIDE_FOR if self.is_at_edge else _HIDDEN_FOR)
        return is_hidden and self.findings.verdict not in (FLOOR, BED)

    @property
    def is_down(self) -> bool:
        """By the second look or, until there has been one, by their points."""
        if (verdict := self.findings.verdict) is not None:
            return verdict in (FLOOR, BED)
        return self.last_body is not None and math.cos(self.last_body.square.angle) < 0.5

    @property
    def is_stale(self) -> bool:
        """A candidate that has long failed to prove itself, such as a curtain or a screen."""
        return self.number is None and self.age > _STALE_AFTER

    @property
    def is_moving(self) -> bool:
        return self._stirred_for > 0

    @property
    def is_resting(self) -> bool:
        return self._resting

    @property
    def is_at_edge(self) -> bool:
        left, top, right, bottom = self.box
        return min(left, top, self._grid.aspect - right, 1 - bottom) < 0.04

    @property
    def _may_slip_away(self) -> bool:
        """A foot at the picture's edge can be drawn back with hardly any motion."""
        area = self.silhouette.area if self.silhouette else 0.0
        return self.is_at_edge and area < _LIMB * self.metre**2 and not self.unseen_scene.any()

    def wants_look(self, scene: Foreground) -> bool:
        """Often while it moves, ever more rarely while it is not found, and not once it is still.

        A still picture has nothing new to tell. If the network were asked again and again, it would
        in the end draw a wrong body, and someone on the floor would seem to have sat up.
        """
        if self.is_screened:
            return False
        if self.number and self.body and self.still_for >= _AFTER_STOPPING:
            return self.unlooked_for % _STILL_WAIT == 0 and self._differs(self._last_seen, scene)
        has_just_stopped = _RESTS_AFTER <= self.still_for < _AFTER_STOPPING  # as after a fall
        if self.is_stale and not (self.evidence or has_just_stopped):
            return self.unlooked_for >= _STALE_WAIT
        if self.body:
            unsettled = not self.is_confirmed or 0 < self.doubts < 8
            calm = self._moved_since_look < 4 * _STIRRING and not unsettled
            return not calm or self.unlooked_for >= min(2 + self.still_for // 2, _LONGEST_WAIT)
        wait = min(self.failures - _PATIENCE, max(self.still_for - _AFTER_STOPPING, 2)) // 2
        return self.unlooked_for >= min(wait, _LONGEST_WAIT)

    @property
    def whole_box(self) -> Box:
        """With their silhouette, since the network may have drawn a small body on a part of it."""
        return around(self.box, self.silhouette.box) if self.silhouette else self.box

    def second_look_overdue(self, scene: Foreground) -> int:
        """In ticks; below 0 if none is due."""
        findings, is_still = self.findings, self.still_for >= _RESTS_AFTER
        if self.is_screened:
            return -1
        if self.number is None:  # the pose network often fails on someone who has fallen
            is_large = self._is_present and not self.is_stale and not scene.is_light(self.mask)
            is_new = is_still and is_large and not findings.looks_here
            return findings.overdue(self.box, is_upright=False, is_still=True) if is_new else -1
        is_checked = is_still and self.age % _STILL_WAIT == 0
        if is_checked and self._differs(self._second_seen, scene):
            findings.outdate()
        return findings.overdue(self.box, bool(self.body and self.body.is_upright), is_still)

    def note_second_look(self, look: Look, box: Box, scene: Foreground) -> None:
        """`box` is where they were when it was taken."""
        least = _EMPTY_IF_PLAIN
        if self.unseen_scene.any():  # if a sweep has only just found them, it may have been wrong
            least = _EMPTY_IF_UNKNOWN if self._extent or self.age > _STALE_AFTER else least
        elif self._is_present and not scene.is_light(self.mask):
            least = -math.inf if self.body and not self.doubts else _EMPTY_IF_DIFFERENT
        is_covered = self.findings.verdict == BED and not self.may_have_left
        is_empty = look.someone < least and not (look.is_dark or is_covered or self.is_moving)
        if self._extent and is_on_screen(scene.fine_picture, self._extent, self._grid.aspect):
            look = look._replace(placing=look.placing + _ON_SCREEN * (np.arange(3) == UP))
        self.findings.note(look, box, is_empty)
        self.may_have_left = look.is_dark or (self.may_have_left and is_empty)
        self._second_seen = scene.picture
        is_on_floor = self._resting and not is_empty and self.findings.verdict == FLOOR
        self._berth = Berth(self.mask, self.box, self.body, scene.picture) if is_on_floor else None
        may_be_down = look.placing[FLOOR] > look.placing.max() - _TOO_CLOSE_TO_TELL
        self.seemed_down |= bool(may_be_down and look.someone > _EMPTY_IF_UNKNOWN and not is_empty)
        if self.number is None and look.someone > PLAINLY_SOMEONE and self.is_down:
            self.evidence = _EVIDENCE_NEEDED

    def screen(self, scene: Foreground, is_visited: bool) -> None:
        """What moves over someone who is down is their visitor, and so is the body found there."""
        was_screened, berth = self.is_screened, self._berth
        self.is_screened = is_visited and self._resting and self.is_down
        if berth is None:
            return
        if berth.is_left(scene):
            self._berth = None
            return
        beside = self._grid.box_mask(berth.box, self.metre) & ~self._grid.grown(berth.mask, 0)
        if berth.is_joined(scene, beside) and (was_screened or berth.is_in_sight(scene)):
            self.is_screened = self._resting = True
            self.mask, self.box, self.body = berth.mask, berth.box, berth.body
            self.last_body = berth.body or self.last_body

    def note_new_scene(self) -> None:
        """The scene has been learned anew, with them in it."""
        self._berth = None
        if self._resting:
            self.unseen_scene = self._grid.grown(self._place, 0.1 * self.metre)
            self.findings.outdate()

    @property
    def _place(self) -> Pixels:
        return self._grid.body_mask(self.body, 0) if self.body else self.mask

    def _differs(self, earlier: Floats | None, scene: Foreground) -> bool:
        """Whether their place does. Someone may slump too slowly for one tick to show motion."""
        place = self._place
        return earlier is None or not place.any() or scene.has_changed(place, earlier)

    def next_square(self) -> Square | None:
        """Where the body should be now, if it was seen a moment ago."""
        if not self.last_body or self.failures > 0:
            return None
        square = self.last_body.square
        x, y = (0.7 * self._velocity).tolist()
        return square._replace(x=square.x + x, y=square.y + y)

    def accepts(self, body: Body, foreground: Pixels) -> bool:
        """Whether these points can be this person's, and not a neighbour's or the furniture's."""
        trunk = body.points[[*SHOULDERS, *HIPS]].mean(axis=0)
        left, top, right, bottom = self.box
        outside = math.hypot(
            max(left - trunk[0], trunk[0] - right, 0), max(top - trunk[1], trunk[1] - bottom, 0)
        )
        if outside > 0.5 * max(self.metre, body.metre):
            return False
        keeps_place = self._resting or self.findings.verdict == FLOOR
        if keeps_place and not self.body and overlap(body.box(), self.box) < 0.6:
            return False  # it is drawn on something beside them
        if self.is_confirmed and self.failures < 12 and not 0.55 < body.metre / self.metre < 1.8:
            return False
        if not self.body and self.silhouette and body.metre < 1.1 * self.silhouette.long:
            return False  # a whole body drawn on one limb
        on_known_scene = self._grid.body_mask(body, 0) & ~self.unseen_scene
        covered = np.count_nonzero(on_known_scene & foreground)
        hidden_at_rest = self._resting or np.count_nonzero(self.unseen_scene) > covered
        return bool(hidden_at_rest or covered >= _LEAST_COVER * np.count_nonzero(on_known_scene))

    def has_stayed(self, changed: Pixels, foreground: Pixels) -> bool:
        """After a gap: whether their place looks as it did, or still differs from the scene."""
        place = self._place
        return bool(place.any() and (changed[place].mean() < 0.3 or foreground[place].mean() > 0.5))

    def has_stirred(self, changed: Pixels) -> bool:
        return bool(changed[self._place].mean() > 0.3)

    def note_look(self, body: Body | None, scene: Foreground, evidence: int = 0) -> None:
        """`evidence` is how many proofs of a person this look has given."""
        self.unlooked_for, self._moved_since_look, self._last_seen = 0, 0.0, scene.picture
        self._velocity = np.zeros(2)
        if body and self.body:
            self._velocity = np.subtract(body.square[:2], self.body.square[:2])
        self.body = body
        if body is None:
            self.failures += 1
            return
        share = 0.15 if self.is_confirmed else 0.5 if self.last_body else 1.0
        share /= 3 if self.last_body and body.certainty < SURE else 1
        self.metre *= (body.metre / self.metre) ** share
        self.last_body, self.failures = body, 0
        self.doubts = self.doubts + 1 if body.certainty < SURE else 0
        self.evidence += evidence

    def take_over(self, other: "Person", scene: Foreground) -> None:
        self.mask, self.box, self.silhouette = other.mask, other.box, other.silhouette
        self.note_look(other.body, scene, round(other.evidence))

    def advance(self, mask: Pixels, motion: Flow, can_look: bool) -> None:
        """End a tick, with the foreground that has been given to this track."""
        silhouette = self._grid.silhouette(mask)
        moving = motion.area / self.metre**2
        stirring = moving > _STIRRING
        if stirring and silhouette:
            self._extent = around(silhouette.box, self._extent or silhouette.box)
        self._moved_since_look += moving
        self._stirred_for = self._stirred_for + 1 if stirring else 0
        self.still_for = 0 if stirring else self.still_for + 1
        # A scrap of foreground is a moved cushion, or would be taken over by a passer-by.
        least = max(_PRESENT * self.metre**2, LEAST_BLOB * self._grid.pixel_area)
        self._is_present = bool(silhouette and silhouette.area > least)
        present = bool(self.body) or self._is_present
        # A camera that repeats its pictures shows motion for only one tick at a time.
        is_brisk = moving > _LIMB and self._is_present and not self.is_down
        if self._stirred_for >= _WAKES_AFTER or is_brisk or (not present and self._may_slip_away):
            self._resting = False
        elif present and self.still_for >= _RESTS_AFTER:
            self._resting = self.number is not None
        self._hidden_for = 0 if present or self._resting else self._hidden_for + 1

        if self._resting and not (present and silhouette):  # as after a change of light
            silhouette = self.silhouette
        elif silhouette:
            self.mask = mask
        self.silhouette = silhouette
        if self.body:
            self.box = self._inside(self.body.box(0.12 * self.metre))
        elif silhouette and present and not (self._resting and self.unseen_scene.any()):
            self.box = silhouette.box
        self.age += 1
        self.lost_for = 0 if self.body else self.lost_for + 1
        if not self.is_confirmed:  # or a curtain would gather its proofs over the months
            self.evidence = max(self.evidence - _DOUBT, 0)
        self.unlooked_for += 1
        self.findings.advance(self.box, self.metre)
        finding = self.findings.latest if can_look else None
        self.sightings.append(Glimpse(self.body, silhouette, motion, self.box, finding))

    def _inside(self, box: Box) -> Box:
        left, top, right, bottom = np.clip(box, 0, [self._grid.aspect, 1] * 2).tolist()
        return left, top, right, bottom
