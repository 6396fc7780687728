"""Incidents: each cause for alarm, from when it first rings until everyone has heard of its end.

There is no queue of messages. An incident holds what is true, and how much of that each person has
been told; a message is owed wherever the two differ. So a service that was down for hours gives the
present state, and never a stale "someone is on the floor".

- An incident is a fact of the outbox, and changes in the same transaction as its events. If they
  take several, it goes in the first, so a crash can lose an alarm's event but not its messages.
- One that is acknowledged goes on while its cause lasts. If it rings again, it is the same one.
- It is forgotten once it is over, is in the history, and no message about it is owed.
"""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Protocol, Self

from stream_svp.alarms.state import ACKNOWLEDGED, LARGEST_DRIFT, Cause
from stream_svp.clock import Clock
from stream_svp.delivery.history import History, Row
from stream_svp.delivery.notifications.recipients import Recipient
from stream_svp.delivery.outbox import Outbox

log = logging.getLogger(__name__)

RINGING, ANSWERED = "ringing", "answered"
MAX_OVER = 1000
"""Incidents that are over, and wait for a service or for the history. Past this, the oldest go."""

_FACT = "incident "
_RECORD_EVERY = 60.0  # seconds, while one goes on
_DATES = ("since", "seen_at", "first_rang_at", "rang_at", "changed_at", "answered_at")


@dataclass
class Hearer:
    """How far one recipient has got."""

    address: str
    after: float
    stage: int = 0
    """The latest that they were told of, or that was given up."""
    was_told: bool = False
    failures: int = 0


@dataclass
class Incident:
    """Its times are Unix times. A recording's are moved by `offset`, to when it was parsed."""

    id: str
    view: str
    name: str
    room: str
    what: str
    """In plain words. Both are kept, since a reload can take the camera or the rule away."""
    offset: float
    since: float
    seen_at: float
    """When its cause last held."""
    first_rang_at: float
    rang_at: float = 0.0
    changed_at: float = 0.0
    rings: int = 0
    longest_ring: float = 0.0
    """Seconds, of those rings that have stopped."""
    outcome: str = RINGING
    """Or `ANSWERED`, or the reason for which it is over."""
    stage: int = 0
    """It rises at each ring, answer and end."""
    alarm: str = ""
    """The id of the latest."""
    cause: str | None = None
    answered_at: float | None = None
    by: str = ""
    note: str = ""
    hearers: dict[str, Hearer] = field(default_factory=dict)
    once_told: list[str] = field(default_factory=list)
    """Also those whom a reload has since removed."""

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        hearers = {name: Hearer(**hearer) for name, hearer in stored["hearers"].items()}
        return replace(cls(**stored), hearers=hearers)

    @property
    def is_over(self) -> bool:
        return self.outcome not in (RINGING, ANSWERED)

    def move_dates(self, seconds: float) -> None:
        for key in _DATES:
            if (time := getattr(self, key)) is not None:
                setattr(self, key, time + seconds)
        if self.offset:
            self.offset += seconds

    def see_cause(self, event_time: float, now: float) -> None:
        """When the clock is set, a camera's times follow it only a little later."""
        seen_at = event_time + self.offset if self.offset else min(event_time, now)
        self.seen_at = max(self.seen_at, seen_at)


class Rules(Protocol):
    """What incidents need to know of the settings and the alarms that run."""

    def words(self, view: str, name: str) -> tuple[str, str]:
        """The room, and what the alarm means."""

    def causes(self, view: str) -> list[Cause]: ...


