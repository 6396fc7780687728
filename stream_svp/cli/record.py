import math
import signal
from pathlib import Path
from typing import Annotated

import typer

from stream_svp.cli.options import Aspect, CaFile, Location, Rate, Rotate, TransportOption, Verify


def record(
    location: Location,
    folder: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", file_okay=False, help="For the clips.")
    ] = Path("clips"),
    name: Annotated[str, typer.Option(help="How each clip's name begins.")] = "clip",
    length: Annotated[
        float, typer.Option(metavar="SECONDS", min=1, max=86400, help="Of each clip.")
    ] = 60,
    duration: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=1, help="In all; else until Ctrl-C.")
    ] = None,
    transport: TransportOption = "tcp",
    tls_verify: Verify = True,
    ca_file: CaFile = None,
    rate: Rate = None,
    rotate: Rotate = None,
    aspect: Aspect = None,
) -> None:
    """Save clips from a camera for labelling, without re-encoding. Prints each one's path."""
    from stream_svp.clips.record import Recorder
    from stream_svp.sources import Source

    source = Source(location, rate, transport, tls_verify, ca_file).shown(rotate, aspect)
    is_stopped = False

    def stop(*_: object) -> None:
        nonlocal is_stopped
        is_stopped = True

    source.check()
    folder.mkdir(parents=True, exist_ok=True)
    for number in (signal.SIGINT, signal.SIGTERM):  # the clip under way must still be finished
        signal.signal(number, stop)
    recorder = Recorder(source, lambda: is_stopped, duration or math.inf)
    for path in recorder.clips(folder, name, length):
        print(path, flush=True)
