"""No segments and no grammar: classify each tick, smooth, and take the runs."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np
from scipy.ndimage import uniform_filter1d
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from stream_svp.features.observations import END, START
from stream_svp.numeric import Floats, Ints
from svp_trainer.annotations import Interval
from svp_trainer.data.examples import Example, distinct_intervals
from svp_trainer.evaluation.metrics import Outcome
from svp_trainer.training.grammar.segmentation import UNKNOWN, segment
from svp_trainer.training.grammar.step_order import StepOrder

SMOOTHING = 1.1  # seconds
BALANCE = 0.4

Predict = Callable[[Floats], Floats]
"""One example's rows in; for each tick, the probability of each class."""
Fit = Callable[[Sequence[Floats], Sequence[Ints], int, int], Predict]
"""Takes each example's rows and classes, the number of classes, and a seed."""


def run_peer(
    fit: Fit, training: Sequence[Example], held_out: Sequence[Example], seed: int
) -> list[Outcome]:
    """The examples' `rows` are the classifier's inputs."""
    actions = distinct_intervals(training)
    labels = sorted({action.label for action in actions})
    step_orders = dict.fromkeys(labels, StepOrder.numbered(1))
    segmentations = (
        segment(example.observations.times, example.intervals, example.ambiguous, step_orders)
        for example in training
    )
    classes = [segmentation.unit_by_tick() for segmentation in segmentations]
    predict = fit([example.rows for example in training], classes, 1 + len(labels), seed)
    least = 0.5 * np.quantile([action.duration for action in actions], 0.1)
    return [_outcome(example, predict(example.rows), labels, least) for example in held_out]


def importance(classes: Ints) -> Floats:
    """Rare classes count for more, and unlabelled ticks for nothing."""
    known = classes != UNKNOWN
    weights = known * np.maximum(np.bincount(classes[known]), 1)[classes] ** -BALANCE
    return (weights / weights.mean()).astype(np.float32)


def logistic(rows: Sequence[Floats], classes: Sequence[Ints], count: int, seed: int) -> Predict:
    return _fitted(LogisticRegression(C=1e-3, max_iter=300), rows, classes, count)


def boosted_trees(
    rows: Sequence[Floats], classes: Sequence[Ints], count: int, seed: int
) -> Predict:
    trees = HistGradientBoostingClassifier(
        max_iter=100,
        max_leaf_nodes=15,
        max_bins=31,
        max_features=0.3,
        l2_regularization=1.0,
        early_stopping=False,
        random_state=seed,
    )
    return _fitted(trees, rows, classes, count)


def _fitted(
    model: LogisticRegression | HistGradientBoostingClassifier,
    rows: Sequence[Floats],
    classes: Sequence[Ints],
    count: int,
) -> Predict:
    truth = np.concatenate(classes)
    known = truth != UNKNOWN
    model.fit(np.vstack(rows)[known], truth[known], importance(truth)[known])

    def predict(ticks: Floats) -> Floats:
        chances = np.zeros((len(ticks), count), np.float32)
        chances[:, model.classes_] = model.predict_proba(ticks)
        return chances

    return predict


def _outcome(example: Example, chances: Floats, labels: Sequence[str], least: float) -> Outcome:
    """A run of under `least` seconds joins the one before it."""
    times = example.observations.times
    tick_seconds = (example.end - example.start) / len(times)
    smooth = uniform_filter1d(chances, round(SMOOTHING / tick_seconds) | 1, axis=0)
    best = smooth.argmax(axis=1)
    for _, ticks in _runs(best)[1:]:
        if len(ticks) * tick_seconds < least:
            best[ticks] = best[ticks[0] - 1]
    detected = [
        Interval(
            times[ticks[0], START],
            times[ticks[-1], END],
            labels[unit - 1],
            float(smooth[ticks, unit].mean()),
        )
        for unit, ticks in _runs(best)
        if unit
    ]
    return Outcome(example.intervals, detected, example.end - example.start, example.ambiguous)


def _runs(classes: Ints) -> list[tuple[int, list[int]]]:
    return [(unit, list(run)) for unit, run in groupby(range(len(classes)), classes.__getitem__)]