class Incidents:
    def __init__(self, outbox: Outbox, history: History, rules: Rules, clock: Clock) -> None:
        self._outbox = outbox
        self._history = history
        self._rules = rules
        self._clock = clock
        stored = map(Incident.from_dict, outbox.recall_all(_FACT))
        self.all = {one.id: one for one in sorted(stored, key=lambda one: one.first_rang_at)}
        self._recipients: Mapping[str, Recipient] = {}
        self._rang_at = {
            one.id: clock.monotonic() - max(clock.time() - one.rang_at, 0)
            for one in self.all.values()
        }
        """On the monotonic clock, so that a change of the date keeps nobody waiting."""
        self._unrecorded = set(self.all)
        self._record_at = 0.0
        self._epoch = clock.epoch()
        self._answers: dict[str, tuple[str, str]] = {}
        for incident in self.open:  # the clock may have been set back since they were stored
            latest = max(incident.changed_at, 0 if incident.offset else incident.seen_at)
            if latest > clock.time():
                incident.move_dates(clock.time() - latest)
                self._store(incident)
        history.close_all_but(self.all)

    @property
    def open(self) -> list[Incident]:
        return [incident for incident in self.all.values() if not incident.is_over]

    def ring_time(self, incident: Incident) -> float:
        """Seconds for which it has been ringing."""
        return self._clock.monotonic() - self._rang_at[incident.id]

    def owes(self, incident: Incident, name: str) -> bool:
        hearer = incident.hearers.get(name)
        if hearer is None or hearer.stage == incident.stage:
            return False
        if incident.outcome == RINGING:
            return self.ring_time(incident) >= hearer.after
        return hearer.was_told or incident.longest_ring >= hearer.after

    def row(self, incident: Incident) -> Row:
        missed = [
            name
            for name, hearer in incident.hearers.items()
            if not hearer.was_told and (hearer.stage or self.owes(incident, name))
        ]
        return Row(
            kind="alarm",
            camera=incident.view,
            name=incident.name,
            start=incident.since,
            end=incident.seen_at if incident.is_over else None,
            seconds=round(max(incident.seen_at - incident.since, 0), 3),
            id=incident.id,
            rang_at=incident.first_rang_at,
            rings=incident.rings,
            outcome=incident.outcome,
            told=tuple(incident.once_told),
            not_reached=tuple(missed),
            answered_at=incident.answered_at,
            answered_by=incident.by,
            note=incident.note,
        )

    def use_recipients(self, recipients: Mapping[str, Recipient]) -> None:
        self._recipients = recipients
        for incident in self.all.values():
            if (hearers := self._hearers(incident)) != incident.hearers:
                incident.hearers = hearers
                self._store(incident)

    def expect_answer(self, alarms: Iterable[str], by: str, note: str) -> None:
        """Say who is about to clear these."""
        self._answers = dict.fromkeys(alarms, (by, note))

    def follow(self, event: dict[str, Any]) -> None:
        """Take an `alarm` or a `cleared`."""
        self._follow_the_clock()
        if event["type"] == "alarm":
            self._ring(event)
        elif incident := self._find(lambda one: one.alarm == event["id"]):
            reason = event["reason"]
            if event["id"] in self._answers:
                by, note = self._answers.pop(event["id"])
                incident.answered_at = incident.answered_at or self._clock.time()
                incident.by = _joined(incident.by, by, ", ")
                incident.note = _joined(incident.note, note, " / ")
            self._move_on(incident, ANSWERED if reason == ACKNOWLEDGED else reason)

    def follow_causes(self, reason: str) -> None:
        """No event says that an acknowledged cause has gone. Any that has, ends for this reason."""
        self._follow_the_clock()
        for incident in self.open:
            causes = self._rules.causes(incident.view)
            held = [c for c in causes if (c.name, c.key) == (incident.name, incident.cause)]
            if held:
                incident.see_cause(held[0].seen_at, self._clock.time())
            elif incident.outcome == ANSWERED:
                self._move_on(incident, reason)

    def match_alarms(self, alarms: Mapping[str, dict[str, Any]]) -> None:
        """At the start, with those that are on. Damage, or an older release, may have lost some."""
        for incident in self.open:
            if incident.outcome == RINGING and incident.alarm not in alarms:
                self._move_on(incident, "crashed")
        ringing = {incident.alarm for incident in self.open if incident.outcome == RINGING}
        for key in [key for key in alarms if key not in ringing]:
            self._ring(alarms[key])

    def note_sent(self, incident: Incident, name: str, stage: int) -> None:
        if hearer := incident.hearers.get(name):  # or a reload has just taken them off
            hearer.stage, hearer.was_told, hearer.failures = stage, True, 0
        incident.once_told += [name] * (name not in incident.once_told)
        self._store(incident)

    def give_up(self, incident: Incident, name: str) -> None:
        log.error("%s was never told that %s of %s is over", name, incident.name, incident.view)
        incident.hearers[name].stage = incident.stage
        self._store(incident)

    def record(self, all_open: bool = False) -> None:
        """Bring the history up to date, and forget those that are done with."""
        if all_open or self._clock.monotonic() >= self._record_at:
            self._record_at = self._clock.monotonic() + _RECORD_EVERY
            for incident in self.open:
                self._store(incident)
        over = [incident for incident in self.all.values() if incident.is_over]
        rows = [self.row(self.all[key]) for key in self._unrecorded]
        if rows and self._history.write_alarms(rows):
            self._unrecorded.clear()
        for place, incident in enumerate(over):
            owed = [name for name in incident.hearers if self.owes(incident, name)]
            if place < len(over) - MAX_OVER or not (owed or incident.id in self._unrecorded):
                for name in owed:
                    self.give_up(incident, name)
                del self.all[incident.id], self._rang_at[incident.id]
                self._unrecorded.discard(incident.id)
                self._outbox.note(_FACT + incident.id, None)

    def _follow_the_clock(self) -> None:
        """When it is set, what goes on is dated anew, so that its length stays true."""
        before, self._epoch = self._epoch, self._clock.epoch()
        if abs(step := self._epoch - before) > LARGEST_DRIFT:
            for incident in self.open:
                incident.move_dates(step)
                self._store(incident)

    def _ring(self, alarm: dict[str, Any]) -> None:
        view, name, now = alarm["camera"], alarm["name"], self._clock.time()
        cause = next((c.key for c in self._rules.causes(view) if c.alarm == alarm["id"]), None)
        same = (view, name, cause, ANSWERED)
        incident = self._find(lambda one: (one.view, one.name, one.cause, one.outcome) == same)
        if incident is None:
            offset = 0.0 if alarm["live"] else now - alarm["decided_at"]
            # A recording that is parsed again gives the same ids.
            key = alarm["id"] if alarm["live"] else f"{alarm['id']}-{now:.0f}"
            since, rang_at = alarm["since"] + offset, alarm["decided_at"] + offset
            words = self._rules.words(view, name)
            incident = Incident(key, view, name, *words, offset, since, rang_at, rang_at)
            if rang_at > now + LARGEST_DRIFT:  # it was decided before the clock was set back
                incident.move_dates(now - rang_at)
            incident.cause, incident.hearers = cause, self._hearers(incident)
            self.all[key] = incident
        incident.alarm, incident.rang_at, incident.rings = alarm["id"], now, incident.rings + 1
        self._move_on(incident, RINGING)
        self._rang_at[incident.id] = self._clock.monotonic()

    def _move_on(self, incident: Incident, outcome: str) -> None:
        if incident.outcome == RINGING and incident.stage:
            incident.longest_ring = max(incident.longest_ring, self.ring_time(incident))
        incident.outcome, incident.changed_at = outcome, self._clock.time()
        incident.stage += 1
        self._store(incident)

    def _hearers(self, incident: Incident) -> dict[str, Hearer]:
        """Someone who is renamed is known by their address. A new address has heard nothing."""
        before, hearers = incident.hearers, {}
        renamed = {one.address: one for name, one in before.items() if name not in self._recipients}
        for name, recipient in self._recipients.items():
            old, address = before.get(name) or renamed.get(recipient.address), recipient.address
            if incident.is_over:  # it is no news to a newcomer, and its rule may have gone
                is_concerned = old and (old.address == address or old.stage < incident.stage)
            else:
                is_concerned = recipient.hears(incident.view, incident.name)
            if is_concerned:
                kept = (old.stage, old.was_told) if old and old.address == address else ()
                hearers[name] = Hearer(address, recipient.after, *kept)
        return hearers

    def _find(self, test: Callable[[Incident], bool]) -> Incident | None:
        return next(filter(test, self.open), None)

    def _store(self, incident: Incident) -> None:
        if self.all.get(incident.id) is incident:
            self._unrecorded.add(incident.id)
            self._outbox.note(_FACT + incident.id, asdict(incident))


def _joined(earlier: str, latest: str, joint: str) -> str:
    """One that rings again can be answered again."""
    return joint.join(dict.fromkeys(filter(None, [*earlier.split(joint), latest])))[-2000:]
