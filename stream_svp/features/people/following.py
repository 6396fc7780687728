"""One thing that is being followed. It is an actor once a network has confirmed it."""

import math
from collections import deque
from typing import NamedTuple, Self

import numpy as np

from stream_svp.features.people.berth import Berth
from stream_svp.features.people.body import Body
from stream_svp.features.people.findings import (
    BED,
    FLOOR,
    PLAINLY_SOMEONE,
    UP,
    Finding,
    Findings,
    Look,
    around,
)
from stream_svp.features.people.foreground import Foreground, Pixels
from stream_svp.features.people.leaving import Leaving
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
AFTER_STOPPING = 16
_STALE_AFTER = 75
STILL_WAIT = 8
_CALM_AFTER = 150  # by when the first few second looks have been taken

SURE = 0.97
"""The certainty below which the network has often drawn the wrong body."""

LEAST_BLOB = 14  # pixels of the foreground

_STIRRING = 0.012  # square metres in motion
_PRESENT = 0.07  # square metres of foreground
_LIMB = 0.2  # square metres
_SWAY, _DROP = 0.02, 0.3  # metres: in a tick, and in about a second
_DROP_FADES = 0.85  # a tick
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
        self.has_dropped = False
        """Whether they may have fallen since the last second look."""
        self.stooped_for = 0
        """Ticks since their body was last seen upright."""
        self.moved_since_look = self.lurched_since_look = self._lurched_lately = 0.0
        """In square metres; and in metres, other than along the floor."""
        self.velocity = np.zeros(2)
        self._last_seen: Floats | None = None
        self._second_seen: Floats | None = None
        """The picture at the last look, and at the last second look."""
        self.seemed_down = False
        """Whether any second look has shown someone who may be on the floor."""
        self._extent: Box | None = None
        """Around all that they have covered while they moved."""
        self._berth: Berth | None = None
        self._leaving = Leaving(grid.aspect)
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
        if self.findings.empty_looks > 1 or self._leaving.has_left:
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
    def is_calm(self) -> bool:
        """Whether they have long been still, and nothing about them is in doubt."""
        is_doubted = self.is_screened or self.findings.empty_looks
        return self._resting and self.still_for > _CALM_AFTER and not is_doubted

    @property
    def is_upright(self) -> bool:
        return bool(self.body and self.body.is_upright)

    @property
    def has_just_stopped(self) -> bool:
        return _RESTS_AFTER <= self.still_for < AFTER_STOPPING

    @property
    def is_at_edge(self) -> bool:
        left, top, right, bottom = self.box
        return min(left, top, self._grid.aspect - right, 1 - bottom) < 0.04

    @property
    def _may_slip_away(self) -> bool:
        """A foot at the picture's edge can be drawn back with hardly any motion."""
        area = self.silhouette.area if self.silhouette else 0.0
        return self.is_at_edge and area < _LIMB * self.metre**2 and not self.unseen_scene.any()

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
        is_checked = is_still and self.age % STILL_WAIT == 0
        if is_checked and self._differs(self._second_seen, scene):
            findings.outdate()
        return findings.overdue(self.box, self.is_upright, is_still)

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
        self._second_seen, self.has_dropped = scene.picture, False
        if self._resting or is_empty:  # what moves there may be a visitor
            is_on_floor = not is_empty and self.findings.verdict == FLOOR
            berth = Berth(self.mask, self.box, self.body, scene.picture)
            self._berth = berth if is_on_floor else None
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

    def has_changed_since_look(self, scene: Foreground) -> bool:
        return self._differs(self._last_seen, scene)

    def _differs(self, earlier: Floats | None, scene: Foreground) -> bool:
        """Whether their place does. Someone may slump too slowly for one tick to show motion."""
        place = self._place
        return earlier is None or not place.any() or scene.has_changed(place, earlier)

    def has_stayed(self, changed: Pixels, foreground: Pixels) -> bool:
        """After a gap: whether their place looks as it did, or still differs from the scene."""
        place = self._place
        return bool(place.any() and (changed[place].mean() < 0.3 or foreground[place].mean() > 0.5))

    def has_stirred(self, changed: Pixels) -> bool:
        return bool(changed[self._place].mean() > 0.3)

    def note_look(self, body: Body | None, scene: Foreground, evidence: int = 0) -> None:
        """`evidence` is how many proofs of a person this look has given."""
        self.unlooked_for, self._last_seen = 0, scene.picture
        self.moved_since_look = self.lurched_since_look = 0.0
        self.velocity = np.zeros(2)
        if body and self.body:
            self.velocity = np.subtract(body.square[:2], self.body.square[:2])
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
        self.moved_since_look += moving
        self._lurched_lately *= _DROP_FADES
        share = min(moving / _LIMB, 1)
        if stirring:
            self._follow(motion, share)
        self._leaving.push(self.body, silhouette, share * motion.across / self.metre, self.metre)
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
        # Described as theirs, a scrap would seem to be someone who has shrunk to the floor.
        self.silhouette = silhouette if present or self._resting else None
        if self.body:
            self.box = self._inside(self.body.box(0.12 * self.metre))
        elif silhouette and present and not (self._resting and self.unseen_scene.any()):
            self.box = silhouette.box
        self.end_tick(motion, can_look)

    def _follow(self, motion: Flow, share: float) -> None:
        """Between looks. `share` is how much of the body moves."""
        sinking = max(abs(motion.down), abs(motion.top_down))
        # Only someone upright is known to be moving along the floor when they move sideways.
        lurch = sinking if self.is_upright else max(sinking, motion.speed / 2)
        lurch = max(math.sqrt(share) * lurch / self.metre - _SWAY, 0)
        self.lurched_since_look += lurch
        self._lurched_lately += lurch
        self.has_dropped = (
            self.has_dropped or self._lurched_lately > _DROP
        ) and not self.is_upright
        if self.body and self.unlooked_for and not self._resting:
            self.body = self.body.shifted(share * motion.across, share * motion.down)
            self.last_body = self.body

    def end_tick(self, motion: Flow, can_look: bool) -> None:
        """Alone, for a tick in which the picture has not changed."""
        self.age += 1
        self.lost_for = 0 if self.body else self.lost_for + 1
        if not self.is_confirmed:  # or a curtain would gather its proofs over the months
            self.evidence = max(self.evidence - _DOUBT, 0)
        self.unlooked_for += 1
        self.stooped_for = 0 if self.is_upright else self.stooped_for + 1
        self.findings.advance(self.box, self.metre)
        finding = self.findings.latest if can_look else None
        self.sightings.append(Glimpse(self.body, self.silhouette, motion, self.box, finding))

    def _inside(self, box: Box) -> Box:
        limits = zip(box, (self._grid.aspect, 1.0) * 2, strict=True)
        left, top, right, bottom = (min(max(side, 0.0), limit) for side, limit in limits)
        return left, top, right, bottom
