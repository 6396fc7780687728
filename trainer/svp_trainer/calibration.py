"""Make a confidence mean what it says, from detections on held-out folds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from stream_svp.numeric import Doubles
from stream_svp.parsing.track import Track, Tuning
from svp_trainer.metrics import USUAL_IOU, Detection, Outcome, matches

_SHARED_PULL, _LABEL_PULL = 0.3, 2.0
_LEAST_SLOPE = 0.3  # more support must never mean less confidence


def calibrated(track: Track, outcomes: Sequence[Outcome]) -> Track:
    """A logistic regression on the evidence, with shared slopes and an offset for each label.

    With few detections it stays near the uncalibrated confidence.
    """
    labels = list(track.tunings)
    pairs = [pair for pair in matches(outcomes, USUAL_IOU) if isinstance(pair.detected, Detection)]
    right = np.array([pair.truth is not None for pair in pairs], float)
    own = np.eye(len(labels))[[labels.index(pair.detected.label) for pair in pairs]]
    evidence = np.array([cast(Detection, pair.detected).evidence for pair in pairs]).reshape(-1, 2)

    # A label's durations differ in scale from another's, so each is measured from its own mean.
    usual_length = own.T @ evidence[:, 1] / np.maximum(own.sum(axis=0), 1)
    lengths = evidence[:, 1] - own @ usual_length
    weights = _fit(np.column_stack([np.ones(len(pairs)), evidence[:, 0], lengths, own]), right)

    tunings = {}
    for index, label in enumerate(labels):
        intercept = weights[0] + weights[3 + index] - weights[2] * usual_length[index]
        alerts = own[:, index].sum() + sum(each.withdrawn.count(label) for each in outcomes)
        tunings[label] = replace(
            track.tunings[label],
            calibration=(float(intercept), float(weights[1]), float(weights[2])),
            alert_confidence=float((right @ own[:, index] + 1) / (alerts + 2)),
        )
    return replace(track, tunings=tunings)


def _fit(rows: Doubles, right: Doubles) -> Doubles:
    offsets = rows.shape[1] - 3
    prior = np.array([*Tuning().calibration, *[0.0] * offsets])
    pull = np.array([_SHARED_PULL] * 3 + [_LABEL_PULL] * offsets)

    def loss_and_gradient(weights: Doubles) -> tuple[float, Doubles]:
        logits, away = rows @ weights, weights - prior
        loss = np.logaddexp(0, logits).sum() - right @ logits + pull @ away**2 / 2
        return float(loss), rows.T @ (expit(logits) - right) + pull * away

    bounds = [(_LEAST_SLOPE if index == 1 else None, None) for index in range(len(prior))]
    return minimize(loss_and_gradient, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
