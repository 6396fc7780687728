"""Turn the events into incidents, and those into messages and history."""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from typing import Any

from stream_svp.alarms.state import AlarmEvent, Cause
from stream_svp.clock import Clock
from stream_svp.daemon.alarm_keeper import AlarmKeeper
from stream_svp.daemon.channel import Report
from stream_svp.daemon.plan import TELLS_NOBODY
from stream_svp.daemon.status import Daemon
from stream_svp.delivery.commands import MAX_NAME, MAX_NOTE, Remark
from stream_svp.delivery.history import History, Query, Row
from stream_svp.delivery.incidents import Incidents
from stream_svp.delivery.notifications import daily, wording
from stream_svp.delivery.notifications.heartbeat import Fetch, Heartbeat
from stream_svp.delivery.notifications.notifier import Notifier
from stream_svp.delivery.notifications.recipients import Message, Recipient
from stream_svp.delivery.notifications.sending import Send
from stream_svp.delivery.notifications.times import Dates
from stream_svp.delivery.outbox import Outbox
from stream_svp.errors import SvpError
from stream_svp.events import Action, Alarm, Cleared, Event, Gap
from stream_svp.settings.values import revealed

log = logging.getLogger(__name__)


class Telling:
    def __init__(
        self,
        daemon: Daemon,
        outbox: Outbox,
        keeper: AlarmKeeper,
        send: Send,
        fetch: Fetch,
        clock: Clock,
    ) -> None:
        self._daemon = daemon
        self._keeper = keeper
        self._clock = clock
        self._history = History(daemon.plan.settings.state_dir, outbox.losses, clock)
        self._incidents = Incidents(outbox, self._history, self, clock)
        self.notifier = Notifier(
            self._incidents, outbox, self._wants_picture, self._daily_report, send, clock
        )
        self.heartbeat = Heartbeat(self._worries, fetch)
        outbox.on_add = self._follow

    @property
    def problems(self) -> list[str]:
        return [*self.notifier.problems, *self.heartbeat.problems, *self._history.problems]

    def health(self) -> dict[str, Any]:
        failing, waiting = len(self.notifier.problems), self.notifier.waiting
        return {"failing_recipients": failing, "messages_waiting": waiting}

    def open_incidents(self) -> list[Row]:
        return [self._incidents.row(incident) for incident in self._incidents.open]

    def record_incidents(self) -> None:
        self._incidents.record()

    def words(self, view: str, name: str) -> tuple[str, str]:
        rule = self._keeper.rule(view, name)
        return self._daemon.plan.title(view), wording.describe(rule) if rule else name

    def causes(self, view: str) -> list[Cause]:
        return self._keeper.causes(view)

    def use_plan(self) -> None:
        """At the start and after a reload, once the keeper has the plan's rules."""
        plan = self._daemon.plan
        if plan.tells_nobody:
            log.warning("%s", TELLS_NOBODY)
        self.heartbeat.url = revealed(plan.settings.heartbeat)
        self._incidents.follow_causes("changed")
        self.notifier.use_recipients(plan.recipients)
        self._incidents.match_alarms({alarm["id"]: alarm for alarm in self._daemon.alarms()})

    def expect_answer(self, remark: Remark, events: Iterable[AlarmEvent]) -> None:
        by, note = _one_line(remark.by)[:MAX_NAME], _one_line(remark.note)[:MAX_NOTE]
        self._incidents.expect_answer((event.id for event in events), by, note)

    def see(self, report: Report) -> None:
        for picture, jpeg in report.pictures:
            self.notifier.keep_picture(picture.alarm, jpeg)
            self.notifier.send_what_is_due()

    def take_turn(self) -> None:
        self._incidents.follow_causes("ended")
        self.notifier.send_what_is_due()
        self._incidents.record()
        self._history.keep_up()

    async def close(self, seconds: float) -> None:
        try:
            await self.notifier.close(seconds)
            self._incidents.record(all_open=True)
        finally:
            self._history.close()

    def _follow(self, events: Sequence[Event]) -> None:
        rows = []
        for event in events:
            if isinstance(event, Alarm | Cleared):
                self._incidents.follow(event.to_dict())
                asyncio.get_running_loop().call_soon(self.notifier.send_what_is_due)
            elif isinstance(event, Action) or (isinstance(event, Gap) and event.track is None):
                rows.append(self._row(event))
        self._history.add(rows)

    def _row(self, event: Action | Gap) -> Row:
        offset = 0 if event.live else self._clock.time() - event.decided_at
        times = (event.start + offset, event.end + offset, round(event.end - event.start, 3))
        if isinstance(event, Gap):
            return Row("gap", event.camera, event.reason, *times)
        return Row("action", event.camera, event.label, *times, event.id)

    def _wants_picture(self, view: str, name: str) -> bool:
        rule = self._keeper.rule(view, name)
        return bool(rule and rule.picture)

    def _worries(self) -> list[str]:
        """A pause with no end may have been forgotten."""
        problems = self._daemon.health()["problems"]
        return [text for text in problems if text not in self.heartbeat.problems] + [
            f"{name} is paused, with no end"
            for name, camera in self._daemon.cameras().items()
            if camera.status == "disabled" and camera.paused_until is None
        ]

    async def _daily_report(self, recipient: Recipient, due_at: float) -> Message:
        plan, now = self._daemon.plan, self._clock.time()
        rooms = [
            daily.Room(
                view,
                plan.title(view),
                sees_people=not set(daily.UP).isdisjoint(model.labels),
                blind_since=None if camera.status == "online" else camera.since,
            )
            for name, camera in self._daemon.cameras().items()
            for view, model in plan.cameras[name].models.items()
            if recipient.watches(view)
        ]
        # A relative of one resident is not told of the other rooms.
        problems = self._daemon.health()["problems"] if recipient.views is None else []
        problems = [text for text in problems if not text.startswith(f"{recipient.name} cannot")]
        views = tuple(recipient.views or ())
        query = Query(now - daily.DAY, cameras=views, kinds=("alarm", "action", "gap"))
        try:
            rows = await self._daemon.history(query)
        except SvpError:
            text = "The history cannot be read, so there is no report today."
            return Message("Daily report: please check", text, "warning")
        return daily.report(rooms, rows, problems, Dates(now, recipient.zone), due_at)


def _one_line(text: str) -> str:
    """So that it cannot pass for another line of a message."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
