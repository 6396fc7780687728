"""The paper's features, and its recipe."""

import math
import statistics
from collections.abc import Sequence
from itertools import islice

from stream_svp.errors import InputError
from stream_svp.features import Features
from stream_svp.paper.stip import StipFeatures
from stream_svp.sources import read_frames
from svp_trainer.annotations import Interval
from svp_trainer.data.arrays import array_features
from svp_trainer.data.dataset import Dataset
from svp_trainer.data.examples import Example
from svp_trainer.training.fitting.track import Fitting
from svp_trainer.training.paper.encoding import PlainEncoding
from svp_trainer.training.paper.method import PaperMethod
from svp_trainer.training.recipe import Recipe
from svp_trainer.training.selection import Criterion, Options

_RATE_SAMPLE = 25  # videos, and frames of each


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
