from pathlib import Path
from typing import Annotated

import typer

from stream_svp.cli.options import AsJson, Rate
from svp_trainer.cli.options import LabelOptions, with_groups


@with_groups
def score(
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="A labels file.")],
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS", help="The same, with a confidence column.")
    ],
    options: LabelOptions,
    rate: Rate = None,
    as_json: AsJson = False,
) -> None:
    """Score any detections against the truth. Needs no video."""
    from svp_trainer.cli.scores import print_scores
    from svp_trainer.evaluation.pairing import pair_up, read_both

    reading = options.reading()
    reading.rate = rate
    print_scores(pair_up(*read_both(truth, predictions, reading)), as_json)
