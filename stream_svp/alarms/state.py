"""One view's alarms: which ring, and every timer.

- An `alarm` is given when a cause begins, and exactly one `cleared` when it ends, is acknowledged,
  or loses its rule. An acknowledged alarm rings again only by its rule's `again_after`.
- Timers add up durations, never differences of dates, so a step of the clock cannot move them.
- `saved()` is all that is remembered. `Alarms` that are made from it carry on as these would have.
"""

import hashlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError

from stream_svp.alarms.conditions import (
    Absence,
    Began,
    Blindness,
    Deviating,
    Now,
    Tally,
    Transition,
)
from stream_svp.alarms.rules import VIDEO, Rule
from stream_svp.alarms.sightings import Moment, Sighting
from stream_svp.alarms.timers import LabelTimers
from stream_svp.events import Alarm, Cleared
from stream_svp.features.observations import Roll

AlarmEvent = Alarm | Cleared

ACKNOWLEDGED = "acknowledged"

LARGEST_DRIFT = 20.0  # seconds between the dates and the durations; more is a step of the clock


class Cause(NamedTuple):
    """What made a rule ring, and has not ended."""

    name: str
    key: str
    alarm: str | None
    """The id of its alarm. None once that has been acknowledged."""
    seen_at: float
    """When it last held, in the time of events."""


@dataclass
class _RuleState:
    """Only the condition that the rule asks for is used. An `alias` is the name in outboxes."""

    subject: str
    timers: Annotated[LabelTimers, Field(alias="lasting")] = field(default_factory=LabelTimers)
    absence: Absence = field(default_factory=Absence)
    deviating: Deviating = field(default_factory=Deviating)
    blindness: Blindness = field(default_factory=Blindness)
    tally: Tally = field(default_factory=Tally)
    period: str | None = ""
    """Of the rule's hours, at the latest input. Empty if there are none, and None outside them."""
    alarm_ids: Annotated[dict[str, str], Field(alias="ringing")] = field(default_factory=dict)
    """Of the alarms that are on, by their causes' keys."""

    def condition(self, rule: Rule) -> LabelTimers | Absence | Deviating | Blindness:
        if rule.when:
            return self.deviating if rule.deviations else self.timers
        return self.blindness if rule.lack == VIDEO else self.absence


@dataclass
class _State:
    clock: float = 0.0
    time: float | None = None
    live: bool = False
    steps: int = 0
    alarms: int = 0
    rules: dict[str, _RuleState] = field(default_factory=dict)


_STORED = TypeAdapter(_State)


