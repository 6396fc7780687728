"""The default encoder: a few small temporal convolutional networks, side by side.

The LDL model is linear and sees only means, so whatever is not linear has to happen here. Each
network is a ReLU layer, then residual convolutions of three taps whose spacing doubles, as in one
stage of MS-TCN (Abu Farha and Gall, 2019). A convolution remembers only the ticks that its taps
span, so a tick costs the same however long the stream has run.

The networks are learned apart, which evens out their luck. Their outputs are joined.
"""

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
from stream_svp.numeric import Floats

TAPS = 3
MAX_DILATION = 256
MAX_CONVOLUTIONS = 16


def compressed(inputs: Floats) -> Floats:
    """Shrink large values, so that a few outliers do not outweigh all the rest. 1 stays 1."""
    shrunk: Floats = np.arcsinh(2 * inputs) / np.arcsinh(np.float32(2))
    return shrunk


@dataclass(frozen=True, eq=False)
class Convolution:
    """The trainer differentiates `__call__`, so that may use only operators and slices."""

    weights: Floats
    """By tap, network, input and output."""
    bias: Floats
    """By network and output."""
    dilation: int
    """Ticks between taps."""
    centred: bool
    """Whether the last tap looks ahead. If not, it is the present tick."""

    def __post_init__(self) -> None:
        if self.bias.ndim != 2 or self.weights.shape != (
            TAPS,
            *self.bias.shape,
            self.bias.shape[1],
        ):
            raise InputError("a convolution's weights and bias do not match")
        if not 1 <= self.dilation <= MAX_DILATION:
            raise InputError(f"a convolution's dilation must be 1 to {MAX_DILATION}")

    @property
    def memory(self) -> int:
        return (TAPS - 1) * self.dilation

    @property
    def look_ahead(self) -> int:
        return self.dilation if self.centred else 0

    def __call__(self, rows: Floats, dropout: Floats | None = None) -> Floats:
        """`rows` are by network, tick and value. The first `memory` ticks are only context."""
        ticks = rows.shape[-2] - self.memory
        seen = rows if dropout is None else rows * dropout
        sums = self.bias[:, None]
        for tap in range(TAPS):
            first = tap * self.dilation
            sums = sums + seen[:, first : first + ticks] @ self.weights[tap]
        present = self.memory - self.look_ahead
        return rows[:, present : present + ticks] + sums * (sums > 0)


@dataclass(frozen=True, eq=False)
class TemporalEncoder:
    inputs: Inputs
    layer: Affine
    """The first layers of all the networks."""
    convolutions: tuple[Convolution, ...]
    centre: Floats
    compresses: bool = True
    """Whether its inputs are `compressed`. The trainer's always are."""
    kind: ClassVar[str] = "temporal"
    gives: ClassVar[RowKind] = "vectors"

    def __post_init__(self) -> None:
        shapes = {convolution.bias.shape for convolution in self.convolutions}
        if len(shapes) > 1 or len(self.convolutions) > MAX_CONVOLUTIONS:
            raise InputError(f"an encoder has at most {MAX_CONVOLUTIONS} convolutions, of one size")
        width = (self.convolutions[0] if self.convolutions else self.layer).bias.size
        if (self.layer.weights.shape, self.centre.shape) != ((self.inputs.width, width), (width,)):
            raise InputError("the encoder's layers do not match")

    @property
    def width(self) -> int:
        return len(self.centre)

    @property
    def look_ahead(self) -> int:
        return sum(convolution.look_ahead for convolution in self.convolutions)

    def reads(self, features: Features) -> bool:
        return self.inputs.reads(features)

    def stream(self) -> Callable[[Observations], Floats]:
        describe = self.inputs.stream()
        networks = len(self.convolutions[0].bias) if self.convolutions else 1
        pasts: list[Floats | None] = [None] * len(self.convolutions)

        def encode(ticks: Observations) -> Floats:
            inputs = describe(ticks)
            rows = np.maximum(self.layer(compressed(inputs) if self.compresses else inputs), 0)
            rows = rows.reshape(len(ticks), networks, -1).swapaxes(0, 1)
            for number, convolution in enumerate(self.convolutions):
                past = pasts[number]
                if past is None:  # the first tick stands in for those before it
                    past = rows[:, :1].repeat(convolution.memory, axis=1)
                rows = np.concatenate([past, rows], axis=1)
                pasts[number] = rows[:, -convolution.memory :]
                rows = convolution(rows)
            return rows.swapaxes(0, 1).reshape(len(ticks), -1) - self.centre

        return encode
