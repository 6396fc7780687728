"""Features that were computed elsewhere: I3D, sensor readings."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from stream_svp.errors import InputError
from stream_svp.features.dropouts import longest_dropout
from stream_svp.features.kinds import OfArrays
from stream_svp.features.observations import Measurement
from stream_svp.features.resampling import check_rate
from stream_svp.features.view import View
from stream_svp.frames import MAX_VECTOR_WIDTH, AnyFrame, as_vector
from stream_svp.numeric import Floats


@dataclass(frozen=True)
class VectorFeatures(OfArrays):
    rate: float
    """Vectors a second."""
    width: int
    per_tick: int = 1
    """Several vectors make a tick by their mean and their spread."""
    usual: tuple[float, ...] = ()
    """What stands in for each value once it has long been missing. If not known, 0 does."""
    incomplete: tuple[int, ...] = ()
    """The values that were ever missing in training. A tick also says how often they were there."""
    kind: ClassVar[str] = "vectors"

    def __post_init__(self) -> None:
        check_rate(self.rate)
        if not (1 <= self.width <= MAX_VECTOR_WIDTH and 1 <= self.per_tick <= 1000):
            raise InputError("the vectors' width, or their number in a tick, is impossible")
        fitting = len(self.usual) in (0, self.width) and np.isfinite(self.usual).all()
        if not (fitting and all(0 <= place < self.width for place in self.incomplete)):
            raise InputError("the stand-ins for missing values are impossible")

    @property
    def tick_seconds(self) -> float:
        return self.per_tick / self.rate

    @property
    def vector_width(self) -> int:
        return self.width

    @property
    def value_width(self) -> int:
        return self.width * min(self.per_tick, 2) + len(self.incomplete)

    def describe(self) -> str:
        return f"vectors of {self.width} values, {self.rate:g} a second"

    def extractor(self, first: AnyFrame, view: View) -> "VectorExtractor":
        return VectorExtractor(self)


class VectorExtractor:
    """A missing value keeps its last reading for a while, and then takes its usual one."""

    def __init__(self, features: VectorFeatures) -> None:
        self._per_tick = features.per_tick
        self._incomplete = np.array(features.incomplete, np.int64)
        self._usual = np.array(features.usual or [0] * features.width, np.float32)
        self._longest_hold = longest_dropout(features.rate)
        self._last = self._usual
        self._missing_for = np.zeros(features.width, np.int64)
        self._vectors: list[Floats] = []

    def push(self, frame: AnyFrame) -> list[Measurement]:
        self._vectors.append(as_vector(frame))
        return self.finish() if len(self._vectors) == self._per_tick else []

    def finish(self) -> list[Measurement]:
        if not self._vectors:
            return []
        rows, self._vectors = np.array(self._vectors), []
        missing = np.isnan(rows)
        self._fill(rows, missing)
        values = [rows[0]] if self._per_tick == 1 else [rows.mean(0), rows.std(0)]
        if len(self._incomplete):
            values.append(1 - missing[:, self._incomplete].mean(axis=0, dtype=np.float32))
        return [Measurement(np.concatenate(values), np.zeros((0, 0), np.uint8))]

    def _fill(self, rows: Floats, missing: NDArray[np.bool_]) -> None:
        if not missing.any():
            self._last, self._missing_for[:] = rows[-1], 0
            return
        for row, lacking in zip(rows, missing, strict=True):
            self._missing_for = (self._missing_for + 1) * lacking
            stand_in = np.where(self._missing_for > self._longest_hold, self._usual, self._last)
            row[lacking] = stand_in[lacking]
            self._last = row
