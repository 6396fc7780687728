"""How to reach a broker, and a client that tells the truth about its publishes."""

import contextlib
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import unquote, urlsplit

import aiomqtt
from paho.mqtt.reasoncodes import ReasonCode

from stream_svp import urls
from stream_svp.errors import InputError

Version = Literal["5", "3.1.1"]

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE = 20  # seconds; the last will follows a silent death within one and a half of these
_MAX_INCOMING = 10_000
_LOGIN_REFUSED = (134, 135)


class PublishRefusedError(Exception):
    """The broker answered, and did not take the message."""


class Client(aiomqtt.Client):
    """Mends three faults of aiomqtt 2.5, through its internals; check them when that changes."""

    _refusal: ReasonCode | None = None

    async def __aenter__(self) -> Self:
        try:
            return await super().__aenter__()
        except aiomqtt.MqttError:
            # aiomqtt leaves the socket open. When a frozen broker thawed, each such connection
            # would claim our id, and throw off the one that works.
            self._client._sock_close()
            raise

    async def deliver(self, topic: str, payload: bytes | str, retain: bool = False) -> None:
        """Publish at QoS 1, and wait until the broker has taken it. One call at a time.

        aiomqtt reports a publish that an ACL denied as a success, so this reads the reason code.
        """
        self._refusal = None
        await self.publish(topic, payload, qos=1, retain=retain)
        if self._refusal is not None:
            raise PublishRefusedError(f"the broker refuses {topic}: {self._refusal}")

    def _on_socket_register_write(self, client: Any, userdata: Any, sock: Any) -> None:
        """aiomqtt watches the socket a moment later, by a number that may be another's by then."""

        def write() -> None:
            try:
                client.loop_write()
            except Exception as error:
                if not self._disconnected.done():
                    self._disconnected.set_exception(error)

        def watch() -> None:
            if sock.fileno() >= 0:
                self._loop.add_writer(sock.fileno(), write)

        self._loop.call_soon_threadsafe(watch)

    def _on_publish(
        self, client: Any, userdata: Any, mid: int, reason_code: ReasonCode, properties: Any
    ) -> None:
        if reason_code.is_failure:
            self._refusal = reason_code
        super()._on_publish(client, userdata, mid, reason_code, properties)


@dataclass(frozen=True)
class Certificates:
    ca_file: Path | None = None
    """Trusted in place of the system's authorities."""
    cert_file: Path | None = None
    key_file: Path | None = None

    def context(self) -> ssl.SSLContext:
        """Read afresh for each connection, so that renewed files need no restart."""
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:  # the password keeps OpenSSL from asking for one on the terminal
                context.load_cert_chain(self.cert_file, self.key_file, password="")
        except OSError as error:
            raise InputError(
                f"cannot use the certificates ({error.strerror}); give PEM files, "
                f"with a key that matches and is not encrypted"
            ) from None
        return context


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool = False
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    version: Version = "5"
    certificates: Certificates = field(default_factory=Certificates)

    @classmethod
    def from_url(cls, url: str, version: Version = "5") -> Self:
        """Read `mqtt[s]://[user[:password]@]host[:port]`. The scheme may be left out."""
        url = urls.normalised(url if urls.is_url(url) else f"mqtt://{url}")
        with contextlib.suppress(ValueError):  # its text may quote a password
            parts = urlsplit(url)
            extra = parts.path.strip("/") + parts.query + parts.fragment
            if parts.scheme in _PORTS and parts.hostname and not extra:
                parts.hostname.encode("idna")
                user, password = (
                    each and unquote(each) for each in (parts.username, parts.password)
                )
                port = parts.port or _PORTS[parts.scheme]
                return cls(parts.hostname, port, parts.scheme == "mqtts", user, password, version)
        raise InputError(
            "the broker must be written mqtt://[user:password@]host[:port], or with mqtts; "
            "write a / in a password as %2F"
        )

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def client(self, identifier: str | None = None, will: aiomqtt.Will | None = None) -> Client:
        """Use one for each connection: entered again, a client resends messages out of order."""
        versions = {"5": aiomqtt.ProtocolVersion.V5, "3.1.1": aiomqtt.ProtocolVersion.V311}
        try:
            context = self.certificates.context() if self.tls else None
        except InputError as error:  # the files may be in the middle of a renewal
            raise aiomqtt.MqttError(str(error)) from None
        return Client(
            self.host,
            self.port,
            username=self.user,
            password=self.password,
            identifier=identifier,
            protocol=versions[self.version],
            will=will,
            keepalive=_KEEPALIVE,
            tls_context=context,
            max_queued_incoming_messages=_MAX_INCOMING,
        )


def is_login_refused(error: BaseException) -> bool:
    return isinstance(error, aiomqtt.MqttCodeError) and error.rc in _LOGIN_REFUSED
