"""`train --actors people`: a user's own actions, learned from each person's body."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, cast

import numpy as np

from stream_svp.for_trainer.measuring import Features, Observations
from stream_svp.for_trainer.model_parts import Affine, TemporalEncoder, compressed
from stream_svp.model import READY_MADE, Model
from svp_trainer.data.examples import Example
from svp_trainer.people.blinding import blinded_copies
from svp_trainer.people.ready_made import ENCODING
from svp_trainer.people.simulation.episodes import FEATURES
from svp_trainer.training.default import default_recipe
from svp_trainer.training.encoders.temporal import TemporalEncoding, side_by_side, standardised
from svp_trainer.training.grammar.step_order import StepOrders
from svp_trainer.training.recipe import Recipe


@dataclass(frozen=True)
class ExtendedEncoding:
    """The ready-made model's networks, and beside them one that learns from the labels.

    A few clips show only a few views. The simulator's networks know postures from all of them.
    The pose network fails in other rooms where it did not in these, so copies go without it.
    """

    reads_labels: ClassVar[bool] = True

    def for_trials(self) -> "ExtendedEncoding":
        return self

    def fit(
        self,
        examples: Sequence[Example],
        tracks: Sequence[StepOrders],
        features: Features,
        seed: int = 0,
        report: Callable[[], None] = lambda: None,
    ) -> tuple[TemporalEncoder, list[Example]]:
        known = cast(TemporalEncoder, Model.load(READY_MADE).encoder)
        encoding = TemporalEncoding(
            strengths=(1.0,),
            width=ENCODING.width,
            look_ahead=ENCODING.look_ahead,
            inputs=known.inputs,
        )
        examples = [*examples, *blinded_copies(examples, np.random.default_rng(seed))]
        added, _ = encoding.fit(examples, tracks, features, seed, report)
        networks = [
            (known.layer, known.convolutions),
            (_learned(added, examples), added.convolutions),
        ]
        return standardised(side_by_side(known.inputs, networks), examples)


def _learned(encoder: TemporalEncoder, examples: Sequence[Example]) -> Affine:
    """Its first layer, with no chance weights on values that were always 0.

    Those of the second look are, if it was missing in training. It may be there in use.
    """
    is_used = np.any([example.observations.values.any(axis=0) for example in examples], axis=0)
    layer, zeros = encoder.layer, np.zeros((1, len(is_used)), np.float32)
    usual = compressed(encoder.inputs.stream()(Observations.of_values(np.zeros((1, 3)), zeros)))[0]
    unused = np.flatnonzero(~is_used)
    weights = layer.weights.copy()
    weights[unused] = 0
    return Affine(weights, layer.bias + usual[unused] @ layer.weights[unused])


def actors_recipe() -> Recipe:
    """No profiles: another room's people are unlike the examples, and are meant to be found."""
    recipe = default_recipe(FEATURES.tick_seconds)
    return replace(recipe, encodings=(ExtendedEncoding(),), profiles=False)
