"""The history as a table for a spreadsheet."""

import csv
import re
from collections.abc import Iterable
from datetime import datetime, tzinfo
from typing import Any, TextIO

from stream_svp.delivery.history import Row

_DATES = ("start", "end", "rang_at", "answered_at")
# Where a cell may begin: in many countries a spreadsheet splits lines at semicolons.
_FORMULA = re.compile(r'(?<![^;\t\r\n])(?=[\s"]*[-=+@])')


def write_csv(rows: Iterable[Row], file: TextIO, zone: tzinfo | None = None) -> None:
    """With dates in that time zone, or else in this computer's."""
    writer = csv.writer(file)
    writer.writerow(Row._fields)
    for row in rows:
        writer.writerow(_cell(key, value, zone) for key, value in row._asdict().items())


def _cell(key: str, value: Any, zone: tzinfo | None) -> object:
    if key in _DATES and value is not None:
        return datetime.fromtimestamp(value, zone).astimezone(zone).isoformat(" ", "seconds")
    text = ", ".join(value) if isinstance(value, tuple) else value
    return _FORMULA.sub("'", text) if isinstance(text, str) else text
