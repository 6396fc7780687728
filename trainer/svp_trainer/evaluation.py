"""Run models over labelled footage, through the streaming parser."""

import logging
from collections.abc import Sequence

from stream_svp.errors import InputError
from stream_svp.events import Action, Event, Started, Withdrawn
from stream_svp.model import Model
from stream_svp.parser import Parser
from svp_trainer.examples import make_folds
from svp_trainer.footage import Footage
from svp_trainer.metrics import Detection, Outcome
from svp_trainer.presets import Job
from svp_trainer.progress import map_in_parallel
from svp_trainer.training import train

log = logging.getLogger(__name__)

_STEPS_AT_ONCE = 1024


def replay(model: Model, footage: Footage) -> list[Event]:
    """The events that `parse` gives for this video, from its cached observations."""
    parser = Parser(model, footage.clip.video)
    events = [
        event
        for stretch in footage.stretches()
        for start in range(0, len(stretch), _STEPS_AT_ONCE)
        for event in parser.observe(stretch.part(start, start + _STEPS_AT_ONCE))
    ]
    return events + parser.finish()


def judge(model: Model, footage: Footage) -> Outcome:
    events = replay(model, footage)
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
    withdrawn = [each.label for each in events if isinstance(each, Withdrawn)]
    clip = footage.clip
    return Outcome(clip.intervals, detected, footage.seconds, clip.ambiguous, withdrawn)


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
    names = {each.clip.video for each in fold}
    return job._replace(footage=[each for each in job.footage if each.clip.video not in names])


def cross_validate(job: Job, count: int) -> list[Outcome]:
    """Each video's outcome, under a model that was trained on the other folds alone."""
    by_fold = map_in_parallel("Training folds", _run_fold, split_by_folds(job, count))
    return [outcome for fold in by_fold for outcome in fold]


def _run_fold(split: tuple[Job, list[Footage]]) -> list[Outcome]:
    job, held_out = split
    model = train(*job).model
    return [judge(model, each) for each in held_out]
