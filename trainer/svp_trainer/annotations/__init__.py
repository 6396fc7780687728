"""Annotation files in, labelled intervals out. Each format has a module that finds its `Row`s."""

from collections.abc import Iterable
from pathlib import Path

from stream_svp.errors import InputError
from stream_svp.files import read_text
from svp_trainer.annotations import (
    activitynet,
    boris,
    elan,
    label_studio,
    sheet,
    tables,
    thumos,
    via,
    workbook,
)
from svp_trainer.annotations.documents import parse_json
from svp_trainer.annotations.gathering import gather, spelled_alike
from svp_trainer.annotations.reading import MAX_BYTES, Reading
from svp_trainer.annotations.records import Annotations, Clip, Interval, Row

__all__ = ["Annotations", "Clip", "Interval", "Reading", "read_annotations"]

MAX_FILES = 100_000
_SUFFIXES = (".csv", ".tsv", ".xlsx", ".eaf", ".json")


def read_annotations(paths: Path | Iterable[Path], reading: Reading | None = None) -> Annotations:
    """Read files of any supported kind, and folders of them."""
    reading = reading or Reading()
    paths = [paths] if isinstance(paths, Path) else list(paths)
    clips: list[Clip] = []
    for path in (file for each in paths for file in _files(each)):
        rows = list(reading.each(_rows, [(path, reading)]))
        clips += gather(path if path.is_dir() else path.parent, rows, reading)
    reading.count_left_out()
    return Annotations(", ".join(map(str, paths)), tuple(spelled_alike(clips, reading)))


def _files(path: Path) -> list[Path]:
    if not path.is_dir() or thumos.class_files(path):
        return [path]
    found = (each for each in path.rglob("*") if each.suffix.lower() in _SUFFIXES)
    # Office programs keep lock files beside those that are open.
    files = sorted(each for each in found if not each.name.startswith((".", "~$")))
    if not 0 < len(files) <= MAX_FILES:
        raise InputError(f"{path} must hold 1 to {MAX_FILES} labels files; it has {len(files)}")
    return files


def _rows(path: Path, reading: Reading) -> Iterable[Row]:
    if path.is_dir():
        return thumos.rows_of_folder(path, reading)
    if path.suffix.lower() in workbook.SUFFIXES:
        return _table_rows(workbook.grids(path), reading)
    text = read_text(path, MAX_BYTES, "labels file")
    opening = text.lstrip()[:2000]
    if path.suffix.lower() == ".eaf" or opening.startswith(("<?xml", "<ANNOTATION_DOCUMENT")):
        return elan.rows(path, text, reading)
    if path.suffix.lower() == ".json" or opening.startswith("{"):
        document = parse_json(str(path), text)
        own = (each for each in (via, label_studio) if each.recognises(document))
        return next(own, activitynet).rows(path, document, reading)  # type: ignore[no-any-return]
    if via.is_csv(text):
        return via.csv_rows(path, text, reading)
    if thumos.recognises(path, text):
        return thumos.rows_of_class(path, reading)
    return _table_rows([tables.text_grids(path, text)], reading)


def _table_rows(sheets: list[list[tables.Grid]], reading: Reading) -> Iterable[Row]:
    """Each sheet comes as the ways in which it might be cut into cells."""
    layouts = {**boris.LAYOUTS, "plain": sheet.layout(reading)}
    found = [table for grids in sheets if (table := tables.find_table(grids, layouts))]
    if not found:
        raise tables.no_header([grid for grids in sheets for grid in grids], layouts["plain"])
    if len(found) < len(sheets):
        reading.doubt(f"{found[0].place}: left out {len(sheets) - len(found)} sheets with no table")
    for table in found:
        yield from (sheet if table.layout == "plain" else boris).rows(table, reading)
