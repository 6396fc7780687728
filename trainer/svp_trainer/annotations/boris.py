"""BORIS's exports: aggregated events, and tabular ones whose START and STOP rows make pairs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from stream_svp.errors import InputError
from svp_trainer.annotations.boris_media import MediaList, measured_lengths
from svp_trainer.annotations.folders import Folder
from svp_trainer.annotations.headings import parse_heading
from svp_trainer.annotations.reading import POINT_EVENTS, Reading
from svp_trainer.annotations.records import Row, name_key
from svp_trainer.annotations.tables import Layout, Record, Table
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
_TIMES = ("start", "end", "time")


def _without_variables(header: Sequence[str]) -> Sequence[str]:
    """The user's independent variables lie between FPS and Subject, and may have any name."""
    names = [parse_heading(text).name for text in header]
    if names[:1] != ["observationid"] or "fps" not in names:
        return header
    first = names.index("fps") + 1
    subjects = (
        at for at in range(first, len(names)) if names[at : at + 2] == ["subject", "behavior"]
    )
    last = max(subjects, default=first)
    return [*header[:first], *[""] * (last - first), *header[last:]]


LAYOUTS = {
    "aggregated": Layout(
        _COMMON | {"start": ["start"], "end": ["stop"]},
        required=["observation", "subject", "label", "start", "end"],
        usable=_without_variables,
    ),
    "tabular": Layout(
        _COMMON | {"time": ["time"]},
        required=["subject", "label", "time", "kind"],
        usable=_without_variables,
    ),
}


def rows(table: Table, reading: Reading) -> Iterator[Row]:
    modifiers = {
        f"modifier {place}": place
        for place, text in enumerate(_without_variables(table.header))
        if re.fullmatch(r"modifiers?\d*", parse_heading(text).name)
    }
    table = table._replace(places=table.places | modifiers)
    # Old tabular files say above the table what newer ones repeat in every row.
    above = [(cells[0].casefold(), cells[1]) for cells in table.preamble if len(cells) > 1]
    stated = {
        "source": ";".join(value for name, value in above if name == "player #1"),
        "offset": next((value for name, value in above if name.startswith("time offset")), ""),
    }
    observations: dict[str, list[Record]] = defaultdict(list)
    for where, cells in table.records(reading):
        if cells["label"].strip("-"):
            cells["modifiers"] = "|".join(cells.pop(column) for column in modifiers)
            observations[cells.get("observation", "")].append((where, stated | cells))
        else:
            reading.leave_out(where, "rows with no behaviour")
    folder = Folder(reading.videos or table.path.parent)
    for records in observations.values():
        yield from reading.convert_all(_Observation(records, reading, folder).rows, [()])


class _Observation:
    def __init__(self, records: list[Record], reading: Reading, folder: Folder) -> None:
        self._records = records
        self._where, self._first_row = records[0]
        self._reading = reading
        self._folder = folder
        self._times = TimeReader(cells.get(name, "") for _, cells in records for name in _TIMES)
        self._started: dict[tuple[str, str], dict[str, tuple[str, float]]] = defaultdict(dict)
        """Place and time of each open START, by subject and label, then by modifiers."""

    def rows(self) -> Iterator[Row]:
        playlist = self._playlist()
        yield from playlist.video_rows(self._where)
        convert = self._tabular if "time" in self._first_row else self._aggregated
        yield from self._reading.convert_all(
            convert, ((playlist, *record) for record in self._records)
        )
        for (_, label), starts in self._started.items():
            for where, _ in starts.values():
                self._reading.fault(InputError(f"{where}: this START of {label!r} has no STOP"))

    def _aggregated(self, playlist: MediaList, where: str, cells: dict[str, str]) -> Iterator[Row]:
        if cells.get("kind", "").upper() == "POINT" or cells["start"] == cells["end"]:
            self._reading.leave_out(where, POINT_EVENTS)
        else:
            start, end = (self._times(where, cells[column]) for column in ("start", "end"))
            yield from playlist.rows(where, cells["label"], start, end)

    def _tabular(self, playlist: MediaList, where: str, cells: dict[str, str]) -> Iterator[Row]:
        kind, label, time = cells["kind"].upper(), cells["label"], self._times(where, cells["time"])
        starts = self._started[name_key(cells["subject"]), name_key(label)]
        modifiers = name_key(cells["modifiers"])
        if kind == "START":
            earlier, starts[modifiers] = starts.get(modifiers), (where, time)
            if earlier:
                raise InputError(f"{earlier[0]}: this START of {label!r} has no STOP")
        elif kind == "STOP":
            if len(starts) == 1:  # a STOP need not repeat the modifiers of the only START
                (modifiers,) = starts
            if modifiers not in starts:
                raise InputError(f"{where}: this STOP of {label!r} has no START")
            start_where, start = starts.pop(modifiers)
            if start == time:
                self._reading.leave_out(start_where, POINT_EVENTS)
            else:
                yield from playlist.rows(start_where, label, start, time)
        elif kind in ("POINT", ""):
            self._reading.leave_out(where, POINT_EVENTS)
        else:
            raise InputError(f"{where}: the status must be START, STOP or POINT, not {kind[:40]!r}")

    def _playlist(self) -> MediaList:
        names = self._names()
        if not names:
            raise InputError(f"{self._where}: the observation has no media file; was it live?")
        offset = self._seconds(self._first_row["offset"] or "0")
        stated = _split_list(self._first_row.get("lengths", ""))
        if len(names) == 1 and (self._first_row["source"] or not self._first_row.get("total")):
            lengths = []
        elif len(stated) >= len(names):
            lengths = [self._seconds(length) for length in stated[: len(names)]]
        else:
            self._reading.use_videos()
            total = (
                self._seconds(self._first_row["total"]) if self._first_row.get("total") else None
            )
            lengths = measured_lengths(self._where, names, total, self._folder)
        return MediaList(names, lengths, offset)

    def _names(self) -> list[str]:
        """The first player's files, in order."""
        _, *players = re.split(r"(?i)player #\d+:", self._first_row["source"])
        listed = players[0] if players else self._first_row["source"]
        if not listed:
            column = "time" if "time" in self._first_row else "start"
            named = [record for record in self._records if record[1].get("media")]
            if len({cells["media"] for _, cells in named}) > 1:
                named.sort(key=lambda record: self._times(record[0], record[1][column]))
            listed = ";".join(dict.fromkeys(cells["media"] for _, cells in named))
        return _split_list(listed)

    def _seconds(self, text: str) -> float:
        """An offset or a length, whose decimal mark may differ from that of the events."""
        return TimeReader([text])(self._where, text)


def _split_list(text: str) -> list[str]:
    items = (item.strip() for item in re.split("[;|]", text))
    return [item for item in items if item not in ("", "NA")]
