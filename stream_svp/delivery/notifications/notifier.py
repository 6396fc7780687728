"""Send each recipient what they are owed, one message at a time. Recipients go side by side."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Set
from dataclasses import dataclass

from stream_svp.alarms.rules import CAMERA_DOWN
from stream_svp.clock import Clock
from stream_svp.delivery.incidents import RINGING, Incident, Incidents
from stream_svp.delivery.notifications import wording
from stream_svp.delivery.notifications.daily import Schedule
from stream_svp.delivery.notifications.recipients import Message, Recipient
from stream_svp.delivery.notifications.sending import Send
from stream_svp.delivery.outbox import Outbox

log = logging.getLogger(__name__)

MOST_APART = 3
"""More messages of one kind than this are sent as one."""
MOST_FAILURES = 500
"""For an incident that is over: about 3 days. A service may deliver, and yet report a failure."""

_KEEPS_FAILING = 3  # attempts in a row
# Seconds.
_PICTURE_WITHIN = 3.0
_FIRST_WAIT, _LONGEST_WAIT_WHILE_RINGING, _LONGEST_WAIT = 1.0, 30.0, 600.0


@dataclass
class _Line:
    """To one recipient."""

    recipient: Recipient
    task: asyncio.Task[None] | None = None
    failures: int = 0
    problem: str = ""
    first_failed_at: float = 0.0
    failed_at: float = 0.0
    tried_with: Set[tuple[str, int]] = frozenset()
    """The id and stage of each incident that was owed at the last attempt."""

    def wait(self, is_ringing: bool) -> float:
        longest = _LONGEST_WAIT_WHILE_RINGING if is_ringing else _LONGEST_WAIT
        return min(_FIRST_WAIT + (self.failed_at - self.first_failed_at) / 4, longest)


class Notifier:
    def __init__(
        self,
        incidents: Incidents,
        outbox: Outbox,
        wants_picture: Callable[[str, str], bool],
        report: Callable[[Recipient, float], Awaitable[Message]],
        send: Send,
        clock: Clock,
    ) -> None:
        """`report` writes the daily one that was due at that time."""
        self._incidents = incidents
        self._outbox = outbox
        self._wants_picture = wants_picture
        self._report = report
        self._send = send
        self._clock = clock
        self._schedule = Schedule(outbox, clock)
        self._lines: dict[str, _Line] = {}
        self._pictures: dict[str, bytes] = {}
        """By the alarm's id. They are never on the disk."""

    @property
    def problems(self) -> list[str]:
        return [
            f"{name} cannot be told: {line.problem}"
            for name, line in self._lines.items()
            if line.failures >= _KEEPS_FAILING
        ]

    @property
    def waiting(self) -> int:
        return sum(len(self._owed(name)) for name in self._lines)

    @property
    def is_settled(self) -> bool:
        """Whether everyone has been told, but for those whose service keeps failing."""
        lines = self._lines.items()
        return all(line.failures >= _KEEPS_FAILING or not self._owed(n) for n, line in lines)

    def use_recipients(self, recipients: Mapping[str, Recipient]) -> None:
        before, self._lines = self._lines, {}
        for name, recipient in recipients.items():
            is_same = name in before and before[name].recipient.url == recipient.url
            line = self._lines[name] = before.pop(name) if is_same else _Line(recipient)
            line.recipient = recipient
        for line in before.values():
            if line.task:
                line.task.cancel()
        self._incidents.use_recipients(recipients)
        self._schedule.use_recipients(recipients)

    def keep_picture(self, alarm: str, jpeg: bytes) -> None:
        self._pictures[alarm] = jpeg

    def send_what_is_due(self) -> None:
        """Call this every second, and when an incident has changed."""
        if self._pictures:
            alarms = {incident.alarm for incident in self._incidents.all.values()}
            self._pictures = {key: jpeg for key, jpeg in self._pictures.items() if key in alarms}
        for line in self._lines.values():
            if line.task and line.task.done():
                line.task.result()  # a fault of ours must not leave someone untold in silence
                line.task = None
            if not line.task and self._next(line) is not None:
                line.task = asyncio.create_task(self._run(line))

    async def close(self, seconds: float) -> None:
        """Whatever is not sent by then waits for the next run."""
        self.send_what_is_due()
        tasks = [line.task for line in self._lines.values() if line.task]
        self._lines = {}
        if tasks:
            await asyncio.wait(tasks, timeout=max(seconds, 0))
        for task in tasks:
            task.cancel()

    def _owed(self, name: str) -> list[Incident]:
        return [one for one in self._incidents.all.values() if self._incidents.owes(one, name)]

    def _next(self, line: _Line) -> list[Incident] | None:
        """What the next message is about: nothing for the daily report. None if none is due."""
        owed, now = self._owed(line.recipient.name), self._clock.monotonic()
        ringing = [one for one in owed if one.outcome == RINGING and not self._awaits_picture(one)]
        others = [one for one in owed if one.outcome != RINGING]
        if not (owed or self._schedule.due(line.recipient)):
            line.failures = 0  # there is nothing left to show whether it works again
            return None
        rings = {(one.id, one.stage) for one in ringing}
        is_waiting = line.failures and now < line.failed_at + line.wait(bool(ringing))
        if is_waiting and rings <= line.tried_with:  # a new alarm is tried at once
            return None
        if ringing:
            # The latest first. When a switch fails, a fall must not wait behind 60 blind cameras.
            ringing.sort(key=lambda one: (one.name == CAMERA_DOWN.name, -one.rang_at))
            alike = [one for one in ringing if one.name == ringing[0].name]
            return alike if len(alike) > MOST_APART else ringing[:1]
        if others:
            return others[::-1] if len(others) > MOST_APART else others[:1]
        return None if owed else []

    def _awaits_picture(self, incident: Incident) -> bool:
        return (
            incident.alarm not in self._pictures
            and self._incidents.ring_time(incident) < _PICTURE_WITHIN
            and self._wants_picture(incident.view, incident.name)
        )

    async def _run(self, line: _Line) -> None:
        while (incidents := self._next(line)) is not None:
            self._outbox.commit()  # if the disk refuses, a message twice is better than none
            line.tried_with = {(one.id, one.stage) for one in self._owed(line.recipient.name)}
            if incidents:
                await self._tell(line, incidents)
            elif due_at := self._schedule.due(recipient := line.recipient):
                report = await self._report(recipient, due_at)
                if await self._attempt(line, report):
                    self._schedule.note_sent(recipient, due_at)
        self._outbox.commit()

    async def _tell(self, line: _Line, incidents: list[Incident]) -> None:
        recipient, first, now = line.recipient, incidents[0], self._clock.time()
        name, stages = recipient.name, [incident.stage for incident in incidents]
        if len(incidents) > 1:
            message = wording.about_many(incidents, recipient, now)
        else:
            message = wording.about(first, recipient, now)
            if first.outcome == RINGING or not first.hearers[name].was_told:
                message = message._replace(picture=self._pictures.get(first.alarm))
        is_sent = await self._attempt(line, message)
        for incident, stage in zip(incidents, stages, strict=True):
            if is_sent:
                self._incidents.note_sent(incident, name, stage)
            elif hearer := incident.hearers.get(name):
                hearer.failures += 1
                if incident.is_over and hearer.failures >= MOST_FAILURES:
                    self._incidents.give_up(incident, name)

    async def _attempt(self, line: _Line, message: Message) -> bool:
        name, url = line.recipient.name, line.recipient.url
        problem = await self._send(url, message)
        if problem and message.picture and line.failures >= _KEEPS_FAILING - 1:
            problem = await self._send(url, message._replace(picture=None))  # that may be why
        if problem is None:
            log.info("%s has been told%s", name, " at last" if line.failures else "")
            line.failures = 0
            return True
        line.failed_at = self._clock.monotonic()
        if not line.failures:
            line.first_failed_at = line.failed_at
        if not line.failures or problem != line.problem:
            log.warning("%s cannot be told: %s; trying again", name, problem)
        line.failures, line.problem = line.failures + 1, problem
        return False
