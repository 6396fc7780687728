"""Observations to the vectors that the LDL model reads.

By default each step's values, their recent trends and its words pass through one learned ReLU
layer. The LDL model is linear and sees only means, so whatever is not linear has to happen here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from stream_svp.errors import InputError
from stream_svp.features.observations import Observations
from stream_svp.features.vocabulary import Vocabulary
from stream_svp.numeric import Floats, Ints, compiled, vectorised

_OUTLIER = 6.0  # standard deviations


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
        return np.clip((rows - self.mean) / self.deviation, -_OUTLIER, _OUTLIER)


@dataclass(frozen=True, eq=False)
class Affine:
    weights: Floats
    bias: Floats

    def __post_init__(self) -> None:
        if self.weights.ndim != 2 or self.bias.shape != self.weights.shape[1:]:
            raise InputError("a layer's weights and bias do not match")

    def __call__(self, rows: Floats) -> Floats:
        return rows @ self.weights + self.bias


def reduced(values: Floats, reduction: Affine) -> Floats:
    if not len(reduction.weights):
        return values
    kept = values.shape[1] - len(reduction.weights)
    return np.hstack([values[:, :kept], reduction(values[:, kept:])])


class Trends:
    """Each value, then how far it is from its running mean over each of some memories."""

    def __init__(self, memories: tuple[float, ...]) -> None:
        self._memories = np.array(memories, np.float32)
        self._means: Floats | None = None

    def __call__(self, values: Floats) -> Floats:
        if self._means is None:
            self._means = np.tile(values[0], (len(self._memories), 1))
        return _trends(np.array(values), self._memories, self._means)


@compiled
def _trends(values: Floats, memories: Floats, means: Floats) -> Floats:
    steps, width = values.shape
    out = np.empty((steps, (1 + len(memories)) * width), np.float32)
    for step in range(steps):
        now, first = values[step], out[step]
        for index in range(width):
            first[index] = now[index]
        for scale, memory in enumerate(memories):
            own, trend = means[scale], out[step, (1 + scale) * width :]
            for index in range(width):
                mean = own[index] + (now[index] - own[index]) / memory
                own[index] = mean if abs(mean) >= 1e-20 else np.float32(0)  # denormals are slow
                trend[index] = now[index] - own[index]
    return out


@compiled
def _joined(trends: Floats, mean: Floats, deviation: Floats, topics: Floats) -> Floats:
    """The scaled trends, then the topics, of which one row may stand for all."""
    steps, width = trends.shape
    out, limit = np.empty((steps, width + topics.shape[1]), np.float32), np.float32(_OUTLIER)
    for step in range(steps):
        own, row = trends[step], out[step]
        for index in range(width):
            row[index] = min(max((own[index] - mean[index]) / deviation[index], -limit), limit)
        for index in range(topics.shape[1]):
            row[width + index] = topics[step % len(topics), index]
    return out


@vectorised
def _rectify(sums: Floats, bias: Floats, centre: Floats) -> None:
    for step in range(len(sums)):
        row = sums[step]
        for index in range(len(row)):
            row[index] = max(row[index] + bias[index], np.float32(0)) - centre[index]


@dataclass(frozen=True, eq=False)
class Inputs:
    """The part of the encoder that is fitted without labels."""

    memories: tuple[float, ...]
    """In steps."""
    reduction: Affine
    """Reduces the last values, which are an image encoder's if there is one."""
    scaling: Scaling
    vocabulary: Vocabulary
    topics: Affine
    """Reduces the square roots of the word counts to their principal components."""

    def __post_init__(self) -> None:
        if len(self.topics.weights) != len(self.vocabulary) or min(self.memories, default=1) < 1:
            raise InputError("the encoder's words or memories are inconsistent")

    @property
    def width(self) -> int:
        return len(self.scaling.mean) + len(self.topics.bias)

    def stream(self) -> Callable[[Observations], Floats]:
        trends, scaling = Trends(self.memories), self.scaling
        no_words = self.topics.bias[None].copy()

        def describe(steps: Observations) -> Floats:
            words = no_words
            if len(steps.descriptors):
                words = self.topics(np.sqrt(self.vocabulary.counts(steps)))
            values = trends(reduced(steps.values, self.reduction))
            return _joined(values, scaling.mean, scaling.deviation, words)

        return describe


@dataclass(frozen=True, eq=False)
class LearnedEncoder:
    inputs: Inputs
    layer: Affine
    centre: Floats
    kind: Literal["learned"] = "learned"

    def __post_init__(self) -> None:
        if self.layer.weights.shape != (self.inputs.width, *self.centre.shape):
            raise InputError("the encoder's layer does not match its inputs")

    @property
    def width(self) -> int:
        return len(self.centre)

    def reads(self, value_width: int, channel_widths: tuple[int, ...]) -> bool:
        inputs = self.inputs
        taken, given = inputs.reduction.weights.shape
        return (
            taken <= value_width
            and len(inputs.scaling.mean)
            == (value_width - taken + given) * (1 + len(inputs.memories))
            and inputs.vocabulary.channel_widths == channel_widths
        )

    def stream(self) -> Callable[[Observations], Floats]:
        """An encoder for one unbroken stream, however that is cut into calls."""
        describe = self.inputs.stream()
        return lambda steps: self.activate(describe(steps))

    def activate(self, inputs: Floats) -> Floats:
        sums: Floats = inputs @ self.layer.weights
        _rectify(sums, self.layer.bias, self.centre)
        return sums


@dataclass(frozen=True, eq=False)
class WordEncoder:
    """As in the paper: a step is the words that occur in it."""

    vocabulary: Vocabulary
    kind: Literal["words"] = "words"

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    def reads(self, value_width: int, channel_widths: tuple[int, ...]) -> bool:
        return self.vocabulary.channel_widths == channel_widths

    def stream(self) -> Callable[[Observations], list[Ints]]:
        def encode(steps: Observations) -> list[Ints]:
            words = self.vocabulary.words(steps)
            return [words[start:end].ravel() for start, end in pairwise(steps.offsets.tolist())]

        return encode


@dataclass(frozen=True, eq=False)
class ScaledEncoder:
    """Values as they are, on a common scale."""

    scaling: Scaling
    kind: Literal["scaled"] = "scaled"

    @property
    def width(self) -> int:
        return len(self.scaling.mean)

    def reads(self, value_width: int, channel_widths: tuple[int, ...]) -> bool:
        return self.width == value_width

    def stream(self) -> Callable[[Observations], Floats]:
        return lambda steps: self.scaling(steps.values)


Encoder = LearnedEncoder | WordEncoder | ScaledEncoder
