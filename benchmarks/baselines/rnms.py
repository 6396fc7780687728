"""RNMS: an RBF chi-squared SVM on sliding windows, re-scored by duration, with no overlaps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import SVC

from stream_svp.features.observations import END, START
from stream_svp.numeric import Doubles, Floats, Ints
from svp_trainer.annotations import Interval
from svp_trainer.data.examples import Example
from svp_trainer.evaluation.metrics import Outcome

STRIDE = 10
LENGTHS = range(10, 301, 10)
COSTS = [3.0**power for power in range(-2, 8)]

_POSITIVE_IOU, _NEGATIVE_IOU = 0.6, 0.2
_POSITIVES, _NEGATIVES, _HARD_POOL, _HARD = 400, 800, 4000, 400


class Windows:
    """Every sliding window of one stretch."""

    def __init__(self, example: Example, size: int, label: str) -> None:
        self.example, words = example, example.rows
        self.truth = [action for action in example.intervals if action.label == label]
        counts = np.zeros((len(words) // STRIDE + 2, size), np.float32)
        for tick, present in enumerate(words):
            np.add.at(counts[tick // STRIDE + 1], present, 1)
        self._sums = counts.cumsum(axis=0)
        spans = [(s, s + n) for n in LENGTHS for s in range(0, len(words) - n + 1, STRIDE)]
        self.spans = np.array(spans, int).reshape(-1, 2)
        self.starts = example.observations.times[self.spans[:, 0], START]
        self.ends = example.observations.times[self.spans[:, 1] - 1, END]

    def histograms(self, chosen: Ints) -> Floats:
        first, last = (self.spans[chosen] // STRIDE).T
        counts = self._sums[last] - self._sums[first]
        return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    def best_iou(self, intervals: Sequence[Interval]) -> Doubles:
        best = np.zeros(len(self.spans))
        for interval in intervals:
            shared = np.minimum(self.ends, interval.end) - np.maximum(self.starts, interval.start)
            hull = np.maximum(self.ends, interval.end) - np.minimum(self.starts, interval.start)
            best = np.maximum(best, shared / hull)
        return best


@dataclass
class Rnms:
    label: str
    supports: Floats
    coefficients: Doubles
    intercept: float
    scale: float

    def decide(self, histograms: Floats) -> Doubles:
        distinct, inverse = np.unique(histograms, axis=0, return_inverse=True)
        kernel = np.exp(additive_chi2_kernel(distinct, self.supports) / self.scale)
        return (kernel @ self.coefficients + self.intercept)[inverse]

    def judge(self, examples: Sequence[Example]) -> list[Outcome]:
        """Detections of negative confidence are those that the SVM rejects; they rank last."""
        outcomes = []
        for windows in (
            Windows(example, self.supports.shape[1], self.label) for example in examples
        ):
            parts = np.array_split(np.arange(len(windows.spans)), len(windows.spans) // 5000 + 1)
            decisions = [self.decide(windows.histograms(part)) for part in parts if len(part)]
            scores = np.concatenate([[], *decisions])
            scores = np.where(scores > 0, scores * (windows.ends - windows.starts), scores)
            example = windows.example
            taken, detected = np.zeros(len(example.rows), bool), []
            for index in np.argsort(-scores):
                span = slice(*windows.spans[index])
                if not taken[span].any():
                    taken[span] = True
                    start, end = windows.starts[index], windows.ends[index]
                    detected.append(Interval(start, end, self.label, float(scores[index])))
            seconds = example.end - example.start
            outcomes.append(Outcome(windows.truth, detected, seconds, example.ambiguous))
        return outcomes


def train(examples: Sequence[Example], vocabulary: int, label: str) -> Rnms:
    """With one round of hard negatives, and C by 3-fold cross-validation on the windows."""
    random = np.random.default_rng(0)
    every = [Windows(example, vocabulary, label) for example in examples]
    ious = [windows.best_iou(windows.truth) for windows in every]
    clear = [windows.best_iou(windows.example.ambiguous) == 0 for windows in every]

    def sample(wanted: Sequence[np.ndarray], count: int) -> Floats:
        share = count / max(sum(map(np.sum, wanted)), 1)
        chosen = (np.flatnonzero(mask & (random.random(len(mask)) < share)) for mask in wanted)
        return np.vstack(
            [windows.histograms(indices) for windows, indices in zip(every, chosen, strict=True)]
        )

    # An action longer than any window still needs positives: take its best windows.
    least = min(_POSITIVE_IOU, 0.8 * max(iou.max(initial=0) for iou in ious))
    positives = sample([iou >= least for iou in ious], _POSITIVES)
    is_negative = [
        (iou < min(_NEGATIVE_IOU, least)) & ok for iou, ok in zip(ious, clear, strict=True)
    ]
    negatives, pool = sample(is_negative, _NEGATIVES), sample(is_negative, _HARD_POOL)
    hardest = np.argsort(-_fit(label, positives, negatives).decide(pool))[:_HARD]
    return _fit(label, positives, np.vstack([negatives, pool[hardest]]))


def _fit(label: str, positives: Floats, negatives: Floats) -> Rnms:
    rows = np.vstack([positives, negatives])
    similarity = additive_chi2_kernel(rows)
    scale = max(float(-similarity.mean()), 1e-6)
    # Unshuffled, so that overlapping windows, which are neighbours, mostly share a fold.
    search = GridSearchCV(
        SVC(kernel="precomputed"), {"C": COSTS}, scoring="average_precision", cv=StratifiedKFold(3)
    )
    svm = search.fit(
        np.exp(similarity / scale), np.arange(len(rows)) < len(positives)
    ).best_estimator_
    return Rnms(label, rows[svm.support_], svm.dual_coef_[0], svm.intercept_[0], scale)
