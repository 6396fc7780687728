"""No segments and no grammar: classify each tick on the same vectors, smooth, and take the runs."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from scipy.ndimage import uniform_filter1d
from sklearn.linear_model import LogisticRegression

from stream_svp.features.observations import END, START
from svp_trainer.annotations import Interval
from svp_trainer.data.examples import Example
from svp_trainer.evaluation.metrics import Outcome
from svp_trainer.grammar.segmentation import UNKNOWN, segment
from svp_trainer.grammar.step_order import StepOrder
from svp_trainer.training.selection import Criterion
from svp_trainer.training.trials import Split

WIDTHS = (3, 7, 13, 25, 51)
"""Of the smoothing, in ticks. Runs shorter than half of it are dropped."""


class PerTick:
    def __init__(self, training: Sequence[Example], labels: Sequence[str], balance: float) -> None:
        step_orders = dict.fromkeys(labels, StepOrder.numbered(1))
        segmentations = (
            segment(example.observations.times, example.intervals, example.ambiguous, step_orders)
            for example in training
        )
        classes = np.concatenate([segmentation.unit_by_tick() for segmentation in segmentations])
        known = classes != UNKNOWN
        rows, classes = np.vstack([example.rows for example in training])[known], classes[known]
        weights = np.bincount(classes)[classes] ** -balance
        self._labels = labels
        self._model = LogisticRegression(C=1e-3, max_iter=300)
        self._model.fit(rows, classes, weights / weights.mean())

    def judge(self, examples: Sequence[Example], width: int) -> list[Outcome]:
        outcomes = []
        for example in examples:
            times = example.observations.times
            smooth = uniform_filter1d(self._model.predict_proba(example.rows), width, axis=0)
            best, detected = self._model.classes_[smooth.argmax(axis=1)], []
            for unit, run in groupby(range(len(best)), best.__getitem__):
                ticks = list(run)
                if unit and len(ticks) > width / 2:
                    start, end = times[ticks[0], START], times[ticks[-1], END]
                    confidence = float(smooth[ticks].max(axis=1).mean())
                    detected.append(Interval(start, end, self._labels[unit - 1], confidence))
            seconds = example.end - example.start
            outcomes.append(Outcome(example.intervals, detected, seconds, example.ambiguous))
        return outcomes


def choose_width(
    splits: Sequence[Split], labels: Sequence[str], balance: float, criterion: Criterion
) -> int:
    fitted = [(PerTick(split.training, labels, balance), split.held_out) for split in splits]
    trials = [
        [outcome for model, held_out in fitted for outcome in model.judge(held_out, width)]
        for width in WIDTHS
    ]
    return WIDTHS[criterion.winner(trials)]
