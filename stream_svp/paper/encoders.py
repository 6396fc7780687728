"""The paper's encoders, which learn nothing from labels."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

from stream_svp.encoders import RowKind
from stream_svp.encoders.layers import Scaling
from stream_svp.encoders.vocabulary import Vocabulary
from stream_svp.features import Features
from stream_svp.features.observations import Observations
from stream_svp.numeric import Floats, Ints


@dataclass(frozen=True, eq=False)
class WordEncoder:
    """As in the paper: a tick is the words that occur in it."""

    vocabulary: Vocabulary
    kind: ClassVar[str] = "words"
    gives: ClassVar[RowKind] = "words"
    look_ahead: ClassVar[int] = 0

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    def reads(self, features: Features) -> bool:
        return self.vocabulary.channel_widths == features.channel_widths

    def stream(self) -> Callable[[Observations], list[Ints]]:
        def encode(ticks: Observations) -> list[Ints]:
            words = self.vocabulary.words(ticks)
            return [words[start:end].ravel() for start, end in pairwise(ticks.offsets.tolist())]

        return encode


@dataclass(frozen=True, eq=False)
class ScaledEncoder:
    """Values as they are, on a common scale."""

    scaling: Scaling
    kind: ClassVar[str] = "scaled"
    gives: ClassVar[RowKind] = "vectors"
    look_ahead: ClassVar[int] = 0

    @property
    def width(self) -> int:
        return len(self.scaling.mean)

    def reads(self, features: Features) -> bool:
        return self.width == features.value_width

    def stream(self) -> Callable[[Observations], Floats]:
        return lambda ticks: self.scaling(ticks.values)
