"""The encoder of models from 0.1.0: each tick's inputs pass through one learned ReLU layer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stream_svp.encoders import RowKind
from stream_svp.encoders.inputs import Inputs
from stream_svp.encoders.layers import Affine
from stream_svp.errors import InputError
from stream_svp.features import Features
from stream_svp.features.observations import Observations
from stream_svp.numeric import Floats, vectorised


@vectorised
def _rectify(sums: Floats, bias: Floats, centre: Floats) -> None:
    for tick in range(len(sums)):
        row = sums[tick]
        for index in range(len(row)):
            row[index] = max(row[index] + bias[index], np.float32(0)) - centre[index]


@dataclass(frozen=True, eq=False)
class LearnedEncoder:
    inputs: Inputs
    layer: Affine
    centre: Floats
    kind: ClassVar[str] = "learned"
    gives: ClassVar[RowKind] = "vectors"
    look_ahead: ClassVar[int] = 0

    def __post_init__(self) -> None:
        if self.layer.weights.shape != (self.inputs.width, *self.centre.shape):
            raise InputError("the encoder's layer does not match its inputs")

    @property
    def width(self) -> int:
        return len(self.centre)

    def reads(self, features: Features) -> bool:
        return self.inputs.reads(features)

    def stream(self) -> Callable[[Observations], Floats]:
        describe = self.inputs.stream()
        return lambda ticks: self.activate(describe(ticks))

    def activate(self, inputs: Floats) -> Floats:
        sums: Floats = inputs @ self.layer.weights
        _rectify(sums, self.layer.bias, self.centre)
        return sums
