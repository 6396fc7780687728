"""Find the table in a file that a person or a spreadsheet saved."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from stream_svp.errors import InputError
from svp_trainer.annotations.reading import Reading

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 200  # rows
_UNITS = re.compile(r"[\s_(\[]+(s|sec|seconds|ms|msec|milliseconds|frames?|[hms:.]{4,})[)\]]?$")


class Grid(NamedTuple):
    path: Path
    place: str
    """To be followed by a row's number."""
    rows: Callable[[], Iterator[tuple[int, list[str]]]]


class Layout(NamedTuple):
    columns: Mapping[str, Sequence[str]]
    """For each column that is wanted, the names that it may go by, best first."""
    required: Sequence[str]

    def places(self, header: Sequence[str]) -> dict[str, int]:
        spellings = [name.casefold() for name in header]
        keys = [column_key(name) for name in header]
        places = {}
        for column, names in self.columns.items():
            for name in names:
                known, wanted = (keys, column_key(name))
                if name.casefold() in spellings:
                    known, wanted = spellings, name.casefold()
                if wanted in known:
                    places[column] = known.index(wanted)
                    break
        return places


class Table(NamedTuple):
    path: Path
    place: str
    layout: str
    preamble: list[list[str]]
    header: list[str]
    places: dict[str, int]
    body: Iterator[tuple[int, list[str]]]

    def records(self, reading: Reading) -> Iterator[tuple[str, dict[str, str]]]:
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

    def unit(self, column: str) -> str:
        """`s`, `ms` or `frame`, as the column's name says."""
        stated = _UNITS.search(self.header[self.places[column]].casefold())
        unit = stated[1] if stated else "s"
        return "frame" if "frame" in unit else "ms" if unit[:2] in ("ms", "mi") else "s"

    def _is_header(self, cells: list[str]) -> bool:
        """Files that were pasted together repeat it."""
        return all(cells[at : at + 1] == [self.header[at]] for at in self.places.values())


def text_grids(path: Path, text: str) -> list[Grid]:
    return [Grid(path, f"{path}, line", partial(_rows, path, text, each)) for each in _SEPARATORS]


def find_table(grids: Sequence[Grid], layouts: Mapping[str, Layout]) -> Table | None:
    for grid in grids:
        body, preamble = grid.rows(), list[list[str]]()
        for line, cells in _opening(body):
            for name, layout in layouts.items():
                places = layout.places(cells)
                if all(column in places for column in layout.required):
                    _refuse_twins(f"{grid.place} {line}", cells, places)
                    return Table(grid.path, grid.place, name, preamble, cells, places, body)
            preamble.append(cells)
    return None


def no_header(grids: Sequence[Grid], layout: Layout) -> InputError:
    found = [layout.places(cells) for grid in grids for _, cells in _opening(grid.rows())]
    absent = ([name for name in layout.required if name not in own] for own in found)
    missing = min(absent, key=len, default=layout.required)
    return InputError(
        f"{grids[0].path}: no column is named {', '.join(missing)}; "
        f"the table needs a header such as {','.join(layout.required)}, "
        f"or name your own with --column {missing[0]}=NAME"
    )


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """`Start time (s)`, `start_time` and `START-TIME` are one name."""
    return re.sub(r"[\W_]", "", _UNITS.sub("", name[:200].casefold()))


def _opening(rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
    try:
        yield from islice(rows, _HEADER_WITHIN)
    except InputError:  # cut at the wrong separator, perhaps
        return


def _refuse_twins(where: str, header: Sequence[str], places: Mapping[str, int]) -> None:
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
