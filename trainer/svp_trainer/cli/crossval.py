from typing import Annotated

import typer

from stream_svp.cli.options import AsJson, Rate
from svp_trainer.cli.options import (
    Ambiguity,
    GrammarFile,
    ImageEncoder,
    Labels,
    PresetName,
    Seed,
    Videos,
)


def crossval(
    labels: Labels,
    folds: Annotated[int, typer.Option(min=2, help="A group is never split.")] = 5,
    preset: PresetName = "default",
    videos: Videos = None,
    as_json: AsJson = False,
    seed: Seed = 0,
    grammar: GrammarFile = None,
    appearance: ImageEncoder = None,
    ambiguity: Ambiguity = "1",
    rate: Rate = None,
) -> None:
    """Train and score by folds, to see how a model does on clips that it has not seen."""
    from svp_trainer.cli.scores import print_scores
    from svp_trainer.evaluation import cross_validate
    from svp_trainer.presets import Request, prepare

    job = prepare(Request(labels, preset, videos, rate, seed, ambiguity, grammar, appearance))
    print_scores(cross_validate(job, folds), as_json)
