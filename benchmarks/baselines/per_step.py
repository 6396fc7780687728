"""No segments and no grammar: classify each step on the same vectors, smooth, and take the runs."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from scipy.ndimage import uniform_filter1d
from sklearn.linear_model import LogisticRegression

from stream_svp.features.observations import END, START
from svp_trainer.annotations import Interval
from svp_trainer.data.examples import EncodedSet
from svp_trainer.evaluation.metrics import Outcome
from svp_trainer.grammar.segmentation import UNKNOWN, lay_out
from svp_trainer.grammar.step_order import Course
from svp_trainer.training.recipe import Recipe
from svp_trainer.training.selection import Split, winner

WIDTHS = (3, 7, 13, 25, 51)
"""Of the smoothing, in steps. Runs shorter than half of it are dropped."""


class PerStep:
    def __init__(self, training: EncodedSet, labels: Sequence[str], balance: float) -> None:
        courses = dict.fromkeys(labels, Course.numbered(1))
        layouts = (lay_out(steps.times, clip, courses) for steps, clip in training.examples)
        classes = np.concatenate([layout.unit_by_step() for layout in layouts])
        rows, classes = np.vstack(training.vectors)[classes != UNKNOWN], classes[classes != UNKNOWN]
        weights = np.bincount(classes)[classes] ** -balance
        self._labels = labels
        self._model = LogisticRegression(C=1e-3, max_iter=300)
        self._model.fit(rows, classes, weights / weights.mean())

    def judge(self, data: EncodedSet, width: int) -> list[Outcome]:
        outcomes = []
        for (steps, clip), vectors in zip(data.examples, data.vectors, strict=True):
            smooth = uniform_filter1d(self._model.predict_proba(vectors), width, axis=0)
            best, detected = self._model.classes_[smooth.argmax(axis=1)], []
            for unit, run in groupby(range(len(best)), best.__getitem__):
                own = list(run)
                if unit and len(own) > width / 2:
                    span = steps.times[own[0], START], steps.times[own[-1], END]
                    confidence = float(smooth[own].max(axis=1).mean())
                    detected.append(Interval(*span, self._labels[unit - 1], confidence))
            seconds = float(steps.times[-1, END] - steps.times[0, START])
            outcomes.append(Outcome(clip.intervals, detected, seconds, clip.ambiguous))
        return outcomes


def choose_width(splits: Sequence[Split], labels: Sequence[str], recipe: Recipe) -> int:
    pairs = [(PerStep(training, labels, recipe.balance), held) for training, held in splits]
    trials = [[o for model, held in pairs for o in model.judge(held, width)] for width in WIDTHS]
    return WIDTHS[winner(trials, recipe)]
