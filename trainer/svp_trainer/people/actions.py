"""`train --actors people`: a user's own actions, learned from each person's body."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, cast

import numpy as np

from stream_svp.encoders.layers import Affine
from stream_svp.encoders.learned import LearnedEncoder
from stream_svp.features import Features
from stream_svp.model import READY_MADE, Model
from svp_trainer.data.examples import Example, encoded
from svp_trainer.encoders.learned import LearnedEncoding
from svp_trainer.encoders.network import Network
from svp_trainer.grammar.step_order import StepOrders
from svp_trainer.people.ready_made import FEATURES
from svp_trainer.training.default import default_recipe
from svp_trainer.training.recipe import Recipe


@dataclass(frozen=True)
class ExtendedEncoding:
    """The ready-made model's layer, with a narrower one beside it that learns from the labels.

    A few clips show only a few views. The simulator's layer knows postures from all of them.
    """

    network: Network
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
    ) -> tuple[LearnedEncoder, list[Example]]:
        known = cast(LearnedEncoder, Model.load(READY_MADE).encoder)
        encoding = LearnedEncoding(self.network, inputs=known.inputs)
        added, _ = encoding.fit(examples, tracks, features, seed)
        layer = Affine(
            np.hstack([known.layer.weights, added.layer.weights]),
            np.hstack([known.layer.bias, added.layer.bias]),
        )
        encoder = LearnedEncoder(known.inputs, layer, np.hstack([known.centre, added.centre]))
        return encoder, encoded(examples, encoder)


def actors_recipe() -> Recipe:
    """No profiles: another room's people are unlike the examples, and are meant to be found."""
    encoding = ExtendedEncoding(Network(balance=0.45, width=96))
    return replace(default_recipe(FEATURES.tick_seconds), encodings=(encoding,), profiles=False)
