"""How long work tells its caller where it has got to."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, stage: str, done: int, total: int, /) -> None:
        """Called in the caller's thread, from 0 up to `total`. A count may come more than once.

        To cancel the work, raise an exception. It comes out of the job unchanged.
        """


def ignore_progress(stage: str, done: int, total: int) -> None:
    pass


class Stage:
    """Counts the parts of one stage."""

    def __init__(self, progress: Progress, name: str, total: int) -> None:
        self._progress = progress
        self._name = name
        self._total = total
        self._done = 0
        self.report()

    def advance(self) -> None:
        self._done += 1
        self.report()

    def report(self) -> None:
        """Repeat the count, which lets the caller cancel in the middle of a long part."""
        self._progress(self._name, self._done, self._total)
