"""One camera's process. Whatever goes wrong in a decoder here, it takes only this camera down."""

import logging
import os
import socket
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from typing import BinaryIO

from stream_svp.daemon.camera import Camera
from stream_svp.daemon.channel import (
    Assignment,
    Finished,
    LogLine,
    LookAnswer,
    Rest,
    WorkerRequest,
    framed,
    receive,
)
from stream_svp.daemon.second_looks import Asker
from stream_svp.errors import SvpError
from stream_svp.warmup import rehearse

log = logging.getLogger(__name__)


def work(channel: socket.socket) -> None:
    def send(message: object) -> None:
        try:
            channel.sendall(framed(message))
        except OSError:
            os._exit(0)

    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[_Relay(channel)])
    incoming, stop = channel.makefile("rb"), Future[str]()
    try:
        assignment: Assignment = receive(incoming)
    except (EOFError, OSError):
        return
    with suppress(PermissionError):  # a sandbox may forbid even this
        os.nice(assignment.niceness)
    requests, rest = SimpleQueue[WorkerRequest](), threading.Event()
    asker = Asker(send)
    threading.Thread(
        target=_listen, args=(incoming, stop, requests, rest, asker), daemon=True
    ).start()
    models = {view: model.asking(asker.ask) for view, model in assignment.plan.models.items()}
    assignment = assignment._replace(plan=replace(assignment.plan, models=models))
    try:
        for model in models.values():
            rehearse(model)  # compiles the kernels now, so that the first frames need not wait
        Camera(assignment, send, stop, requests, rest).run()
        send(Finished(None))
    except SvpError as error:
        send(Finished(error))
    except Exception:
        log.exception("%s: the worker failed", assignment.plan.name)


def _listen(
    incoming: BinaryIO,
    stop: Future[str],
    requests: SimpleQueue[WorkerRequest],
    rest: threading.Event,
    asker: Asker,
) -> None:
    with suppress(EOFError, OSError):
        while True:
            message = receive(incoming)
            if isinstance(message, str):
                stop.set_result(message)
            elif isinstance(message, Rest):
                (rest.set if message.is_wanted else rest.clear)()
            elif isinstance(message, LookAnswer):
                asker.hear(message)
            else:
                requests.put(message)
    os._exit(0)  # the daemon has gone, so nothing could be stored


class _Relay(logging.Handler):
    """Passes log lines to the daemon, which formats them and takes passwords out."""

    def __init__(self, channel: socket.socket) -> None:
        super().__init__()
        self._channel = channel

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            self._channel.sendall(framed(LogLine(record.levelno, self.format(record))))
