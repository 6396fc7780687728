"""A label that lasts, perhaps after another one: "lying for 30 s", "a fall, and then lying".

Each span goes to a `Timer`, which rings when it has gathered enough time, and ends after a long
break. No timer runs unless the view is watched, so blind time neither starts nor ends anything.

A timer belongs to a person and not to an actor's number, so it outlives their stay:

- If its actor is lost, whoever next has the label in the same place takes it over.
- After a gap, someone who keeps still is often not found again. The timer then goes on for as
  long as their place looks just as it did.
- So it does if the model drops the label of someone who has not stirred, once there is more reason
  to believe it than the label alone: it has rung, or it followed the rule's `after`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from stream_svp.alarms.conditions import ENDED, SLACK, Began, Ended, Now, Transition, coarse
from stream_svp.alarms.motion import are_alike, is_too_dark, look_of
from stream_svp.alarms.rules import Rule
from stream_svp.alarms.sightings import ActionTime, Moment, OpenAction
from stream_svp.frames import Box

MAX_TIMERS = 64
"""Of one rule. Past this, the idlest gives way; a view has at most 8 actors at a time."""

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
class Timer:
    """The time for which one person, or the scene, has had the label, with its short breaks."""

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


@dataclass
class LabelTimers:
    """All those of one rule. An `alias` is the name that outboxes hold."""

    running: Annotated[list[Timer], Field(alias="episodes")] = field(default_factory=list)
    count: int = 0

    def see(self, rule: Rule, moment: Moment, now: Now) -> list[Transition]:
        changes = [change for timer in self.running for change in timer.age(rule, moment, now)]
        for span in moment.spans:
            if span.label in (rule.until or ()):
                for timer in self.running:
                    if timer.concerns(span.actor, span.box):
                        timer.until_ago = moment.time - span.end
            elif span.label in rule.after or (
                span.label in rule.when and rule.area.holds(span.box)
            ):
                changes += self._take(span, rule, moment.time, now)
        for timer in [*self.running]:
            is_recent = timer.idle < JUST_NOW + moment.delay
            timer.has_label = is_recent or _is_among(moment.likely, timer, rule, moment)
            if timer.actor is not None and timer.actor not in moment.boxes:
                timer.lose()
            timer.keep_look(moment)
            overdue = timer.idle - timer.patience(rule)
            # An action that is not sure yet may still bridge the break.
            if overdue > SLACK and not _is_among(moment.unsettled(overdue), timer, rule, moment):
                changes += self._end(timer)
        return changes

    def restart_timers(self) -> None:
        for timer in self.running:
            timer.seconds, timer.counted_ago = 0.0, 0.0

    def outline(self, rule: Rule, now: Now) -> object:
        """Leaves out the timers that would be no loss."""
        return [
            timer.outline(rule)
            for timer in self.running
            if timer.is_armed and (rule.after or timer.is_true or coarse(rule, timer.seconds))
        ]

    def _take(self, span: ActionTime, rule: Rule, time: float, now: Now) -> list[Transition]:
        began_ago, ended_ago = time - span.start, time - span.end
        timer, changes = self._timer_of(span), list[Transition]()
        # Its alert has kept the timer open, yet this action began after too long a break.
        if timer and span.id not in (timer.action, timer.first_action):
            pause = max(timer.idle - began_ago, 0)
            if pause > timer.patience(rule) - SLACK and not (rule.after and pause == 0):
                changes += self._end(timer)
                timer = None
        if timer is None:
            if len(self.running) == MAX_TIMERS:
                changes += self._end(min(self.running, key=lambda one: (one.is_true, -one.idle)))
            self.count += 1
            timer = Timer(self.count, span.actor, span.box, not rule.after, ended_ago)
            self.running.append(timer)
        if span.label in rule.after:
            timer.arm(span.id, began_ago, now)
        if ended_ago <= timer.idle + SLACK:
            timer.idle, timer.box = ended_ago, span.box
        timer.actor, timer.is_followed = span.actor, True
        timer.is_lost = timer.was_blinded = False
        if span.label in rule.after:
            return changes
        timer.action, timer.first_action = span.id, timer.first_action or span.id
        return changes + timer.count(began_ago, ended_ago, rule, now)

    def _timer_of(self, span: ActionTime) -> Timer | None:
        followed = (one for one in self.running if one.is_followed and one.actor == span.actor)
        present = next(followed, None)
        strays = [timer for timer in self.running if not timer.is_followed]
        near = [timer for timer in strays if timer.concerns(span.actor, span.box)]
        nearest = max(near, key=lambda timer: overlap(timer.box, span.box), default=None)
        if present is None:
            # In a gap they may have crawled away, or the camera may have turned.
            return nearest or next(
                (one for one in strays if one.is_true and one.is_displaced), None
            )
        # They were given a new number before the old one was given up.
        is_older = nearest and nearest.number < present.number and not present.is_true
        if nearest and is_older and nearest.is_armed >= present.is_armed:
            nearest.seconds = max(nearest.seconds, present.seconds)
            nearest.idle = min(nearest.idle, present.idle)
            self.running.remove(present)
            return nearest
        return present

    def _end(self, timer: Timer) -> list[Transition]:
        self.running.remove(timer)
        has_left = timer.is_lost and not timer.was_blinded
        return [Ended(str(timer.number), "left" if has_left else ENDED)] if timer.is_true else []


def _is_among(actions: Sequence[OpenAction], timer: Timer, rule: Rule, moment: Moment) -> bool:
    for action in actions:
        box = moment.boxes.get(action.actor or 0)
        is_wanted = action.label in rule.when and rule.area.holds(box)
        if is_wanted and timer.concerns(action.actor, box):
            return True
    return False
