"""The process from which workers are forked. Light to import, so that it can be started first."""

import multiprocessing
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import forkserver

CONTEXT = multiprocessing.get_context("forkserver")
# Each worker imports the program's main module again, so that is shared too.
CONTEXT.set_forkserver_preload(["stream_svp.cli", "stream_svp.daemon.preload"])


@contextmanager
def early_start() -> Iterator[None]:
    """Let it load its libraries while this process loads its own."""
    forkserver.ensure_running()
    try:
        yield
    finally:  # it may still be compiling, and would hold on to our stderr until it had done
        kill_fork_server()


def kill_fork_server() -> None:
    """Running workers go on, and the next to start brings up another."""
    if pid := forkserver._forkserver._forkserver_pid:  # type: ignore[attr-defined]
        os.kill(pid, signal.SIGKILL)  # it is our child, so the number is not yet another's
