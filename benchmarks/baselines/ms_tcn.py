"""MS-TCN (Abu Farha and Gall, CVPR 2019), at a size that suits these small sets.

Each stage is a 1x1 convolution and dilated residual layers; the second refines the first's
probabilities. The loss is cross-entropy plus the paper's truncated smoothing term. The offline
network sees the future as far as the past; the causal one sees none of it.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

import svp_trainer.training.encoders.descent  # noqa: F401 (it keeps JAX to one thread)
from baselines.per_tick import Predict, importance
from stream_svp.numeric import Floats, Ints

STAGES, LAYERS, WIDTH = 2, 7, 32
UPDATES = 500
DROPOUT = 0.3
_LONGEST_CROP = 4096  # ticks; an update takes a whole recording if it is no longer
_SMOOTHING, _TRUNCATION = 0.15, 4.0
_ADAM = optax.adamw(optax.cosine_decay_schedule(3e-3, UPDATES, 0.02))


def ms_tcn(
    rows: Sequence[Floats], classes: Sequence[Ints], count: int, seed: int, *, causal: bool
) -> Predict:
    random = np.random.default_rng(seed)
    lengths = np.array(list(map(len, rows)))
    weights = np.split(importance(np.concatenate(classes)), np.cumsum(lengths)[:-1])
    crop = min(_padded(int(np.median(lengths))), _LONGEST_CROP)
    stages = [
        _stage(count if stage else rows[0].shape[1], count, random) for stage in range(STAGES)
    ]
    state = _ADAM.init(stages)
    masks = (random.random((STAGES, LAYERS, 2 * crop, WIDTH)) >= DROPOUT) / (1 - DROPOUT)
    masks = masks.astype(np.float32)
    for number in random.choice(len(rows), UPDATES, p=lengths / lengths.sum()):
        first = random.integers(max(lengths[number] - crop, 0) + 1)
        ticks = np.arange(first, first + crop)
        inside, ticks = ticks < lengths[number], np.minimum(ticks, lengths[number] - 1)
        batch = rows[number][ticks], classes[number][ticks], weights[number][ticks] * inside
        shift = random.integers(crop)
        stages, state = _update(stages, state, batch, masks[:, :, shift : shift + crop], causal)

    def predict(ticks: Floats) -> Floats:
        padded = np.pad(ticks, ((0, _padded(len(ticks)) - len(ticks)), (0, 0)), "edge")
        logits = _logits(stages, padded, np.ones((STAGES, LAYERS), np.float32), causal)[-1]
        return np.asarray(jax.nn.softmax(logits))[: len(ticks)]

    return predict


def _padded(ticks: int) -> int:
    """JAX compiles once for each length, so there are few."""
    return 1 << (ticks - 1).bit_length()


def _stage(inputs: int, count: int, random: np.random.Generator) -> dict[str, Any]:
    def dense(taken: int, given: int) -> tuple[Floats, Floats]:
        weights = random.uniform(-1, 1, (taken, given)) / np.sqrt(taken)
        return weights.astype(np.float32), np.zeros(given, np.float32)

    layers = [(dense(3 * WIDTH, WIDTH), dense(WIDTH, WIDTH)) for _ in range(LAYERS)]
    return {"first": dense(inputs, WIDTH), "layers": layers, "last": dense(WIDTH, count)}


@partial(jax.jit, static_argnames="causal")
def _logits(stages: Any, rows: Any, masks: Any, causal: bool) -> list[Any]:
    def dense(layer: Any, values: Any) -> Any:
        return values @ layer[0] + layer[1]

    outputs = []
    for stage, stage_masks in zip(stages, masks, strict=True):
        rows = dense(stage["first"], jax.nn.softmax(outputs[-1]) if outputs else rows)
        for number, (dilated, mixing) in enumerate(stage["layers"]):
            gap = 2**number
            padded = jnp.pad(rows, ((2 * gap, 0) if causal else (gap, gap), (0, 0)))
            taps = jnp.hstack([padded[tap * gap :][: len(rows)] for tap in range(3)])
            rows += dense(mixing, jax.nn.relu(dense(dilated, taps))) * stage_masks[number]
        outputs.append(dense(stage["last"], rows))
    return outputs


def _loss(stages: Any, batch: Any, masks: Any, causal: bool) -> Any:
    rows, classes, weights = batch
    loss = 0.0
    for logits in _logits(stages, rows, masks, causal):
        logs = jax.nn.log_softmax(logits)
        loss -= (weights * (jax.nn.one_hot(classes, logs.shape[1]) * logs).sum(axis=1)).mean()
        jumps = logs[1:] - jax.lax.stop_gradient(logs[:-1])
        loss += _SMOOTHING * jnp.minimum(jumps**2, _TRUNCATION**2).mean()
    return loss


@partial(jax.jit, static_argnames="causal")
def _update(stages: Any, state: Any, batch: Any, masks: Any, causal: bool) -> tuple[Any, Any]:
    changes, state = _ADAM.update(jax.grad(_loss)(stages, batch, masks, causal), state, stages)
    return optax.apply_updates(stages, changes), state
