"""THUMOS'14: a text file for each class, such as `HighJump_test.txt`, of `video start end`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from stream_svp.errors import InputError
from stream_svp.files import read_text
from svp_trainer.annotations.reading import MAX_BYTES, Reading
from svp_trainer.annotations.records import AMBIGUOUS, Interval, Row
from svp_trainer.annotations.times import TimeReader

_SUBSET = re.compile(r"_(val|validation|test|train)$", re.IGNORECASE)
_LINE = re.compile(r"(\S+)\s+(\d[\d.,:]*)\s+(\d[\d.,:]*)")


def recognises(path: Path, text: str) -> bool:
    lines = (line.strip() for line in text[:2000].splitlines())
    return path.suffix.lower() == ".txt" and any(map(_LINE.fullmatch, lines))


def class_files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.rglob("*.txt")) if _SUBSET.search(path.stem)]


def rows_of_folder(folder: Path, reading: Reading) -> list[Row]:
    return _rows_of_files(class_files(folder), reading)


def rows_of_class(path: Path, reading: Reading) -> list[Row]:
    """One class file's rows, and those of the Ambiguous list beside it, if there is one."""
    wanted = AMBIGUOUS + path.name.removeprefix(_label(path)).lower()
    beside = [sibling for sibling in path.parent.iterdir() if sibling.name.lower() == wanted]
    return _rows_of_files(dict.fromkeys([path, *beside]), reading)


def _label(path: Path) -> str:
    return _SUBSET.sub("", path.stem)


def _rows_of_files(paths: Iterable[Path], reading: Reading) -> list[Row]:
    rows = {path: list(_rows(path, reading)) for path in paths}
    # The Ambiguous list covers every class, so it alone does not put a video in the set.
    listed = {row.video for path in rows if _label(path).lower() != AMBIGUOUS for row in rows[path]}
    return [row for file_rows in rows.values() for row in file_rows if row.video in listed]


def _rows(path: Path, reading: Reading) -> Iterator[Row]:
    label, lines = _label(path), read_text(path, MAX_BYTES, "labels file").splitlines()
    seconds = TimeReader(cell for line in lines for cell in line.split()[1:])

    def convert(number: int, line: str) -> Iterator[Row]:
        where, cells = f"{path}, line {number}", line.split()
        if cells and not cells[0].startswith("#"):
            if len(cells) != 3:
                raise InputError(f"{where}: a THUMOS line is a video, a start and an end")
            start, end = (seconds(where, cell) for cell in cells[1:])
            yield Row(where, cells[0], Interval(start, end, label, where=where))

    return reading.convert_all(convert, enumerate(lines, 1))
