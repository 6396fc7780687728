"""The process from which workers are forked. Light to import, so that it can be started first."""

import multiprocessing
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import forkserver

CONTEXT = multiprocessing.get_context("forkserver")
# Each worker imports the program's main module again, so that is shared too.
CONTEXT.set_forkserver_preload(["stream_svp.cli", "stream_svp.daemon.template"])


@contextmanager
def early_start() -> Iterator[None]:
    """Let it load its libraries while this process loads its own."""
    forkserver.ensure_running()
    try:
        yield
    finally:  # it may still be compiling, and would hold on to our stderr until it had done
        with suppress(AttributeError, ProcessLookupError):
            os.kill(forkserver._forkserver._forkserver_pid, signal.SIGKILL)  # type: ignore[attr-defined]
