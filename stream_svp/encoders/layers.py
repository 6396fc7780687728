"""The fitted maps that encoders are built from."""

from dataclasses import dataclass

import numpy as np

from stream_svp.errors import InputError
from stream_svp.numeric import Floats

OUTLIER = 6.0  # standard deviations


@dataclass(frozen=True, eq=False)
class Scaling:
    mean: Floats
    deviation: Floats

    def __post_init__(self) -> None:
        if self.mean.ndim != 1 or self.mean.shape != self.deviation.shape:
            raise InputError("a scaling needs one mean and one deviation for each value")
        if not (self.deviation > 0).all():
            raise InputError("a scaling's deviations must be positive")

    def __call__(self, rows: Floats) -> Floats:
        return np.clip((rows - self.mean) / self.deviation, -OUTLIER, OUTLIER)


@dataclass(frozen=True, eq=False)
class Affine:
    weights: Floats
    bias: Floats

    def __post_init__(self) -> None:
        if self.weights.ndim != 2 or self.bias.shape != self.weights.shape[1:]:
            raise InputError("a layer's weights and bias do not match")

    def __call__(self, rows: Floats) -> Floats:
        return rows @ self.weights + self.bias
