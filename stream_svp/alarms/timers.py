"""A label that lasts, perhaps after another one: "lying for 30 s", "a fall, and then lying".

Each actor, or the scene, has a `Timer`, which rings when it has gathered enough time, and ends
after a long break. No timer runs unless the view is watched, so blind time neither starts nor ends
one. Who is who is the tracker's business: an actor's number outlasts a gap and a restart.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from stream_svp.alarms.conditions import ENDED, SLACK, Began, Ended, Now, Transition, coarse
from stream_svp.alarms.limits import leeway
from stream_svp.alarms.rules import Rule
from stream_svp.alarms.sightings import ActionTime, Moment, OpenAction
from stream_svp.frames import Box

MAX_TIMERS = 64
"""Of one rule. Past this, the idlest gives way; a view has at most 8 actors at a time."""

# Seconds.
FOUND_AFRESH_IN = 10.0
"""How long a label that was cut off by a gap is waited for."""
SECOND_THOUGHTS = 5.0
"""After an `until` label. Someone who tries to get up and sinks back has not got up."""
JUST_NOW = 2.0
_OUTLASTS = 1.0  # by which a label may outlast the `until` label that ends it
_LOOK_TAKES = 10.0  # until which someone who has lain down on the floor may be thought in bed
_STILL_FOR = 6.0  # longer than a label can outlast its action unnoticed


@dataclass
class Timer:
    """The time for which one actor, or the scene, has had the label, with its short breaks."""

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
    was_blinded: bool = False
    """A gap cut off its label, which has not come back."""
    has_left: bool = False
    """Its actor had the label when they went."""
    still_for: float = 0.0
    acknowledged_ago: float | None = None

    def patience(self, rule: Rule) -> float:
        """How long a break it bridges."""
        is_awaiting = rule.after and self.is_armed and not self.is_true
        seconds = rule.within if is_awaiting else rule.clear_after
        if self.was_blinded:
            seconds = max(seconds, FOUND_AFRESH_IN)
        is_ending = self.until_ago is not None and self.until_ago < self.idle + _OUTLASTS
        return min(seconds, SECOND_THOUGHTS) if is_ending else seconds

    def outline(self, rule: Rule) -> object:
        progress = self.is_true, 0 if self.is_true else coarse(rule, self.seconds)
        rung = None if self.acknowledged_ago is None else self.acknowledged_ago // 60
        place = self.box and [round(10 * side) for side in self.box] if self._is_still else None
        return (
            self.number,
            progress,
            rung,
            self.has_label,
            self.patience(rule),
            self._is_still,
            place,
        )

    def age(self, rule: Rule, moment: Moment, now: Now) -> list[Transition]:
        """Let the moment's time pass, before its spans are taken."""
        self.was_blinded |= moment.is_first and self.has_label
        self.idle += moment.seconds
        self.counted_ago += moment.seconds
        self.still_for = self.still_for + moment.seconds if moment.is_still(self.box) else 0.0
        if self.until_ago is not None:
            self.until_ago += moment.seconds
        if self.acknowledged_ago is not None:
            self.acknowledged_ago += moment.seconds
        if not (self.has_label and self._is_as_before(rule, moment)):
            return []
        self.idle = 0.0
        return self.count(moment.seconds, 0.0, rule, now)

    def arm(self, action: str, began_ago: float, now: Now) -> None:
        """The two labels may become sure in either order. Only what followed the first counts."""
        self.until_ago = None
        if not (self.is_armed or self.is_true):
            self.first_action = action
            self.seconds = min(self.seconds, max(began_ago - self.idle, 0))
            if self.since is not None:
                self.since = max(self.since, now.clock - began_ago) if self.seconds else None
        self.is_armed = True

    def count(self, began_ago: float, ended_ago: float, rule: Rule, now: Now) -> list[Transition]:
        """Add this time of the label, but none twice."""
        if self.since is None:
            self.since, self.counted_ago = now.clock - began_ago, began_ago
        seconds = max(min(began_ago, self.counted_ago) - ended_ago, 0)
        self.counted_ago = min(self.counted_ago, ended_ago)
        if not now.in_hours:
            return []
        if self.is_true:
            wait, waited = rule.again_after, self.acknowledged_ago
        else:
            self.seconds += seconds
            wait, waited = rule.seconds if self.is_armed else rule.anyway, self.seconds
        if wait is None or waited is None or waited <= wait - SLACK:
            return []
        self.is_true, self.acknowledged_ago = True, None
        actions = (self.first_action,) if self.first_action else ()
        return [Began(str(self.number), self.since, self.actor, self.box, actions)]

    @property
    def _is_still(self) -> bool:
        return self.still_for > _STILL_FOR

    def _is_as_before(self, rule: Rule, moment: Moment) -> bool:
        """Whether the label holds, whatever the model says now.

        It does for an actor who is still being looked for after a gap. It does where nothing has
        moved, once there is more reason to believe it than the label alone. A model of a scene
        needs that most, since it takes whatever keeps still for the background.
        """
        if self.actor in moment.expected:
            return True
        if not self._is_still or (self.until_ago is not None and self.until_ago < self.still_for):
            return False
        if self.actor is not None:
            return self.is_true and self.actor in moment.boxes
        return self.is_armed and bool(self.is_true or rule.after or self.was_blinded)


