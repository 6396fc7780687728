"""One connection to a broker: paho, driven by asyncio through its interface for outside loops.

The caller keeps within `Limits.in_flight`. paho itself follows a Server Keep Alive.

On a busy computer, a turn of the loop can take seconds. So each turn reads all that has come, and
the broker's time to answer is counted in beats of a timer, which are as late as this process is.
"""

import asyncio
import socket
import ssl
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from stream_svp.delivery.mqtt.broker import Broker
from stream_svp.delivery.mqtt.failures import (
    BrokerError,
    ConnectRefusedError,
    HungUpError,
    RefusedError,
    UnsendableError,
)
from stream_svp.errors import InputError

_VERSIONS = {"5": MQTTProtocolVersion.MQTTv5, "3.1.1": MQTTProtocolVersion.MQTTv311}
KEEPALIVE = 20  # seconds; the last will follows a silent death within one and a half of these
_BEAT = 0.5
_ANSWER_WITHIN = 20  # beats
_MOST_READS = 1000  # in one turn
_MAX_INCOMING = 10_000
_BAD_PAYLOAD = (0x95, 0x99)  # too large; in a format that is not allowed


class Message(NamedTuple):
    topic: str
    payload: bytes | str
    retain: bool = True
    qos: int = 1


@dataclass(frozen=True)
class BrokerLimits:
    """What a broker allows. One of MQTT 5 says so in its CONNACK."""

    packet_size: int = 2**28
    retain: bool = True
    qos: int = 1
    wildcards: bool = True
    in_flight: int = 20
    """Requests that await an answer. This is also paho's limit, and Mosquitto's."""

    @classmethod
    def of(cls, connack: Properties | None) -> Self:
        return cls(
            packet_size=getattr(connack, "MaximumPacketSize", cls.packet_size),
            retain=bool(getattr(connack, "RetainAvailable", True)),
            qos=min(1, getattr(connack, "MaximumQoS", 1)),
            wildcards=bool(getattr(connack, "WildcardSubscriptionAvailable", True)),
            in_flight=min(cls.in_flight, getattr(connack, "ReceiveMaximum", cls.in_flight)),
        )


Dial = Callable[[Client, Broker], Future[Any]]


def dial_in_thread(client: Client, broker: Broker) -> Future[Any]:
    """The socket, from a thread that a stop need not wait for: DNS and TLS block."""
    dialled = Future[Any]()

    def dial() -> None:
        try:
            client.connect(broker.host, broker.port, KEEPALIVE)
        except OSError as error:
            with suppress(InvalidStateError):
                dialled.set_exception(error)
            return
        try:
            dialled.set_result(client.socket())
        except InvalidStateError:  # nobody is waiting any more
            client.disconnect()

    threading.Thread(target=dial, daemon=True).start()
    return dialled


