import json
import sys
from collections.abc import Iterable
from datetime import datetime, tzinfo
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stream_svp.errors import InputError

if TYPE_CHECKING:
    from stream_svp.delivery.history import Row

_MEASURED = 20_000  # rows


def history(
    config: Annotated[
        Path | None, typer.Argument(metavar="[CONFIG]", help="The daemon's TOML file.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="DATE", help="Such as 2026-03-31, yesterday or 7d."),
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="DATE", help="A day is included whole.")
    ] = None,
    camera: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this one; repeat for more.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Actions and gaps too.")] = False,
    style: Annotated[
        Literal["table", "csv", "json"], typer.Option("--format", case_sensitive=False)
    ] = "table",
    state_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="If `run` was given one.")
    ] = None,
) -> None:
    """List the alarms of the last 90 days, with who was told and who answered."""
    from stream_svp.delivery import history as stored
    from stream_svp.delivery.history_csv import write_csv
    from stream_svp.settings.dates import read_date
    from stream_svp.settings.site import Site

    site = Site.read(config)
    folder, zone = state_dir or site.state_dir, site.time_zone
    if not (folder / stored.FILE).exists():
        raise InputError(f"there is no history in {folder}; if `run` has --state-dir, give it here")
    query = stored.Query(
        start=read_date(start, zone) if start else stored.Query.start,
        end=read_date(end, zone, is_end=True) if end else stored.Query.end,
        cameras=tuple(view for name in camera or () for view in _views(name, site.views, folder)),
        kinds=("alarm", "action", "gap") if everything else ("alarm",),
    )
    if query.start >= query.end:
        raise InputError("--from must be before --to")
    rows = stored.read(folder, query)
    if style == "csv":
        sys.stdout.write("" if sys.stdout.isatty() else "\ufeff")  # or Excel garbles accents
        write_csv(rows, sys.stdout, zone)
    elif style == "json":
        sys.stdout.writelines(f"{json.dumps(row._asdict())}\n" for row in rows)
    else:
        _print_table(rows, zone)


def _views(name: str, views: dict[str, list[str]], folder: Path) -> list[str]:
    """One that has left the file may still be in the history."""
    from stream_svp.delivery.history import Query, read

    if name in views:
        return views[name]
    if any(read(folder, Query(cameras=(name,), kinds=("alarm", "action", "gap"), limit=1))):
        return [name]
    raise InputError(f"there is no camera {name!r}" + (f", only {', '.join(views)}" * bool(views)))


def _print_table(rows: Iterable["Row"], zone: tzinfo | None) -> None:
    """Rich would take many seconds over a month. The first rows set the widths."""
    from stream_svp.cli.terminal import printable
    from stream_svp.delivery.notifications.times import duration

    def cells(row: "Row") -> list[str]:
        told = [*row.told, *(f"{name} (not reached)" for name in row.not_reached)]
        answer = ""
        if row.answered_at is not None and row.rang_at is not None:
            answer = f"{row.answered_by or 'someone'}, in {duration(row.answered_at - row.rang_at)}"
        start = datetime.fromtimestamp(row.start, zone).strftime("%Y-%m-%d %H:%M:%S")
        outcome = row.outcome + (f", rang {row.rings} times" if (row.rings or 0) > 1 else "")
        what = row.name if row.kind == "alarm" else f"{row.kind}: {row.name}"
        lasted = duration(row.seconds)
        texts = (row.camera, what, lasted, outcome, ", ".join(told), answer, row.note)
        return [start, *(text if text.isprintable() else printable(text) for text in texts)]

    lines = map(cells, rows)
    titles = ["Start", "Camera", "What", "For", "Outcome", "Told", "Answered", "Note"]
    first = [titles, *islice(lines, _MEASURED)]
    if first == [titles]:
        print("The history has nothing of that kind.")
        return
    widths = [max(map(len, column)) for column in zip(*first, strict=True)]
    for line in chain(first, lines):
        print("  ".join(map(str.ljust, line, widths)).rstrip())
