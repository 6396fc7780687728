import logging
from pathlib import Path
from typing import Annotated

import typer

from stream_svp.cli.options import Rate
from stream_svp.errors import InputError, SvpError
from stream_svp.files import check_writable
from svp_trainer.cli.options import (
    Ambiguity,
    GrammarFile,
    ImageEncoder,
    Labels,
    PresetName,
    Seed,
    Videos,
)

log = logging.getLogger(__name__)


def train(
    labels: Labels,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    preset: PresetName = "default",
    videos: Videos = None,
    seed: Seed = 0,
    grammar: GrammarFile = None,
    appearance: ImageEncoder = None,
    ambiguity: Ambiguity = "1",
    rate: Rate = None,
    force: Annotated[
        bool, typer.Option("--force", help="Write the model even if it has learned nothing.")
    ] = False,
) -> None:
    """Fit a model to labelled clips."""
    check_writable(output)
    from svp_trainer import training
    from svp_trainer.diagnosis import why_blind
    from svp_trainer.presets import Request, prepare

    job = prepare(Request(labels, preset, videos, rate, seed, ambiguity, grammar, appearance))
    inputs = [labels, grammar or labels, *(each.path for each in job.footage)]
    if output.resolve() in {path.resolve() for path in inputs}:
        raise InputError(f"{output} is part of the training set; give the model another name")
    trained = training.train(*job)

    log.info("On footage that was held out in training:")
    for label, record in trained.model.training.labels.items():
        log.info("  %s: %s", label, record.estimate())
    if (cause := why_blind(trained, job.footage)) and not force:
        raise SvpError(f"the model does no better than chance, so it was not written: {cause}")
    trained.model.save(output)
    log.info("Wrote %s", output)
