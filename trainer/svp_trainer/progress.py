"""Long work: run across the cores, with a bar on stderr."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from stream_svp.errors import SvpError

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


@contextmanager
def progress(title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Show a bar, and yield the function that advances it. A worker process shows nothing."""
    console = Console(stderr=True, quiet=multiprocessing.parent_process() is not None)
    if not console.is_terminal:  # a log gets no bar until the end, so say what has begun
        console.print(f"{title}...", markup=False)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=total)
        yield lambda: bar.advance(task)


def map_in_parallel(
    title: str, work: Callable[[_Job], _Result], jobs: Sequence[_Job]
) -> list[_Result]:
    workers = min(len(jobs), _cores())
    results = []
    with progress(title, len(jobs)) as advance, _mapper(workers) as mapper:
        for result in mapper(work, jobs):
            results.append(result)
            advance()
    return results


@contextmanager
def _mapper(workers: int) -> Iterator[Callable[..., Iterator[Any]]]:
    if workers <= 1 or multiprocessing.parent_process():
        yield map
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _prepare_worker)
    try:
        yield pool.map
    except BrokenProcessPool:
        raise SvpError("a worker process died; the computer may be out of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # on Ctrl-C, stop at once and in silence


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
