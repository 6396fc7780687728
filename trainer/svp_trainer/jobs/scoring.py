"""Score a model on a dataset, or a recipe on videos that its models have not seen."""

import logging
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from stream_svp.errors import InputError
from stream_svp.model import Model
from svp_trainer.data.arrays import refitted, shapes_observations
from svp_trainer.data.dataset import Dataset
from svp_trainer.data.folds import group_key, make_folds
from svp_trainer.data.footage import Footage, check_seen, load_footage, remeasured
from svp_trainer.evaluation.review import Review, by_recording, review_recording
from svp_trainer.jobs.training import TrainingJob
from svp_trainer.runner import QUIET, Runner

log = logging.getLogger(__name__)


def evaluate(
    model: Model, dataset: Dataset, runner: Runner = QUIET, doze: bool = True
) -> list[Review]:
    """Review each video. One that has no region is seen through the model's view."""
    footage = load_footage(dataset.seen_as(model.view), model.features, runner)
    if not model.features.follows_actors:  # finding nobody is a result, and may be the right one
        check_seen(footage)
    work = partial(review_recording, model, doze=doze)
    return [one for some in runner.map("Scoring", work, by_recording(footage)) for one in some]


class Fold(NamedTuple):
    job: TrainingJob
    """It trains on the other folds."""
    held_out: list[Footage]


def cross_validate(
    job: TrainingJob, count: int, runner: Runner = QUIET, doze: bool = True
) -> list[Review]:
    """Review each video with a model that was trained only on the other folds."""
    folds = split_by_folds(job, count, runner)
    by_fold = runner.map("Training folds", partial(_run_fold, doze), folds)
    return [result for fold in by_fold for result in fold]


def split_by_folds(job: TrainingJob, count: int, runner: Runner = QUIET) -> list[Fold]:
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
    return [_holding_out(job, fold, runner) for fold in folds]


def _holding_out(job: TrainingJob, held_out: list[Footage], runner: Runner) -> Fold:
    """The features of arrays and poses are fitted too, so they must not see the fold either."""
    hidden = set(map(id, held_out))
    training = [video for video in job.footage if id(video) not in hidden]
    features = refitted(job.features, [video.clip for video in training])
    if shapes_observations(job.features):
        footage = remeasured([*training, *held_out], features, runner)
        training, held_out = footage[: len(training)], footage[len(training) :]
    return Fold(replace(job, footage=training, features=features), held_out)


def _run_fold(doze: bool, fold: Fold) -> list[Review]:
    model = fold.job.run().model
    recordings = by_recording(fold.held_out)
    return [one for regions in recordings for one in review_recording(model, regions, doze)]
