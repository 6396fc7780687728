"""Make a confidence mean what it says, from detections on held-out folds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from stream_svp.for_trainer.model_parts import Calibration, Evidence, Track
from stream_svp.numeric import Doubles
from svp_trainer.evaluation.metrics import USUAL_IOU, Detection, Outcome, matches
from svp_trainer.evaluation.noticing import false_alerts

_SHARED_PULL, _LABEL_PULL = 0.3, 2.0
_LEAST_SLOPE = 0.3  # more support must never mean less confidence


class _Case(NamedTuple):
    label: str
    evidence: Evidence
    right: bool


def calibrated(track: Track, outcomes: Sequence[Outcome]) -> Track:
    """An action is right if it overlaps a true one well, and an alert if one is near it."""
    actions = [
        _Case(detected.label, detected.evidence, truth is not None)
        for detected, truth in matches(outcomes, USUAL_IOU)
        if isinstance(detected, Detection)
    ]
    alerts = [
        _Case(alert.label, alert.evidence, not false_alerts([alert], part.truth, part.ambiguous))
        for outcome in outcomes
        for part in outcome.by_label()
        for alert in part.alerts or ()
    ]
    labels = list(track.tunings)
    pairs = zip(labels, _calibrations(labels, actions), _calibrations(labels, alerts), strict=True)
    tunings = {
        label: replace(track.tunings[label], action_calibration=action, alert_calibration=alert)
        for label, action, alert in pairs
    }
    return replace(track, tunings=tunings)


def _calibrations(labels: list[str], cases: Sequence[_Case]) -> list[Calibration]:
    """A logistic regression on the evidence, with shared slopes and an offset for each label.

    With few cases it stays near the uncalibrated confidence.
    """
    has_label = np.eye(len(labels))[[labels.index(case.label) for case in cases]]
    log_odds = np.array([case.evidence.log_odds for case in cases])
    ticks = np.array([case.evidence.ticks for case in cases], float)
    right = np.array([case.right for case in cases], float)

    # A label's durations differ in scale from another's, so each is measured from its label's mean.
    usual_length = has_label.T @ np.log(ticks) / np.maximum(has_label.sum(axis=0), 1)
    lengths = np.log(ticks) - has_label @ usual_length
    weights = _fit(np.column_stack([np.ones(len(cases)), log_odds, lengths, has_label]), right)
    return [
        Calibration(
            intercept=float(weights[0] + weights[3 + index] - weights[2] * usual_length[index]),
            by_log_odds=float(weights[1]),
            by_log_length=float(weights[2]),
            longest=float((has_label[:, index] * ticks).max(initial=1)),
        )
        for index in range(len(labels))
    ]


def _fit(rows: Doubles, right: Doubles) -> Doubles:
    offsets = rows.shape[1] - 3
    prior = np.array([0.0, 1.0, 0.0, *[0.0] * offsets])
    pull = np.array([_SHARED_PULL] * 3 + [_LABEL_PULL] * offsets)

    def loss_and_gradient(weights: Doubles) -> tuple[float, Doubles]:
        logits, away = rows @ weights, weights - prior
        loss = np.logaddexp(0, logits).sum() - right @ logits + pull @ away**2 / 2
        return float(loss), rows.T @ (expit(logits) - right) + pull * away

    bounds = [(_LEAST_SLOPE if index == 1 else None, None) for index in range(len(prior))]
    return minimize(loss_and_gradient, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
