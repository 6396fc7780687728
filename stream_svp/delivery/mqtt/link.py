"""The daemon's connections to its broker, one after another, and what they show of its limits.

A broker of MQTT 3.1.1 announces no limits, and hangs up on whatever breaks one. A single hang-up
proves nothing, since networks fail too. So a limit is believed only after a test:

- If a connection with a will is refused and one without is not, weaker wills are tried in turn.
  The first that passes shows whether the broker has retained messages and QoS 1.
- If the broker hangs up twice running on one message, a probe topic is sent one byte, and then a
  packet of that message's size. If only the second fails, the size is at fault. Otherwise the
  topic is. Only a message that was alone in flight can be blamed, so after a hang-up the next
  connection begins with one at a time.

All this is forgotten when the broker goes away, since it may return with other settings.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from stream_svp.delivery.mqtt.broker import Broker
from stream_svp.delivery.mqtt.connection import BrokerLimits, Connection, Dial, Message
from stream_svp.delivery.mqtt.failures import ConnectRefusedError, HungUpError, RefusedError

RETRY_EVENTS_AFTER = 60.0
"""Seconds. Each try of a topic that the broker hangs up on interrupts the other cameras."""

# Refusals that no will can cause: a bad password, an unavailable or a busy server.
_NOT_THE_WILL = (0x86, 0x88, 0x89)


class _Request(NamedTuple):
    topic: str
    size: int | None
    """None for a subscription."""
    retry_after: float


class BrokerLink:
    def __init__(
        self, broker: Broker, identifier: str, will: Message, probe_topic: str, dial: Dial
    ) -> None:
        self._dial = dial
        self.broker = broker
        self.shortcomings: list[str] = []
        """What this broker cannot do for us, in words for `/health`."""
        self.has_suspect = False
        """Whether the last connection ended in the middle of a request that is now to be tested."""
        self.window = 1
        """How many requests may be in flight at once."""
        self._in_flight = 0
        self._identifier = identifier
        self._will = will
        self._probe_topic = probe_topic
        self._hang_ups: list[_Request] = []
        self._packet_size = BrokerLimits.packet_size
        self._denied_until: dict[tuple[str, bool], float] = {}

    async def connect(self) -> Connection:
        is_careful, self.has_suspect = self.has_suspect, False
        if not is_careful:
            self._forget()
        if len(self._hang_ups) == 2:
            await self._judge(self._hang_ups.pop())
        connection, will = await self._connect_with_best_will()
        limits = connection.limits
        if will and self.broker.version != "5":
            limits = replace(limits, retain=will.retain, qos=will.qos)
        limits = replace(limits, packet_size=min(limits.packet_size, self._packet_size))
        self._connection, connection.limits = connection, limits
        self.window = 1 if is_careful else limits.in_flight
        lacking = {
            "keeps no retained messages, so states are sent only as they change": not limits.retain,
            "allows only QoS 0, so a subscriber can miss events": not limits.qos,
            "refuses a last will, so nothing will show that this daemon has died": not will,
        }
        self.shortcomings = [f"the broker {text}" for text, is_so in lacking.items() if is_so]
        return connection

    def open_window(self) -> None:
        """All that was in flight at the last hang-up has had its second try."""
        self.window = self._connection.limits.in_flight

    async def publish(self, message: Message, retry_after: float = math.inf) -> None:
        request = _Request(message.topic, self._connection.packet_size(message), retry_after)
        await self._request(request, lambda: self._connection.publish(message))

    async def subscribe(self, topic: str) -> None:
        request = _Request(topic, None, math.inf)
        await self._request(request, lambda: self._connection.subscribe(topic))

    async def _request(self, request: _Request, send: Callable[[], Awaitable[None]]) -> None:
        is_subscription = request.size is None
        if asyncio.get_running_loop().time() < self._denied_until.get(
            (request.topic, is_subscription), 0
        ):
            what = f"the subscription to {request.topic}" if is_subscription else request.topic
            raise RefusedError(f"the broker refuses {what}: it hangs up")
        self._in_flight += 1
        try:
            await send()
        except HungUpError:
            if self._in_flight == 1 and not self.has_suspect:
                self._hang_ups = [request] * (2 if request in self._hang_ups else 1)
            self.has_suspect = True
            raise
        finally:
            self._in_flight -= 1
        if request in self._hang_ups:
            self._hang_ups.clear()

    async def _judge(self, request: _Request) -> None:
        self._hang_ups.clear()
        if request.size and await self._is_too_large(request.size):
            self._packet_size = request.size - 1
        else:
            key = request.topic, request.size is None
            self._denied_until[key] = asyncio.get_running_loop().time() + request.retry_after

    async def _is_too_large(self, size: int) -> bool:
        probe = Message(self._probe_topic, b"?", retain=False)
        with closing(await self._open(None)) as connection:
            connection.limits = self._connection.limits
            try:
                await connection.publish(probe)
            except (HungUpError, RefusedError):
                return False
            padded = probe._replace(payload=b"?" * size)
            length = size - (connection.packet_size(padded) - size)
            try:
                await connection.publish(probe._replace(payload=b"?" * length))
            except (HungUpError, RefusedError):
                return True
        return False

    async def _connect_with_best_will(self) -> tuple[Connection, Message | None]:
        if connection := await self._try(self._will):
            return connection, self._will
        with closing(await self._open(None)) as connection:  # raises unless the will is at fault
            limits = connection.limits
        for retain, qos in ((True, 1), (False, 1), (True, 0), (False, 0)):
            will = self._will._replace(retain=retain, qos=qos)
            is_allowed = retain <= limits.retain and qos <= limits.qos
            if is_allowed and (connection := await self._try(will)):
                return connection, will
        return await self._open(None), None

    async def _try(self, will: Message) -> Connection | None:
        try:
            return await self._open(will)
        except ConnectRefusedError as refusal:
            if refusal.code in _NOT_THE_WILL:
                raise
        except HungUpError:
            pass
        return None

    async def _open(self, will: Message | None) -> Connection:
        return await Connection.open(self.broker, self._identifier, will, self._dial)

    def _forget(self) -> None:
        self._hang_ups.clear()
        self._denied_until.clear()
        self._packet_size = BrokerLimits.packet_size
