"""XLSX workbooks, as the text that their cells show."""

import io
import warnings
import zipfile
from datetime import datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from stream_svp.errors import InputError
from stream_svp.files import read_limited
from svp_trainer.annotations.reading import MAX_BYTES
from svp_trainer.annotations.tables import Cells

UNREADABLE = (".xls", ".ods", ".numbers")
SUFFIXES = (".xlsx", ".xlsm", *UNREADABLE)
MAX_UNPACKED = 4 * MAX_BYTES
MAX_ROWS = 2**20
MAX_CELLS = 20_000_000


def grids(path: Path) -> list[list[Cells]]:
    if path.suffix.lower() in UNREADABLE:
        raise InputError(f"{path}: this kind of workbook cannot be read; save it as XLSX or CSV")
    file = io.BytesIO(read_limited(path, MAX_BYTES, "labels file"))
    try:
        sheets = _read(file)
    except Exception as error:  # openpyxl passes on whatever a damaged file causes
        raise InputError(f"cannot read {path} as a workbook: {error}") from None
    if not sheets:
        raise InputError(f"the labels file {path} is empty")
    return [
        [Cells(path, f"{path}, sheet {name}, row", rows.__iter__)] for name, rows in sheets.items()
    ]


def _read(file: io.BytesIO) -> dict[str, list[tuple[int, list[str]]]]:
    from openpyxl import load_workbook  # slow to import; it parses with defusedxml

    if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED:
        raise ValueError(f"it unpacks to over {MAX_UNPACKED // 2**20} MiB")
    sheets: dict[str, list[tuple[int, list[str]]]] = {}
    room = MAX_CELLS
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # many programs state them wrongly
            for number, row in enumerate(islice(sheet.iter_rows(), MAX_ROWS), 1):
                if (room := room - len(row) - 1) < 0:
                    raise ValueError(f"it has over {MAX_CELLS} cells")
                if any(cells := [_shown(cell) for cell in row]) and sheet.sheet_state == "visible":
                    sheets.setdefault(sheet.title, []).append((number, cells))
    return sheets


def _shown(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case float():
            return str(int(value)) if value.is_integer() else f"{value:.9f}"
        case time():
            return _clock(datetime.combine(datetime.min, value) - datetime.min, cell.number_format)
        case timedelta():
            return _clock(value, cell.number_format)
    return str(value).strip()


def _clock(span: timedelta, number_format: str) -> str:
    """Excel takes a typed 1:15 for hours and minutes. Read as it is shown, it is 75 s again."""
    minutes, seconds = divmod(round(span.total_seconds(), 6), 60)
    if "s" not in number_format.lower() and not seconds:
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
