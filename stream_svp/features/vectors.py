"""Features that were computed elsewhere: I3D, poses, sensor readings."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stream_svp.errors import InputError
from stream_svp.features.observations import Measurement
from stream_svp.features.resampling import check_rate
from stream_svp.features.view import View
from stream_svp.frames import MAX_VECTOR_WIDTH, AnyFrame, as_vector
from stream_svp.numeric import Floats


@dataclass(frozen=True)
class VectorFeatures:
    rate: float
    """Vectors a second."""
    width: int
    per_tick: int = 1
    """Several vectors make a tick by their mean and their spread."""
    kind: ClassVar[str] = "vectors"
    follows_actors: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_rate(self.rate)
        if not (1 <= self.width <= MAX_VECTOR_WIDTH and 1 <= self.per_tick <= 1000):
            raise InputError("the vectors' width, or their number in a tick, is impossible")

    @property
    def tick_seconds(self) -> float:
        return self.per_tick / self.rate

    @property
    def vector_width(self) -> int:
        return self.width

    @property
    def value_width(self) -> int:
        return self.width * min(self.per_tick, 2)

    @property
    def channel_widths(self) -> tuple[int, ...]:
        return ()

    def describe(self) -> str:
        return f"vectors of {self.width} values, {self.rate:g} a second"

    def extractor(self, first: AnyFrame, view: View) -> "VectorExtractor":
        return VectorExtractor(self.per_tick)


class VectorExtractor:
    def __init__(self, per_tick: int) -> None:
        self._per_tick = per_tick
        self._vectors: list[Floats] = []

    def push(self, frame: AnyFrame) -> list[Measurement]:
        self._vectors.append(as_vector(frame))
        return self.finish() if len(self._vectors) == self._per_tick else []

    def finish(self) -> list[Measurement]:
        if not self._vectors:
            return []
        rows, self._vectors = np.array(self._vectors), []
        values = rows[0] if self._per_tick == 1 else np.hstack([rows.mean(0), rows.std(0)])
        return [Measurement(values, np.zeros((0, 0), np.uint8))]
