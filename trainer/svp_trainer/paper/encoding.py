"""The paper's encoders, which learn nothing from labels."""

import warnings
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from stream_svp.encoders import Encoder
from stream_svp.encoders.vocabulary import Vocabulary
from stream_svp.features import Features
from stream_svp.features.observations import Observations
from stream_svp.paper.encoders import ScaledEncoder, WordEncoder
from svp_trainer.data.examples import Example, encoded
from svp_trainer.encoders.inputs import fit_scaling
from svp_trainer.grammar.step_order import StepOrders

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


def fit_vocabulary(
    stretches: Sequence[Observations],
    channel_widths: Sequence[int],
    words: int,
    sample_size: int,
    random: np.random.Generator,
) -> Vocabulary:
    share = sample_size / max(1, sum(len(stretch.descriptors) for stretch in stretches))
    sample = np.concatenate(
        [
            stretch.descriptors[random.random(len(stretch.descriptors)) < share]
            for stretch in stretches
        ]
    ).astype(np.float32)
    codebooks = []
    for end, width in zip(np.cumsum(channel_widths), channel_widths, strict=True):
        points = sample[:, end - width : end] if len(sample) else np.zeros((1, width), np.float32)
        seed = int(random.integers(2**31))
        means = KMeans(min(words, len(points)), init="random", n_init=1, max_iter=10)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            codebooks.append(means.set_params(random_state=seed).fit(points).cluster_centers_)
    return Vocabulary(tuple(codebooks))
