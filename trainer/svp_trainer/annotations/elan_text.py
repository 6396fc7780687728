"""ELAN's tab-delimited export, which has two forms.

By default there is no header, and a row is: tier, participant, times, annotation. With a separate
column for each tier, there is a header such as `Begin Time - ss.msec`. Either form may give each
time in several formats, and may begin with a line that names the video.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote

from stream_svp.errors import InputError
from svp_trainer.annotations.folders import MEDIA
from svp_trainer.annotations.reading import POINT_EVENTS, Reading
from svp_trainer.annotations.records import Interval, Row
from svp_trainer.annotations.tables import Cells, opening_rows
from svp_trainer.annotations.times import MILLISECONDS, SECONDS, TimeReader, TimeUnit

FILE_COLUMNS = ("file", "file path")

_FORMATS = {
    "hh:mm:ss.ms": re.compile(r"\d{1,4}:[0-5]\d:[0-5]\d[.,]\d+"),
    "ss.msec": re.compile(r"\d{1,9}[.,]\d+([eE][+-]?\d\d?)?"),
    "msec": re.compile(r"[0-9]{1,12}"),
    "timecode": re.compile(r"\d\d(:\d\d){3}"),
}
_UNITS = {"hh:mm:ss.ms": SECONDS, "ss.msec": SECONDS, "msec": MILLISECONDS}
_TIME_HEADING = re.compile(r"(.+) - (hh:mm:ss\.ms|ss\.msec|msec|PAL|PAL-50fps|NTSC)", re.IGNORECASE)
_MEDIA_LINE = re.compile(r"#\s*(?:file:(?://)?)?(.+?) -- offset: (-?\d+)")
_USE_EAF = "give the .eaf file instead"


class _Times(NamedTuple):
    """The columns to read the times from."""

    start: int
    end: int
    unit: TimeUnit | None
    """None if the export has only timecodes."""


class Export(NamedTuple):
    grid: Cells
    first_line: int
    media_lines: list[re.Match[str]]
    times: _Times
    tier_columns: dict[int, str | None]
    """Where the annotations are, and of which tier. None means the tier in the row's first cell."""


def find_export(grids: Sequence[Cells]) -> Export | None:
    for grid in grids:
        media_lines = []
        first_row = None  # it may be too damaged to show the columns, but must still be read
        for line, cells in opening_rows(grid.rows()):
            if media_line := _MEDIA_LINE.match("".join(cells[:1])):
                media_lines.append(media_line)
            elif header := _columns_of_header(cells):
                times, tier_columns = header
                return Export(grid, line + 1, media_lines, times, tier_columns)
            elif columns := _columns_of_row(cells, from_elan=bool(media_lines)):
                times, tier_columns = columns
                return Export(grid, first_row or line, media_lines, times, tier_columns)
            elif sum(map(bool, cells)) >= 4:
                if not any(map(_format_of, cells)):
                    break  # the header of some other table
                first_row = first_row or line
    return None


def _columns_of_header(cells: list[str]) -> tuple[_Times, dict[int, str | None]] | None:
    places: dict[str, dict[str, int]] = defaultdict(dict)
    for place, cell in enumerate(cells):
        if heading := _TIME_HEADING.fullmatch(cell):
            places[heading[1].lower()][heading[2].lower()] = place
    # ELAN translates the names. In other languages, they are known by their order.
    names = sorted(places, key=lambda name: name != "begin time")
    edges = [places[name] for name in names if name != "duration"]
    if len(edges) < 2:
        return None
    starts, ends = edges[:2]
    form = next((form for form in _UNITS if form in starts and form in ends), None)
    times = _Times(starts[form], ends[form], _UNITS[form]) if form else _Times(0, 0, None)
    last_time = max(place for formats in places.values() for place in formats.values())
    if cells[0].lower() == "tier":
        return times, {last_time + 1: None}
    tier_columns: dict[int, str | None] = {
        place: cell
        for place, cell in enumerate(cells)
        if cell and cell.lower() not in FILE_COLUMNS and not _TIME_HEADING.fullmatch(cell)
    }
    return (times, tier_columns) if tier_columns else None


