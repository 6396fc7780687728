"""Arguments that several of the trainer's commands share."""

from pathlib import Path
from typing import Annotated

import typer

Labels = Annotated[
    Path, typer.Argument(metavar="LABELS", help="A table of video, start, end and label.")
]
Videos = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        exists=True,
        file_okay=False,
        help="The videos' folder, if it is not the labels file's.",
    ),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32, help="The same seed gives the same model.")]
