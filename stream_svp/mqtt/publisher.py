"""Empty the outbox into the broker, in order, through any number of reconnections."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

import aiomqtt

from stream_svp.backoff import Backoff
from stream_svp.errors import SvpError
from stream_svp.mqtt.board import Board, Message
from stream_svp.mqtt.broker import Broker, Client, PublishRefusedError, is_login_refused
from stream_svp.mqtt.outbox import Outbox, Waiting
from stream_svp.mqtt.topics import Payload, encode

log = logging.getLogger(__name__)

_RETRY_REFUSED = 10.0  # seconds
_STEADY_AFTER = 15.0


class Command(NamedTuple):
    camera: str
    enabled: bool
    retained: bool
    """Replayed by the broker, so it may be older than others that have been obeyed."""


class Publisher:
    def __init__(
        self,
        outbox: Outbox,
        board: Board,
        broker: Broker,
        payload: Payload,
        obey: Callable[[Command], None],
    ) -> None:
        self.connected = False
        self.board = board
        self._outbox = outbox
        self._broker = broker
        self._payload = payload
        self._obey = obey
        self._refused_until: dict[str, float] = {}
        self._refused_retained = self._give_up_if_refused = self._closing = False
        self._last_problem = ""
        self._work = asyncio.Event()

    @property
    def refused_cameras(self) -> list[str]:
        """Those whose last event the broker would not take."""
        return list(self._refused_until)

    def wake(self) -> None:
        """Say that the outbox or the board may have something new."""
        self._work.set()

    def close(self) -> None:
        """Make `run` return, once everything has been acknowledged."""
        self._closing = True
        self.wake()

    async def run(self, give_up_if_refused: bool = False) -> None:
        self._give_up_if_refused = give_up_if_refused
        identifier = f"stream-svp-{self._outbox.identity}"
        will = aiomqtt.Will(self.board.status_topic, "offline", qos=1, retain=True)
        backoff = Backoff(longest=5)
        while True:
            began = time.monotonic()
            try:
                async with self._broker.client(identifier, will) as client:
                    log.info("connected to the broker at %s", self._broker)
                    self._last_problem = ""
                    await self._session(client)
                    return
            except aiomqtt.MqttError as error:
                problem = f"no connection to the broker at {self._broker}: {error}"
                self._complain(problem, refusal=is_login_refused(error))
            if time.monotonic() - began > _STEADY_AFTER:
                backoff.reset()
            await asyncio.sleep(backoff.next())

    async def _session(self, client: Client) -> None:
        # A publish notices a dead connection only when it times out; the listener does at once.
        tasks = asyncio.create_task(self._send(client)), asyncio.create_task(self._listen(client))
        self.connected = True
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            self.connected = False
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            self._outbox.commit()
            # Leaving the client's block is a clean disconnection, which sends no last will.
            with contextlib.suppress(aiomqtt.MqttError):
                farewell = "stopped" if self._closing else "offline"
                await client.publish(self.board.status_topic, farewell, 1, True, timeout=1)

    async def _listen(self, client: Client) -> None:
        async for message in client.messages:
            text = message.payload[:200].decode(errors="replace")
            if command := self.board.receive(message.topic.value, text):
                self._obey(Command(*command, message.retain))
            self.wake()

    async def _send(self, client: Client) -> None:
        board, self._refused_retained = self.board, False
        board.send_again()
        # Before `online`, or a state that a crash left ON would show for a moment.
        await self._send_messages(client, board.unsent())
        await client.subscribe([(topic, 1) for topic in board.subscriptions])
        await self._send_messages(client, [Message(board.status_topic, "online")])
        while True:
            self._work.clear()
            now = time.monotonic()
            batch = self._outbox.oldest([c for c, t in self._refused_until.items() if t > now])
            await self._send_events(client, batch)
            # After the events, so that `offline` follows a camera's last word.
            await self._send_messages(client, board.unsent())
            if self._closing and not self._outbox.depth:
                return
            if not batch:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(1):
                        await self._work.wait()

    async def _send_events(self, client: Client, batch: list[Waiting]) -> None:
        refused = set()
        for waiting in batch:
            event, camera = waiting.event, waiting.event["camera"]
            if camera in refused:
                continue
            try:
                topic = self.board.topics.for_event(event)
                await client.deliver(topic, encode(event, self._payload))
            except PublishRefusedError as refusal:
                refused.add(camera)
                first = camera not in self._refused_until
                self._refused_until[camera] = time.monotonic() + _RETRY_REFUSED
                if first:
                    self._complain(str(refusal), refusal=True)
            else:
                self._refused_until.pop(camera, None)
                self._outbox.acknowledge(waiting)
                await self._send_messages(client, self.board.after_delivery(event))
        self._outbox.commit()

    async def _send_messages(self, client: Client, messages: Iterable[Message]) -> None:
        for message in messages:
            try:
                await client.deliver(*message)
            except PublishRefusedError as refusal:
                if not self._refused_retained:  # an ACL that denies one denies many
                    log.warning("%s", refusal)
                self._refused_retained = True

    def _complain(self, problem: str, refusal: bool) -> None:
        if refusal and self._give_up_if_refused:
            raise SvpError(f"{problem}; events are kept for the next run")
        if problem != self._last_problem:
            log.warning("%s; keeping events, and trying again", problem)
        self._last_problem = problem
