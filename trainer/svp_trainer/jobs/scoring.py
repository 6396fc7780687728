"""Score a model on a dataset."""

from functools import partial

from stream_svp.model import Model
from svp_trainer.data.dataset import Dataset
from svp_trainer.data.footage import check_seen, load_footage
from svp_trainer.evaluation.review import Review, by_recording, review_recording
from svp_trainer.runner import QUIET, Runner


def evaluate(
    model: Model, dataset: Dataset, runner: Runner = QUIET, doze: bool = True
) -> list[Review]:
    """Review each video. One that has no region is seen through the model's view."""
    footage = load_footage(dataset.seen_as(model.view), model.features, runner)
    if not model.features.follows_actors:  # finding nobody is a result, and may be the right one
        check_seen(footage)
    work = partial(review_recording, model, doze=doze)
    return [one for some in runner.map("Scoring", work, by_recording(footage)) for one in some]
