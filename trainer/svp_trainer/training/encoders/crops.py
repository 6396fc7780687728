"""Batches for a network to learn from: short runs of ticks, each disturbed in its own way.

Users have tens of examples, so a network would learn them by heart. Each crop is therefore played
faster or slower, and its values are shifted and scaled as by another day or wearer, or hidden.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_svp.numeric import Floats, Ints
from svp_trainer.training.grammar.segmentation import UNKNOWN

CROPS, TICKS = 8, 96
"""The size of a batch."""

_STRETCH = 0.25  # the largest change of speed, as a logarithm
_GAIN = 0.15  # the deviation of a value's scale, as a logarithm
_MASK_SUPPLY = 4 * TICKS


class Noise(NamedTuple):
    offset: float
    """The deviation of the shift of each input, in its own deviations."""
    input_dropout: float
    hidden_dropout: float
    """The share that is hidden for a whole crop. As many again are hidden at single ticks."""
    mixing: float = 0.0
    """How much each value takes on of the others, as when a sensor is worn at another angle."""

    def scaled(self, strength: float) -> "Noise":
        return Noise(*(strength * level for level in self))


class Lessons(NamedTuple):
    """All the training ticks, one example after another."""

    inputs: Floats
    edges: Ints
    """Where each example starts, and where the last one ends."""
    tasks: Sequence[Ints]
    """Each gives every tick a class, or UNKNOWN."""
    value_width: int
    """The inputs begin with this many values. If they are to be mixed, only their trends follow."""


class Batch(NamedTuple):
    inputs: Floats
    """By crop, tick and value."""
    dropouts: Floats
    """By layer, crop, tick and value: what each layer's input is multiplied by."""
    classes: list[Ints]
    """For each task, by crop and tick."""


class Crops:
    def __init__(
        self,
        lessons: Lessons,
        noise: Noise,
        balance: float,
        hidden_shape: tuple[int, int],
        random: np.random.Generator,
    ) -> None:
        """`hidden_shape` is the number of layers, and their width."""
        self._lessons = lessons
        self._offset, self._mixing = noise.offset, noise.mixing
        self._random = random
        chances = np.cumsum(sum(_importance(task, balance) for task in lessons.tasks))
        self._chances = chances / chances[-1]
        self._input_dropout = _Dropout(noise.input_dropout, (1, lessons.inputs.shape[1]), random)
        self._hidden_dropout = _Dropout(noise.hidden_dropout, hidden_shape, random)

    def draw(self, look_ahead: int) -> Batch:
        """A tick's classes are those of `look_ahead` ticks before."""
        random, (inputs, edges, tasks, width) = self._random, self._lessons
        anchors = np.searchsorted(self._chances, random.random((CROPS, 1)), "right")
        examples = np.searchsorted(edges, anchors, "right")
        offsets = np.arange(TICKS) - random.uniform(TICKS / 5, TICKS - look_ahead, (CROPS, 1))
        speeds = np.exp(random.uniform(-_STRETCH, _STRETCH, (CROPS, 1)))
        ticks = np.rint(anchors + offsets * speeds).astype(np.int64)
        ticks = ticks.clip(edges[examples - 1], edges[examples] - 1)

        crops = inputs[ticks]
        shifts, gains = random.standard_normal((2, CROPS, 1, crops.shape[2]), np.float32)
        crops += self._offset * shifts
        crops *= np.exp(_GAIN * gains)
        crops *= self._input_dropout.draw()[0]
        if self._mixing:
            mixture = random.standard_normal((CROPS, 1, width, width), np.float32)
            values = crops.reshape(CROPS, TICKS, -1, width)
            values += values @ (mixture * np.float32(self._mixing / width**0.5))
        described = ticks[:, np.maximum(np.arange(TICKS) - look_ahead, 0)]
        return Batch(crops, self._hidden_dropout.draw(), [task[described] for task in tasks])


class _Dropout:
    def __init__(self, share: float, shape: tuple[int, int], random: np.random.Generator) -> None:
        self._share = share
        self._layers, self._width = shape
        self._random = random
        # Drawing these afresh would take longer than the rest of an update.
        self._by_tick = self._mask(_MASK_SUPPLY)

    def draw(self) -> Floats:
        first = self._random.integers(_MASK_SUPPLY - TICKS)
        return self._mask(1) * self._by_tick[:, :, first : first + TICKS]

    def _mask(self, ticks: int) -> Floats:
        draws = self._random.random((self._layers, CROPS, ticks, self._width), np.float32)
        return (draws >= self._share).astype(np.float32) / (1 - self._share)


def _importance(classes: Ints, balance: float) -> Floats:
    known = classes != UNKNOWN
    weights = known * (np.bincount(classes[known]) / len(classes) + 1e-4)[classes] ** -balance
    return np.asarray(weights / weights.mean(), np.float32)
