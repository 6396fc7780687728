"""Encoded ticks in, a label distribution for every window out. This is the LDL model."""

from collections.abc import Iterator
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from stream_svp.encoders import RowKind, Rows
from stream_svp.numeric import Doubles

Tables = NDArray[np.floating[Any]]
"""For each of some ticks, by unit and k: a score of the last k ticks. Length 0 means nothing."""


class Scorer(Protocol):
    """Scores the windows of one unbroken run of ticks."""

    def push(self, rows: Rows) -> Iterator[Tables]:
        """Yield `log p(unit | last k ticks)` for the ticks whose later context is now in."""

    def finish(self) -> Iterator[Tables]:
        """The same for the ticks that were waiting for later context."""

    def log_distribution(self, start: int, end: int) -> Doubles:
        """By unit, for one recent window of any length."""


class Head(Protocol):
    """A fitted label distribution model."""

    kind: ClassVar[str]
    """Its name in a model file."""
    takes: ClassVar[RowKind]

    @property
    def features(self) -> int:
        """The width of the encoder that it reads."""

    @property
    def units(self) -> int: ...

    @property
    def before(self) -> int:
        """Ticks of context ahead of a window."""

    @property
    def after(self) -> int:
        """Ticks of context that follow a window, and so must be waited for."""

    def scorer(self, longest: int, history: int) -> Scorer:
        """For windows of up to `longest` ticks. It can describe any in the last `history` ticks."""
