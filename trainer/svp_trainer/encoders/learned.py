"""Fit the default encoder, whose layer learns from the labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from stream_svp.encoders.inputs import Inputs
from stream_svp.encoders.layers import Affine
from stream_svp.encoders.learned import LearnedEncoder
from stream_svp.features import Features
from stream_svp.numeric import Ints
from svp_trainer.data.examples import Example
from svp_trainer.encoders.inputs import fit_inputs, stacked
from svp_trainer.encoders.network import Network, learn_layer
from svp_trainer.grammar.segmentation import segment
from svp_trainer.grammar.step_order import StepOrders

_HINDSIGHT_SECONDS = 1.0


@dataclass(frozen=True)
class LearnedEncoding:
    network: Network
    appearance_width: int = 0
    """How many of the last values are an image encoder's. They are reduced to a few."""
    inputs: Inputs | None = None
    """Those of another encoder, in place of ones that are fitted to these examples."""
    reads_labels: ClassVar[bool] = True

    def fit(
        self,
        examples: Sequence[Example],
        tracks: Sequence[StepOrders],
        features: Features,
        seed: int = 0,
    ) -> tuple[LearnedEncoder, list[Example]]:
        random = np.random.default_rng(seed)
        stretches = [example.observations for example in examples]
        inputs = self.inputs or fit_inputs(stretches, features, self.appearance_width, True, random)
        described = stacked(stretches, lambda stretch: inputs.stream()(stretch))
        # Naming the unit of a moment ago too makes the layer useful as a window's later context.
        delays = (0, max(1, round(_HINDSIGHT_SECONDS / features.tick_seconds)))
        tasks = [_delayed_units(examples, track, delay) for track in tracks for delay in delays]
        layer = learn_layer(described, tasks, self.network, random)

        hidden = np.maximum(layer(described), 0)
        scale = np.float32(1 / max(hidden.std(axis=0).mean(), 1e-6))
        scaled = Affine(layer.weights * scale, layer.bias * scale)
        encoder = LearnedEncoder(inputs, scaled, hidden.mean(axis=0) * scale)
        edges = np.cumsum([len(stretch) for stretch in stretches])[:-1]
        pairs = zip(examples, np.split(encoder.activate(described), edges), strict=True)
        return encoder, [replace(example, rows=rows) for example, rows in pairs]


def _delayed_units(examples: Sequence[Example], step_orders: StepOrders, delay: int) -> Ints:
    """For every tick of every example, the unit of `delay` ticks before."""
    delayed = []
    for example in examples:
        times = example.observations.times
        units = segment(times, example.intervals, example.ambiguous, step_orders).unit_by_tick()
        delayed.append(np.pad(units, (delay, 0), "edge")[: len(units)])
    return np.concatenate(delayed)
