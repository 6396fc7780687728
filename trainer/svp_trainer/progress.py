"""Long work: run across the cores, with a bar on stderr."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from stream_svp.parallel import cores, local_pool

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_executor = ContextVar[Executor | None]("executor", default=None)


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


@contextmanager
def running_on(executor: Executor) -> Iterator[None]:
    """Within this, `map_in_parallel` uses this executor in place of a local pool."""
    token = _executor.set(executor)
    try:
        yield
    finally:
        _executor.reset(token)


def map_in_parallel(
    title: str, work: Callable[[_Job], _Result], jobs: Sequence[_Job]
) -> list[_Result]:
    results: list[_Result] = []
    if not jobs:
        return results
    with progress(title, len(jobs)) as advance, ExitStack() as stack:
        executor = _executor.get()
        if not executor and min(len(jobs), cores()) > 1 and not multiprocessing.parent_process():
            executor = stack.enter_context(local_pool(len(jobs)))
        for result in executor.map(work, jobs) if executor else map(work, jobs):
            results.append(result)
            advance()
    return results
