"""Print a summary, for a person, a spreadsheet or a program."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from rich.cells import cell_len

from stream_svp.cli.terminal import printable
from stream_svp.files import write_rows
from svp_trainer.summary import Bins, Summary
from svp_trainer.summary.rows import BlindRow, BudgetRow, CycleRow, StepRow
from svp_trainer.summary.timeline import DEVIATION_KINDS

_FIELDS = {
    "budget": BudgetRow._fields[1:],
    "cycles": CycleRow._fields[1:],
    "steps": StepRow._fields[1:],
    "blind": BlindRow._fields[1:],
}
_TITLES = {"budget": "Time budget", "cycles": "Cycles", "steps": "Steps", "blind": "Blind time"}
_OF_GROUPS = ("members", "members_with_bout")
_TEXTS = ("video", "camera", "group", "start", "label", "step", "reason")
_HIDDEN_IF_ZERO = ("group", "cut_short", "abandoned", "blind", "watched", "share", *DEVIATION_KINDS)

TableRow = dict[str, Any]


@dataclass(frozen=True)
class Printer:
    summary: Summary
    bins: Bins
    live: bool
    is_pooled: bool

    def as_json(self, only: str | None) -> None:
        print(json.dumps({name: self._rows(name) for name in ([only] if only else _FIELDS)}))

    def as_csv(self, name: str) -> None:
        write_rows(sys.stdout, [self._columns(name), *(row.values() for row in self._rows(name))])

    def as_text(self, only: str | None) -> None:
        names = [name for name in _FIELDS if getattr(self.summary, name)]
        if not self.summary.steps:  # bouts of behaviour are no cycles
            names = [name for name in names if name != "cycles"]
        print("\n\n".join(map(self._text, [only] if only else names or ["budget"])))

    def _columns(self, name: str) -> list[str]:
        subject = ["group"] if self.is_pooled else ["camera" if self.live else "video", "group"]
        fields = (field for field in _FIELDS[name] if self.is_pooled or field not in _OF_GROUPS)
        return [*subject, "start", "end", *fields]

    def _rows(self, name: str) -> list[TableRow]:
        columns, rows = self._columns(name), []
        for row in getattr(self.summary, name):
            place = {"start": self._moment(row.place.start), "end": self._moment(row.place.end)}
            values = row._asdict() | {"group": row.place.group, columns[0]: row.place.name} | place
            rows.append({column: _rounded(values[column], column) for column in columns})
        return rows

    def _moment(self, seconds: float) -> str | float:
        if not self.live:
            return seconds
        return datetime.fromtimestamp(seconds, self.bins.zone).isoformat(timespec="seconds")

    def _text(self, name: str) -> str:
        rows = self._rows(name)
        if not rows:
            return f"{_TITLES[name]}: none."
        hidden = {"end"} if self.bins.seconds else {"start", "end"}
        hidden |= {key for key in _HIDDEN_IF_ZERO if not any(row.get(key) for row in rows)}
        hidden |= {"deviated"} if all(row.get("deviated") is None for row in rows) else set()
        columns = [column for column in self._columns(name) if column not in hidden]
        cells = [[self._cell(column, row[column]) for column in columns] for row in rows]
        title = _TITLES[name]
        if self.live:
            start, end = min(row["start"] for row in rows), max(row["end"] for row in rows)
            title += f", {_date(start)} to {_date(end)} ({self.bins.zone})" * (name == "budget")
        return "\n".join([title, *_aligned(columns, cells)])

    def _cell(self, column: str, value: Any) -> str:
        if value is None:
            return "-"
        if column == "start" and self.live:
            return _date(value, with_seconds=bool((self.bins.seconds or 0) % 60))
        if column == "start":
            return str(timedelta(seconds=round(value)))
        if column == "share":
            return f"{value:.1%}"
        return _length(value) if isinstance(value, float) else printable(str(value))


def _rounded(value: Any, column: str) -> Any:
    return round(value, 6 if column == "share" else 3) if isinstance(value, float) else value


def _date(iso: str, with_seconds: bool = False) -> str:
    return iso[: 19 if with_seconds else 16].replace("T", " ")


def _length(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _aligned(columns: Sequence[str], rows: list[list[str]]) -> list[str]:
    """Rich's tables would fold names and cut figures to fit, and are slow at thousands of rows."""
    rows = [[column.replace("_", " ") for column in columns], *rows]
    widths = [max(map(cell_len, cells)) for cells in zip(*rows, strict=True)]
    rows.insert(1, ["─" * width for width in widths])

    def padded(column: str, cell: str, width: int) -> str:
        room = " " * (width - cell_len(cell))
        return cell + room if column in _TEXTS else room + cell

    return ["  ".join(map(padded, columns, cells, widths)).rstrip() for cells in rows]
