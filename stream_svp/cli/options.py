"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `train` made.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Rate = Annotated[
    float | None,
    typer.Option(metavar="FPS", help="The frame rate of raw streams, which have no timestamps."),
]
Beam = Annotated[
    float | None, typer.Option(help="Smaller decides sooner, larger more surely; see `inspect`.")
]
MaxLag = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="The longest that a decision may wait.")
]
Prefix = Annotated[str, typer.Option(help="The first level of every topic.")]
MqttVersion = Annotated[Literal["5", "3.1.1"], typer.Option(help="The protocol to speak.")]
