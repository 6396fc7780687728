"""Find the labels files in a folder, and choose the reader for each."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from stream_svp.errors import InputError
from stream_svp.files import read_text
from svp_trainer.annotations import (
    activitynet,
    boris,
    boris_project,
    elan,
    elan_text,
    frame_labels,
    label_studio,
    sheet,
    tables,
    thumos,
    via,
    webvtt,
    workbook,
)
from svp_trainer.annotations.documents import parse_json
from svp_trainer.annotations.reading import MAX_BYTES, Reading
from svp_trainer.annotations.records import Row

MAX_FILES = 100_000
_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".eaf", ".json", ".boris")


def labels_files(path: Path, reading: Reading) -> list[Path]:
    if of_data_set := frame_labels.files_of(path):
        return of_data_set
    if not path.is_dir() or thumos.class_files(path):
        return [path]
    # Office programs keep lock files beside those that are open.
    visible = sorted(file for file in path.rglob("*") if not file.name.startswith((".", "~$")))
    for file in visible:
        if file.suffix.lower() in workbook.UNREADABLE:
            reading.doubt(f"{file} is not read; if it holds labels, save it as XLSX or CSV")
    files = [file for file in visible if file.suffix.lower() in _SUFFIXES]
    # Beside other labels files, a text file is more likely to be notes.
    texts = (file for file in visible if file.suffix.lower() == ".txt")
    files = files or [file for file in texts if file.name != frame_labels.MAPPING]
    if not 0 < len(files) <= MAX_FILES:
        raise InputError(f"{path} must hold 1 to {MAX_FILES} labels files; it has {len(files)}")
    return files


def rows_of(path: Path, reading: Reading) -> Iterable[Row]:
    if path.is_dir():
        return thumos.rows_of_folder(path, reading)
    if path.suffix.lower() in workbook.SUFFIXES:
        return _table_rows(workbook.grids(path), reading)
    text = read_text(path, MAX_BYTES, "labels file")
    opening = text.lstrip()[:2000]
    if path.suffix.lower() == ".eaf" or opening.startswith(("<?xml", "<ANNOTATION_DOCUMENT")):
        return elan.rows(path, text, reading)
    if path.suffix.lower() in (".json", ".boris") or opening.startswith("{"):
        return _json_rows(path, text, reading)
    if opening.startswith("WEBVTT"):
        return webvtt.rows(path, text, reading)
    if via.is_csv(text):
        return via.csv_rows(path, text, reading)
    grids = tables.text_grids(path, text)
    if thumos.recognises(path, text) and not elan_text.find_export(grids):
        return thumos.rows_of_class(path, reading)
    if frame_labels.recognises(path, text):
        return frame_labels.rows(path, text, reading)
    return _table_rows([grids], reading)


def _json_rows(path: Path, text: str, reading: Reading) -> Iterator[Row]:
    document = parse_json(str(path), text)
    if boris_project.recognises(document):
        return boris_project.rows(path, document, reading)
    if via.recognises(document):
        return via.rows(path, document, reading)
    if label_studio.recognises(document):
        return label_studio.rows(path, document, reading)
    return activitynet.rows(path, document, reading)


def _table_rows(sheets: list[list[tables.Cells]], reading: Reading) -> Iterator[Row]:
    """A text file is one sheet, with a grid for each separator that it might use."""
    plain = sheet.layouts(reading)
    found = [rows for grids in sheets if (rows := _sheet_rows(grids, plain, reading))]
    if not found:
        every_grid = [grid for grids in sheets for grid in grids]
        raise tables.no_header(every_grid, list(plain.values()))
    if len(found) < len(sheets):
        reading.doubt(
            f"{sheets[0][0].path}: left out {len(sheets) - len(found)} sheets with no table"
        )
    for rows in found:
        yield from rows


def _sheet_rows(
    grids: list[tables.Cells], plain: dict[str, tables.Layout], reading: Reading
) -> Iterator[Row] | None:
    table = tables.find_table(grids, boris.LAYOUTS | plain)
    # ELAN's export can pass for a plain table, but its File column names the .eaf, not the video.
    names_video = (
        table and table.header[table.places.get("video", 0)].lower() not in elan_text.FILE_COLUMNS
    )
    if not (table and (names_video or reading.columns)) and (
        export := elan_text.find_export(grids)
    ):
        return elan_text.rows(export, reading)
    if table is None:
        return None
    return sheet.rows(table, reading) if table.layout in plain else boris.rows(table, reading)
