"""Find the table in a file that a person or a spreadsheet saved."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from stream_svp.errors import InputError

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # rows

Columns = Mapping[str, Sequence[str]]
"""For each column that is wanted, the names that it may go by, best first."""


def read_table(
    path: Path, text: str, columns: Columns, required: Sequence[str]
) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the place and the wanted cells of each row under the header that is not empty."""
    separator, header_line, header = _find_header(path, text, columns, required)
    places = _match(header, columns)
    names = [_column_key(name) for name in header]
    for column, place in places.items():
        if names.count(names[place]) > 1:
            raise InputError(f"{path}, line {header_line}: two columns are named {column}")

    for line, cells in _rows(path, text, separator):
        if line <= header_line or not any(cells) or _match(cells, columns) == places:
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: there are more cells than the header has; "
                f"put quotes round any cell that holds {separator!r}"
            )
        cells += [""] * (len(header) - len(cells))
        yield f"{path}, line {line}", {name: cells[place] for name, place in places.items()}


def _find_header(
    path: Path, text: str, columns: Columns, required: Sequence[str]
) -> tuple[str, int, list[str]]:
    missing = list(required)
    for separator in _SEPARATORS:
        for line, cells in islice(_rows(path, text, separator, strict=False), _HEADER_WITHIN):
            absent = [name for name in required if name not in _match(cells, columns)]
            if not absent:
                return separator, line, cells
            missing = min(missing, absent, key=len)
    raise InputError(
        f"{path}: no column is named {', '.join(missing)}; "
        f"the table needs a header such as {','.join(required)}"
    )


def _rows(
    path: Path, text: str, separator: str, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"{path}, line {line}: {error}; is a quote left open?") from None


def _match(header: Sequence[str], columns: Columns) -> dict[str, int]:
    keys = [_column_key(name) for name in header]
    places = {}
    for column, names in columns.items():
        if known := [name for name in names if name in keys]:
            places[column] = keys.index(known[0])
    return places


def _column_key(name: str) -> str:
    """`Start time (s)`, `start_time` and `START-TIME` are one name."""
    return re.sub(r"[(\[]s(ec|econds)?[)\]]|[\W_]", "", name.casefold())
