"""Run models over labelled footage, through the streaming parser."""

import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

from stream_svp.errors import InputError
from stream_svp.events import Action, Event, Started
from stream_svp.model import Model
from stream_svp.parser import Outlook, Parser
from stream_svp.parsing.grammar import Unit
from svp_trainer.examples import make_folds
from svp_trainer.footage import Footage
from svp_trainer.metrics import Detection, Outcome
from svp_trainer.noticing import RaisedAlert
from svp_trainer.presets import Job
from svp_trainer.progress import map_in_parallel
from svp_trainer.training import train

log = logging.getLogger(__name__)

_OUTLOOKS = 1500  # for each video: about one for each pixel of a report


class Review(NamedTuple):
    """All that became of one video."""

    footage: Footage
    outcome: Outcome
    events: list[Event]
    units: list[tuple[Unit, ...]]
    outlooks: list[Outlook]


def review(model: Model, footage: Footage) -> Review:
    """The events are those that `parse` gives, but from the cached observations."""
    parser, stretches = Parser(model, footage.clip.video), footage.stretches()
    stride = math.ceil(sum(map(len, stretches)) / _OUTLOOKS)
    events, outlooks = [], []
    for stretch in stretches:
        for start in range(0, len(stretch), stride):
            events += parser.observe(stretch.part(start, start + stride))
            outlooks.append(parser.outlook())
    events += parser.finish()
    units = [track.grammar.units for track in model.tracks]
    return Review(footage, _outcome(footage, events), events, units, list(filter(None, outlooks)))


def _outcome(footage: Footage, events: Sequence[Event]) -> Outcome:
    alerts = {event.id: event for event in events if isinstance(event, Started)}
    detected = [
        Detection(
            *(each.start, each.end, each.label, each.confidence),
            alerted_at=alerts[each.id].decided_at,
            completed_at=each.decided_at if each.end_reason == "completed" else None,
        )
        for each in events
        if isinstance(each, Action)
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
    """For each fold: the job without it, and its own footage."""
    folds = make_folds(job.footage, count)
    if sum(any(each.clip.intervals for each in fold) for fold in folds) < 2:
        raise InputError(
            "cross-validation needs actions in at least two videos of different groups; "
            "label another, or change the group column"
        )
    if len(folds) < count:
        log.warning("there are only %d groups or videos, so that is how many folds", len(folds))
    return [(_without(job, fold), fold) for fold in folds]


def _without(job: Job, fold: Sequence[Footage]) -> Job:
    held_out = set(map(id, fold))
    return job._replace(footage=[each for each in job.footage if id(each) not in held_out])


def cross_validate(job: Job, count: int) -> list[Review]:
    """Each video, under a model that was trained on the other folds alone."""
    by_fold = map_in_parallel("Training folds", _run_fold, split_by_folds(job, count))
    return [each for fold in by_fold for each in fold]


def _run_fold(split: tuple[Job, list[Footage]]) -> list[Review]:
    job, held_out = split
    model = train(*job).model
    return [review(model, each) for each in held_out]
