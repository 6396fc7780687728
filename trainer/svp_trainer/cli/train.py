import logging
from pathlib import Path
from typing import Annotated

import typer

from stream_svp.cli.options import Rate
from svp_trainer.cli.options import Labels, Seed, Videos

log = logging.getLogger(__name__)


def train(
    labels: Labels,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    videos: Videos = None,
    seed: Seed = 0,
    rate: Rate = None,
) -> None:
    """Fit a model to labelled clips."""
    from stream_svp.errors import InputError
    from stream_svp.features.scene import SceneFeatures
    from stream_svp.files import check_writable
    from svp_trainer import training
    from svp_trainer.annotations import read_annotations
    from svp_trainer.footage import load_footage

    check_writable(output)
    features = SceneFeatures()
    footage = load_footage(read_annotations(labels), features, videos, rate)
    if output.resolve() in {labels.resolve(), *(each.path.resolve() for each in footage)}:
        raise InputError(f"{output} is part of the training set; give the model another name")
    model = training.train(footage, features, training.Recipe(seed=seed))
    model.save(output)
    log.info("wrote %s, which knows %s", output, ", ".join(model.labels))
