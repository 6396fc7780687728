import csv
import json
import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from stream_svp import urls
from stream_svp.cli.options import Beam, MaxLag, ModelFile, Rate, Sensitivity, sensitivities
from stream_svp.errors import SvpError
from stream_svp.events import Action, Event
from stream_svp.spreadsheet import guarded

if TYPE_CHECKING:
    from stream_svp.model import Model


class Format(StrEnum):
    JSON = "json"
    CSV = "csv"


def parse(
    model: ModelFile,
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Video files, or camera URLs.")
    ],
    output: Annotated[
        Format,
        typer.Option(
            "--format", case_sensitive=False, help="JSON lines, or actions as a labels file."
        ),
    ] = Format.JSON,
    sensitivity: Sensitivity = None,
    beam: Beam = None,
    max_lag: MaxLag = None,
    rate: Rate = None,
) -> None:
    """Print the events in videos. Needs no broker."""
    from stream_svp.model import Model
    from stream_svp.video import Source

    loaded = Model.load(model).tuned(
        beam=beam, max_lag=max_lag, sensitivity=sensitivities(sensitivity)
    )
    for source in sources:
        Source(source, rate).check()
    if output is Format.CSV:
        _print_row("video", "start", "end", "label", "confidence")
    for source in sources:
        events = _events(loaded, source, rate)
        if output is Format.CSV:
            _print_labels(urls.public_name(source), events)
        else:
            for event in events:
                print(json.dumps(event.to_dict()), flush=True)


def _events(model: "Model", source: str, rate: float | None) -> Iterator[Event]:
    from stream_svp.parser import Parser
    from stream_svp.video import Source, frames_of

    parser = Parser(model, urls.public_name(source))
    try:
        for frame in frames_of(Source(source, rate), model.features.rate):
            yield from parser.push(frame)
    except (SvpError, KeyboardInterrupt) as error:
        yield from parser.finish("camera_lost" if isinstance(error, SvpError) else "stopped")
        raise
    yield from parser.finish()


def _print_labels(video: str, events: Iterable[Event]) -> None:
    quiet = True
    for event in events:
        if isinstance(event, Action):
            _print_row(video, event.start, event.end, event.label, event.confidence)
            quiet = False
    if quiet:
        _print_row(video, "", "", "", "")


def _print_row(*cells: str | float) -> None:
    row = [guarded(cell) if isinstance(cell, str) else cell for cell in cells]
    csv.writer(sys.stdout, lineterminator="\n").writerow(row)
    sys.stdout.flush()
