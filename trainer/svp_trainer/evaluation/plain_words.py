"""How a model does on each label, for someone who knows nothing of machine learning."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from scipy.stats import binomtest, chi2

from svp_trainer.evaluation import noticing
from svp_trainer.evaluation.metrics import Outcome, labels_in
from svp_trainer.evaluation.score_text import counted

ENOUGH = 20
"""Examples of a label."""
_CONFIDENCE = 0.9
_MOSTLY = 0.9
_QUIET_ENOUGH = 3600.0  # seconds of footage, below which little is known of false alerts
_TOO_OFTEN = 300.0  # seconds between false alerts, however many true ones there are

Grade = Literal["good", "promising", "weak", "untested"]

GRADES = {"weak": "Not ready", "promising": "Promising", "untested": "Untested", "good": "Good"}
"""Worst first."""


@dataclass(frozen=True)
class Verdict:
    label: str
    grade: Grade
    noticed: int
    actions: int
    false_alerts: int
    found: str
    cries_wolf: str
    certainty: str
    advice: str


def verdicts(outcomes: Sequence[Outcome]) -> list[Verdict]:
    return [_verdict(label, outcomes) for label in labels_in(outcomes)]


def worst(judged: Sequence[Verdict]) -> Verdict | None:
    """By its grade, and then by its mistakes for each example."""

    def merit(verdict: Verdict) -> tuple[int, float]:
        mistakes = verdict.actions - verdict.noticed + verdict.false_alerts
        return list(GRADES).index(verdict.grade), -mistakes / max(verdict.actions, 1)

    return min(judged, key=merit, default=None)


def _verdict(label: str, outcomes: Sequence[Outcome]) -> Verdict:
    actions = noticed = false_alerts = 0
    seconds, stray, look_alikes = 0.0, 0.0, Counter[str]()
    for whole in outcomes:
        part = whole.only(label)
        alerts = noticing.false_alerts(part.raised, part.truth, part.ambiguous)
        actions += len(part.truth)
        noticed += len(noticing.noticed(part.truth, part.detected))
        false_alerts += len(alerts)
        stray += noticing.stray_seconds(part.detected, part.truth, part.ambiguous)
        # No false alert is counted in ambiguous time, so that time must not dilute their rate.
        unjudged = noticing.stray_seconds(whole.ambiguous, (), whole.truth)
        seconds += max((whole.seconds or 0) - unjudged, 0)
        look_alikes.update(
            action.label
            for alert in alerts
            for action in whole.truth
            if action.start < alert.raised_at and alert.start < action.end
        )
    always_on = stray > seconds / 4 > 0  # one endless detection notices everything
    cries_wolf = _cries_wolf(false_alerts, seconds)
    if always_on:
        cries_wolf += f" It also stayed on for {_period(stray)} when nothing was happening."
    verdict = Verdict(
        label=label,
        grade="weak" if always_on else _grade(noticed, actions, false_alerts, seconds),
        noticed=noticed,
        actions=actions,
        false_alerts=false_alerts,
        found=f"Noticed {noticed} of {actions}." if actions else "No example to test it on.",
        cries_wolf=cries_wolf,
        certainty=_certainty(noticed, actions),
        advice=_advice(label, noticed, actions, false_alerts, seconds, look_alikes),
    )
    if not any(outcome.trained_on for outcome in outcomes):
        return verdict
    return replace(
        verdict,
        grade="weak" if verdict.grade == "weak" else "untested",
        cries_wolf=_cries_wolf(false_alerts, seconds=0),
        certainty="Clips that it was trained on do not show what to expect.",
        advice="Score it on clips that it has not seen.",
    )


def _grade(noticed: int, actions: int, false_alerts: int, seconds: float) -> Grade:
    if not actions:
        return "weak" if false_alerts else "untested"
    if (
        noticed < 0.7 * actions
        or false_alerts > actions / 2
        or _are_frequent(false_alerts, seconds)
    ):
        return "weak"
    is_proven = actions >= ENOUGH and seconds >= _QUIET_ENOUGH
    is_right = noticed >= _MOSTLY * actions and false_alerts <= actions / 10
    return "good" if is_proven and is_right else "promising"


def _are_frequent(false_alerts: int, seconds: float) -> bool:
    return false_alerts * _TOO_OFTEN > seconds > 0


def _cries_wolf(count: int, seconds: float) -> str:
    if not seconds:
        return f"{counted(count, 'false alert')}."
    if count:
        return (
            f"{counted(count, 'false alert')} in {_period(seconds)}: "
            f"about one every {_period(seconds / count)} of such footage."
        )
    most = float(chi2.ppf((1 + _CONFIDENCE) / 2, 2)) / 2  # Garwood's bound for a count of 0
    return (
        f"No false alert in {_period(seconds)}. "
        f"That does not yet rule out one every {_period(seconds / most)}."
    )


def _period(seconds: float) -> str:
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}s"
    return counted(max(round(seconds), 1), "second")


def _certainty(noticed: int, actions: int) -> str:
    if not actions:
        return ""
    low, high = binomtest(noticed, actions).proportion_ci(_CONFIDENCE, "exact")
    return (
        f"Judging by {counted(actions, 'example')}, "
        f"expect it to notice between {low:.0%} and {high:.0%}."
    )


def _advice(
    label: str,
    noticed: int,
    actions: int,
    false_alerts: int,
    seconds: float,
    look_alikes: Counter[str],
) -> str:
    if actions < ENOUGH:
        return f"Record and label about {ENOUGH - actions} more of “{label}”."
    if look_alikes and 2 * look_alikes.total() >= false_alerts > actions / 10:
        other = look_alikes.most_common(1)[0][0]
        return f"It takes “{other}” for “{label}”. Record more of both, in the same places."
    if false_alerts > actions - noticed or _are_frequent(false_alerts, seconds):
        return "Watch its false alerts, and record more of whatever sets it off."
    if noticed < _MOSTLY * actions:
        return "Watch the ones that it missed, and record more that look like them."
    if seconds < _QUIET_ENOUGH:
        return f"Record an ordinary hour with no “{label}”, to see how quiet it stays."
    return "Try it live, and review what it reports."
