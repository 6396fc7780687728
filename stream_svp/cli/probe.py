import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from stream_svp.cli.options import AsJson, CaFile, Location, Rate, TransportOption, Verify

_LONG_KEYFRAME_GAP = 5.0  # seconds


def probe(
    location: Location,
    model: Annotated[Path | None, typer.Option(help="Estimate the cost with this model.")] = None,
    seconds: Annotated[float, typer.Option(min=1, max=600, help="The longest to watch.")] = 25,
    transport: TransportOption = "tcp",
    tls_verify: Verify = True,
    ca_file: CaFile = None,
    rate: Rate = None,
    as_json: AsJson = False,
) -> None:
    """Describe a camera or a file, or say why it cannot be read."""
    from stream_svp import probing
    from stream_svp.model import Model
    from stream_svp.sources import Source
    from stream_svp.warmup import blank_model

    source = Source(location, rate, transport, tls_verify, ca_file)
    found = probing.probe(source, Model.load(model) if model else blank_model(), seconds)
    if as_json:
        print(json.dumps(asdict(found)))
        return
    gap = found.keyframe_gap
    print(f"Source        {found.source} ({'live' if found.live else 'a recording'})")
    print(f"Codec         {found.codec}")
    print(f"Size          {found.width}x{found.height}")
    if found.frame_rate:
        print(f"Frame rate    {found.frame_rate:g} fps, measured over {found.seconds_watched:g} s")
        print(f"Keyframe gap  {f'{gap:g} s' if gap else f'over {found.seconds_watched:g} s'}")
        print(
            f"One core      parses about {found.cameras_per_core:.0f} such cameras, if all are busy"
        )
    if found.damaged_packets:
        print(f"Damage        {found.damaged_packets} packets could not be decoded")
    if found.width * found.height > 1280 * 720:
        print("A sub-stream of about 640x360 would do as well, for far less CPU.")
    if found.live and (gap or found.seconds_watched) > _LONG_KEYFRAME_GAP:
        print("Each reconnection is blind until a keyframe; set the camera to send one every 2 s.")
