"""Learn one network by gradient descent, by teaching it to name the unit at each tick.

This is the only user of JAX. The output layers are thrown away: the LDL model takes their place.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from stream_svp.for_trainer.model_parts import TAPS, Affine, Convolution
from stream_svp.numeric import Floats
from svp_trainer.training.encoders.crops import Batch, Crops

# One thread, because sums that are split among threads round differently on another computer.
# JAX reads these when it first computes.
os.environ["PJRT_NPROC"] = "1"
for option, value in (("jax_platforms", "cpu"), ("jax_cpu_enable_async_dispatch", False)):
    jax.config.update(option, value)  # type: ignore[no-untyped-call]

_WARM_UP = 30
_REPORT_EVERY = 100

Spacings = tuple[tuple[int, bool], ...]
"""For each convolution, its dilation and whether it is centred."""

Layer = tuple[Any, Any]
"""Weights and bias, as NumPy's arrays or as JAX's."""


class _Parameters(NamedTuple):
    first: Layer
    convolutions: list[Layer]
    outputs: list[Layer]


class NetworkShape(NamedTuple):
    inputs: int
    width: int
    spacings: Spacings
    classes: list[int]
    """For each task."""


class Schedule(NamedTuple):
    updates: int
    learning_rate: float
    weight_decay: float

    def optimiser(self) -> Any:
        """AdamW, whose rate rises quickly and then falls to almost nothing."""

        def rate(done: Any) -> Any:
            share = jnp.minimum((done + 1) / _WARM_UP, 1) * (1.02 - done / self.updates)
            return self.learning_rate * share

        return optax.adamw(rate, b2=0.99, weight_decay=self.weight_decay)


def learn_network(
    crops: Crops,
    shape: NetworkShape,
    schedule: Schedule,
    random: np.random.Generator,
    report: Callable[[], None],
) -> tuple[Affine, list[Convolution]]:
    """`report` is called now and then, and can cancel the work by raising an exception."""
    parameters = _first_guess(shape, random)
    look_ahead = sum(layer.look_ahead for layer in _convolutions(parameters, shape.spacings))
    state = _start(parameters, schedule)
    for update in range(1, schedule.updates + 1):
        batch = crops.draw(look_ahead)
        parameters, state = _update(parameters, state, batch, schedule, shape.spacings)
        if update % _REPORT_EVERY == 0:
            report()
    parameters = jax.tree.map(np.array, parameters)
    return Affine(*parameters.first), _convolutions(parameters, shape.spacings)


def _first_guess(shape: NetworkShape, random: np.random.Generator) -> _Parameters:
    def weights(size: tuple[int, ...], deviation: float) -> Floats:
        return random.normal(0, deviation, size).astype(np.float32)

    width, zeros = shape.width, partial(np.zeros, dtype=np.float32)
    return _Parameters(
        first=(weights((shape.inputs, width), shape.inputs**-0.5), zeros(width)),
        convolutions=[
            (weights((TAPS, 1, width, width), 0.5 / np.sqrt(TAPS * width)), zeros((1, width)))
            for _ in shape.spacings
        ],
        outputs=[(weights((width, count), 0.01), zeros(count)) for count in shape.classes],
    )


def _convolutions(parameters: _Parameters, spacings: Spacings) -> list[Convolution]:
    layers = zip(parameters.convolutions, spacings, strict=True)
    return [Convolution(*layer, *spacing) for layer, spacing in layers]


def _loss(parameters: _Parameters, batch: Batch, spacings: Spacings) -> Any:
    """Each crop is a short stream, and passes through the layers that a parser uses."""
    rows: Any = jax.nn.relu(Affine(*parameters.first)(batch.inputs))
    for layer, dropout in zip(_convolutions(parameters, spacings), batch.dropouts, strict=False):
        rows = layer(_with_past(rows, layer.memory), _with_past(dropout, layer.memory))
    rows *= batch.dropouts[-1]
    loss: Any = 0.0
    for output, classes in zip(parameters.outputs, batch.classes, strict=True):
        log_degrees = jax.nn.log_softmax(Affine(*output)(rows))
        truth = jax.nn.one_hot(classes, log_degrees.shape[-1])  # all 0 for UNKNOWN
        loss -= (truth * log_degrees).sum() / classes.size
    return loss


def _with_past(rows: Any, ticks: int) -> Any:
    return jnp.concatenate([rows[:, :1].repeat(ticks, axis=1), rows], axis=1)


@jax.jit
def _start(parameters: _Parameters, schedule: Schedule) -> Any:
    return schedule.optimiser().init(parameters)


@partial(jax.jit, static_argnames="spacings", donate_argnames=("parameters", "state"))
def _update(
    parameters: _Parameters, state: Any, batch: Batch, schedule: Schedule, spacings: Spacings
) -> tuple[_Parameters, Any]:
    slopes = jax.grad(_loss)(parameters, batch, spacings)
    changes, state = schedule.optimiser().update(slopes, state, parameters)
    return optax.apply_updates(parameters, changes), state
