"""A model's mistakes, each listed once with its likely reason, worst first."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from svp_trainer.annotations import Interval
from svp_trainer.evaluation import noticing
from svp_trainer.evaluation.metrics import Detection, Outcome, matches
from svp_trainer.evaluation.noticing import RaisedAlert

_CONFUSED_SHARE = 0.3  # from this overlap on, two labels were probably confused
_NEARLY_ALL = 0.9


class Gravity(IntEnum):
    MISTIMED = 0
    CONFUSED = 1
    OUTRIGHT = 2


class Mistake(NamedTuple):
    kind: str
    reason: str
    gravity: Gravity
    label: str
    start: float
    end: float
    confidence: float | None = None
    """The model's; None where the mistake is about a true action."""
    detected: tuple[float, float] | None = None
    """For loose times: the model's."""
    labelled_as: str = ""
    """For a detection: the label that nearly all of its time has."""


def mistakes_in(outcomes: Sequence[Outcome]) -> list[tuple[int, Mistake]]:
    """Each with its video's number. Within one gravity, the surest and longest come first."""
    numbered = [
        (video, _with_label_beneath(mistake, outcome))
        for video, outcome in enumerate(outcomes)
        for part in outcome.by_label()
        for mistake in _mistakes(part, outcome)
    ]
    return sorted(numbered, key=lambda pair: _rank(pair[1]), reverse=True)


def _with_label_beneath(mistake: Mistake, outcome: Outcome) -> Mistake:
    other, share = _most_overlapped(mistake.start, mistake.end, outcome.truth)
    is_beneath = other != mistake.label and share >= _NEARLY_ALL
    is_detection = mistake.kind in ("false alert", "extra")
    return mistake._replace(labelled_as=other) if other and is_beneath and is_detection else mistake


def _rank(mistake: Mistake) -> tuple[Gravity, float, float]:
    sureness = 1 if mistake.confidence is None else mistake.confidence
    return mistake.gravity, sureness, mistake.end - mistake.start


def _mistakes(part: Outcome, whole: Outcome) -> Iterator[Mistake]:
    """`part` is one label's share of `whole`."""
    pairs = matches([part])
    found = {id(pair.truth) for pair in pairs}
    listed = set()  # the detections that some row already accounts for

    for action in part.truth:
        if id(action) in found:
            continue
        if nearby := noticing.near(action, part.detected):
            closest = max(nearby, key=action.overlap)
            listed.add(id(closest))
            loose = _about(action, "loose times", _offsets(closest, action), Gravity.MISTIMED)
            yield loose._replace(detected=(closest.start, closest.end))
        else:
            yield _not_noticed(action, part, whole)

    for alert in noticing.false_alerts(part.raised, part.truth, part.ambiguous):
        detection = _action_of(alert, part.detected) if alert.confirmed else None
        listed.add(id(detection))
        yield _false_alert(alert, detection, part, whole)

    for extra, truth in pairs:
        if truth is None and id(extra) not in listed:
            if noticing.near(extra, part.truth):
                reason, gravity = "another detection fits this action better", Gravity.MISTIMED
            else:
                reason, gravity = _what_is_labelled(extra.start, extra.end, whole)
            yield _about(extra, "extra", reason, gravity)._replace(confidence=extra.confidence)


def _action_of(alert: RaisedAlert, detected: Sequence[Interval]) -> Interval | None:
    raised_together = [
        detection
        for detection in detected
        if isinstance(detection, Detection) and detection.alerted_at == alert.raised_at
    ]
    return min(raised_together, key=lambda found: abs(found.start - alert.start), default=None)


def _about(interval: Interval, kind: str, reason: str, gravity: Gravity) -> Mistake:
    return Mistake(kind, reason, gravity, interval.label, interval.start, interval.end)


def _not_noticed(action: Interval, part: Outcome, whole: Outcome) -> Mistake:
    other, share = _most_overlapped(action.start, action.end, whole.detected)
    withdrawn = [alert for alert in part.raised if not alert.confirmed]
    if len(noticing.false_alerts(withdrawn, [action], ())) < len(withdrawn):
        reason = "an alert was raised, then withdrawn"
    elif other is None:
        reason = "nothing was detected"
    elif share < _NEARLY_ALL:
        reason = f"{_percent(share)} of it was taken for {other}"
    else:
        reason = f"taken for {other}"
    return _about(action, "not noticed", reason, _gravity(share))


def _false_alert(
    alert: RaisedAlert, detection: Interval | None, part: Outcome, whole: Outcome
) -> Mistake:
    """The row shows the action that the alert became, if it became one."""
    start, end = (detection.start, detection.end) if detection else (alert.start, alert.raised_at)
    nearby = noticing.near(detection, part.truth) if detection else []
    if nearby:
        first = min(action.start for action in nearby)
        early = f"raised {first - alert.raised_at:.1f} s before the labelled action"
        reason = early if first > alert.raised_at else "raised after the labelled action was over"
        gravity = Gravity.MISTIMED
    else:
        reason, gravity = _what_is_labelled(start, end, whole)
    if not alert.confirmed:
        reason += "; later withdrawn"
    confidence = (detection or alert).confidence
    return Mistake("false alert", reason, gravity, alert.label, start, end, confidence)


def _what_is_labelled(start: float, end: float, whole: Outcome) -> tuple[str, Gravity]:
    other, share = _most_overlapped(start, end, [*whole.truth, *whole.ambiguous])
    if other is None:
        reason = "nothing is labelled"
    elif share < _NEARLY_ALL:
        reason = f"{_percent(share)} of it is labelled as {other}"
    else:
        reason = f"labelled as {other}"
    return reason, _gravity(share)


def _most_overlapped(
    start: float, end: float, others: Sequence[Interval]
) -> tuple[str | None, float]:
    """The label of the interval that covers most of this time, and the share that it covers."""
    overlaps = [(min(end, other.end) - max(start, other.start), other.label) for other in others]
    seconds, label = max(overlaps, default=(0, ""))
    return (label, seconds / (end - start)) if seconds > 0 else (None, 0)


def _gravity(share: float) -> Gravity:
    return Gravity.CONFUSED if share > _CONFUSED_SHARE else Gravity.OUTRIGHT


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _offsets(detection: Interval, action: Interval) -> str:
    offsets = {"starts": detection.start - action.start, "ends": detection.end - action.end}
    phrases = [
        f"{verb} {abs(seconds):.1f} s {'late' if seconds > 0 else 'early'}"
        for verb, seconds in offsets.items()
        if round(seconds, 1)
    ]
    if not phrases:
        return "its detection fits another action better"
    return f"the detection {' and '.join(phrases)}"
