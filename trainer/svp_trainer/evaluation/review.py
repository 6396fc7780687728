"""Run models over labelled footage, through the streaming parser."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from stream_svp.events import Action, Event, Started
from stream_svp.for_trainer.measuring import Observations
from stream_svp.for_trainer.media import Source
from stream_svp.for_trainer.model_parts import Unit
from stream_svp.for_trainer.running import Outlook, Pipeline, whole_parses
from stream_svp.model import Model
from svp_trainer.annotations import Clip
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


def by_recording(footage: Sequence[Footage]) -> list[list[Footage]]:
    """The regions of each."""
    regions = defaultdict(list)
    for video in footage:
        regions[video.clip.path].append(video)
    return list(regions.values())


def review_recording(model: Model, regions: Sequence[Footage], doze: bool = True) -> list[Review]:
    """Review its regions together, with the events that `parse` gives.

    What is dozed through depends on the packets and on the parse, so the cache cannot stand in.
    """
    if not (doze and model.features.longest_doze(model.briefest_visit)):
        return [review(model, video) for video in regions]
    models = {video.clip.region: model.tuned(view=video.view) for video in regions}
    source = Source(str(regions[0].clip.path), regions[0].rate)
    parses = whole_parses(models, source, with_outlooks=True)
    return [
        _reviewed(model, video, parse.events, parse.outlooks)
        for video, parse in zip(regions, parses, strict=True)
    ]


def review(model: Model, footage: Footage) -> Review:
    """Parse one video from its cached observations, as `parse --no-doze` would."""
    view = footage.clip.video
    pipeline = Pipeline({view: model})
    stride = math.ceil(sum(map(len, footage.stretches())) / _OUTLOOKS)
    events, outlooks = [], []
    for item in footage.measured():
        if not isinstance(item, Observations):
            events += pipeline.observe(view, item)
            continue
        for start in range(0, len(item), stride):
            events += pipeline.observe(view, item.part(start, start + stride))
            outlooks.append(pipeline.outlook(view))
    return _reviewed(model, footage, events + pipeline.finish(), list(filter(None, outlooks)))


def _reviewed(
    model: Model, footage: Footage, events: list[Event], outlooks: list[Outlook]
) -> Review:
    outcome = outcome_of(events, footage.clip, footage.seconds)
    if (learned := model.training.recordings) is not None:
        outcome = replace(outcome, trained_on=footage.digest in learned)
    units = [track.grammar.units for track in model.tracks]
    timeline = sorted(outlooks, key=lambda outlook: outlook.time)
    return Review(footage, outcome, events, units, timeline[:: len(timeline) // _OUTLOOKS or 1])


def outcome_of(events: Sequence[Event], clip: Clip, seconds: float) -> Outcome:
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
    return Outcome(clip.intervals, detected, seconds, clip.ambiguous, raised)
