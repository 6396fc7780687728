"""The paper's encoders, which learn nothing from labels."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from stream_svp.encoders import Encoder
from stream_svp.features import Features
from stream_svp.paper.encoders import ScaledEncoder, WordEncoder
from svp_trainer.data.examples import Example, encoded
from svp_trainer.training.encoders.inputs import fit_scaling, fit_vocabulary
from svp_trainer.training.grammar.step_order import StepOrders

# The customary size of vocabulary, unless there are too few points to fill it.
_FEWEST_WORDS, _MOST_WORDS = 128, 4000
_POINTS_PER_WORD = 100


class PlainEncoding:
    """A bag of words, or scaled values if the features have no local descriptors."""

    reads_labels: ClassVar[bool] = False

    def for_trials(self) -> "PlainEncoding":
        return self

    def fit(
        self,
        examples: Sequence[Example],
        tracks: Sequence[StepOrders],
        features: Features,
        seed: int = 0,
        report: Callable[[], None] = lambda: None,
    ) -> tuple[Encoder, list[Example]]:
        stretches = [example.observations for example in examples]
        encoder: Encoder
        if features.channel_widths:
            points = sum(len(stretch.descriptors) for stretch in stretches)
            words = min(max(points // _POINTS_PER_WORD, _FEWEST_WORDS), _MOST_WORDS)
            sample_size, random = words * _POINTS_PER_WORD, np.random.default_rng(seed)
            encoder = WordEncoder(
                fit_vocabulary(stretches, features.channel_widths, words, sample_size, random)
            )
        else:
            values = np.concatenate([stretch.values for stretch in stretches])
            encoder = ScaledEncoder(fit_scaling(values))
        return encoder, encoded(examples, encoder)
