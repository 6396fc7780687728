"""BORIS's exports: aggregated events, and tabular ones whose START and STOP rows make pairs.

Its times are an observation's, which may have an offset and may run through several files.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from stream_svp.errors import InputError
from stream_svp.video import Source, frames_of
from svp_trainer.annotations.folders import Folder
from svp_trainer.annotations.reading import POINTS, Reading
from svp_trainer.annotations.records import Interval, Row, name_key
from svp_trainer.annotations.tables import Layout, Table, column_key
from svp_trainer.annotations.times import TimeReader

_COMMON = {
    "observation": ["observation id"],
    "media": ["media file name", "media file path", "media file", "video", "file"],
    "source": ["source"],
    "lengths": ["media duration"],
    "total": ["total length", "media total length"],
    "offset": ["time offset"],
    "subject": ["subject"],
    "label": ["behavior", "behaviour"],
    "kind": ["status", "behavior type", "event type"],
}
LAYOUTS = {
    "aggregated": Layout(
        _COMMON | {"start": ["start"], "end": ["stop"]},
        ["observation", "subject", "label", "start", "end"],
    ),
    "tabular": Layout(_COMMON | {"time": ["time"]}, ["subject", "label", "time", "kind"]),
}

_LENGTH_SLACK = 1.0  # seconds

Record = tuple[str, dict[str, str]]


class _Media(NamedTuple):
    name: str
    start: float
    end: float
    """In the observation's time."""


def rows(table: Table, reading: Reading) -> Iterator[Row]:
    # Old tabular files say above the table what newer ones repeat in every row.
    above = {column_key(cells[0]): cells[1] for cells in table.preamble if len(cells) > 1}
    players = [cells[1] for cells in table.preamble if cells[:1] == ["Player #1"] and cells[1:]]
    stated = {"source": ";".join(players), "offset": above.get("timeoffset", "")}
    observations: dict[str, list[Record]] = defaultdict(list)
    for where, cells in table.records(reading):
        if cells["label"].strip("-"):
            observations[cells.get("observation", "")].append((where, stated | cells))
        else:
            reading.leave_out(where, "rows with no behaviour")
    folder = Folder(reading.videos or table.path.parent)
    for records in observations.values():
        yield from reading.each(_Observation(records, reading, folder).rows, [()])


class _Observation:
    def __init__(self, records: list[Record], reading: Reading, folder: Folder) -> None:
        self._records = records
        self._where, self._facts = records[0]
        self._reading = reading
        self._folder = folder
        self._times = TimeReader()
        self._under_way: dict[tuple[str, str], tuple[str, float]] = {}
        self._offset = 0.0
        self._media: list[_Media] = []

    def rows(self) -> Iterator[Row]:
        self._offset = TimeReader()(self._where, self._facts["offset"] or "0")
        self._media = self._lay_out_media()
        yield from (Row(self._where, each.name) for each in self._media)
        convert = self._tabular if "time" in self._facts else self._aggregated
        yield from self._reading.each(convert, self._records)
        for (_, label), (where, _) in self._under_way.items():
            self._reading.fault(InputError(f"{where}: this START of {label!r} has no STOP"))

    def _aggregated(self, where: str, cells: dict[str, str]) -> Iterator[Row]:
        if cells.get("kind", "").upper() == "POINT" or cells["start"] == cells["end"]:
            self._reading.leave_out(where, POINTS)
        else:
            start, end = (self._times(where, cells[column]) for column in ("start", "end"))
            yield from self._placed(where, cells["label"], start, end)

    def _tabular(self, where: str, cells: dict[str, str]) -> Iterator[Row]:
        kind, label, time = cells["kind"].upper(), cells["label"], self._times(where, cells["time"])
        key = (name_key(cells["subject"]), name_key(label))
        if kind == "START":
            earlier, self._under_way[key] = self._under_way.get(key), (where, time)
            if earlier:
                raise InputError(f"{earlier[0]}: this START of {label!r} has no STOP")
        elif kind == "STOP":
            if key not in self._under_way:
                raise InputError(f"{where}: this STOP of {label!r} has no START")
            began_where, start = self._under_way.pop(key)
            if start == time:
                self._reading.leave_out(began_where, POINTS)
            else:
                yield from self._placed(began_where, label, start, time)
        elif kind in ("POINT", ""):
            self._reading.leave_out(where, POINTS)
        else:
            raise InputError(f"{where}: the status must be START, STOP or POINT, not {kind[:40]!r}")

    def _placed(self, where: str, label: str, start: float, end: float) -> Iterator[Row]:
        """An event that runs from one file into the next is a row in each."""
        start, end = (round(time - self._offset, 6) for time in (start, end))
        whole = Interval(start, end, label, where=where)
        for name, begins, ends in self._media:
            first, last = max(whole.start, begins) - begins, min(whole.end, ends) - begins
            if last - first > 1e-5:
                part = Interval(round(first, 6), round(last, 6), label, where=where)
                yield Row(where, name, part)

    def _lay_out_media(self) -> list[_Media]:
        names = self._names()
        if not names:
            raise InputError(f"{self._where}: the observation has no media file; was it live?")
        starts = [0.0, *accumulate(self._lengths(names)[:-1])] if names[1:] else [0.0]
        return list(map(_Media, names, starts, [*starts[1:], float("inf")]))

    def _names(self) -> list[str]:
        """The first player's files, in order."""
        _, *players = re.split(r"(?i)player #\d+:", self._facts["source"])
        listed = players[0] if players else self._facts["source"]
        if not listed:
            column = "time" if "time" in self._facts else "start"
            named = [record for record in self._records if record[1].get("media")]
            if len({cells["media"] for _, cells in named}) > 1:
                named.sort(key=lambda record: self._times(record[0], record[1][column]))
            listed = ";".join(dict.fromkeys(cells["media"] for _, cells in named))
        names = (name.strip() for name in re.split("[;|]", listed))
        return [name for name in names if name not in ("", "NA")]

    def _lengths(self, names: list[str]) -> list[float]:
        stated = [each.strip() for each in re.split("[;|]", self._facts.get("lengths", ""))]
        if len(stated) >= len(names):
            return [self._times(self._where, each) for each in stated[: len(names)]]
        problem = (
            f"{self._where}: the observation's times run on through {len(names)} files, "
            f"and the export does not say how long each is"
        )
        try:
            lengths = [_length(self._folder.find(self._where, name)) for name in names]
        except InputError:
            raise InputError(f"{problem}; give their folder with --videos") from None
        total = self._facts.get("total")
        if total and abs(self._times(self._where, total) - sum(lengths)) > _LENGTH_SLACK:
            raise InputError(
                f"{problem}. Those found last {sum(lengths):.1f} s, not {total}; "
                f"export it again with BORIS 8 or later"
            )
        return lengths


def _length(video: Path) -> float:
    """As BORIS counts it, to the last frame's time."""
    return max(frame.time for frame in frames_of(Source(str(video))))
