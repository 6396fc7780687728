import json
import logging
import sys
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
from stream_svp.events import Action, view_name
from stream_svp.files import check_writable, write_rows

if TYPE_CHECKING:
    from stream_svp.exports.running import Models, RegionEvent, Rules
    from stream_svp.model import Model
    from stream_svp.sources import Source

log = logging.getLogger(__name__)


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
    from stream_svp.exports.running import events_of_each
    from stream_svp.model import Model
    from stream_svp.settings.regions import read_geometry
    from stream_svp.sources import Source

    given = {"beam": beam, "max_lag": max_lag, "sensitivity": sensitivities(sensitivity)}
    models, rules = _configured(Model.load(model), given, config, camera)
    geometry = read_geometry(config, camera)
    sources = [
        Source(location, rate, doze=doze, rotate=geometry.rotate, aspect=geometry.aspect)
        for location in locations
    ]
    sources = [source.shown(rotate, aspect) for source in sources]
    rules = _dated(rules, recorded_at, is_recording=not all(source.remote for source in sources))
    for source in sources:
        source.check()
    if render:
        check_writable(render, [model, *map(Path, locations)])
    if render or output in (Format.ELAN, Format.WEBVTT):
        _export(models, rules, sources, output, render)
    else:
        _print(models, zip(sources, events_of_each(models, sources, rules), strict=True), output)


def _configured(
    model: "Model", given: dict[str, Any], config: Path | None, camera: str | None
) -> tuple["Models", "Rules"]:
    """Alarms must be the daemon's, so a camera that has any is also tuned as in the daemon."""
    from stream_svp.settings.alarms import read_camera
    from stream_svp.settings.regions import read_views

    views = read_views(config, camera)
    models = {region: model.tuned(view=view, **given) for region, view in views.items()}
    if config is None:
        return models, {}
    name, settings = read_camera(config, camera)
    rules = settings.rules(name, models)
    for region, why in settings.without_fallen(models).items():
        if why.is_surprising:
            log.warning("%s: %s", view_name(name, region), why)
    if any(rules.values()):
        models = settings.overridden(**given).tuned(dict.fromkeys(views, model))
    return models, rules


def _dated(rules: "Rules", recorded_at: str | None, is_recording: bool) -> "Rules":
    if recorded_at is None:
        if is_recording and any(rule.hours for rule in chain.from_iterable(rules.values())):
            log.warning(
                "a recording has no date, so `hours` are ignored; give it with --recorded-at"
            )
        return rules
    try:
        began = datetime.fromisoformat(recorded_at.strip())
    except ValueError:
        raise InputError('write --recorded-at as "2027-01-04 22:30"') from None
    return {
        region: [
            replace(rule, hours=rule.hours and replace(rule.hours, recorded_at=began))
            for rule in listed
        ]
        for region, listed in rules.items()
    }


def _export(
    models: "Models", rules: "Rules", sources: list["Source"], output: Format, drawing: Path | None
) -> None:
    from stream_svp.exports.elan import as_elan
    from stream_svp.exports.rendering import render
    from stream_svp.exports.running import whole_parses
    from stream_svp.exports.webvtt import as_webvtt

    source, *others = sources
    if others or source.remote or (drawing and source.is_array):
        raise InputError("--render, ELAN and WebVTT take one video file; `record` saves a camera's")
    parses = whole_parses(models, source, with_outlooks=bool(drawing), rules=rules)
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
