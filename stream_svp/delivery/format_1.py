"""Read the outbox of stream-svp 0.1.0.

It has no checksums, so damage shows only where a row has lost its shape. Rows are told apart by
that shape too, since those that are salvaged come with no table's name.
"""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgpack

from stream_svp.delivery.camera_state import OpenAlert
from stream_svp.delivery.contents import Contents, Waiting
from stream_svp.delivery.database import check_structure, noticing_damage
from stream_svp.delivery.records import DamageError

_COLUMNS = {
    "events": "id, camera, body",
    "cameras": "name, seq, decided_at",
    "alerts": "id, camera, track, label",
    "coverage": "camera, ends, reason",
    "facts": "name, value",
}
_COMMON = {"v", "type", "camera", "seq", "decided_at", "track"}
_FIELDS = {
    "segment": {"label", "step", "start", "end", "distribution"},
    "started": {"id", "label", "start", "confidence"},
    "action": {"id", "label", "start", "end", "confidence", "steps", "end_reason", "model"},
    "withdrawn": {"id", "label", "reason"},
    "gap": {"start", "end", "reason"},
}
_NUMBERS = {"seq", "decided_at", "start", "end", "confidence"}
_TEXTS = {"id", "label", "step", "reason", "end_reason", "model"}
_MAX_SEQ = 2**53


def is_sound(sql: sqlite3.Connection) -> bool:
    """Whether this is a file of format 1 that SQLite can read to its end."""
    try:
        with noticing_damage():
            if sql.execute("PRAGMA user_version").fetchone() != (1,):
                return False
            check_structure(sql)
            for _ in all_rows(sql):
                pass
    except DamageError:
        return False
    return True


def all_rows(sql: sqlite3.Connection) -> Iterator[Sequence[Any]]:
    tables = {name for (name,) in sql.execute("SELECT tbl_name FROM sqlite_master")}
    is_early = tables == {*_COLUMNS, "sqlite_sequence"} - {"coverage"}  # that table came later
    for table, columns in _COLUMNS.items():
        if not (is_early and table == "coverage"):
            yield from sql.execute(f"SELECT {columns} FROM {table}")


class Migration:
    def __init__(self) -> None:
        self.contents = Contents()
        self.unreadable = 0
        self.has_cameras = False
        """Whether the table that holds each camera's `seq` was found."""

    def events(self, rows: Iterable[Sequence[Any]]) -> Iterator[Waiting]:
        """The waiting events. Other rows go into `contents`, which is complete after the last."""
        for row in rows:
            try:
                if waiting := self._read(row):
                    yield waiting
            except (ValueError, TypeError, KeyError):
                self.unreadable += 1
        for state in self.contents.cameras.values():
            state.live = _is_unix_time(state.decided_at)

    def misplaced(self, events: Iterable[Waiting]) -> list[int]:
        """The rows whose `seq` does not fit between their neighbours'. Also notes where each
        camera's queue begins."""
        kept: dict[str, list[tuple[int, int]]] = {name: [] for name in self.contents.cameras}
        rows = []
        for row, event in events:
            earlier, seq = kept[event["camera"]], event["seq"]
            if earlier and seq <= earlier[-1][0]:
                is_last_at_fault = len(earlier) == 1 or seq == earlier[-2][0] + 2
                rows.append(earlier.pop()[1] if is_last_at_fault else row)
                if not is_last_at_fault:
                    continue
            earlier.append((seq, row))
            del earlier[1:-2]  # only the first and the last two matter
        for name, state in self.contents.cameras.items():
            state.removed = kept[name][0][0] - 1 if kept[name] else state.seq
        self.unreadable += len(rows)
        return rows

    def _read(self, row: Sequence[Any]) -> Waiting | None:
        contents = self.contents
        match row:
            case [int(row_id), str(camera), bytes(body)]:
                event = _event(camera, body)
                self._reach(camera, event["seq"], event["decided_at"])
                contents.revision = contents.last_id = max(contents.last_id, row_id)
                return Waiting(row_id, event)
            case [str(camera), int(seq), int(decided_at) | float(decided_at)]:
                self._reach(camera, seq, decided_at)
                self.has_cameras = True
            case [str(key), str(camera), int(track), str(label)]:
                contents.camera(camera).alerts[key] = OpenAlert(track, label)
            case [str(camera), bytes(ends), str() | None as reason]:
                covered = [end if end is None else _number(end) for end in msgpack.unpackb(ends)]
                state = contents.camera(camera)
                state.covered, state.blind_reason = covered, reason
            case ["identity", str(identity)] if identity.isalnum():
                contents.facts["identity"] = msgpack.packb(identity)
            case ["enabled" | "retained" as name, bytes(packed)]:
                contents.facts[name] = msgpack.packb(dict(msgpack.unpackb(packed)))
            case ["reserve", bytes()] | ["events", int()]:  # spare room; SQLite's own counter
                pass
            case _:
                raise ValueError("no table has such a row")
        return None

    def _reach(self, camera: str, seq: int, decided_at: float) -> None:
        if not 0 <= seq < _MAX_SEQ:
            raise ValueError("no camera counts so far")
        state = self.contents.camera(camera)
        if seq >= state.seq:
            state.seq, state.decided_at = seq, _number(decided_at)


def _event(camera: str, body: bytes) -> dict[str, Any]:
    event: dict[str, Any] = dict(msgpack.unpackb(body))
    if event["type"] == "gap":
        event.setdefault("track", None)  # the earliest files lack it
    if event.keys() - {"live"} != _COMMON | _FIELDS[event["type"]]:
        raise ValueError("not the fields of an event")
    for name in _NUMBERS & event.keys():
        _number(event[name])
    texts_are_texts = all(isinstance(event.get(name), str | None) for name in _TEXTS)
    counts_are_counts = isinstance(event["seq"], int) and isinstance(event["track"], int | None)
    if (event["v"], event["camera"]) != (1, camera) or not (texts_are_texts and counts_are_counts):
        raise ValueError("not the values of an event")
    json.dumps(event)  # raises if a nested value has become bytes
    return {**event, "live": _is_unix_time(event["decided_at"])}


def _number(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError("not a time")
    return float(value)


def _is_unix_time(seconds: float) -> bool:
    """Format 1 does not say. No file is 31 years long."""
    return seconds > 1e9
