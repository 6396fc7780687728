"""Keep the broker up to date with the daemon, if there is a broker."""

import asyncio
import socket
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from stream_svp.daemon.activity import Activities
from stream_svp.daemon.channel import Report
from stream_svp.daemon.plan import Plan
from stream_svp.delivery.commands import Command
from stream_svp.delivery.mqtt.connection import BrokerLimits, Dial
from stream_svp.delivery.mqtt.publisher import Publisher
from stream_svp.delivery.mqtt.retained_topics import RetainedTopics
from stream_svp.delivery.mqtt.topics import Topics
from stream_svp.delivery.outbox import Outbox
from stream_svp.events import Event
from stream_svp.settings.schema import MqttSettings

_LONG_WAIT = 10.0  # seconds
_PACKET_OVERHEAD = 2000  # bytes; a topic with two long names


class Publishing:
    """For one broker's settings. A reload that changes them makes another of these."""

    def __init__(
        self,
        plan: Plan,
        mqtt: MqttSettings,
        outbox: Outbox,
        obey: Callable[[Command], object],
        dial: Dial,
    ) -> None:
        assistant = plan.settings.home_assistant
        instance = plan.settings.instance or f"{socket.gethostname()}-{outbox.identity[:6]}"
        discovery = assistant.prefix if assistant.enabled else None
        self._outbox = outbox
        self._activities = Activities()
        self._retained = RetainedTopics(outbox, Topics(mqtt.prefix), instance, discovery)
        self._publisher = Publisher(
            outbox, self._retained, mqtt.as_broker(), mqtt.payload, obey, dial
        )
        self._is_batch = plan.is_batch

    def start(self, on_end: Callable[[object], None]) -> None:
        self.task = asyncio.create_task(self._publisher.run(give_up_if_refused=self._is_batch))
        self.task.add_done_callback(on_end)

    @property
    def largest_picture(self) -> int:
        return self._publisher.packet_limit - _PACKET_OVERHEAD

    @property
    def problems(self) -> list[str]:
        wait = self._outbox.longest_wait
        slow = [f"events have waited {wait:.0f} s to be delivered"] if wait > _LONG_WAIT else []
        return [*self._publisher.problems, *slow]

    def health(self) -> dict[str, Any]:
        return {
            "broker_connected": self._publisher.connected,
            "refused_cameras": len(self._publisher.refused_cameras),
            "broker_problems": len(self._publisher.problems),
            "outbox_depth": self._outbox.depth,
        }

    def show_cameras(self, plan: Plan) -> None:
        names = [*plan.cameras, *plan.groups]
        self._retained.show_cameras({name: plan.outlines(name) for name in names})

    def show_status(self, camera: str, status: str) -> None:
        self._retained.show_status(camera, status)
        if self._retained.has_unsent:
            self._publisher.wake()

    def show_events(self, events: Iterable[Event]) -> None:
        for view in {event.camera for event in events}:
            self._retained.show_states(view)
            self._publisher.wake()

    def show_report(self, report: Report, views: Iterable[str]) -> None:
        self.show_events(report.events)
        for picture, jpeg in report.pictures:
            self._retained.show_picture(picture.view, picture.name, picture.alarm, jpeg)
        self._activities.show(report, views, self._retained)
        if report.blind_reason or self._retained.has_unsent:
            self._publisher.wake()

    def close(self) -> None:
        """Make `task` end, once everything has been acknowledged."""
        self._publisher.close()

    async def drain(self, seconds: float) -> None:
        self.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.task, seconds)


class NoBroker:
    """In the place of `Publishing`. Events leave the outbox as soon as they have been stored."""

    largest_picture = BrokerLimits.packet_size
    problems = ()

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._is_closing = False

    def start(self, on_end: Callable[[object], None]) -> None:
        self.task = asyncio.create_task(self._run())
        self.task.add_done_callback(on_end)

    def health(self) -> dict[str, Any]:
        counts = dict.fromkeys(("refused_cameras", "broker_problems", "outbox_depth"), 0)
        return {"broker_connected": None, **counts}

    def show_cameras(self, plan: Plan) -> None: ...

    def show_status(self, camera: str, status: str) -> None: ...

    def show_events(self, events: Iterable[Event]) -> None: ...

    def show_report(self, report: Report, views: Iterable[str]) -> None: ...

    def close(self) -> None:
        self._is_closing = True

    async def drain(self, seconds: float) -> None:
        self.task.cancel()
        while self._discard():
            pass

    async def _run(self) -> None:
        while True:
            found = self._discard()
            if self._is_closing and not found:
                return
            await asyncio.sleep(0 if found else 1)

    def _discard(self) -> bool:
        batch = self._outbox.oldest()
        for waiting in batch:
            self._outbox.acknowledge(waiting)
        return bool(batch)
