"""Work that is done beside the caller's: in a pool of processes, or in a thread."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from typing import ParamSpec, TypeVar

from stream_svp.errors import SvpError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_TURN = threading.Lock()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def local_pool(jobs: int) -> Iterator[Executor]:
    spawn = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(min(jobs, cores()), spawn, _prepare_worker)
    try:
        yield pool
    except BrokenProcessPool:
        raise SvpError("a worker process died; the computer may be out of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # on Ctrl-C, stop at once and in silence


def in_turn(work: Callable[[], _Result], niceness: int = 0) -> Future[_Result]:
    """In a thread, but after any other such work, so that all of it takes one core at most."""

    def take_turn() -> _Result:
        with _TURN:
            with suppress(PermissionError):
                os.nice(niceness)  # on Linux, only of this thread
            return work()

    return Detached().submit(take_turn)


class Detached(Executor):
    """Gives each call a thread that the program does not wait for when it exits.

    It would wait for those of a `ThreadPoolExecutor`, and a download or a disk can hang.
    """

    def submit(
        self,
        function: Callable[_Arguments, _Result],
        /,
        *arguments: _Arguments.args,
        **options: _Arguments.kwargs,
    ) -> Future[_Result]:
        def work() -> None:
            try:
                outcome.set_result(function(*arguments, **options))
            except Exception as error:
                outcome.set_exception(error)

        outcome = Future[_Result]()
        outcome.set_running_or_notify_cancel()
        threading.Thread(target=work, daemon=True).start()
        return outcome
