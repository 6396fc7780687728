"""Run models over labelled footage, through the streaming parser."""

import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

from stream_svp.errors import InputError
from stream_svp.events import Action, Event, Started
from stream_svp.features.observations import Blind
from stream_svp.model import Model
from stream_svp.parser import Outlook, Parser
from stream_svp.parsing.grammar import Unit
from svp_trainer.data.examples import make_folds
from svp_trainer.data.footage import Footage
from svp_trainer.evaluation.metrics import Detection, Outcome
from svp_trainer.evaluation.noticing import RaisedAlert
from svp_trainer.jobs.preparation import Job
from svp_trainer.progress import map_in_parallel
from svp_trainer.training.train import train

log = logging.getLogger(__name__)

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


def split_by_folds(job: Job, count: int) -> list[tuple[Job, list[Footage]]]:
    """For each fold: a job that trains on the other folds, and the footage to test it on."""
    folds = make_folds(job.footage, count)
    if sum(any(video.clip.intervals for video in fold) for fold in folds) < 2:
        raise InputError(
            "cross-validation needs actions in at least two videos of different groups; "
            "label another, or change the group column"
        )
    if len(folds) < count:
        log.warning("there are only %d groups or videos, so that is how many folds", len(folds))
    return [(_without(job, fold), fold) for fold in folds]


def _without(job: Job, fold: Sequence[Footage]) -> Job:
    held_out = set(map(id, fold))
    return job._replace(footage=[video for video in job.footage if id(video) not in held_out])


def cross_validate(job: Job, count: int) -> list[Review]:
    """Review each video with a model that was trained only on the other folds."""
    by_fold = map_in_parallel("Training folds", _run_fold, split_by_folds(job, count))
    return [result for fold in by_fold for result in fold]


def _run_fold(split: tuple[Job, list[Footage]]) -> list[Review]:
    job, held_out = split
    model = train(*job).model
    return [review(model, video) for video in held_out]
