from pathlib import Path
from typing import Annotated

import typer

from stream_svp.cli.options import AsJson


def score(
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="A labels file.")],
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS", help="The same, with a confidence column.")
    ],
    as_json: AsJson = False,
) -> None:
    """Score any detections against the truth. Needs no video."""
    from svp_trainer.annotations import read_annotations
    from svp_trainer.cli.scores import print_scores
    from svp_trainer.pairing import pair_up

    print_scores(pair_up(read_annotations(truth), read_annotations(predictions)), as_json)