class Alarms:
    def __init__(
        self,
        view: str,
        rules: Sequence[Rule],
        saved: bytes | None = None,
        numbers: Iterator[int] | None = None,
    ) -> None:
        """With `saved`, call `reconcile` next. A rule whose subject has changed starts anew.

        `numbers` gives each event its `seq`. Without it, that is left for the outbox.
        """
        self._numbers = numbers or itertools.repeat(0)
        self.rules = {rule.name: rule for rule in rules}
        self._view = view
        self._state = _State()
        with suppress(ValidationError):  # the outbox is worth more than the timers in it
            self._state = _STORED.validate_json(saved or b"{}")
        before, self._state.rules = self._state.rules, {}
        self._changed = set()
        for rule in rules:
            kept = before.get(rule.name)
            if kept and kept.subject != rule.subject:
                self._changed.add(rule.name)
                kept = None
            self._state.rules[rule.name] = kept or _RuleState(rule.subject)

    @property
    def time(self) -> float | None:
        """Of the latest input."""
        return self._state.time

    @property
    def live(self) -> bool:
        return self._state.live

    @property
    def roll(self) -> Roll:
        """The actors whom timers are counting, for a new parser to look for."""
        timers = [timer for state in self._state.rules.values() for timer in state.timers.running]
        boxes = {one.actor: one.box for one in timers if one.actor and one.box and one.has_label}
        for state in self._state.rules.values():
            boxes |= state.absence.present
        return Roll(boxes, max([0, *boxes, *(timer.actor or 0 for timer in timers)]))

    def causes(self) -> list[Cause]:
        now = self._state.time or 0.0
        return [
            Cause(rule.name, key, state.alarm_ids.get(key), now - ago)
            for rule, state in self._each_rule()
            for key, ago in (
                state.tally if rule.times > 1 else state.condition(rule)
            ).causes.items()
        ]

    def saved(self) -> bytes:
        return _STORED.dump_json(self._state, by_alias=True, exclude_defaults=True)

    def outline(self) -> object:
        """While this stays the same, there is no need to store `saved()` again."""
        return self._state.steps, [
            (
                state.condition(rule).outline(rule, self._now(state)),
                *state.tally.times,
                state.period,
            )
            for rule, state in self._each_rule()
        ]

    def reconcile(self, announced: Mapping[str, str]) -> list[AlarmEvent]:
        """Take the names, by id, of the alarms that are on. Clear those that have no cause.

        A crash can keep a `cleared` and lose the timers that went with it. That rule starts anew,
        or it would take its alarm to be on, and stay silent.
        """
        for name, state in self._state.rules.items():
            still_on = {key: id_ for key, id_ in state.alarm_ids.items() if id_ in announced}
            if state.alarm_ids and not still_on:
                self._state.rules[name] = _RuleState(state.subject)
            state.alarm_ids = still_on
        caused = {id_ for state in self._state.rules.values() for id_ in state.alarm_ids.values()}
        reasons = dict.fromkeys(self.rules, "crashed") | dict.fromkeys(self._changed, "changed")
        return [
            Cleared(**self._stamp(), id=id_, name=name, reason=reasons.get(name, "removed"))
            for id_, name in announced.items()
            if id_ not in caused
        ]

    def take(self, sighting: Sighting) -> list[AlarmEvent]:
        if isinstance(sighting, Moment):
            return self._see(sighting)
        start, end, live = sighting
        # In pieces, so that an alarm for blindness has the time at which it would have rung live.
        waits = [
            rule.seconds - state.blindness.seconds
            for rule, state in self._each_rule()
            if rule.lack == VIDEO
        ]
        events: list[AlarmEvent] = []
        for time in [*sorted(start + wait for wait in waits if 0 < wait < end - start), end]:
            events += self.miss(time, time - start, live)
            start = time
        return events

    def miss(
        self, time: float, seconds: float, live: bool, *, paused: bool = False, down: bool = False
    ) -> list[AlarmEvent]:
        """The view has not been watched for these seconds, up to `time`.

        While the daemon was `down`, a camera is taken to have stayed as it was: blind, or not.
        """
        self._advance(time, seconds, live)
        events: list[AlarmEvent] = []
        for rule, state in self._each_rule():
            excused = (paused and not rule.even_if_paused) or (down and not state.blindness.seconds)
            if rule.lack == VIDEO and seconds > 0 and not excused:
                changes = state.blindness.miss(rule, seconds, self._now(state))
                events += self._ring(rule, state, changes)
        return events

    def acknowledge(self, which: str, reason: str = ACKNOWLEDGED) -> list[AlarmEvent]:
        """Clear the alarm with this id, or all of this name."""
        events: list[AlarmEvent] = []
        for rule, state in self._each_rule():
            for key, id_ in [*state.alarm_ids.items()]:
                if which in (id_, rule.name):
                    events += self._clear(rule, state, key, reason)
                    if reason == ACKNOWLEDGED:
                        state.timers.note_acknowledged(key)
                    state.tally = Tally(latest=state.tally.latest)  # so many more will ring again
        return events

    def close(self, reason: str) -> list[AlarmEvent]:
        """Nothing more will be seen, so clear them all."""
        return [event for name in self.rules for event in self.acknowledge(name, reason)]

    def _see(self, moment: Moment) -> list[AlarmEvent]:
        self._advance(moment.time, moment.seconds, moment.live)
        events: list[AlarmEvent] = []
        for rule, state in self._each_rule():
            now = self._now(state)
            changes = state.condition(rule).see(rule, moment, now)
            if rule.times > 1:
                changes = state.tally.count(rule, changes, now)
            events += self._ring(rule, state, changes)
        return events

    def _advance(self, time: float, seconds: float, live: bool) -> None:
        whole = self._state
        passed = seconds if whole.time is None else time - whole.time
        has_stepped = abs(passed - seconds) > LARGEST_DRIFT
        whole.clock += seconds if has_stepped else passed
        whole.time, whole.live, whole.steps = time, live, whole.steps + has_stepped
        for rule, state in self._each_rule():
            period = rule.hours.period_at(time, live) if rule.hours else ""
            if period != state.period:
                state.period = period
                state.condition(rule).restart_timers(rule, self._now(state))

    def _ring(self, rule: Rule, state: _RuleState, changes: list[Transition]) -> list[AlarmEvent]:
        events: list[AlarmEvent] = []
        for change in changes:
            if isinstance(change, Began):
                events.append(self._alarm(rule, change))
                state.alarm_ids[change.key] = events[-1].id
            elif change.key in state.alarm_ids:
                events += self._clear(rule, state, change.key, change.reason)
        return events

    def _alarm(self, rule: Rule, cause: Began) -> Alarm:
        stamp = self._stamp()
        self._state.alarms += 1
        identity = repr((self._view, rule.name, stamp["decided_at"], self._state.alarms))
        return Alarm(
            **stamp,
            id=hashlib.blake2b(identity.encode(), digest_size=8).hexdigest(),
            name=rule.name,
            since=round(stamp["decided_at"] - (self._state.clock - cause.since), 3),
            actor=cause.actor,
            box=cause.box,
            actions=cause.actions,
        )

    def _clear(self, rule: Rule, state: _RuleState, key: str, reason: str) -> list[AlarmEvent]:
        return [
            Cleared(**self._stamp(), id=state.alarm_ids.pop(key), name=rule.name, reason=reason)
        ]

    def _stamp(self) -> dict[str, Any]:
        whole = self._state
        return {
            "camera": self._view,
            "seq": next(self._numbers),
            "decided_at": round(whole.time or 0.0, 6),
            "live": whole.live,
        }

    def _now(self, state: _RuleState) -> Now:
        return Now(self._state.clock, in_hours=state.period is not None)

    def _each_rule(self) -> list[tuple[Rule, _RuleState]]:
        return [(rule, self._state.rules[name]) for name, rule in self.rules.items()]
