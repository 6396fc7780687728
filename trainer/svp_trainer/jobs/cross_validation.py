"""Score a recipe on videos that its models have not seen."""

import logging
from dataclasses import replace
from typing import NamedTuple

from stream_svp.errors import InputError
from svp_trainer.data.folds import group_key, make_folds
from svp_trainer.data.footage import Footage
from svp_trainer.evaluation.review import Review, review
from svp_trainer.jobs.training import TrainingJob
from svp_trainer.runner import QUIET, Runner

log = logging.getLogger(__name__)


class Fold(NamedTuple):
    job: TrainingJob
    """It trains on the other folds."""
    held_out: list[Footage]


def cross_validate(job: TrainingJob, count: int, runner: Runner = QUIET) -> list[Review]:
    """Review each video with a model that was trained only on the other folds."""
    by_fold = runner.map("Training folds", _run_fold, split_by_folds(job, count))
    return [result for fold in by_fold for result in fold]


def split_by_folds(job: TrainingJob, count: int) -> list[Fold]:
    keys = [group_key(video.clip) for video in job.footage]
    actions = [len(video.clip.intervals) for video in job.footage]
    folds = make_folds(job.footage, keys, actions, count)
    if sum(any(video.clip.intervals for video in fold) for fold in folds) < 2:
        raise InputError(
            "cross-validation needs actions in at least two videos of different groups; "
            "label another, or change the group column"
        )
    if len(folds) < count:
        log.warning("there are only %d groups or videos, so that is how many folds", len(folds))
    return [Fold(_without(job, fold), fold) for fold in folds]


def _without(job: TrainingJob, fold: list[Footage]) -> TrainingJob:
    held_out = set(map(id, fold))
    return replace(job, footage=[video for video in job.footage if id(video) not in held_out])


def _run_fold(fold: Fold) -> list[Review]:
    model = fold.job.run().model
    return [review(model, video) for video in fold.held_out]
