"""Learn the encoder's layer, by teaching it to name the unit at single ticks.

Users have tens of examples, so what matters is heavy dropout, which scikit-learn's networks lack.
The output layer is thrown away: the LDL model takes its place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from stream_svp.encoders.layers import Affine
from stream_svp.numeric import Floats, Ints
from svp_trainer.grammar.segmentation import UNKNOWN

_PARTS = 3
_BATCH = 256
_WARM_UP = 30
_RATE = 2e-3
_DECAY = 0.1


@dataclass(frozen=True, kw_only=True)
class Network:
    balance: float
    """0 leaves rare units as they are, and 1 makes all units count alike."""
    width: int = 192
    """Of the layer, and so of the encoder's vectors."""
    updates: int = 600
    """The number of batches that each part of the layer learns from."""
    dropout: float = 0.5
    """The share of inputs, and of the layer's outputs, that is hidden in each batch."""


def learn_layer(
    inputs: Floats, tasks: Sequence[Ints], network: Network, random: np.random.Generator
) -> Affine:
    """Each task gives a class for every row of `inputs`.

    The layer is several narrow ones side by side, learned apart, which evens out their luck.
    """
    widths = map(len, np.array_split(np.arange(network.width), _PARTS))
    parts = [_learn_part(inputs, tasks, replace(network, width=width), random) for width in widths]
    return Affine(
        np.hstack([part.weights for part in parts]), np.hstack([part.bias for part in parts])
    )


def _learn_part(
    inputs: Floats, tasks: Sequence[Ints], network: Network, random: np.random.Generator
) -> Affine:
    width, updates, kept = network.width, network.updates, 1 - network.dropout
    sizes = [int(task.max()) + 1 for task in tasks]
    edges = np.cumsum([0, *sizes])
    importance = [_importance(task, network.balance) for task in tasks]
    first = random.normal(0, inputs.shape[1] ** -0.5, (inputs.shape[1], width))
    last = random.normal(0, 0.01, (width, edges[-1]))
    adam = _Adam([first, np.zeros(width), last, np.zeros(edges[-1])])
    weights, bias, outputs, output_bias = adam.parameters

    for update in range(1, updates + 1):
        rows = random.integers(len(inputs), size=_BATCH)
        batch = _drop_out(inputs[rows], kept, random)
        hidden = _drop_out(np.maximum(batch @ weights + bias, 0), kept, random)
        errors = hidden @ outputs + output_bias
        for number, task in enumerate(tasks):
            of_task = errors[:, edges[number] : edges[number + 1]]
            of_task[:] = softmax(of_task, axis=1)
            of_task[np.arange(_BATCH), task[rows]] -= 1
            of_task *= importance[number][rows, None] / _BATCH
        blame = (errors @ outputs.T) * (hidden > 0) / np.float32(kept)
        slopes = [batch.T @ blame, blame.sum(axis=0), hidden.T @ errors, errors.sum(axis=0)]
        adam.update(slopes, _RATE * min(update / _WARM_UP, 1) * (1.02 - update / updates))
    return Affine(weights, bias)


def _importance(classes: Ints, balance: float) -> Floats:
    known = classes != UNKNOWN
    weights = known * (np.bincount(classes[known]) / len(classes) + 1e-4)[classes] ** -balance
    return np.asarray(weights / weights.mean(), np.float32)


def _drop_out(values: Floats, kept: float, random: np.random.Generator) -> Floats:
    mask = random.random(values.shape, np.float32) < kept
    return values * mask / np.float32(kept)


class _Adam:
    """Adam with decoupled weight decay."""

    def __init__(self, parameters: Sequence[np.ndarray]) -> None:
        self.parameters = [array.astype(np.float32) for array in parameters]
        self._means = [np.zeros_like(array) for array in self.parameters]
        self._squares = [np.zeros_like(array) for array in self.parameters]
        self._updates = 0

    def update(self, slopes: Sequence[Floats], rate: float) -> None:
        self._updates += 1
        for value, mean, square, slope in zip(
            self.parameters, self._means, self._squares, slopes, strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            value *= 1 - rate * _DECAY
            value -= rate * mean / (np.sqrt(square / (1 - 0.99**self._updates)) + 1e-8)
