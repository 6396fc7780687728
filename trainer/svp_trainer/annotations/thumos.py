"""THUMOS'14: a text file for each class, such as `HighJump_test.txt`, of `video start end`."""

import re
from collections.abc import Iterator
from pathlib import Path

from stream_svp.errors import InputError
from stream_svp.files import read_text
from svp_trainer.annotations.records import Interval, Row
from svp_trainer.annotations.times import TimeReader

AMBIGUOUS = "ambiguous"
"""The class of stretches that are neither an action nor background."""

_SUBSET = re.compile(r"_(val|validation|test|train)$", re.IGNORECASE)
_LINE = re.compile(r"(\S+)\s+(\d[\d.,:]*)\s+(\d[\d.,:]*)")


def recognises(path: Path, text: str) -> bool:
    lines = (line.strip() for line in text[:2000].splitlines())
    return path.suffix.lower() == ".txt" and any(map(_LINE.fullmatch, lines))


def rows_of_folder(folder: Path) -> Iterator[Row]:
    files = [path for path in sorted(folder.rglob("*.txt")) if _SUBSET.search(path.stem)]
    if not files:
        raise InputError(
            f"{folder} is a folder with no THUMOS class file, such as HighJump_test.txt; "
            f"name the labels file itself"
        )
    for path in files:
        yield from _rows(path)


def rows_of_class(path: Path) -> Iterator[Row]:
    """With the Ambiguous list that lies beside it, if there is one."""
    yield from _rows(path)
    wanted = AMBIGUOUS + path.name.removeprefix(_label(path)).lower()
    for sibling in path.parent.iterdir():
        if sibling.name.lower() == wanted and sibling != path:
            yield from _rows(sibling)


def _label(path: Path) -> str:
    return _SUBSET.sub("", path.stem)


def _rows(path: Path) -> Iterator[Row]:
    label, seconds = _label(path), TimeReader()
    for number, line in enumerate(read_text(path, 2**26, "labels file").splitlines(), 1):
        where, cells = f"{path}, line {number}", line.split()
        if not cells or cells[0].startswith("#"):
            continue
        if len(cells) != 3:
            raise InputError(f"{where}: a THUMOS line is a video, a start and an end")
        interval = Interval(seconds(where, cells[1]), seconds(where, cells[2]), label, where=where)
        yield Row(where, cells[0], interval, ambiguous=label.lower() == AMBIGUOUS)