class Connection:
    """Not to be used again once it has ended: paho would resend old messages out of order."""

    def __init__(self, broker: Broker, identifier: str, will: Message | None) -> None:
        self.limits = BrokerLimits()
        self._broker = broker
        self._loop = asyncio.get_running_loop()
        self._socket: Any = None
        self._timer: asyncio.TimerHandle | None = None
        self._failure: BrokerError | None = None
        self._answers: dict[int, asyncio.Future[Any]] = {}
        self._packets_read = self._silent_beats = 0
        self._incoming: asyncio.Queue[MQTTMessage | None] = asyncio.Queue()
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            identifier,
            protocol=_VERSIONS[broker.version],
            reconnect_on_failure=False,
        )
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if will:
            client.will_set(will.topic, will.payload, will.qos, will.retain)

    @classmethod
    async def open(
        cls,
        broker: Broker,
        identifier: str = "",
        will: Message | None = None,
        dial: Dial = dial_in_thread,
    ) -> Self:
        connection = cls(broker, identifier, will)
        try:
            await connection._connect(dial)
        except BaseException:
            # Left open, it would claim our id when a frozen broker thaws, and oust a good one.
            connection.abort()
            raise
        return connection

    def packet_size(self, message: Message) -> int:
        payload = message.payload.encode() if isinstance(message.payload, str) else message.payload
        size = 2 + len(message.topic.encode()) + len(payload)
        size += 2 * min(message.qos, self.limits.qos) + (self._broker.version == "5")
        return 1 + -(-size.bit_length() // 7) + size

    async def publish(self, message: Message) -> None:
        """Return when the broker has it. It is retained only if the broker can."""
        limits, topic = self.limits, message.topic
        if (size := self.packet_size(message)) > limits.packet_size:
            raise UnsendableError(
                f"the broker refuses {topic}: {size} bytes are over its limit on packet size"
            )
        self._raise_if_ended()
        qos = min(message.qos, limits.qos)
        sent = self._client.publish(topic, message.payload, qos, message.retain and limits.retain)
        if not qos:  # there is no PUBACK, but an answer to a later request shows that it was read
            await self._answer(self._client.unsubscribe(topic)[1])
        elif (reason := await self._answer(sent.mid)).is_failure:
            kind = UnsendableError if reason.value in _BAD_PAYLOAD else RefusedError
            raise kind(f"the broker refuses {topic}: {reason}")

    async def subscribe(self, topic: str) -> None:
        refusal = f"the broker refuses the subscription to {topic}"
        if not self.limits.wildcards and {"+", "#"} & set(topic):
            raise RefusedError(f"{refusal}: it allows no wildcards")
        if len(topic.encode()) + 10 > self.limits.packet_size:
            raise RefusedError(f"{refusal}: it is over its limit on packet size")
        self._raise_if_ended()
        reasons = await self._answer(self._client.subscribe(topic, self.limits.qos)[1])
        if failures := [reason for reason in reasons if reason.is_failure]:
            raise RefusedError(f"{refusal}: {failures[0]}")

    async def receive(self) -> MQTTMessage:
        while (message := await self._incoming.get()) is None:
            self._incoming.put_nowait(None)
            self._raise_if_ended()
        return message

    def close(self) -> None:
        """Say goodbye, so that the broker discards the will."""
        if not self._failure:
            self._client.disconnect()
        self.abort()

    def abort(self) -> None:
        self._end(BrokerError("the connection was closed"))
        if self._socket:
            self._socket.close()

    async def _connect(self, dial: Dial) -> None:
        client = self._client
        try:
            if self._broker.tls:
                client.tls_set_context(self._broker.certificates.context())
            self._socket = await asyncio.wrap_future(dial(client, self._broker))
        except (OSError, InputError) as error:  # certificates may be in the middle of a renewal
            raise BrokerError(str(error)) from None
        if self._socket is None:
            raise HungUpError("the broker hung up")
        with suppress(OSError):  # or a message would wait for the answer to the one before it
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        client.on_connect = lambda _c, _u, _f, reason, found: self._settle(0, (reason, found))
        client.on_publish = lambda _c, _u, mid, reason, _p: self._settle(mid, reason)
        client.on_subscribe = lambda _c, _u, mid, reasons, _p: self._settle(mid, reasons)
        client.on_unsubscribe = lambda _c, _u, mid, reasons, _p: self._settle(mid, reasons)
        client.on_message = self._on_message
        client.on_disconnect = self._on_disconnect
        client.on_socket_close = lambda *_: self._stop_watching()
        self._loop.add_reader(self._socket, self._read)
        self._keep_alive()
        reason, properties = await self._answer(0)
        if reason.is_failure:
            raise ConnectRefusedError(str(reason), reason.value)
        self.limits = BrokerLimits.of(properties)

    async def _answer(self, mid: int | None) -> Any:
        """The broker's answer to the request with this id. That to CONNECT is kept under 0."""
        self._raise_if_ended()
        answer = self._answers[mid or 0] = self._loop.create_future()
        self._watch_writes()
        try:
            await answer
        finally:
            del self._answers[mid or 0]
        if answer.result() is None:
            self._raise_if_ended()
        return answer.result()

    def _settle(self, mid: int, answer: object) -> None:
        self._packets_read += 1
        if mid in self._answers and not self._answers[mid].done():
            self._silent_beats = 0
            self._answers[mid].set_result(answer)

    def _read(self) -> None:
        try:
            for _ in range(_MOST_READS):
                before = self._packets_read
                self._client.loop_read()
                if self._failure or self._packets_read == before:
                    break
            # TLS may hold bytes that it has decrypted, of which the socket no longer tells.
            while not self._failure and isinstance(self._socket, ssl.SSLSocket):
                if not self._socket.pending():
                    break
                self._client.loop_read()
        except Exception as error:  # paho raises whatever a malformed packet leads it to
            self._end(HungUpError(f"the broker's answer cannot be read ({error})"))
        self._watch_writes()

    def _write(self) -> None:
        self._client.loop_write()
        self._watch_writes()

    def _keep_alive(self) -> None:
        self._timer = self._loop.call_later(_BEAT, self._keep_alive)
        self._silent_beats = self._silent_beats + 1 if self._answers else 0
        if self._silent_beats > _ANSWER_WITHIN:
            self._end(BrokerError("the broker does not answer"))
            return
        self._client.loop_misc()
        self._watch_writes()

    def _watch_writes(self) -> None:
        if self._failure:
            return
        if self._client.want_write():
            self._loop.add_writer(self._socket, self._write)
        else:
            self._loop.remove_writer(self._socket)

    def _on_message(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        self._packets_read += 1
        if self._incoming.qsize() < _MAX_INCOMING:
            self._incoming.put_nowait(message)

    def _on_disconnect(
        self, _client: Client, _data: object, flags: Any, reason: ReasonCode, _properties: object
    ) -> None:
        if reason == "Keep alive timeout":
            self._end(BrokerError("the broker does not answer"))
        else:
            said = f" ({reason})" if flags.is_disconnect_packet_from_server else ""
            self._end(HungUpError(f"the broker hung up{said}"))

    def _end(self, failure: BrokerError) -> None:
        if self._failure is None:
            self._failure = failure
            self._stop_watching()
            self._incoming.put_nowait(None)
            for mid in self._answers:
                self._settle(mid, None)

    def _stop_watching(self) -> None:
        """Before the socket is closed, after which its number may be another's."""
        if self._timer:
            self._timer.cancel()
        if self._socket and self._socket.fileno() >= 0:
            self._loop.remove_reader(self._socket)
            self._loop.remove_writer(self._socket)

    def _raise_if_ended(self) -> None:
        if self._failure:
            raise self._failure
