"""Arguments that several of the trainer's commands share."""

from pathlib import Path
from typing import Annotated, Literal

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
PresetName = Annotated[
    Literal["default", "paper"], typer.Option("--preset", help="paper: the method as published.")
]
Ambiguity = Annotated[
    str,
    typer.Option(
        metavar="LAMBDA", help="How soft the labels are, from 0 to 1; or best, to search."
    ),
]
GrammarFile = Annotated[
    Path | None,
    typer.Option("--grammar", metavar="FILE", help="The order, options and repeats of steps."),
]
ImageEncoder = Annotated[
    str | None,
    typer.Option(
        "--appearance",
        metavar="ENCODER",
        help="Add pretrained features: default, a timm model's name, or an .onnx file.",
    ),
]
