"""The simpler things that a rule can ask for. `timers` has the hard one.

A condition is plain data, which is all that it remembers, and so can be stored. It says when a
*cause* begins and ends. Each has a key, and begins and ends once. `causes` gives, for each one that
has not ended, the seconds since it last held.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from stream_svp.alarms.rules import ANY, MOTION, Rule
from stream_svp.alarms.sightings import ActionTime, Moment
from stream_svp.frames import Box

ENDED = "ended"
SLACK = 1e-6  # seconds; sums of ticks are not exact

_ONLY = "only"
_LINGERS = 10.0  # seconds for which whoever gave a sign is taken to be giving it still


class Began(NamedTuple):
    key: str
    since: float
    """On the rules' clock."""
    actor: int | None = None
    box: Box | None = None
    actions: tuple[str, ...] = ()
    """The ids of those that it rests on."""


class Ended(NamedTuple):
    key: str
    reason: str = ENDED


Transition = Began | Ended


class Now(NamedTuple):
    clock: float
    """Seconds since the rules began, seen or not. Unlike a date, it never steps."""
    in_hours: bool = True


def coarse(rule: Rule, seconds: float) -> int:
    """A timer is stored whenever this changes, so a kill sets it back by a tenth at most."""
    longest = max(rule.seconds, rule.anyway or 0)
    return int(min(seconds, longest) / min(max(rule.seconds / 10, 2), 60))


@dataclass
class Absence:
    """No motion, or none of some labels, for a time.

    With `after`, it cannot ring until that label has armed it. It then stays armed, unless the rule
    `awaits_answer` and that has come.
    """

    seconds: float = 0.0
    since: float | None = None
    is_true: bool = False
    armed_at: float | None = None
    """When the `after` label last ended, on the rules' clock."""
    action: str = ""
    """The id of that one."""
    present: dict[int, Box] = field(default_factory=dict)
    """Who is giving the sign. After a restart they are looked for, since they may be asleep."""

    @property
    def causes(self) -> dict[str, float]:
        return {_ONLY: 0.0} if self.is_true else {}

    def see(self, rule: Rule, moment: Moment, now: Now) -> list[Transition]:
        changes: list[Transition] = []
        if self.since is None:
            self.since = now.clock - moment.seconds
        self.seconds += moment.seconds
        for span in _signs(rule, moment):
            changes += self._take(rule, span, moment.time - span.end, now)
        self.present = {
            actor: moment.boxes.get(actor, box)
            for actor, box in self.present.items()
            if actor in moment.expected or (actor in moment.boxes and self.seconds < _LINGERS)
        }
        in_doubt = any(
            action.label in rule.without and rule.area.holds(moment.places.get(action.actor or 0))
            for action in moment.unsettled(self.seconds - rule.seconds)
        )
        is_due = self.seconds > rule.seconds - SLACK and now.in_hours and self._is_armed(rule)
        if is_due and not (self.is_true or in_doubt):
            self.is_true = True
            changes.append(Began(_ONLY, self.since, actions=(self.action,) if self.action else ()))
        return changes

    def restart_timers(self, rule: Rule, now: Now) -> None:
        """Who left the bed just before the hours is waited for, but not who got up this morning."""
        if self.armed_at is not None and now.clock - self.armed_at > rule.seconds:
            self.armed_at = None
        if not self.is_true:
            self.seconds, self.since = 0.0, None

    def outline(self, rule: Rule, now: Now) -> object:
        matters = self._is_armed(rule) if rule.after else now.in_hours
        places = [(actor, [round(5 * side) for side in box]) for actor, box in self.present.items()]
        return self.is_true or (matters, coarse(rule, self.seconds) * matters, places)

    def _is_armed(self, rule: Rule) -> bool:
        return self.armed_at is not None or not rule.after

    def _take(self, rule: Rule, span: ActionTime, ago: float, now: Now) -> list[Transition]:
        """Labels become sure in any order, and all of them later than a `person`."""
        is_latest = ago < self.seconds + SLACK
        if span.label in rule.after and (is_latest or not rule.awaits_answer):
            self.armed_at, self.action = now.clock - ago, span.id
        if not is_latest:
            return []
        self.seconds, self.since = ago, now.clock - ago
        if span.label in rule.after and span.label not in rule.without:
            return []
        if rule.awaits_answer:
            self.armed_at = None
        if rule.after and span.actor and span.box:
            self.present[span.actor] = span.box
        was_true, self.is_true = self.is_true, False
        return [Ended(_ONLY)] * was_true


