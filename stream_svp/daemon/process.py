"""Start, hear and end a worker, without ever making the daemon wait for it."""

import asyncio
import os
import signal
import socket
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Self

from stream_svp.daemon.channel import framed, receive_async
from stream_svp.daemon.forking import CONTEXT, kill_fork_server
from stream_svp.daemon.worker import work
from stream_svp.parallel import Detached

_LONGEST_FORK = 20.0  # seconds


class WorkerProcess:
    _fork_server_is_ready = False
    """Until it is, it may be compiling kernels, for as long as that takes."""

    def __init__(
        self, process: BaseProcess, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self.pid = process.pid or 0
        self._process = process
        self._reader = reader
        self._writer = writer
        self._gone = False

    @classmethod
    async def start(cls) -> Self:
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_unix_connection(sock=ours)
        # The first start may wait for kernels to compile, and a stop must not wait for that.
        started = Detached().submit(_fork, theirs)
        try:
            async with asyncio.timeout(_LONGEST_FORK if cls._fork_server_is_ready else None):
                process = await asyncio.wrap_future(started)
        except BaseException as error:
            writer.close()  # which ends the worker, if one comes
            if isinstance(error, TimeoutError) and cls._fork_server_is_ready:
                cls._fork_server_is_ready = False
                kill_fork_server()
            raise
        cls._fork_server_is_ready = True
        return cls(process, reader, writer)

    @property
    def is_runnable(self) -> bool:
        """Whether any of its threads is running or waits for a core, and so it is not stuck."""
        with suppress(OSError):
            states = [path.read_bytes() for path in Path(f"/proc/{self.pid}/task").glob("*/stat")]
            return any(state.rpartition(b") ")[2].startswith(b"R") for state in states)
        return False

    def send(self, message: object) -> None:
        self._writer.write(framed(message))

    async def receive(self) -> Any:
        """None when the worker has ended."""
        try:
            return await receive_async(self._reader)
        except (EOFError, OSError):
            self._gone = True
            return None

    def kill(self) -> None:
        if not self._gone:  # or the number might be another process's by now
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    async def close(self) -> str:
        """Return how it ended."""
        self.kill()
        self._writer.close()
        for _ in range(100):
            if (code := self._process.exitcode) is not None:
                self._process.close()
                return signal.strsignal(-code) or "" if code < 0 else f"exit status {code}"
            await asyncio.sleep(0.01)
        return "it cannot be killed"


def _fork(channel: socket.socket) -> BaseProcess:
    with channel:
        process = CONTEXT.Process(target=work, args=(channel,))
        try:
            process.start()
        except (OSError, EOFError) as error:
            raise OSError(f"cannot start a worker: {error}") from None
        return process
