"""Score a model on a dataset."""

from stream_svp.model import Model
from svp_trainer.data.dataset import Dataset
from svp_trainer.data.footage import check_seen, load_footage
from svp_trainer.evaluation.review import Review, review
from svp_trainer.progress import Stage
from svp_trainer.runner import QUIET, Runner


def evaluate(model: Model, dataset: Dataset, runner: Runner = QUIET) -> list[Review]:
    """Review each video. One that has no region is seen through the model's view."""
    footage = load_footage(dataset.seen_as(model.view), model.features, runner)
    if not model.features.follows_actors:  # finding nobody is a result, and may be the right one
        check_seen(footage)
    stage, reviews = Stage(runner.progress, "Scoring", len(footage)), []
    for video in footage:
        reviews.append(review(model, video))
        stage.advance()
    return reviews
