"""What a message says. It is for someone who has just been woken, and has never read the manual."""

from collections.abc import Sequence

from stream_svp.alarms.rules import CAMERA_DOWN, FALLEN, MOTION, Rule
from stream_svp.delivery.incidents import ANSWERED, RINGING, Incident
from stream_svp.delivery.notifications.recipients import Message, Recipient
from stream_svp.delivery.notifications.times import Dates, duration

_MAX_LINES = 20
_PRESENT = {
    "on_floor": "Someone is on the floor",
    "fall": "Someone has fallen",
    "lying": "Someone is lying down",
    "in_bed": "Someone is in bed",
    "standup": "Someone has got up",
    "walk": "Someone is walking about",
    "person": "Someone is there",
}
_ABSENT = {
    "in_bed": "Nobody is in bed",
    "standup": "Nobody has got up",
    "walk": "Nobody has walked about",
    "person": "Nobody is there",
}
_ENDINGS = {
    "left": "The person is out of the camera's sight, and may still need help",
    "wrong": "It was a false alarm",
    "stream_end": "The recording has ended",
}
_UNKNOWN = "The alarm was reset or its settings were changed, so it may not really be over"


def describe(rule: Rule) -> str:
    """Such as "Someone is on the floor", or "Someone is there (loitering)"."""
    labels = rule.when or rule.without
    listed = " or ".join(f'"{label}"' for label in labels)
    if rule.lack:
        text = "Nothing has moved" if rule.lack == MOTION else "The camera cannot see"
    elif rule.deviations:
        text = f"A cycle of {listed} has departed from its usual steps"
    elif rule.after == rule.without == ("in_bed",):
        text = "Someone has left the bed, and is not back"
    elif rule.without:
        text = _ABSENT.get(labels[0], f"There has been no {listed}")
        text += " since a fall" if "fall" in rule.after else ""
    elif "fall" in rule.after and labels == ("lying",):
        text = "Someone has fallen, and has not got up"
    else:
        is_known = len(labels) == 1 and labels[0] in _PRESENT
        text = _PRESENT[labels[0]] if is_known else f"The camera has seen {listed}"
    text += f" {rule.times} times" if rule.times > 1 else ""
    return text if rule.name in (FALLEN, CAMERA_DOWN.name) else f"{text} ({rule.name})"


def about(incident: Incident, recipient: Recipient, now: float) -> Message:
    dates, hearer = Dates(now, recipient.zone), incident.hearers[recipient.name]
    is_first = incident.outcome == RINGING or not hearer.was_told
    due_at = incident.rang_at + hearer.after if is_first else incident.changed_at
    lines = [_line(incident, dates)]
    if incident.outcome == RINGING and hearer.after:
        lines.append(f"Nobody has answered for {duration(max(now - incident.rang_at, 0))}.")
    if incident.answered_at is not None:
        note = f': "{incident.note}"' if incident.note else "."
        lines.append(f"{incident.by or 'Someone'} answered at {dates(incident.answered_at)}{note}")
    body = "\n".join([*lines, *dates.lateness(due_at)])
    if incident.outcome == RINGING:
        again = "Again: " if incident.rings > 1 else ""
        return Message(f"{again}{incident.room}: {incident.what}", body, "failure")
    alarm = "the alarm" if hearer.was_told else "an alarm rang, and"
    if incident.outcome == ANSWERED:
        return Message(f"{incident.room}: {alarm} has been answered", body)
    if incident.outcome in ("ended", "wrong"):
        return Message(f"{incident.room}: {alarm} is over", body, "success")
    return Message(f"{incident.room}: {alarm} has stopped", body, "warning")


def about_many(incidents: Sequence[Incident], recipient: Recipient, now: float) -> Message:
    """They are all ringing, or none is."""
    dates, count = Dates(now, recipient.zone), len(incidents)
    lines = [_line(incident, dates) for incident in incidents[:_MAX_LINES]]
    lines += [f"And {count - _MAX_LINES} more, which the history lists."] * (count > _MAX_LINES)
    lines += dates.lateness(min(incident.changed_at for incident in incidents) + recipient.after)
    if incidents[0].outcome == RINGING:
        return Message(f"{count} alarms: {incidents[0].what}", "\n".join(lines), "failure")
    return Message(f"{count} alarms have stopped ringing", "\n".join(lines), "warning")


def _line(incident: Incident, dates: Dates) -> str:
    """It stands alone, since some services show no title."""
    lasted = duration(incident.seen_at - incident.since)
    if not incident.is_over:
        return f"{incident.room}: {incident.what}, since {dates(incident.since)} ({lasted})."
    ending = "It is over" if incident.outcome == "ended" else _ENDINGS.get(incident.outcome)
    span = f"from {dates(incident.since)} to {dates(incident.seen_at)} ({lasted})"
    return f"{incident.room}: {ending or _UNKNOWN}. The alarm was: {incident.what}, {span}."
