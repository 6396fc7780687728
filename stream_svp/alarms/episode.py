"""The time in which one person, or the scene, has a label, with its short breaks.

An episode belongs to a person and not to an actor's number, so it outlives their stay:

- If its actor is lost, whoever next has the label in the same place takes it over.
- After a gap, someone who keeps still is often not found again. The episode then goes on for as
  long as their place looks just as it did.
- So it does if the model drops the label of someone who has not stirred, once there is more reason
  to believe it than the label alone: it has rung, or it followed the rule's `after`.
"""

from dataclasses import dataclass

from stream_svp.alarms.conditions import SLACK, Began, Now, Transition, coarse
from stream_svp.alarms.motion import are_alike, is_too_dark, look_of
from stream_svp.alarms.rules import Rule
from stream_svp.alarms.sightings import Moment
from stream_svp.frames import Box

# Seconds.
LOST_FOR = 30.0
"""How long someone who had the label when they were lost is waited for."""
FOUND_AFRESH_IN = 10.0
"""The same for a scene after a gap."""
SECOND_THOUGHTS = 5.0
"""After an `until` label. Someone who tries to get up and sinks back has not got up."""
JUST_NOW = 2.0
_OUTLASTS = 1.0  # by which a label may outlast the `until` label that ends it
_STILL_FOR = 6.0  # longer than a label can outlast its action unnoticed

SAME_PLACE = 0.3  # of the smaller box
_MARGIN = 0.03


@dataclass
class Look:
    box: Box
    levels: list[int]
    held_for: float = 0.0
    is_steady: bool = False
    """It has held for long enough, while they had the label, to stand for it."""


@dataclass
class Episode:
    number: int
    actor: int | None
    box: Box | None
    is_armed: bool
    """Whether the rule's `after` has happened, or it has none."""
    idle: float
    """Watched seconds since it last had the label, or the `after` label."""
    since: float | None = None
    seconds: float = 0.0
    counted_ago: float = 0.0
    is_true: bool = False
    action: str = ""
    """The id of the latest."""
    first_action: str = ""
    """The one that armed it, or else the first with the label."""
    until_ago: float | None = None
    has_label: bool = True
    """As far as the latest moment could tell."""
    is_followed: bool = True
    """False once `actor` means nobody in view."""
    is_lost: bool = False
    """It had the label when its actor vanished, or a gap began."""
    was_blinded: bool = False
    look: Look | None = None

    @property
    def steady_look(self) -> Look | None:
        return self.look if self.look and self.look.is_steady else None

    @property
    def is_displaced(self) -> bool:
        """Whether they were lost in a gap, and nothing shows that they are where they were."""
        is_in_place = self.is_lost and self.steady_look and self.idle < JUST_NOW
        return self.was_blinded and not is_in_place

    def patience(self, rule: Rule) -> float:
        """How long a break it bridges."""
        is_awaiting = rule.after and self.is_armed and not self.is_true
        seconds = rule.within if is_awaiting else rule.clear_after
        if self.is_lost:
            seconds = max(seconds, LOST_FOR if self.box else FOUND_AFRESH_IN)
        is_ending = self.until_ago is not None and self.until_ago < self.idle + _OUTLASTS
        return min(seconds, SECOND_THOUGHTS) if is_ending else seconds

    def concerns(self, actor: int | None, box: Box | None) -> bool:
        return actor == self.actor if self.is_followed else overlap(self.box, box) > SAME_PLACE

    def outline(self, rule: Rule) -> object:
        look = self.steady_look if self.has_label else None
        progress = self.is_true, 0 if self.is_true else coarse(rule, self.seconds)
        return self.number, progress, self.has_label, self.patience(rule), look and look.levels

    def lose(self) -> None:
        if self.is_followed:
            self.is_followed = self.actor is None
            self.is_lost |= self.has_label

    def age(self, rule: Rule, moment: Moment, now: Now) -> list[Transition]:
        """Let the moment's time pass, before its spans are taken."""
        if moment.is_first:
            self.was_blinded |= self.is_followed
            self.lose()
        self.idle += moment.seconds
        self.counted_ago += moment.seconds
        if self.until_ago is not None:
            self.until_ago += moment.seconds
        is_there = (
            self.is_followed and overlap(moment.boxes.get(self.actor or 0), self.box) > SAME_PLACE
        )
        if (self.is_lost and self.was_blinded) or (is_there and (self.is_true or rule.after)):
            return self._judge_by_look(rule, moment, now)
        return []

    def arm(self, action: str, began_ago: float, now: Now) -> None:
        """The two labels may become sure in either order. Only what followed the first counts."""
        self.until_ago = None
        if not self.is_armed:
            self.is_armed, self.first_action = True, action
            self.seconds = min(self.seconds, max(began_ago - self.idle, 0))
            if self.since is not None:
                self.since = max(self.since, now.clock - began_ago) if self.seconds else None

    def count(self, began_ago: float, ended_ago: float, rule: Rule, now: Now) -> list[Transition]:
        """Add this time of the label, but none twice."""
        if self.since is None:
            self.since, self.counted_ago = now.clock - began_ago, began_ago
        seconds = max(min(began_ago, self.counted_ago) - ended_ago, 0)
        self.counted_ago = min(self.counted_ago, ended_ago)
        if self.is_true or not now.in_hours:
            return []
        self.seconds += seconds
        self.is_true = self.is_armed and self.seconds > rule.seconds - SLACK
        began = Began(str(self.number), self.since, self.actor, self.box, (self.first_action,))
        return [began] if self.is_true else []

    def keep_look(self, moment: Moment) -> None:
        """Remember how the place looks while they keep still in it."""
        if moment.picture is None or self.is_lost or not self.is_armed:
            return
        look, box = self.look, self.box or moment.view
        if look and overlap(look.box, box) > 2 * SAME_PLACE:
            levels = look_of(moment.picture, moment.view, look.box)
            if are_alike(look.levels, levels):
                look.held_for += moment.seconds
                look.is_steady |= look.held_for > _STILL_FOR and self.has_label
                return
            if look.is_steady and is_too_dark(levels):
                return
        self.look = Look(box, look_of(moment.picture, moment.view, box))

    def _judge_by_look(self, rule: Rule, moment: Moment, now: Now) -> list[Transition]:
        if moment.picture is None or not (look := self.steady_look):
            return []
        levels = look_of(moment.picture, moment.view, look.box)
        if self.box is None and moment.moved is not None:  # a look is too coarse for a whole scene
            self.look = None
        elif is_too_dark(levels):  # the gap goes on, as far as this place is concerned
            self.idle = max(self.idle - moment.seconds, 0)
        elif are_alike(look.levels, levels):
            self.idle = 0.0
            return self.count(moment.seconds, 0.0, rule, now)
        return []


def overlap(one: Box | None, other: Box | None) -> float:
    """The share of the smaller box that is in the other, with a margin around both."""
    if one is None or other is None:
        return 0.0

    def area(left: float, top: float, right: float, bottom: float) -> float:
        return max(right - left + 2 * _MARGIN, 0) * max(bottom - top + 2 * _MARGIN, 0)

    shared = area(*map(max, one[:2], other[:2]), *map(min, one[2:], other[2:]))
    return shared / min(area(*one), area(*other))
