"""Empty the outbox into the broker, in order, through any number of reconnections."""

import asyncio
import contextlib
import logging
import time
from typing import Any

import aiomqtt

from stream_svp.backoff import Backoff
from stream_svp.errors import SvpError
from stream_svp.events import UNIX_TIMES_FROM
from stream_svp.mqtt.broker import Broker, Client, PublishRefusedError, is_login_refused
from stream_svp.mqtt.outbox import Outbox
from stream_svp.mqtt.states import States
from stream_svp.mqtt.topics import Payload, Topics, encode

log = logging.getLogger(__name__)

_RETRY_REFUSED = 10.0  # seconds
_NEWS_FOR = 30.0


class Publisher:
    def __init__(
        self, outbox: Outbox, broker: Broker, topics: Topics, payload: Payload, instance: str
    ) -> None:
        self._outbox = outbox
        self._broker = broker
        self._topics = topics
        self._payload = payload
        self._status_topic = topics.daemon_status(instance)
        self._retained: dict[str, str] = {}
        self._unsent: dict[str, str] = {}
        self._refused_until: dict[str, float] = {}
        self._states = States()
        self._last_problem = ""
        self._work = asyncio.Event()
        self._closing = False

    def retain(self, topic: str, value: str) -> None:
        """Keep this value on the broker, also after it restarts."""
        if self._retained.get(topic) != value:
            self._retained[topic] = self._unsent[topic] = value
            self.wake()

    def wake(self) -> None:
        """Say that the outbox has something new."""
        self._work.set()

    def close(self) -> None:
        """Make `run` return, once everything has been acknowledged."""
        self._closing = True
        self.wake()

    async def run(self, give_up_if_refused: bool = False) -> None:
        will = aiomqtt.Will(self._status_topic, "offline", qos=1, retain=True)
        backoff = Backoff(longest=5)
        while True:
            try:
                async with self._broker.client(
                    f"stream-svp-{self._outbox.identity}", will
                ) as client:
                    log.info("connected to the broker at %s", self._broker)
                    self._last_problem = ""
                    backoff.reset()
                    await self._session(client, give_up_if_refused)
                    return
            except aiomqtt.MqttError as error:
                problem = f"no connection to the broker at {self._broker}: {error}"
                self._complain(problem, give_up_if_refused and is_login_refused(error))
            await asyncio.sleep(backoff.next())

    async def _session(self, client: Client, give_up_if_refused: bool) -> None:
        # A publish notices a dead connection only when it times out; the listener does at once.
        tasks = (
            asyncio.create_task(self._send(client, give_up_if_refused)),
            asyncio.create_task(_listen(client)),
        )
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            # Leaving the client's block is a clean disconnection, which sends no last will.
            with contextlib.suppress(aiomqtt.MqttError):
                farewell = "stopped" if self._closing else "offline"
                await client.publish(self._status_topic, farewell, qos=1, retain=True, timeout=1)

    async def _send(self, client: Client, give_up_if_refused: bool) -> None:
        self._unsent = dict(self._retained)
        await self._send_retained(client, self._status_topic, "online")
        while True:
            self._work.clear()
            await self._send_events(client, give_up_if_refused)
            # After the events, so that `offline` follows a camera's last word.
            while self._unsent:
                topic = next(iter(self._unsent))
                await self._send_retained(client, topic, self._unsent.pop(topic))
            if self._closing and not self._outbox.depth:
                return
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_RETRY_REFUSED):
                    await self._work.wait()

    async def _send_events(self, client: Client, give_up_if_refused: bool) -> None:
        while waiting := self._outbox.oldest(except_cameras=self._refused()):
            event = waiting.event
            try:
                await client.deliver(self._topics.for_event(event), encode(event, self._payload))
            except PublishRefusedError as refusal:
                self._refused_until[event["camera"]] = time.monotonic() + _RETRY_REFUSED
                self._complain(str(refusal), give_up_if_refused)
            else:
                self._outbox.remove(waiting)
                if "id" in event and not self._is_old_news(event):
                    topic = self._topics.state(event["camera"], event["label"])
                    self.retain(topic, self._states.after(event))
                    if topic in self._unsent:
                        await self._send_retained(client, topic, self._unsent.pop(topic))

    def _is_old_news(self, event: dict[str, Any]) -> bool:
        """An alert from a backlog, long since over, must not turn its state on now."""
        stale = UNIX_TIMES_FROM < event["decided_at"] < time.time() - _NEWS_FOR
        return stale and event["type"] == "started" and not self._outbox.is_open(event["id"])

    async def _send_retained(self, client: Client, topic: str, value: str) -> None:
        try:
            await client.deliver(topic, value, retain=True)
        except PublishRefusedError as refusal:
            log.warning("%s", refusal)

    def _refused(self) -> list[str]:
        now = time.monotonic()
        return [camera for camera, until in self._refused_until.items() if until > now]

    def _complain(self, problem: str, fatal: bool) -> None:
        if fatal:
            raise SvpError(f"{problem}; events are kept for the next run")
        if problem != self._last_problem:
            log.warning("%s; keeping events, and trying again", problem)
        self._last_problem = problem


async def _listen(client: Client) -> None:
    async for _ in client.messages:
        pass
