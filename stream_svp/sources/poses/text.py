"""DeepLabCut's CSV and SLEAP's analysis CSV, also as a spreadsheet saves them again."""

import csv
import math
import re
from array import array
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TextIO

import numpy as np

from stream_svp.errors import InputError
from stream_svp.numeric import Doubles
from stream_svp.sources.poses.tracking import (
    COORDINATES,
    HAND_LABELLED,
    Tracking,
    check_columns,
    check_size,
    from_columns,
    from_instances,
)

NumberedLines = Iterator[tuple[int, list[str]]]
"""With their line numbers."""

_HEADER = re.compile(r'\b(scorer|frame_idx)[" ]*([,;\t|]|\r?$)', re.IGNORECASE)
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 20  # lines
_LONGEST_LINE = 2**22
_MISSING = frozenset(["", "na", "n/a", "#n/a", "null", "none"])


def has_pose_header(path: str | Path) -> bool:
    with _open(path) as file:
        return any(_HEADER.search(file.readline(_LONGEST_LINE)) for _ in range(_HEADER_WITHIN))


def read_csv(path: str) -> Tracking:
    with _open(path) as file:
        lines = _lines(file)
        for number, line in enumerate(islice(lines, _HEADER_WITHIN), 1):
            if header := _HEADER.search(line):
                rows = _rows(chain([line], lines), max(_DELIMITERS, key=line.count), number)
                return _deeplabcut(rows) if header[1].lower() == "scorer" else _sleap(rows)
    raise InputError(
        "it is not a video, and not a pose file in UTF-8: "
        "DeepLabCut's CSV begins with the row scorer, and SLEAP's "
        "has the column frame_idx. Save other tables of numbers as .npy arrays"
    )


def _open(path: str | Path) -> TextIO:
    return open(path, encoding="utf-8-sig", errors="replace", newline="")


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise InputError(f"a line is longer than {_LONGEST_LINE:,} characters")
        yield line


def _rows(lines: Iterator[str], delimiter: str, first_line: int) -> NumberedLines:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield first_line + reader.line_num - 1, cells
    except csv.Error as error:
        raise InputError(f"line {first_line + reader.line_num - 1}: {error}") from None


def _deeplabcut(rows: NumberedLines) -> Tracking:
    header = []
    for _, cells in islice(rows, 4):
        header.append([cell.strip() for cell in cells])
        if "coords" in (names := [cell.lower() for cell in header[-1]]):
            break
    else:
        raise InputError("its header must end with the row coords, as DeepLabCut's does")
    columns = list(zip_longest(*header, fillvalue=""))
    frame_column = names.index("coords")
    used = [place for place, name in enumerate(names) if name in COORDINATES]
    table = _numbers(rows, [frame_column, *used])
    return from_columns([columns[place] for place in used], table[:, 0], table[:, 1:])


def _sleap(rows: NumberedLines) -> Tracking:
    header = [cell.strip() for cell in next(rows)[1]]
    names = [name.lower() for name in header]
    used = [place for place, name in enumerate(names) if _is_of_a_part(name)]
    if not used or not {"track", "frame_idx"} <= set(names):
        raise InputError("it is not SLEAP's analysis CSV, whose columns are track, frame_idx, ...")
    columns = check_columns([("", *header[place].rsplit(".", 1)) for place in used])
    tracks: list[str] = []

    def noting_tracks() -> NumberedLines:
        place = names.index("track")
        for line, cells in rows:
            tracks.append(cells[place].strip() if place < len(cells) else "")
            yield line, cells

    table = _numbers(noting_tracks(), [names.index("frame_idx"), *used])
    parts = list(dict.fromkeys(part for _, part, _ in columns))
    values = np.full((len(table), len(parts), 3), np.nan, np.float32)
    for number, (_, part, coordinate) in enumerate(columns, 1):
        values[:, parts.index(part), coordinate] = table[:, number]
    return from_instances(parts, table[:, 0], tracks, values)


def _is_of_a_part(column: str) -> bool:
    part, _, coordinate = column.rpartition(".")
    return bool(part) and coordinate in COORDINATES and column != "instance.score"


def _numbers(rows: NumberedLines, places: list[int]) -> Doubles:
    """The first of these columns holds the frame's number."""
    numbers, width = array("d"), max(places) + 1
    marks: dict[str, str] = {}
    for line, cells in rows:
        cells += [""] * (width - len(cells))  # some spreadsheets leave out the last empty cells
        chosen = [cells[place] for place in places]
        text = "".join(chosen)
        for mark in ".,":
            if mark not in marks and mark in text:
                marks[mark] = f"{next(cell for cell in chosen if mark in cell)!r} on line {line}"
        if len(marks) > 1:
            examples = " and ".join(dict.fromkeys(marks.values()))
            raise InputError(
                f"its numbers have both points and commas ({examples}); "
                f"use the tracker's own file, or save it with no thousands separator"
            )
        if chosen[0].startswith("labeled-data"):
            raise InputError(HAND_LABELLED)
        try:
            row = [float(cell) if cell else math.nan for cell in chosen]
        except ValueError:
            row = [_number(cell, line) for cell in chosen]
        if not (row[0] >= 0 and row[0].is_integer()):
            raise InputError(f"line {line}: {chosen[0]!r} is not a frame's number")
        numbers.extend(row)
        check_size(len(numbers))
    return np.frombuffer(numbers).reshape(-1, len(places))


def _number(cell: str, line: int) -> float:
    if cell.strip().lower() in _MISSING:
        return math.nan
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise InputError(f"line {line}: {cell[:40]!r} is not a number") from None
