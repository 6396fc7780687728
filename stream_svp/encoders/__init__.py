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

    def reads(self, features: Features) -> bool:
        """Whether it was made for observations of this shape."""

    def stream(self) -> Callable[[Observations], Rows]:
        """Encodes one unbroken run of ticks, however that is cut into calls."""
