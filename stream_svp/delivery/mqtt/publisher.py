"""Empty the outbox into the broker, in order, through any number of reconnections.

Events come first: whatever else the broker refuses is reported and passed over. Each camera has one
message in flight at a time, which keeps its order, and the cameras go side by side.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import closing, suppress
from typing import TypeVar

from stream_svp.delivery.backoff import Backoff
from stream_svp.delivery.commands import MAX_BYTES, Command
from stream_svp.delivery.database import Waiting
from stream_svp.delivery.mqtt.broker import Broker
from stream_svp.delivery.mqtt.connection import (
    BrokerLimits,
    Connection,
    Dial,
    Message,
    dial_in_thread,
)
from stream_svp.delivery.mqtt.failures import (
    BrokerError,
    ConnectRefusedError,
    RefusedError,
    UnsendableError,
)
from stream_svp.delivery.mqtt.link import RETRY_EVENTS_AFTER, BrokerLink
from stream_svp.delivery.mqtt.retained_topics import RetainedTopics
from stream_svp.delivery.mqtt.subscriptions import Subscriptions
from stream_svp.delivery.mqtt.topics import Payload, encode
from stream_svp.delivery.outbox import Outbox
from stream_svp.errors import SvpError

log = logging.getLogger(__name__)

_RETRY_REFUSED = 10.0  # seconds
_RETRY_TOPICS = 60.0
_STEADY_AFTER = 15.0
_RETRY_SUSPECT = 0.2
_MAX_NAMED = 3

_Item = TypeVar("_Item")


class Publisher:
    def __init__(
        self,
        outbox: Outbox,
        retained: RetainedTopics,
        broker: Broker,
        payload: Payload,
        obey: Callable[[Command], object],
        dial: Dial = dial_in_thread,
    ) -> None:
        self.connected = False
        self.packet_limit = BrokerLimits.packet_size
        """In bytes, as it was at the latest connection."""
        self.retained = retained
        self._outbox = outbox
        will = Message(retained.status_topic, "offline")
        self._link = BrokerLink(
            broker, f"stream-svp-{outbox.identity}", will, retained.probe_topic, dial
        )
        self._payload = payload
        self._obey = obey
        self._refused_until: dict[str, float] = {}
        self._subscriptions = Subscriptions(self._link, retained)
        self._give_up_if_refused = self._closing = False
        self._last_problem = ""
        self._work = asyncio.Event()

    @property
    def refused_cameras(self) -> list[str]:
        """Those whose last event the broker would not take."""
        return list(self._refused_until)

    @property
    def problems(self) -> list[str]:
        """For `/health`."""
        problems = [f"the broker refuses the events of {name}" for name in self._refused_until]
        if not self.connected:
            return ["the broker is not connected", *problems]
        for refusals in ([*self.retained.refusals.values()], self._subscriptions.refusals):
            problems += refusals[:_MAX_NAMED]
            if len(refusals) > _MAX_NAMED:
                problems[-1] += f" (and {len(refusals) - _MAX_NAMED} more topics)"
        return problems + self._link.shortcomings

    def wake(self) -> None:
        """Say that the outbox or the retained topics may have something new."""
        self._work.set()

    def close(self) -> None:
        """Make `run` return, once everything has been acknowledged."""
        self._closing = True
        self.wake()

    async def run(self, give_up_if_refused: bool = False) -> None:
        self._give_up_if_refused = give_up_if_refused
        link, backoff = self._link, Backoff(longest=5)
        while True:
            began = asyncio.get_running_loop().time()
            try:
                with closing(await link.connect()) as connection:
                    log.info("connected to the broker at %s", link.broker)
                    for shortcoming in link.shortcomings:
                        log.warning("%s", shortcoming)
                    self._last_problem = ""
                    await self._session(connection)
                    return
            except BrokerError as error:
                is_login = isinstance(error, ConnectRefusedError) and error.is_login
                self._complain(f"no connection to the broker at {link.broker}: {error}", is_login)
            if asyncio.get_running_loop().time() - began > _STEADY_AFTER:
                backoff.reset()
            await asyncio.sleep(_RETRY_SUSPECT if link.has_suspect else backoff.next())

    async def _session(self, connection: Connection) -> None:
        # While there is nothing to send, only the listener notices that the connection has ended.
        sending = asyncio.create_task(self._send())
        listening = asyncio.create_task(self._listen(connection))
        self.connected, self.packet_limit = True, connection.limits.packet_size
        try:
            await asyncio.wait([sending, listening], return_when=asyncio.FIRST_COMPLETED)
            if not sending.done():  # let it see the hang-up, which may be about its message
                await asyncio.wait([sending], timeout=0.05)
            (sending if sending.done() else listening).result()
        finally:
            self.connected = False
            sending.cancel()
            listening.cancel()
            await asyncio.gather(sending, listening, return_exceptions=True)
            self._outbox.commit()
            # A clean disconnection follows, after which the broker sends no last will.
            with suppress(BrokerError, RefusedError, TimeoutError):
                farewell = "stopped" if self._closing else "offline"
                async with asyncio.timeout(1):
                    await connection.publish(Message(self.retained.status_topic, farewell))

    async def _listen(self, connection: Connection) -> None:
        while True:
            message = await connection.receive()
            text = message.payload[:MAX_BYTES].decode(errors="replace")
            if command := self.retained.receive(message.topic, text, message.retain):
                self._obey(command)
            self.wake()

    async def _send(self) -> None:
        retained = self.retained
        retained.refusals.clear()
        retained.send_again()
        self._subscriptions = Subscriptions(self._link, retained)
        # Before `online`, or a state that a crash left ON would show for a moment.
        await self._send_retained()
        await self._subscriptions.bring_up_to_date()
        online = [Message(retained.status_topic, "online")]
        await self._send_messages(online)
        retry_at = asyncio.get_running_loop().time() + _RETRY_TOPICS
        while True:
            self._work.clear()
            now = asyncio.get_running_loop().time()
            if now > retry_at:
                retry_at = now + _RETRY_TOPICS
                retained.retry_refused()
                await self._send_messages(
                    online if retained.status_topic in retained.refusals else []
                )
            resting = [camera for camera, until in self._refused_until.items() if until > now]
            if batch := self._outbox.oldest(except_cameras=resting):
                await self._send_batch(batch)
            self._link.open_window()
            # After the events, so that `offline` follows a camera's last word.
            await self._send_retained()
            await self._subscriptions.bring_up_to_date()  # a reload may have added cameras
            if batch or retained.has_unsent:
                await asyncio.sleep(0)  # nothing above waits if all of it is refused here
            elif self._closing and not self._outbox.depth:
                return
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(1):
                        await self._work.wait()

    async def _send_batch(self, batch: list[Waiting]) -> None:
        by_camera = defaultdict[str, list[Waiting]](list)
        for waiting in batch:
            by_camera[waiting.event["camera"]].append(waiting)
        await _side_by_side(self._send_events, by_camera.values(), self._link.window)
        self._outbox.commit()

    async def _send_events(self, events: list[Waiting]) -> None:
        """One camera's, each after the answer to the last, so that none overtakes a refused one."""
        for waiting in events:
            event, camera = waiting.event, waiting.event["camera"]
            topic = self.retained.topics.for_event(event)
            message = Message(topic, encode(event, self._payload), retain=False)
            try:
                await self._link.publish(message, RETRY_EVENTS_AFTER)
            except UnsendableError as refusal:
                self._outbox.give_up(waiting, str(refusal))
            except RefusedError as refusal:
                is_first = camera not in self._refused_until
                self._refused_until[camera] = asyncio.get_running_loop().time() + _RETRY_REFUSED
                if is_first:
                    self._complain(str(refusal), is_refusal=True)
                return
            else:
                self._outbox.acknowledge(waiting)
            self._refused_until.pop(camera, None)
            await self._send_messages(self.retained.after_delivery(event))

    async def _send_retained(self) -> None:
        """Those that wait now. Motion on many cameras could otherwise keep the events waiting."""
        await _side_by_side(self._send_messages, self.retained.unsent(), self._link.window)
        self.retained.save_catalogue()

    async def _send_messages(self, messages: Iterable[Message]) -> None:
        refusals = self.retained.refusals
        for message in messages:
            try:
                await self._link.publish(message)
            except RefusedError as refusal:
                is_new = message.topic not in refusals
                if is_new and len(refusals) < _MAX_NAMED:  # an ACL may deny many
                    log.warning("%s; events go on without it", refusal)
                refusals[message.topic] = str(refusal)
            else:
                refusals.pop(message.topic, None)

    def _complain(self, problem: str, is_refusal: bool) -> None:
        if is_refusal and self._give_up_if_refused:
            raise SvpError(f"{problem}; events are kept for the next run")
        if problem != self._last_problem:
            log.warning("%s; keeping events, and trying again", problem)
        self._last_problem = problem


async def _side_by_side(
    send: Callable[[_Item], Awaitable[None]], items: Collection[_Item], most: int
) -> None:
    """Begin them in order, with at most so many under way. The first failure ends them all."""
    pending = iter(items)

    async def lane() -> None:
        for item in pending:
            await send(item)

    if (count := min(most, len(items))) < 2:
        await lane()
        return
    lanes = [asyncio.create_task(lane()) for _ in range(count)]
    try:
        await asyncio.gather(*lanes)
    finally:
        for task in lanes:
            task.cancel()
        await asyncio.gather(*lanes, return_exceptions=True)
