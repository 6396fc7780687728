import json
import sys
from collections.abc import Iterable
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stream_svp.cli.options import (
    Beam,
    CameraName,
    ConfigFile,
    MaxLag,
    ModelFile,
    Rate,
    Sensitivity,
    sensitivities,
)
from stream_svp.errors import InputError
from stream_svp.events import Action
from stream_svp.files import check_writable
from stream_svp.spreadsheet import write_rows

if TYPE_CHECKING:
    from stream_svp.exports.running import Found, Models
    from stream_svp.video import Source


class Format(StrEnum):
    JSON = "json"
    CSV = "csv"
    ELAN = "elan"
    WEBVTT = "webvtt"


def parse(
    model: ModelFile,
    locations: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Video files, or camera URLs.")
    ],
    output: Annotated[
        Format,
        typer.Option("--format", case_sensitive=False, help="All events as JSON, or the actions."),
    ] = Format.JSON,
    render: Annotated[
        Path | None, typer.Option(metavar="OUT.mp4", help="Also draw the parse on the video.")
    ] = None,
    config: ConfigFile = None,
    camera: CameraName = None,
    sensitivity: Sensitivity = None,
    beam: Beam = None,
    max_lag: MaxLag = None,
    rate: Rate = None,
) -> None:
    """Print the events in videos. Needs no broker."""
    from stream_svp.exports.running import events_of_each
    from stream_svp.model import Model
    from stream_svp.settings.regions import read_views
    from stream_svp.video import Source

    loaded = Model.load(model).tuned(
        beam=beam, max_lag=max_lag, sensitivity=sensitivities(sensitivity)
    )
    models = {
        region: loaded.tuned(view=view) for region, view in read_views(config, camera).items()
    }
    sources = [Source(location, rate) for location in locations]
    for source in sources:
        source.check()
    if render:
        check_writable(render, [model, *map(Path, locations)])
    if render or output in (Format.ELAN, Format.WEBVTT):
        _export(models, sources, output, render)
    else:
        _print(models, zip(sources, events_of_each(models, sources), strict=True), output)


def _export(
    models: "Models", sources: list["Source"], output: Format, drawing: Path | None
) -> None:
    from stream_svp.exports.elan import as_elan
    from stream_svp.exports.rendering import render
    from stream_svp.exports.running import whole_parses
    from stream_svp.exports.webvtt import as_webvtt

    source, *others = sources
    if others or source.remote or (drawing and source.is_array):
        raise InputError("--render, ELAN and WebVTT take one video file; `record` saves a camera's")
    parses = whole_parses(models, source, with_outlooks=bool(drawing))
    if output is Format.ELAN:
        sys.stdout.write(as_elan(Path(source.location), parses))
    elif output is Format.WEBVTT:
        sys.stdout.write(as_webvtt(parses))
    else:
        found = [(parse.region, event) for parse in parses for event in parse.events]
        _print(models, [(source, found)], output)
    if drawing:
        render(source, parses, drawing)


def _print(
    models: "Models", results: Iterable[tuple["Source", Iterable["Found"]]], output: Format
) -> None:
    if output is Format.JSON:
        for _, event in chain.from_iterable(found for _, found in results):
            print(json.dumps(event.to_dict()), flush=True)
        return
    width = 5 if None in models else 6
    write_rows(sys.stdout, [["video", "start", "end", "label", "confidence", "region"][:width]])
    for source, found in results:
        quiet = dict.fromkeys(models)
        for region, event in found:
            if isinstance(event, Action):
                row = (source.name, event.start, event.end, event.label, event.confidence, region)
                write_rows(sys.stdout, [row[:width]])
                quiet.pop(region, None)
        write_rows(sys.stdout, [(source.name, "", "", "", "", region)[:width] for region in quiet])
