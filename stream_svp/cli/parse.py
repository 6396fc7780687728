import json
import sys
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stream_svp.cli.options import (
    Aspect,
    Beam,
    CameraName,
    ConfigOption,
    MaxLag,
    ModelFile,
    Rate,
    Rotate,
    Sensitivity,
    sensitivities,
)
from stream_svp.errors import InputError
from stream_svp.events import Action
from stream_svp.files import check_writable, write_rows

if TYPE_CHECKING:
    from stream_svp.exports.running import Models, RegionEvent, Rulebook
    from stream_svp.sources import Source

_NO_ALARMS = {"alarms": False}  # without --config, not even the default ones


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
    config: ConfigOption = None,
    camera: CameraName = None,
    recorded_at: Annotated[
        str | None,
        typer.Option(metavar="DATE", help='For alarms with hours: such as "2027-01-04 22:30".'),
    ] = None,
    continuous: Annotated[
        bool, typer.Option("--continuous", help="Join the files, or a folder's, as one stream.")
    ] = False,
    time_from_name: Annotated[
        str | None,
        typer.Option(metavar="PATTERN", help='Date joined files: such as "%Y-%m-%d_%H-%M-%S".'),
    ] = None,
    time_zone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="Of those names, if it is not the camera's time_zone."),
    ] = None,
    sensitivity: Sensitivity = None,
    beam: Beam = None,
    max_lag: MaxLag = None,
    rate: Rate = None,
    rotate: Rotate = None,
    aspect: Aspect = None,
    doze: Annotated[
        bool, typer.Option(help="Decode only the keyframes while the scene is empty.")
    ] = True,
) -> None:
    """Print the events in videos, and with --config their alarms. Needs no broker."""
    from zoneinfo import ZoneInfo

    from stream_svp.exports.alarm_parser import configured
    from stream_svp.exports.running import events_of_each
    from stream_svp.model import Model
    from stream_svp.settings.alarms import Watching, read_camera
    from stream_svp.sources import Source
    from stream_svp.sources.recorders.finding import joined

    _refuse_without("--config", config, camera=camera)
    _refuse_without("--continuous", continuous, time_from_name=time_from_name)
    _refuse_without("--time-from-name", time_from_name, time_zone=time_zone)
    if recorded_at and time_from_name:
        raise InputError("give --recorded-at or --time-from-name, but not both")
    name, settings = read_camera(config, camera) if config else ("", Watching.checked(_NO_ALARMS))
    tuning = {"beam": beam, "max_lag": max_lag, "sensitivity": sensitivities(sensitivity)}
    models, book = configured(Model.load(model), name, settings, **tuning)
    if continuous:
        zone = Watching.checked({"time_zone": time_zone}).time_zone or settings.time_zone
        sources = [joined(locations, time_from_name, ZoneInfo(zone) if zone else None)]
    else:
        sources = [Source(location) for location in locations]
    sources = [
        replace(source, rate=rate, doze=doze, rotate=settings.rotate, aspect=settings.aspect)
        for source in sources
    ]
    sources = [source.shown(rotate, aspect) for source in sources]
    is_recording = not all(source.remote for source in sources)
    book = book.dated(_began(sources[0], recorded_at), is_recording)
    if output is not Format.JSON:  # the others are labels files, and a stay is not for training
        book = replace(book, zones={})
    for source in sources:
        source.check()
    if render:
        inputs = [*locations, *(file.path for file in sources[0].files)]
        check_writable(render, [model, *map(Path, inputs)])
    if render or output in (Format.ELAN, Format.WEBVTT):
        _export(models, book, sources, output, render)
    else:
        _print(models, zip(sources, events_of_each(models, sources, book), strict=True), output)


def _refuse_without(needed: str, value: object, **dependants: str | None) -> None:
    for name, given in dependants.items():
        if given is not None and not value:
            raise InputError(f"--{name.replace('_', '-')} needs {needed}")


def _began(source: "Source", recorded_at: str | None) -> datetime | None:
    if source.began is not None:
        return datetime.fromtimestamp(source.began, UTC)
    try:
        return None if recorded_at is None else datetime.fromisoformat(recorded_at.strip())
    except ValueError:
        raise InputError('write --recorded-at as "2027-01-04 22:30"') from None


def _export(
    models: "Models",
    book: "Rulebook",
    sources: list["Source"],
    output: Format,
    drawing: Path | None,
) -> None:
    from stream_svp.exports.elan import as_elan
    from stream_svp.exports.rendering import render
    from stream_svp.exports.running import whole_parses
    from stream_svp.exports.webvtt import as_webvtt

    source, *others = sources
    if others or source.remote or (drawing and source.is_array):
        raise InputError("--render, ELAN and WebVTT take one video file; `record` saves a camera's")
    if source.files and output in (Format.ELAN, Format.WEBVTT):
        raise InputError("ELAN and WebVTT go with one video file, so not with --continuous")
    parses = whole_parses(models, source, with_outlooks=bool(drawing), book=book)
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
    models: "Models", results: Iterable[tuple["Source", Iterable["RegionEvent"]]], output: Format
) -> None:
    if output is Format.JSON:
        for source, found in results:
            for _, event in _as_printed(source, found):
                print(json.dumps(event.to_dict()), flush=True)
        return
    width = 5 if None in models else 6
    write_rows(sys.stdout, [["video", "start", "end", "label", "confidence", "region"][:width]])
    for source, found in results:
        quiet = dict.fromkeys(models)
        for region, event in _as_printed(source, found):
            if isinstance(event, Action):
                row = (source.name, event.start, event.end, event.label, event.confidence, region)
                write_rows(sys.stdout, [row[:width]])
                quiet.pop(region, None)
        write_rows(sys.stdout, [(source.name, "", "", "", "", region)[:width] for region in quiet])


def _as_printed(source: "Source", found: Iterable["RegionEvent"]) -> Iterable["RegionEvent"]:
    """Dated files are parsed from 0 like any recording, and so give the same events as one."""
    if (began := source.began) is None:
        return found
    return ((region, event.in_unix_time(began)) for region, event in found)
