from typing import Annotated

import typer

from stream_svp.cli.options import AsJson, Rate
from svp_trainer.cli.options import Labels, Seed, Videos


def crossval(
    labels: Labels,
    folds: Annotated[int, typer.Option(min=2, help="A group is never split.")] = 5,
    videos: Videos = None,
    as_json: AsJson = False,
    seed: Seed = 0,
    rate: Rate = None,
) -> None:
    """Train and score by folds, to see how a model does on clips that it has not seen."""
    from stream_svp.features.scene import SceneFeatures
    from svp_trainer.annotations import read_annotations
    from svp_trainer.cli.scores import print_scores
    from svp_trainer.evaluation import cross_validate
    from svp_trainer.footage import load_footage
    from svp_trainer.training import Recipe

    features = SceneFeatures()
    footage = load_footage(read_annotations(labels), features, videos, rate)
    by_fold = cross_validate(footage, features, Recipe(seed=seed), folds)
    print_scores([outcome for fold in by_fold for outcome in fold], as_json)
