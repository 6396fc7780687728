"""Where a job's parallel work runs."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TypeVar

from stream_svp.parallel import cores, local_pool
from svp_trainer.progress import Progress, Stage, ignore_progress

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Runner:
    progress: Progress = ignore_progress
    executor: Executor | None = None
    """By default, a pool of processes on this computer."""

    def map(
        self, name: str, work: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> list[_Result]:
        """The results, in order. After an error or a cancellation, waiting items are dropped."""
        results: list[_Result] = []
        if not items:
            return results
        stage, executor = Stage(self.progress, name, len(items)), self.executor
        in_worker = multiprocessing.parent_process() is not None
        with ExitStack() as stack:
            if not executor and not in_worker and min(len(items), cores()) > 1:
                executor = stack.enter_context(local_pool(len(items)))
            for result in executor.map(work, items) if executor else map(work, items):
                results.append(result)
                stage.advance()
        return results


QUIET = Runner()
"""Uses this computer's cores, and reports to nobody."""
