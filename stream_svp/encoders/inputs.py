"""What the default encoder reads of each tick: its values, their recent trends, and its words."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stream_svp.encoders.layers import OUTLIER, Affine, Scaling
from stream_svp.encoders.vocabulary import Vocabulary
from stream_svp.errors import InputError
from stream_svp.features import Features
from stream_svp.features.observations import Observations
from stream_svp.numeric import Floats, compiled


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
    ticks, width = values.shape
    out = np.empty((ticks, (1 + len(memories)) * width), np.float32)
    for tick in range(ticks):
        now, first = values[tick], out[tick]
        for index in range(width):
            first[index] = now[index]
        for scale, memory in enumerate(memories):
            running, trend = means[scale], out[tick, (1 + scale) * width :]
            for index in range(width):
                mean = running[index] + (now[index] - running[index]) / memory
                running[index] = mean if abs(mean) >= 1e-20 else np.float32(0)  # denormals are slow
                trend[index] = now[index] - running[index]
    return out


@compiled
def _joined(trends: Floats, mean: Floats, deviation: Floats, topics: Floats) -> Floats:
    """The scaled trends, then the topics, of which one row may stand for all."""
    ticks, width = trends.shape
    out, limit = np.empty((ticks, width + topics.shape[1]), np.float32), np.float32(OUTLIER)
    for tick in range(ticks):
        trend, row = trends[tick], out[tick]
        for index in range(width):
            row[index] = min(max((trend[index] - mean[index]) / deviation[index], -limit), limit)
        for index in range(topics.shape[1]):
            row[width + index] = topics[tick % len(topics), index]
    return out


@dataclass(frozen=True, eq=False)
class Inputs:
    """The part of the encoder that is fitted without labels."""

    memories: tuple[float, ...]
    """In ticks."""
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

    def reads(self, features: Features) -> bool:
        taken, given = self.reduction.weights.shape
        return (
            taken <= features.value_width
            and len(self.scaling.mean)
            == (features.value_width - taken + given) * (1 + len(self.memories))
            and self.vocabulary.channel_widths in (features.channel_widths, ())
        )

    def stream(self) -> Callable[[Observations], Floats]:
        trends, scaling = Trends(self.memories), self.scaling
        no_words = self.topics.bias[None].copy()

        def describe(ticks: Observations) -> Floats:
            words = no_words
            if len(self.vocabulary) and len(ticks.descriptors):
                words = self.topics(np.sqrt(self.vocabulary.counts(ticks)))
            values = trends(reduced(ticks.values, self.reduction))
            return _joined(values, scaling.mean, scaling.deviation, words)

        return describe
