"""Find the table in a file that a person or a spreadsheet saved."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from stream_svp.errors import InputError
from svp_trainer.annotations.headings import parse_heading
from svp_trainer.annotations.reading import Reading
from svp_trainer.annotations.times import SECONDS

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 200  # rows


class Cells(NamedTuple):
    """A sheet's cells, or a text file's when it is split at one separator."""

    path: Path
    place: str
    """Such as `a.csv, line`. A row's number completes it, in messages."""
    rows: Callable[[], Iterator[tuple[int, list[str]]]]
    separator: str = ""


Record = tuple[str, dict[str, str]]
"""A row's place, for messages, and its cells by column."""


class Layout(NamedTuple):
    columns: Mapping[str, Sequence[str]]
    """For each column that is wanted, the names that it may go by, best first."""
    required: Sequence[str]
    timed: Sequence[str] = ()
    """The columns whose headings may state any unit."""
    usable: Callable[[Sequence[str]], Sequence[str]] = tuple
    """Blanks the headings that must not be taken for wanted columns."""

    def places(self, header: Sequence[str]) -> dict[str, int]:
        header = self.usable(header)
        # Most rows are no header, and this passes over them quickly.
        present = {parse_heading(text).time_name for text in header}
        present |= {text.casefold() for text in header}
        places = {}
        for column, names in self.columns.items():
            likely = (
                name
                for name in names
                if name.casefold() in present or parse_heading(name).time_name in present
            )
            found = (_place_of(name, header, timed=column in self.timed) for name in likely)
            if (place := next((place for place in found if place is not None), None)) is not None:
                places[column] = place
        return places


def _place_of(name: str, header: Sequence[str], timed: bool) -> int | None:
    wanted = parse_heading(name)
    matches = []
    for place, text in enumerate(header):
        heading = parse_heading(text)
        fields = heading.unit.fields if heading.unit else ()
        if text and text.casefold() == name.casefold():
            return place
        if timed:
            same_name = heading.time_name == wanted.time_name
        else:  # `Label(s)`, but not `video_frames`
            same_name = heading.name == wanted.name and fields in ((), SECONDS.fields)
        same_unit = not (fields and wanted.unit) or fields == wanted.unit.fields
        if text and same_name and same_unit:
            # A timestamp is better than a frame number, which needs a rate.
            needs_rate = "frame" in fields or "unknown" in fields
            matches.append((needs_rate, fields in (("h",), ("min",)), place))
    return min(matches)[-1] if matches else None


class Table(NamedTuple):
    path: Path
    place: str
    separator: str
    layout: str
    preamble: list[list[str]]
    header: list[str]
    places: dict[str, int]
    body: Iterator[tuple[int, list[str]]]
    line: int = 1
    """The header's."""

    def records(self, reading: Reading) -> Iterator[Record]:
        """The place and the wanted cells of each row that is not empty."""
        width, names = len(self.header), [name.casefold() for name in self.header]
        for line, cells in self.body:
            where = f"{self.place} {line}"
            if not any(cells) or (cells[0].casefold() == names[0] and self._is_header(cells)):
                continue
            if any(cells[width:]):
                remedy = "name the column, or put quotes round a cell that holds the separator"
                problem = f"{where}: there are more cells than the header has; {remedy}"
                reading.fault(InputError(problem))
                continue
            cells += [""] * (width - len(cells))
            yield where, {name: cells[place] for name, place in self.places.items()}

    def _is_header(self, cells: list[str]) -> bool:
        """Whether this row repeats the header, as in files that were pasted together."""
        return all(cells[at : at + 1] == [self.header[at]] for at in self.places.values())


def text_grids(path: Path, text: str) -> list[Cells]:
    return [
        Cells(path, f"{path}, line", partial(_rows, path, text, separator), separator)
        for separator in _SEPARATORS
    ]


def find_table(grids: Sequence[Cells], layouts: Mapping[str, Layout]) -> Table | None:
    for grid in grids:
        body, preamble = grid.rows(), list[list[str]]()
        for line, cells in opening_rows(body):
            for name, layout in layouts.items():
                places = layout.places(cells)
                if all(column in places for column in layout.required):
                    _refuse_duplicate_headings(f"{grid.place} {line}", layout.usable(cells), places)
                    where = grid.path, grid.place, grid.separator
                    return Table(*where, name, preamble, cells, places, body, line)
            preamble.append(cells)
    return None


def no_header(grids: Sequence[Cells], layouts: Sequence[Layout]) -> InputError:
    """Names what the most promising row lacks."""
    absent = (
        [name for name in layout.required if name not in places]
        for layout in layouts
        for grid in grids
        for _, cells in opening_rows(grid.rows())
        for places in [layout.places(cells)]
    )
    missing = min(absent, key=len, default=layouts[0].required)
    return InputError(
        f"{grids[0].path}: no column is named {', '.join(missing)}; "
        f"the table needs a header such as {','.join(layouts[0].required)}, "
        f"or name your own with --column {missing[0]}=NAME"
    )


def opening_rows(rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
    try:
        yield from islice(rows, _HEADER_WITHIN)
    except InputError:  # cut at the wrong separator, perhaps
        return


def _refuse_duplicate_headings(
    where: str, header: Sequence[str], places: Mapping[str, int]
) -> None:
    names = [name.casefold() for name in header]
    for column, place in places.items():
        if names.count(names[place]) > 1:
            raise InputError(f"{where}: two columns are named {column}")


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; is a quote left open?") from None
