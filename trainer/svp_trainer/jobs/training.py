"""Train a model on a dataset."""

import logging
from dataclasses import dataclass, replace

from stream_svp.for_trainer.measuring import Features, View
from stream_svp.model import Model
from svp_trainer.data.dataset import Dataset
from svp_trainer.data.footage import Footage, check_seen, examples_of, load_footage, warn_of_unowned
from svp_trainer.jobs.presets import Request, resolve
from svp_trainer.progress import Progress, ignore_progress
from svp_trainer.runner import QUIET, Runner
from svp_trainer.training.recipe import Recipe
from svp_trainer.training.train import Trained, train

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingJob:
    """It only names its cache entries, so it is cheap to send to another process."""

    footage: list[Footage]
    features: Features
    recipe: Recipe

    def run(self, progress: Progress = ignore_progress) -> Trained:
        check_seen(self.footage)
        model, held_out = train(examples_of(self.footage), self.features, self.recipe, progress)
        labels = {action.label for video in self.footage for action in video.clip.intervals}
        for label in sorted(labels - set(model.labels)):
            log.warning("no action labelled %r can be seen, so the model lacks that label", label)
        facts = replace(model.training, videos=len(self.footage))  # each region counts
        return Trained(remembering(replace(model, training=facts), self.footage), held_out)


def remembering(model: Model, footage: list[Footage]) -> Model:
    """With the files that it learned from, and their view if they share one."""
    views = {video.view for video in footage}
    facts = replace(model.training, recordings=tuple(sorted({video.digest for video in footage})))
    return replace(model, view=views.pop() if len(views) == 1 else View(), training=facts)


def prepare(
    dataset: Dataset, request: Request | None = None, runner: Runner = QUIET
) -> TrainingJob:
    """Check all that can be checked, and then measure the videos."""
    features, recipe = resolve(request or Request(), dataset)
    footage = load_footage(dataset, features, runner)
    if features.follows_actors:
        warn_of_unowned(footage)
    return TrainingJob(footage, features, recipe)