def _signs(rule: Rule, moment: Moment) -> list[ActionTime]:
    """Of what the rule misses, and of its `after`."""
    if rule.lack == MOTION:
        moved = moment.moved is not None and (moment.moved & rule.area.cells(moment.view)).any()
        return [ActionTime("", MOTION, None, moment.time, moment.time)] if moved else []
    spans = [span for span in rule.spans_in(moment) if span.label in rule.without + rule.after]
    return [span for span in spans if rule.area.holds(span.place)]


@dataclass
class Blindness:
    """No video for a time. A glimpse, shorter than `clear_after`, changes nothing."""

    seconds: float = 0.0
    seen_for: float = 0.0
    since: float = 0.0
    is_true: bool = False

    @property
    def causes(self) -> dict[str, float]:
        return {_ONLY: self.seen_for} if self.is_true else {}

    def miss(self, rule: Rule, seconds: float, now: Now) -> list[Transition]:
        if not self.seconds:
            self.since = now.clock - seconds
        self.seconds, self.seen_for = self.seconds + seconds, 0.0
        if self.is_true or self.seconds < rule.seconds - SLACK or not now.in_hours:
            return []
        self.is_true = True
        return [Began(_ONLY, self.since)]

    def see(self, rule: Rule, moment: Moment, now: Now) -> list[Transition]:
        self.seen_for += moment.seconds
        if self.seen_for < rule.clear_after - SLACK:
            return []
        was_true, self.is_true, self.seconds = self.is_true, False, 0.0
        return [Ended(_ONLY)] * was_true

    def restart_timers(self, rule: Rule, now: Now) -> None:
        if not self.is_true:
            self.seconds = 0.0

    def outline(self, rule: Rule, now: Now) -> object:
        return self.is_true or (bool(self.seconds), coarse(rule, self.seconds) * now.in_hours)


@dataclass
class Deviating:
    """Each cycle that deviates is one cause, which lasts until a while after that cycle."""

    over_for: dict[str, float] = field(default_factory=dict)
    """By the action's id."""

    @property
    def causes(self) -> dict[str, float]:
        return self.over_for

    def see(self, rule: Rule, moment: Moment, now: Now) -> list[Transition]:
        changes: list[Transition] = []
        under_way = {action.id for action in moment.open_actions}
        for key in [key for key in self.over_for if key not in under_way]:
            self.over_for[key] += moment.seconds
            if self.over_for[key] > rule.clear_after - SLACK:
                del self.over_for[key]
                changes.append(Ended(key))
        for deviation in moment.deviations if now.in_hours else ():
            key, actor = deviation.id, deviation.actor
            earlier = [(span.box, span.place) for span in moment.spans if span.id == key]
            box, place = earlier[-1] if earlier else (None, None)
            box, place = moment.boxes.get(actor or 0, box), moment.places.get(actor or 0, place)
            if (
                deviation.label in rule.when
                and {ANY, deviation.kind} & set(rule.deviations)
                and (not rule.steps or deviation.step in rule.steps)
                and rule.area.holds(place)
                and key not in self.over_for
            ):
                self.over_for[key] = 0.0
                since = now.clock - max(moment.time - deviation.time, 0)
                changes.append(Began(key, since, actor, box, (key,)))
        return changes

    def restart_timers(self, rule: Rule, now: Now) -> None:
        """It has none."""

    def outline(self, rule: Rule, now: Now) -> object:
        return tuple(self.over_for)


@dataclass
class Tally:
    """So many of another condition's causes, by anyone, within a period."""

    times: list[float] = field(default_factory=list)
    """Of the latest, on the rules' clock."""
    latest: tuple[str, ...] = ()
    is_true: bool = False

    @property
    def causes(self) -> dict[str, float]:
        return {_ONLY: 0.0} if self.is_true else {}

    def count(self, rule: Rule, changes: list[Transition], now: Now) -> list[Transition]:
        self.times = [time for time in self.times if now.clock - time < rule.period]
        result: list[Transition] = []
        for cause in changes:
            # One action that leaves a zone and comes back is still one action.
            if isinstance(cause, Began) and (cause.actions != self.latest or not cause.actions):
                self.times, self.latest = [*self.times, now.clock][-rule.times :], cause.actions
                if len(self.times) == rule.times and not self.is_true:
                    self.is_true = True
                    since = self.times[0]
                    result.append(cause._replace(key=_ONLY, since=since))
        if self.is_true and len(self.times) < rule.times:
            self.is_true = False
            result.append(Ended(_ONLY))
        return result