def _columns_of_row(
    cells: list[str], from_elan: bool
) -> tuple[_Times, dict[int, str | None]] | None:
    """The start, end and duration each come in the same formats, so the formats repeat."""
    if not cells or not cells[0] or cells[0].lower().endswith(MEDIA):
        return None
    formats = [_format_of(cell) for cell in cells[:20]]
    for first in (1, 2):  # without and with the participant
        for count in range(1, len(_FORMATS) + 1):
            starts, ends, durations = (formats[first + n * count :][:count] for n in range(3))
            if None in starts or len(set(starts)) < count or starts != ends:
                continue
            form = next((form for form in _UNITS if form in starts), None)
            start = first + starts.index(form or "timecode")
            times = _Times(start, start + count, _UNITS.get(form or ""))
            has_duration = durations == starts and _adds_up(cells[start::count][:3], times.unit)
            # With fewer signs than these, it could be any table that has no header.
            signs = (has_duration, has_duration and first == 2, form != "msec", not cells[1])
            if from_elan or sum(signs) > 1 or ("hh:mm:ss.ms" in starts and count > 1):
                return times, {first + count * (3 if has_duration else 2): None}
    return None


def _format_of(cell: str) -> str | None:
    return next((name for name, pattern in _FORMATS.items() if pattern.fullmatch(cell)), None)


def _adds_up(texts: list[str], unit: TimeUnit | None) -> bool:
    if unit is None:
        return True
    try:
        start, end, duration = (TimeReader([text])("", text, unit) for text in texts)
    except InputError:
        return False
    return abs(start + duration - end) < 0.002


def rows(export: Export, reading: Reading) -> Iterator[Row]:
    grid, (start_at, end_at, unit) = export.grid, export.times
    if unit is None:
        raise InputError(f"{grid.path}: this ELAN export has only timecodes; {_USE_EAF}")
    linked_video = _linked_video(export)
    width = max([start_at, end_at, *export.tier_columns]) + 1
    body = [
        (f"{grid.place} {line}", cells + [""] * (width - len(cells)))
        for line, cells in grid.rows()
        if line >= export.first_line and any(cells[1:]) and not _columns_of_header(cells)
    ]
    times = TimeReader(cells[place] for _, cells in body for place in (start_at, end_at))
    columns = export.tier_columns.items()
    with_text = {tier or cells[0] for _, cells in body for place, tier in columns if cells[place]}

    def convert(where: str, cells: list[str]) -> Iterator[Row]:
        if not any(cells[place] for place in (start_at, end_at, *export.tier_columns)):
            reading.leave_out(where, "rows with no label, such as totals")
            return
        documents = (PureWindowsPath(cell) for cell in cells if cell.lower().endswith(".eaf"))
        video = linked_video or next(documents, grid.path).stem
        yield Row(where, video)
        start, end = (times(where, cells[place], unit) for place in (start_at, end_at))
        labels = {tier or cells[0]: " ".join(cells[place].split()) for place, tier in columns}
        reading.use_tiers(labels)
        if len(labels) == 1 and not labels.keys() & with_text:  # one tier for each behaviour
            labels = {tier: tier for tier in labels}
        if not any(labels.values()):
            reading.leave_out(where, "annotations with no text")
        for tier, label in labels.items():
            if label and tier in (reading.tiers or [tier]):
                if start == end:
                    reading.leave_out(where, POINT_EVENTS)
                else:
                    yield Row(where, video, Interval(start, end, label, where=where))

    yield from reading.convert_all(convert, body)


def _linked_video(export: Export) -> str | None:
    lines = sorted(export.media_lines, key=lambda line: not line[1].lower().endswith(MEDIA))
    if lines and int(lines[0][2]):
        raise InputError(
            f"{export.grid.path}: the video has an offset in ELAN, and the export does not say "
            f"whether its times include it; {_USE_EAF}"
        )
    return unquote(lines[0][1]) if lines else None
