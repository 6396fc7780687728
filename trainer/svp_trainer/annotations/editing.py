"""Change rows of a labels table, and leave every other byte of it as its owner wrote it."""

import csv
import io
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stream_svp.errors import InputError
from stream_svp.files import decoded, guarded
from svp_trainer.annotations import sheet, tables
from svp_trainer.annotations.reading import Reading
from svp_trainer.annotations.records import Row
from svp_trainer.annotations.time_columns import column_units, with_clock_parts
from svp_trainer.annotations.times import MILLISECONDS, SECONDS

NEW_TABLE = b"video,start,end,label\n"


class Mark(NamedTuple):
    """What one row says about a stretch of its video."""

    start: float
    end: float
    label: str
    step: str = ""
    region: str = ""
    point: tuple[float, float] | tuple[()] = ()
    """On the person whom it is about."""


@dataclass(eq=False, slots=True)
class Line:
    """One row, which takes several lines of text if a cell does."""

    text: str
    cells: list[str]
    video: str = ""
    mark: Mark | None = None


class EditableTable:
    def __init__(self, path: Path, data: bytes) -> None:
        """Raises `InputError` for whatever training would refuse to read."""
        text, self._encoding = decoded(path, data)
        reading = Reading(keep_going=True)
        grids, layouts = tables.text_grids(path, text), sheet.layouts(reading)
        if (table := tables.find_table(grids, layouts)) is None:
            raise tables.no_header(grids, list(layouts.values()))
        numbered = list(table.body)
        rows = sheet.rows(table._replace(body=iter(numbered)), reading)
        by_place = {row.where: row for row in rows}
        if reading.faults:
            raise InputError(reading.faults[0])

        texts = io.StringIO(text, newline="").readlines()
        starts = [number - 1 for number, _ in numbered] + [len(texts)]
        self._newline = next(iter(re.findall(r"\r\n|\r|\n", text[:10_000])), "\n")
        self._head = "".join(texts[: starts[0]])
        self._lines: dict[Line, None] = {}  # an ordered set
        self.by_video: dict[str, list[Line]] = defaultdict(list)
        for (number, cells), end in zip(numbered, starts[1:], strict=True):
            line = Line("".join(texts[number - 1 : end]), cells)
            self._lines[line] = None
            if row := by_place.get(f"{table.place} {number}"):
                line.video, line.mark = row.video, _mark_of(row)
                self.by_video[row.video].append(line)

        self._header, self._separator = list(table.header), table.separator
        self._places = dict(with_clock_parts(table).places)
        headings = [heading.casefold() for heading in table.header]
        if "note" in headings:
            self._places["note"] = headings.index("note")
        self._last = "end" if "end" in table.places else "duration"
        times = [
            self.cell(line, column) for line in self._lines for column in ("start", self._last)
        ]
        self._units = column_units(table, self._last, times, reading)
        uses_commas = any(re.fullmatch(r"\d+,\d+", time) for time in times)
        self._decimal_mark = "," if uses_commas else "."

    def cell(self, line: Line, column: str) -> str:
        place = self._places.get(column, len(line.cells))
        return line.cells[place] if place < len(line.cells) else ""

    def add(self, video: str, mark: Mark | None, note: str = "") -> None:
        """With no mark, the row only lists the video."""
        groups = (self.cell(line, "group") for line in self.by_video[video])
        line = Line("", [], video)
        self._fill(line, {"video": guarded(video), "group": next(filter(None, groups), "")})
        self._fill(line, {"note": note})
        if mark:
            self.change(line, mark)
        self._lines[line] = None
        self.by_video[video].append(line)

    def change(self, line: Line, mark: Mark) -> None:
        """Only the cells whose meaning changes are written again."""
        old, line.mark = line.mark, mark
        cells = {
            column: guarded(getattr(mark, column))
            for column in ("label", "step", "region")
            if not old or getattr(old, column) != getattr(mark, column)
        }
        if not old or old.start != mark.start:
            cells |= self._time_cells("start", mark.start)
        if self._last == "duration" and (not old or old[:2] != mark[:2]):
            cells |= self._time_cells("duration", mark.end - mark.start)
        elif not old or old.end != mark.end:
            cells |= self._time_cells("end", mark.end)
        if mark.point != (old.point if old else ()):
            texts = [self._number(share) for share in mark.point] or ["", ""]
            cells |= zip(("actor_x", "actor_y"), texts, strict=True)
        self._fill(line, cells)

    def remove(self, line: Line) -> None:
        """The video stays listed, and in its group."""
        others = [other for other in self.by_video[line.video] if other is not line]
        group = self.cell(line, "group")
        if not others or (group and not any(self.cell(other, "group") for other in others)):
            self.add(line.video, None)
        self.by_video[line.video].remove(line)
        del self._lines[line]

    def to_bytes(self) -> bytes:
        parts = [self._head, *(line.text for line in self._lines)]
        ended = [part if part.endswith(("\n", "\r")) else part + self._newline for part in parts]
        text = "".join(ended)
        try:
            return text.encode(self._encoding)
        except UnicodeEncodeError:  # a new label has a letter that the old encoding lacks
            return text.encode("utf_8_sig")

    def _number(self, value: float) -> str:
        return f"{value:.3f}".rstrip("0").rstrip(".").replace(".", self._decimal_mark)

    def _time_cells(self, column: str, seconds: float) -> dict[str, str]:
        fields = self._units[column].fields
        text = self._number(seconds)
        if fields == MILLISECONDS.fields:
            text = str(round(1000 * seconds))
        elif fields != SECONDS.fields:
            text += " s"  # which is understood under any heading
        return {column: text, f"{column} h": "", f"{column} min": ""}

    def _fill(self, line: Line, cells: dict[str, str]) -> None:
        for column, text in cells.items():
            if text and column not in self._places:
                self._add_column(column)
        line.cells += [""] * (len(self._header) - len(line.cells))
        for column in cells.keys() & self._places.keys():
            line.cells[self._places[column]] = cells[column]
        written = io.StringIO()
        csv.writer(written, delimiter=self._separator).writerow(line.cells)
        line.text = written.getvalue().removesuffix("\r\n") + self._newline

    def _add_column(self, column: str) -> None:
        """Other rows may stay shorter than the header."""
        self._places[column] = len(self._header)
        self._header.append(column)
        self._head = self._head.rstrip("\r\n") + self._separator + column + self._newline


def _mark_of(row: Row) -> Mark | None:
    if row.interval is None:
        return None
    start, end = round(row.interval.start, 3), round(row.interval.end, 3)
    point = row.interval.point or ()
    return Mark(start, end, row.interval.label, row.step or "", row.region or "", point)
