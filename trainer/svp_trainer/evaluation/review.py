"""Run models over labelled footage, through the streaming parser."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from stream_svp.events import Action, Event, Started
from stream_svp.features.observations import Blind
from stream_svp.model import Model
from stream_svp.parser import Outlook, Parser
from stream_svp.parsing.grammar import Unit
from svp_trainer.data.footage import Footage
from svp_trainer.evaluation.metrics import Detection, Outcome
from svp_trainer.evaluation.noticing import RaisedAlert

_OUTLOOKS = 1500  # for each video: about one for each pixel of a report


class Review(NamedTuple):
    """What a model made of one video: all that the scores and the report need."""

    footage: Footage
    outcome: Outcome
    events: list[Event]
    units: list[tuple[Unit, ...]]
    outlooks: list[Outlook]


def review(model: Model, footage: Footage) -> Review:
    """Parse one video from its cached observations. The events are those that `parse` gives."""
    parser, stretches = Parser(model, footage.clip.video), footage.stretches()
    stride = math.ceil(sum(map(len, stretches)) / _OUTLOOKS)
    events, outlooks = [], []
    for item in footage.measured():
        if isinstance(item, Blind):
            events += parser.observe(item)
            continue
        for start in range(0, len(item), stride):
            events += parser.observe(item.part(start, start + stride))
            outlooks.append(parser.outlook())
    events += parser.finish()
    units = [track.grammar.units for track in model.tracks]
    return Review(footage, _outcome(footage, events), events, units, list(filter(None, outlooks)))


def _outcome(footage: Footage, events: Sequence[Event]) -> Outcome:
    alerts = {event.id: event for event in events if isinstance(event, Started)}
    detected = [
        Detection(
            start=action.start,
            end=action.end,
            label=action.label,
            confidence=action.confidence,
            alerted_at=alerts[action.id].decided_at,
            completed_at=action.decided_at if action.end_reason == "completed" else None,
        )
        for action in events
        if isinstance(action, Action)
    ]
    confirmed = {event.id for event in events if isinstance(event, Action)}
    raised = [
        RaisedAlert(
            alert.label, alert.start, alert.decided_at, alert.confidence, alert.id in confirmed
        )
        for alert in alerts.values()
    ]
    clip = footage.clip
    return Outcome(clip.intervals, detected, footage.seconds, clip.ambiguous, raised)
