"""Learn the encoder's layer, by teaching it to name the unit at single steps.

Users have tens of examples, so what matters is heavy dropout, which scikit-learn's networks lack.
The output layer is thrown away: the LDL model takes its place.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from stream_svp.encoders.layers import Affine
from stream_svp.numeric import Floats, Ints
from svp_trainer.grammar.segmentation import UNKNOWN

_NETWORKS = 3
_WIDTH = 64
_BATCH = 256
_UPDATES = 600
_WARM_UP = 30
_RATE = 2e-3
_DECAY = 0.1
_KEPT = 0.5


def learn_layer(
    inputs: Floats, tasks: Sequence[Ints], balance: float, random: np.random.Generator
) -> Affine:
    """Each task gives a class for every row of `inputs`.

    The layer is several narrow ones side by side, learned apart, which evens out their luck.
    """
    parts = [_learn_part(inputs, tasks, balance, random) for _ in range(_NETWORKS)]
    return Affine(np.hstack([p.weights for p in parts]), np.hstack([p.bias for p in parts]))


def _learn_part(
    inputs: Floats, tasks: Sequence[Ints], balance: float, random: np.random.Generator
) -> Affine:
    sizes = [int(task.max()) + 1 for task in tasks]
    edges = np.cumsum([0, *sizes])
    importance = [_importance(task, balance) for task in tasks]
    first = random.normal(0, inputs.shape[1] ** -0.5, (inputs.shape[1], _WIDTH))
    last = random.normal(0, 0.01, (_WIDTH, edges[-1]))
    adam = _Adam([first, np.zeros(_WIDTH), last, np.zeros(edges[-1])])
    weights, bias, outputs, output_bias = adam.parameters

    for update in range(1, _UPDATES + 1):
        rows = random.integers(len(inputs), size=_BATCH)
        batch = _drop_out(inputs[rows], random)
        hidden = _drop_out(np.maximum(batch @ weights + bias, 0), random)
        errors = hidden @ outputs + output_bias
        for number, task in enumerate(tasks):
            own = errors[:, edges[number] : edges[number + 1]]
            own[:] = softmax(own, axis=1)
            own[np.arange(_BATCH), task[rows]] -= 1
            own *= importance[number][rows, None] / _BATCH
        blame = (errors @ outputs.T) * (hidden > 0) / np.float32(_KEPT)
        slopes = [batch.T @ blame, blame.sum(axis=0), hidden.T @ errors, errors.sum(axis=0)]
        adam.step(slopes, _RATE * min(update / _WARM_UP, 1) * (1.02 - update / _UPDATES))
    return Affine(weights, bias)


def _importance(classes: Ints, balance: float) -> Floats:
    known = classes != UNKNOWN
    weights = known * (np.bincount(classes[known]) / len(classes) + 1e-4)[classes] ** -balance
    return np.asarray(weights / weights.mean(), np.float32)


def _drop_out(values: Floats, random: np.random.Generator) -> Floats:
    kept = random.random(values.shape, np.float32) < _KEPT
    return values * kept / np.float32(_KEPT)


class _Adam:
    """Adam with decoupled weight decay."""

    def __init__(self, parameters: Sequence[np.ndarray]) -> None:
        self.parameters = [each.astype(np.float32) for each in parameters]
        self._means = [np.zeros_like(each) for each in self.parameters]
        self._squares = [np.zeros_like(each) for each in self.parameters]
        self._steps = 0

    def step(self, slopes: Sequence[Floats], rate: float) -> None:
        self._steps += 1
        for value, mean, square, slope in zip(
            self.parameters, self._means, self._squares, slopes, strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            value *= 1 - rate * _DECAY
            value -= rate * mean / (np.sqrt(square / (1 - 0.99**self._steps)) + 1e-8)
