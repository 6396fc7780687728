"""Change rows of a labels table, and leave every other byte of it as its owner wrote it."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from stream_svp.errors import InputError
from stream_svp.files import decoded, guarded
from svp_trainer.annotations import sheet, tables
from svp_trainer.annotations.headings import parse_heading
from svp_trainer.annotations.reading import Reading
from svp_trainer.annotations.records import Row, name_key
from svp_trainer.annotations.time_columns import column_units, with_clock_parts
from svp_trainer.annotations.times import FRAMES, MILLISECONDS, SECONDS, is_timecode, parse_number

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

    @property
    def key(self) -> "Mark":
        """The same for all the spellings that training takes for one name."""
        return self._replace(label=name_key(self.label), step=name_key(self.step))


@dataclass(eq=False, slots=True)
class Line:
    """One row, which takes several lines of text if a cell does."""

    text: str
    cells: list[str]
    video: str = ""
    mark: Mark | None = None


class Swap(NamedTuple):
    """One row, whole, in place of another. Either may be absent."""

    old: Line | None
    new: Line | None
    header: str
    """That of the table in which they were written."""
    place: int = 0
    """Where a row that takes no other's place goes."""


class StaleSwap(InputError):
    """The row that it was to replace is no longer in the table."""


class EditableTable:
    def __init__(self, path: Path, data: bytes) -> None:
        """Raises `InputError` for a row that training would refuse to read."""
        text, self._encoding = decoded(path, data)
        reading = Reading(keep_going=True)
        table = _table_in(path, text)
        numbered = list(table.body)
        rows = sheet.rows(table._replace(body=iter(numbered)), reading)
        by_place = {row.where: row for row in rows}
        if reading.faults:
            raise InputError(reading.faults[0])

        texts = io.StringIO(text, newline="").readlines()
        starts = [number - 1 for number, _ in numbered] + [len(texts)]
        self._newline = next(iter(re.findall(r"\r\n|\r|\n", text[:10_000])), "\n")
        self._head = "".join(texts[: starts[0]])
        self._lines: list[Line] = []
        self._undo: list[Swap] = []
        self.by_video: dict[str, list[Line]] = defaultdict(list)
        for (number, cells), end in zip(numbered, starts[1:], strict=True):
            line = Line("".join(texts[number - 1 : end]), cells)
            self._lines.append(line)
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
        marks = {found[1] for time in times if (found := re.search(r"\d([.,])\d+( s)?$", time))}
        # A spreadsheet puts semicolons between cells where the comma is the decimal mark.
        uses_commas = "," in marks if marks else self._separator == ";"
        self._decimal_mark = "," if uses_commas and self._separator != "," else "."

    def cell(self, line: Line, column: str) -> str:
        place = self._places.get(column, len(line.cells))
        return line.cells[place] if place < len(line.cells) else ""

    @contextmanager
    def recording(self) -> Iterator[list[Swap]]:
        """Gives a list that, afterwards, holds the swaps that undo what was done meanwhile."""
        self._undo = undo = list[Swap]()
        yield undo
        undo.reverse()
        self._undo = []

    def swap(self, swaps: Sequence[Swap]) -> None:
        lines = defaultdict(list)
        for video in {swap.old.video for swap in swaps if swap.old}:
            for line in self.by_video[video]:
                lines[_said(line)].append(line)
        for old, new, header, place in swaps:
            if not self._heading().startswith(header) or (old and not lines[_said(old)]):
                raise StaleSwap("labels.csv has been changed elsewhere since then")
            if put := self._put(lines[_said(old)].pop() if old else None, new, place):
                lines[_said(put)].append(put)

    def add(self, video: str, mark: Mark | None, note: str = "") -> None:
        """With no mark, the row only lists the video."""
        line, cells = Line("", [], video, mark), {"video": guarded(video), "note": note}
        for column in ("group", "fps"):
            known = (self.cell(other, column) for other in self.by_video[video])
            cells[column] = next(filter(None, known), "") if column in self._places else ""
        line = self._filled(line, cells)
        if mark:
            line = self._filled(line, self._mark_cells(None, mark, cells["fps"]))
        self._put(None, line, len(self._lines))

    def change(self, line: Line, mark: Mark) -> None:
        cells = self._mark_cells(line.mark, mark, self.cell(line, "fps"))
        self._put(line, self._filled(replace(line, mark=mark), cells))

    def move(self, line: Line, video: str) -> None:
        self._put(line, self._filled(replace(line, video=video), {"video": guarded(video)}))

    def remove(self, line: Line) -> None:
        """The video stays listed, and in its group."""
        others = [other for other in self.by_video[line.video] if other is not line]
        group = self.cell(line, "group")
        if not others or (group and not any(self.cell(other, "group") for other in others)):
            self.add(line.video, None)
        self._put(line, None)

    def unlist(self, video: str) -> None:
        for line in list(self.by_video[video]):
            self._put(line, None)

    def to_bytes(self) -> bytes:
        parts = [self._head, *(line.text for line in self._lines)]
        ended = [part if part.endswith(("\n", "\r")) else part + self._newline for part in parts]
        text = "".join(ended)
        try:
            return text.encode(self._encoding)
        except UnicodeEncodeError:  # a new label has a letter that the old encoding lacks
            return text.encode("utf_8_sig")

    def _put(self, line: Line | None, new: Line | None, place: int = 0) -> Line | None:
        """Every change to a row goes through here. Returns the row that now holds `new`."""
        old = line and replace(line)
        if line and not (new and new.video == line.video):
            self.by_video[line.video].remove(line)
        if line and new:
            line.text, line.cells, line.video, line.mark = new.text, new.cells, new.video, new.mark
        elif line:
            del self._lines[place := self._lines.index(line)]
            line = None
        elif new:
            self._lines.insert(place, line := replace(new))
        if line and not (old and old.video == line.video):
            self.by_video[line.video].append(line)
        self._undo.append(Swap(new, old, self._heading(), place))
        return line

    def _heading(self) -> str:
        return self._separator.join(self._header)

    def _mark_cells(self, old: Mark | None, mark: Mark, fps: str) -> dict[str, str]:
        """Only those whose meaning changes."""
        cells = {
            column: guarded(getattr(mark, column))
            for column in ("label", "step", "region")
            if not old or getattr(old, column) != getattr(mark, column)
        }
        if not old or old.start != mark.start:
            cells |= self._time_cells("start", mark.start, fps)
        if self._last == "duration" and (not old or old[:2] != mark[:2]):
            cells |= self._time_cells("duration", mark.end - mark.start, fps)
        elif not old or old.end != mark.end:
            cells |= self._time_cells("end", mark.end, fps)
        if mark.point != (old.point if old else ()):
            texts = [self._number(share) for share in mark.point] or ["", ""]
            cells |= zip(("actor_x", "actor_y"), texts, strict=True)
        return cells

    def _number(self, value: float) -> str:
        return f"{value:.3f}".rstrip("0").rstrip(".").replace(".", self._decimal_mark)

    def _time_cells(self, column: str, seconds: float, fps: str) -> dict[str, str]:
        unit, text = self._units[column], self._number(seconds)
        rate = unit.fields == FRAMES.fields and (unit.frame_rate or parse_number(fps))
        if unit.fields == MILLISECONDS.fields:
            text = str(round(1000 * seconds))
        elif rate and round(round(seconds * rate) / rate, 3) == round(seconds, 3):
            text = str(round(seconds * rate))
        elif unit.fields != SECONDS.fields:
            text += " s"  # which is understood under any heading
        return {column: text, f"{column} h": "", f"{column} min": ""}

    def _filled(self, line: Line, cells: Mapping[str, str]) -> Line:
        for column, text in cells.items():
            if text and column not in self._places:
                self._add_column(column)
        texts = line.cells + [""] * (len(self._header) - len(line.cells))
        for column in cells.keys() & self._places.keys():
            texts[self._places[column]] = cells[column]
        return replace(line, text=_written(texts, self._separator) + self._newline, cells=texts)

    def _add_column(self, column: str) -> None:
        """Other rows may stay shorter than the header."""
        self._places[column] = len(self._header)
        self._header.append(column)
        self._head = self._head.rstrip("\r\n") + self._separator + column + self._newline


