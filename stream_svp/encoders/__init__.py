"""Observations in, one row a tick out, for a label distribution model to read.

An encoder is fitted to the training clips.
"""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Literal, Protocol

from numpy.typing import NDArray

from stream_svp.features import Features
from stream_svp.features.observations import Observations

RowKind = Literal["vectors", "words"]


class Rows(Protocol):
    """For each of some ticks: a vector, or the numbers of the words that occur in it."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[NDArray[Any]]: ...

    def __getitem__(self, ticks: slice, /) -> "Rows": ...


class Encoder(Protocol):
    kind: ClassVar[str]
    """Its name in a model file."""
    gives: ClassVar[RowKind]

    @property
    def width(self) -> int:
        """The length of a vector, or the number of different words."""

    @property
    def look_ahead(self) -> int:
        """How many later ticks it must see before it can describe one."""

    def reads(self, features: Features) -> bool:
        """Whether it was made for observations of this shape."""

    def stream(self) -> Callable[[Observations], Rows]:
        """Encodes one unbroken run of ticks, however that is cut into calls.

        It gives a row for each tick, which describes the tick of `look_ahead` before.
        """


class RowStream:
    """Gives each tick's row as soon as the encoder has seen enough."""

    def __init__(self, encoder: Encoder) -> None:
        self._encode = encoder.stream()
        self._look_ahead = self._early_rows = encoder.look_ahead
        self._last: Observations | None = None

    def push(self, ticks: Observations) -> Rows:
        self._last = ticks
        rows = self._encode(ticks)[self._early_rows :]
        self._early_rows = max(self._early_rows - len(ticks), 0)
        return rows

    def finish(self) -> Rows:
        """The rows that were waiting. The last tick stands in for those that never came."""
        if not (self._last and self._look_ahead):
            return ()
        last = self._last.part(len(self._last) - 1, len(self._last))
        return self.push(Observations.joined([last] * self._look_ahead))
