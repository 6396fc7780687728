"""Show a job's progress on stderr."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from svp_trainer.runner import Runner


@contextmanager
def terminal_runner(scheduler: str | None = None) -> Iterator[Runner]:
    """A runner with a bar for each stage. Given a scheduler's address, it uses that cluster."""
    with ExitStack() as stack:
        bars = _Bars()
        stack.callback(bars.close)
        if scheduler:
            from svp_trainer.jobs.cluster import dask_executor

            yield Runner(bars.show, stack.enter_context(dask_executor(scheduler)))
        else:
            yield Runner(bars.show)


class _Bars:
    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._bar: Progress | None = None

    def show(self, stage: str, done: int, total: int) -> None:
        bar = self._bar = self._bar or self._open(stage, total)
        bar.update(bar.task_ids[0], completed=done)
        if done == total:
            self.close()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None

    def _open(self, stage: str, total: int) -> Progress:
        console = self._console
        if not console.is_terminal:  # a log gets no bar, so say what has begun
            console.print(f"{stage}...", markup=False)
        columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        bar = Progress(*columns, console=console, disable=not console.is_terminal)
        bar.add_task(stage, total=total)
        bar.start()
        return bar