@dataclass
class LabelTimers:
    """All those of one rule. An `alias` is the name that outboxes hold."""

    running: Annotated[list[Timer], Field(alias="episodes")] = field(default_factory=list)
    count: int = 0
    lay_down: dict[int, tuple[str, float]] = field(default_factory=dict)
    """By actor: their latest action of the rule's `stand_in`, and its start on the rules' clock."""

    @property
    def causes(self) -> dict[str, float]:
        return {str(timer.number): timer.idle for timer in self.running if timer.is_true}

    def see(self, rule: Rule, moment: Moment, now: Now) -> list[Transition]:
        rule = rule if moment.can_look else rule.without_looks
        changes = [change for timer in self.running for change in timer.age(rule, moment, now)]
        for span in rule.spans_in(moment):
            if span.label in (rule.until or ()):
                if timer := self._timer_of(span.actor):
                    timer.until_ago = moment.time - span.end
            elif span.label in rule.after or (span.label in rule.when and self._is_in(rule, span)):
                changes += self._take(span, rule, moment.time, now)
            elif span.label in rule.stand_in and span.actor and self._is_in(rule, span):
                lain = span.id, now.clock - (moment.time - span.start)
                earlier = self.lay_down.get(span.actor, lain)
                self.lay_down[span.actor] = earlier if earlier[0] == span.id else lain
        self.lay_down = {one: lain for one, lain in self.lay_down.items() if one in moment.boxes}
        for timer in [*self.running]:
            is_recent = timer.idle < JUST_NOW + moment.delay
            timer.has_label = is_recent or _is_among(moment.likely, timer, rule, moment)
            if timer.actor and not (timer.actor in moment.boxes or timer.actor in moment.expected):
                timer.has_left |= timer.has_label and not timer.was_blinded
                timer.until_ago = 0.0 if rule.until else None  # going ends the matter too
            overdue = timer.idle - timer.patience(rule)
            # An action that is not sure yet may still bridge the break.
            if overdue > SLACK and not _is_among(moment.unsettled(overdue), timer, rule, moment):
                changes += self._end(timer)
        return changes

    def note_acknowledged(self, key: str) -> None:
        for timer in self.running:
            if str(timer.number) == key:
                timer.acknowledged_ago = 0.0

    def restart_timers(self, rule: Rule, now: Now) -> None:
        for timer in self.running:
            timer.seconds, timer.counted_ago = 0.0, 0.0

    def outline(self, rule: Rule, now: Now) -> object:
        """Leaves out the timers that would be no loss."""
        return [
            timer.outline(rule)
            for timer in self.running
            if timer.is_true
            or (timer.is_armed and rule.after)
            or ((timer.is_armed or rule.anyway) and coarse(rule, timer.seconds))
        ]

    def _is_in(self, rule: Rule, span: ActionTime) -> bool:
        """A `person` who is being timed has the leeway of a stay."""
        box = span.box if not span.id and self._timer_of(span.actor) else None
        return rule.area.holds(span.place, leeway(box) if box else 0.0)

    def _take(self, span: ActionTime, rule: Rule, time: float, now: Now) -> list[Transition]:
        began_ago, ended_ago = time - span.start, time - span.end
        timer, changes = self._timer_of(span.actor), list[Transition]()
        # Its alert has kept the timer open, yet this action began after too long a break.
        if timer and span.id not in (timer.action, timer.first_action):
            pause, patience = max(timer.idle - began_ago, 0), timer.patience(rule)
            if (pause > patience + SLACK or not patience) and not (rule.after and pause == 0):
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
        timer.idle, timer.box, timer.was_blinded = min(timer.idle, ended_ago), span.box, False
        if span.label in rule.after:
            return changes
        timer.action, timer.first_action = span.id, timer.first_action or span.id
        if timer.since is None and (lain := self.lay_down.get(span.actor or 0)):
            lain_ago = now.clock - lain[1]
            began_ago = lain_ago if began_ago < lain_ago < began_ago + _LOOK_TAKES else began_ago
        return changes + timer.count(began_ago, ended_ago, rule, now)

    def _timer_of(self, actor: int | None) -> Timer | None:
        return next((timer for timer in self.running if timer.actor == actor), None)

    def _end(self, timer: Timer) -> list[Transition]:
        self.running.remove(timer)
        reason = "left" if timer.has_left else ENDED
        return [Ended(str(timer.number), reason)] if timer.is_true else []


def _is_among(actions: Sequence[OpenAction], timer: Timer, rule: Rule, moment: Moment) -> bool:
    is_in_area = rule.area.holds(moment.places.get(timer.actor or 0))
    return is_in_area and any(
        action.actor == timer.actor and action.label in rule.when for action in actions
    )
