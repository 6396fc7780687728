"""Fit the default encoder, whose networks learn from the labels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from stream_svp.for_trainer.measuring import Features, VectorFeatures
from stream_svp.for_trainer.model_parts import (
    Affine,
    Convolution,
    Inputs,
    TemporalEncoder,
    compressed,
)
from stream_svp.numeric import Ints
from svp_trainer.data.examples import Example, encoded
from svp_trainer.training.encoders.crops import CROPS, TICKS, Crops, Lessons, Noise
from svp_trainer.training.encoders.inputs import fit_inputs, stacked
from svp_trainer.training.grammar.segmentation import segment
from svp_trainer.training.grammar.step_order import StepOrders

_EPOCHS = 30
# With fewer, a network tells actions from background, but not yet from each other.
_FEWEST_UPDATES = 400
_MOST_UPDATES = 3000
_MOST_AXES = 6  # of an accelerometer with a gyroscope
_WIDEST_DILATION = 1.6  # seconds
_ROW_SIZE = 14.0  # the usual length of a row as a vector, which the LDL model's penalty assumes

Layers = tuple[Affine, Sequence[Convolution]]


@dataclass(frozen=True, kw_only=True)
class TemporalEncoding:
    strengths: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    """There is a network for each, which learns under that share of the noise."""
    width: int = 48
    """Of each network."""
    look_ahead: float = 1.45
    """Seconds, at most."""
    balance: float = 0.4
    """0 leaves rare units as they are, and 1 draws all units alike."""
    learning_rate: float = 3e-3
    weight_decay: float = 1.5
    updates: int | None = None
    """The batches that each network learns from. By default, more for more footage."""
    noise: Noise | None = None
    """By default, more for features that have more values."""
    appearance_width: int = 0
    """How many of the last values are an image encoder's. They are reduced to a few."""
    inputs: Inputs | None = None
    """Those of another encoder, in place of ones that are fitted to these examples."""
    reads_labels: ClassVar[bool] = True

    def for_trials(self) -> "TemporalEncoding":
        return replace(self, strengths=self.strengths[:2])

    def fit(
        self,
        examples: Sequence[Example],
        tracks: Sequence[StepOrders],
        features: Features,
        seed: int = 0,
        report: Callable[[], None] = lambda: None,
    ) -> tuple[TemporalEncoder, list[Example]]:
        # JAX takes a second to load.
        from svp_trainer.training.encoders.descent import NetworkShape, Schedule, learn_network

        random = np.random.default_rng(seed)
        stretches = [example.observations for example in examples]
        inputs = self.inputs or fit_inputs(stretches, features, self.appearance_width, random)
        lessons = Lessons(
            inputs=stacked(stretches, lambda stretch: compressed(inputs.stream()(stretch))),
            edges=np.cumsum([0, *map(len, stretches)]),
            tasks=[_units(examples, step_orders) for step_orders in tracks],
            value_width=features.value_width,
        )
        spacings = _spacings(features.tick_seconds, self.look_ahead)
        classes = [int(task.max()) + 1 for task in lessons.tasks]
        shape = NetworkShape(inputs.width, self.width, spacings, classes)
        noise = self.noise or _usual_noise(features)
        updates = self.updates or _usual_updates(examples)
        schedule = Schedule(updates, self.learning_rate, self.weight_decay)
        hidden_shape = (len(spacings) + 1, self.width)
        networks = []
        for strength in self.strengths:
            crops = Crops(lessons, noise.scaled(strength), self.balance, hidden_shape, random)
            networks.append(learn_network(crops, shape, schedule, random, report))
        del lessons, crops  # they can be a gigabyte
        return standardised(side_by_side(inputs, networks), examples)


def side_by_side(inputs: Inputs, networks: Sequence[Layers]) -> TemporalEncoder:
    """The networks must have the same inputs, width and spacings."""
    layers, convolutions = zip(*networks, strict=True)
    first = Affine(
        np.hstack([layer.weights for layer in layers]), np.hstack([layer.bias for layer in layers])
    )
    joined = tuple(
        replace(
            parts[0],
            weights=np.concatenate([part.weights for part in parts], axis=1),
            bias=np.concatenate([part.bias for part in parts]),
        )
        for parts in zip(*convolutions, strict=True)
    )
    return TemporalEncoder(inputs, first, joined, np.zeros_like(first.bias))


def standardised(
    encoder: TemporalEncoder, examples: Sequence[Example]
) -> tuple[TemporalEncoder, list[Example]]:
    """The encoder with its rows centred and of the usual size, and the examples encoded by it."""
    examples = encoded(examples, encoder)
    parts = [np.asarray(example.rows) for example in examples]
    ticks = sum(map(len, parts))
    mean = np.sum([part.sum(axis=0, dtype=np.float64) for part in parts], axis=0) / ticks
    variance = np.sum([np.square(part - mean).sum(axis=0) for part in parts], axis=0) / ticks
    size = max(np.sqrt(variance).mean() * math.sqrt(encoder.width), 1e-6)
    scale, shift = np.float32(_ROW_SIZE / size), mean.astype(np.float32)
    for part in parts:
        part -= shift
        part *= scale
    # A ReLU network's output grows in step with its first weights and all its biases.
    scaled = replace(
        encoder,
        layer=Affine(encoder.layer.weights * scale, encoder.layer.bias * scale),
        convolutions=tuple(replace(part, bias=part.bias * scale) for part in encoder.convolutions),
        centre=(encoder.centre + shift) * scale,
    )
    return scaled, examples


def _spacings(tick_seconds: float, look_ahead: float) -> tuple[tuple[int, bool], ...]:
    """Dilations double. From the widest down, each that fits in the look-ahead is centred."""
    count = min(max(int(math.log2(_WIDEST_DILATION / tick_seconds) + 1e-6) + 1, 3), 5)
    ticks = min(int(look_ahead / tick_seconds + 1e-6), 2**count - 1)
    return tuple((2**layer, bool(ticks >> layer & 1)) for layer in range(count))


def _usual_noise(features: Features) -> Noise:
    """Among many values, others can stand in for a hidden one. Among a sensor's few, none can."""
    redundancy = float(np.clip(math.log2(features.value_width / 8) / 4, 0, 1))
    is_one_sensor = isinstance(features, VectorFeatures) and features.width <= _MOST_AXES
    return Noise(
        offset=0.25,
        input_dropout=0.35 * redundancy,
        hidden_dropout=0.1 + 0.1 * redundancy,
        mixing=0.4 * (1 - redundancy) if is_one_sensor else 0.0,
    )


def _usual_updates(examples: Sequence[Example]) -> int:
    ticks = sum(len(example.observations) for example in examples if not example.is_copy)
    for_little_footage = round(4.5 * math.sqrt(ticks))  # under half an hour needs more epochs
    updates = max(_EPOCHS * ticks // (CROPS * TICKS), for_little_footage, _FEWEST_UPDATES)
    return min(updates, _MOST_UPDATES)


def _units(examples: Sequence[Example], step_orders: StepOrders) -> Ints:
    segmentations = (
        segment(example.observations.times, example.intervals, example.ambiguous, step_orders)
        for example in examples
    )
    return np.concatenate([segmentation.unit_by_tick() for segmentation in segmentations])
