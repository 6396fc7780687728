"""history.sqlite: what has happened, for 90 days. Any program may read it while the daemon writes.

It is a file apart from the outbox, which is locked, and is checked whole at each start.
"""

import csv
import json
import math
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any, Literal, NamedTuple, TextIO, get_args

from stream_svp.errors import SvpError

FILE = "history.sqlite"

_FORMULA = re.compile(r"(^|[;\t\r\n])([\s\"]*[-=+@])")

Kind = Literal["alarm", "action", "gap"]


class Row(NamedTuple):
    """One incident, action or gap. Times are Unix times."""

    kind: Kind
    camera: str
    """Or a region's view."""
    name: str
    """The alarm's name, the action's label or the gap's reason."""
    start: float
    end: float | None
    """None while an incident goes on."""
    seconds: float
    """So far. For `fallen`, this is the time on the floor."""
    id: str = ""
    """Of the action, or of the incident's first alarm."""
    rang_at: float | None = None
    rings: int | None = None
    outcome: str = ""
    """`ringing`, `answered` while its cause lasts, or the `reason` for which it is over."""
    told: tuple[str, ...] = ()
    not_reached: tuple[str, ...] = ()
    answered_at: float | None = None
    answered_by: str = ""
    note: str = ""


@dataclass(frozen=True)
class Query:
    """The rows that overlap the time from `start` to `end`, in the order of their starts."""

    start: float = -math.inf
    end: float = math.inf
    cameras: tuple[str, ...] = ()
    """Views. All, if it is empty."""
    kinds: tuple[Kind, ...] = ("alarm",)
    limit: int | None = None
    newest_first: bool = False


def read(folder: Path, query: Query) -> Iterator[Row]:
    """Nothing, if no daemon has kept a history in this state directory."""
    path = folder.absolute() / FILE
    if not path.exists():
        return
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as sql:
            for kind, camera, name, start, end, key, details in sql.execute(*_select(query)):
                row = Row(kind, camera, name, start, end, round(end - start, 3), key)
                yield _with_details(row, json.loads(details)) if details else row
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise SvpError(f"cannot read {path}: {error}") from None


def _select(query: Query) -> tuple[str, dict[str, object]]:
    cameras = "AND camera IN (SELECT value FROM json_each(:cameras))" if query.cameras else ""
    parts = [
        f"SELECT '{kind}', camera, name, start, end, id, details FROM {kind}s "
        f"WHERE (end > :start OR details ->> 'end' IS NULL AND '{kind}' = 'alarm') "
        f"AND start < :end {cameras}"
        for kind in get_args(Kind)
        if kind in query.kinds
    ]
    order = "DESC" if query.newest_first else "ASC"
    values = vars(query) | {"cameras": json.dumps(query.cameras), "limit": query.limit or -1}
    return f"{' UNION ALL '.join(parts)} ORDER BY start {order} LIMIT :limit", values


def _with_details(row: Row, details: dict[str, Any]) -> Row:
    names = {key: tuple(details[key]) for key in ("told", "not_reached")}
    return row._replace(**details | names)


def write_csv(rows: Iterable[Row], file: TextIO, zone: tzinfo | None = None) -> None:
    """With dates in that time zone, or else in this computer's."""
    writer = csv.writer(file)
    writer.writerow(Row._fields)
    for row in rows:
        writer.writerow(_cell(key, value, zone) for key, value in row._asdict().items())


def _cell(key: str, value: Any, zone: tzinfo | None) -> object:
    if key in ("start", "end", "rang_at", "answered_at") and value is not None:
        return datetime.fromtimestamp(value, zone).astimezone(zone).isoformat(" ", "seconds")
    text = ", ".join(value) if isinstance(value, tuple) else value
    # A spreadsheet would run it as a formula, and may split a cell at a semicolon or a tab.
    return _FORMULA.sub(r"\1'\2", text) if isinstance(text, str) else text
