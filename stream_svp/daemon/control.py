"""Requests to stop and to reload, and a socket on which `stream-svp reload` hears the outcome.

That is in Linux's abstract namespace, so there is no file to lose. It obeys whoever could send the
signal: the daemon's user, and root.
"""

import asyncio
import hashlib
import logging
import math
import os
import socket
import struct
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from stream_svp.clock import SYSTEM, Clock
from stream_svp.errors import InputError, SvpError

log = logging.getLogger(__name__)

_DONE, _REFUSED = b"+", b"-"
_CREDENTIALS = struct.Struct("iII")  # process, user, group
_ANSWER_WITHIN = 80.0  # seconds; systemd waits for 90
_MAX_ANSWER = 2**16


class Requests:
    """What the world outside wants of a running daemon."""

    def __init__(self, clock: Clock = SYSTEM) -> None:
        self._clock = clock
        self.reloading = False
        self.stop_asked_at = math.inf
        """On the monotonic clock."""
        self.changed = asyncio.Event()
        self.awaiting_reload: list[asyncio.Future[str | None]] = []

    @property
    def stopping(self) -> bool:
        return self.stop_asked_at < math.inf

    def stop(self) -> None:
        self.stop_asked_at = min(self.stop_asked_at, self._clock.monotonic())
        self.changed.set()

    def reload(self) -> None:
        self.reloading = True
        self.changed.set()

    async def reload_and_wait(self) -> str | None:
        """Why the settings were refused, or None."""
        outcome: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        self.awaiting_reload.append(outcome)
        self.reload()
        return await outcome

    async def pause(self) -> None:
        """Wait a second, or less if something happens."""
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await self.changed.wait()
        self.changed.clear()


@asynccontextmanager
async def answering_reloads(reload: Callable[[], Awaitable[str | None]]) -> AsyncIterator[None]:
    """`reload` gives the reason why the settings were refused, or None."""

    async def answer(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, asyncio.CancelledError):
            may_ask = is_owner(writer.get_extra_info("socket"))
            problem = await reload() if may_ask else "it belongs to another user"
            writer.write(_DONE if problem is None else _REFUSED + problem.encode(errors="replace"))
            await writer.drain()

    server = None
    try:
        server = await asyncio.start_unix_server(answer, _address(os.getpid()))
    except OSError as error:  # containers can share a network, and a process id
        log.warning("`stream-svp reload` cannot reach this daemon (%s); use SIGHUP", error)
    try:
        yield
    finally:
        if server:
            server.close()


def ask_to_reload(pid: int) -> None:
    """Return once the daemon runs on its new settings."""
    with socket.socket(socket.AF_UNIX) as channel:
        channel.settimeout(_ANSWER_WITHIN)
        try:
            channel.connect(_address(pid))
            if peer_of(channel)[0] != pid:
                raise ConnectionRefusedError
            with channel.makefile("rb") as incoming:
                answer = incoming.read(_MAX_ANSWER)
        except ConnectionRefusedError:
            raise SvpError(f"process {pid} is not a running stream-svp daemon") from None
        except OSError:
            answer = b""
    if answer.startswith(_REFUSED):
        reason = answer[1:].decode(errors="replace")
        raise InputError(f"not reloaded, so the old settings stay: {reason}")
    if answer != _DONE:
        raise SvpError(
            f"the daemon in process {pid} did not answer; if its log says that it is fetching "
            f"networks, it will use the new settings once it has them"
        )


def _address(pid: int) -> str:
    return f"\0stream-svp/{pid}"


def api_address(config: Path) -> str:
    """Of the socket on which the daemon that runs this file serves its API, whatever its port."""
    return f"\0stream-svp/api/{hashlib.sha256(os.fsencode(os.path.realpath(config))).hexdigest()}"


def is_owner(channel: socket.socket) -> bool:
    """Whether its other end could signal this process."""
    return peer_of(channel)[1] in (0, os.geteuid())


def peer_of(channel: socket.socket) -> tuple[int, int]:
    """Its process and its user."""
    packed = channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    pid, user, _ = _CREDENTIALS.unpack(packed)
    return pid, user


def notify_systemd(state: str) -> None:
    """If it is listening."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        abstract = f"\0{address[1:]}" if address.startswith("@") else address
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.sendto(state.encode(), socket.MSG_DONTWAIT, abstract)
