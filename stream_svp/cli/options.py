"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from stream_svp.errors import InputError

ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A file that `train` made, or people.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Rate = Annotated[
    float | None,
    typer.Option(
        metavar="FPS",
        help="The rate of raw streams, .npy arrays and pose files, which have no times.",
    ),
]
Rotate = Annotated[
    str | None,
    typer.Option(metavar="DEGREES", help="Clockwise, to make the picture upright: 90, 180 or 270."),
]
Aspect = Annotated[
    str | None,
    typer.Option(metavar="W:H", help="The upright picture's shape, if it is squeezed: say 16:9."),
]
Beam = Annotated[
    float | None, typer.Option(help="How far behind the leader a parse may fall and still count.")
]
MaxLag = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="Less alerts and decides sooner; more, more surely."),
]
ConfigOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The daemon's configuration, for a camera's settings."),
]
CameraName = Annotated[str | None, typer.Option(metavar="NAME", help="Which camera in --config.")]
Location = Annotated[
    str, typer.Argument(metavar="SOURCE", envvar="SVP_SOURCE", help="A camera URL, or a file.")
]
TransportOption = Annotated[Literal["tcp", "udp"], typer.Option(help="For RTSP.")]
Verify = Annotated[bool, typer.Option(help="Check the camera's certificate.")]
CaFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Certificates to trust."),
]
Sensitivity = Annotated[
    list[str] | None,
    typer.Option(metavar="LABEL=N", help="Find a label more (+0.5) or less (-0.5) readily."),
]


def sensitivities(options: list[str] | None) -> dict[str, float]:
    try:
        pairs = (option.rsplit("=", 1) for option in options or [])
        return {label: float(value) for label, value in pairs}
    except ValueError:
        raise InputError("write --sensitivity LABEL=NUMBER, such as fall=0.5") from None