class Headings:
    """A table's header, even if its rows cannot be read.

    What `--label-fps` and `--column step=` would say can be written into it, and then holds for
    every command.
    """

    def __init__(self, path: Path, data: bytes) -> None:
        self._text, self._encoding = decoded(path, data)
        self._table = table = _table_in(path, self._text)
        self._body = list(table.body)
        self.of = {column: table.header[place] for column, place in table.places.items()}
        """By the column that each is read as."""

    def may_count_frames(self) -> bool:
        """Whether the times may be frames, at a rate that the table does not give."""
        unit, place = parse_heading(self.of["start"]).unit, self._table.places["start"]
        if "fps" in self.of or (unit and (unit.frame_rate or unit.fields != FRAMES.fields)):
            return False
        texts = [cells[place] for _, cells in self._body if any(cells[place : place + 1])]
        is_whole = bool(texts) and all(map(str.isdigit, texts))
        return bool(unit) or is_whole or any(map(is_timecode, texts))

    def restated(self, notes: Sequence[str], frame_rate: float | None) -> bytes:
        """The file, with these columns passed over, and with times in frames at this rate."""
        header, places = list(self._table.header), self._table.places
        for column in places.keys() & notes:
            header[places[column]] += " (note)"
        for column in places.keys() & {"start", "end", "duration"} if frame_rate else ():
            header[places[column]] += f" (frames at {frame_rate:g} fps)"
        texts = io.StringIO(self._text, newline="").readlines()
        first, last = self._table.line - 1, self._body[0][0] - 1 if self._body else len(texts)
        ending = texts[last - 1][len(texts[last - 1].rstrip("\r\n")) :]
        texts[first:last] = [_written(header, self._table.separator) + ending]
        return "".join(texts).encode(self._encoding)


def _table_in(path: Path, text: str) -> tables.Table:
    grids, layouts = tables.text_grids(path, text), sheet.layouts(Reading())
    if (table := tables.find_table(grids, layouts)) is None:
        raise tables.no_header(grids, list(layouts.values()))
    return table


def _written(cells: Sequence[str], separator: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerow(cells)
    return text.getvalue().removesuffix("\r\n")


def _said(line: Line) -> tuple[tuple[int, str], ...]:
    """The same however its cells are quoted or padded."""
    return tuple((place, cell) for place, cell in enumerate(line.cells) if cell)


def _mark_of(row: Row) -> Mark | None:
    if row.interval is None:
        return None
    start, end = round(row.interval.start, 3), round(row.interval.end, 3)
    point = row.interval.point or ()
    return Mark(start, end, row.interval.label, row.step or "", row.region or "", point)
