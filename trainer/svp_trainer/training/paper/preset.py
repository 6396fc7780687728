"""The paper's features, its encoders, which learn nothing from labels, and its recipe."""

import math
import statistics
from collections.abc import Callable, Sequence
from itertools import islice
from typing import ClassVar

import numpy as np

from stream_svp.errors import InputError
from stream_svp.for_trainer.measuring import Features
from stream_svp.for_trainer.media import read_frames
from stream_svp.for_trainer.model_parts import Encoder, ScaledEncoder, StipFeatures, WordEncoder
from svp_trainer.annotations import Interval
from svp_trainer.data.arrays import array_features
from svp_trainer.data.dataset import Dataset
from svp_trainer.data.examples import Example, encoded
from svp_trainer.training.encoders.inputs import fit_scaling, fit_vocabulary
from svp_trainer.training.fitting.track import Fitting
from svp_trainer.training.grammar.step_order import StepOrders
from svp_trainer.training.paper.method import PaperMethod
from svp_trainer.training.recipe import Recipe
from svp_trainer.training.selection import Criterion, Options

_RATE_SAMPLE = 25  # videos, and frames of each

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


class TrackPerLabel:
    """The paper finds one kind of action at a time."""

    def tracks(self, examples: Sequence[Example]) -> list[tuple[str, ...]]:
        labels = {interval.label for example in examples for interval in example.intervals}
        return [(label,) for label in sorted(labels)]

    def step_counts(self, actions: Sequence[Interval]) -> tuple[int, ...]:
        return (1, 2, 3)


def paper_preset(dataset: Dataset, appearance: str | None) -> tuple[Features, Recipe]:
    if appearance:
        raise InputError("--appearance is for videos, with the default preset")
    if vectors := array_features(dataset, shortest_tick=0):
        return vectors, paper_recipe()
    return StipFeatures(_frame_rate(dataset)), paper_recipe()


def paper_recipe() -> Recipe:
    return Recipe(
        preset="paper",
        planning=TrackPerLabel(),
        encodings=(PlainEncoding(),),
        fitting=Fitting(PaperMethod(), balance=0.0),
        options=Options(
            penalties=(0.0,),
            criterion=Criterion(f1_weight=0.0, caution=0.0),
            rounds=5,
        ),
        beam=math.inf,
        max_lag=30.0,
        profiles=False,
    )


def _frame_rate(dataset: Dataset) -> float:
    """The paper counts in frames, so its model runs at the rate of the training videos."""
    rates = []
    for clip in dataset.clips[:: math.ceil(len(dataset.clips) / _RATE_SAMPLE)]:
        times = [frame.time for frame in islice(read_frames(clip.path, dataset.rate), _RATE_SAMPLE)]
        rates += [(len(times) - 1) / times[-1]] if times[-1] else []
    return round(statistics.median_low(rates or [25.0]), 2)
