"""Read all that SQLite can read of an outbox, in any format that was released."""

import sqlite3
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgpack

from stream_svp.delivery.camera_state import CameraState, OpenAlert
from stream_svp.delivery.database import Contents, DamageError, Waiting, noticing_damage, unpack

_Row = TypeVar("_Row")


class Reader:
    """Of format 3. The earlier formats replace its two methods."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self.contents = Contents()
        self.damaged: set[str] = set()
        """The tables that could not be read whole."""
        self._sql = sql

    def read_contents(self) -> None:
        def state(name: str, value: bytes) -> CameraState:
            return CameraState.from_dict(unpack(name, value))

        self.contents.cameras = {found.camera: found for found in self._rows("cameras", state)}
        self.contents.facts = dict(self._rows("facts", lambda name, v: (name, unpack(name, v))))

    def events(self) -> Iterator[Waiting]:
        """Some may come twice, or out of order, or have been delivered."""
        return self._rows("events", lambda row, camera, value: Waiting(row, unpack(camera, value)))

    def _rows(self, table: str, convert: Callable[..., _Row]) -> Iterator[_Row]:
        """If a damaged page stops the reading, it is taken up again from the other end."""
        for order in ("ASC", "DESC"):
            with suppress(DamageError), noticing_damage():
                for row in self._sql.execute(f"SELECT * FROM {table} ORDER BY rowid {order}"):
                    try:
                        yield convert(*row)
                    except (DamageError, ValueError, TypeError, KeyError):
                        self.damaged.add(table)
                return
            self.damaged.add(table)


class Format1(Reader):
    """Of stream-svp 0.1.0."""

    def read_contents(self) -> None:
        cameras = self.contents.cameras

        def read_camera(name: str, seq: int, decided_at: float) -> None:
            cameras[name] = CameraState(name, seq, seq, decided_at, _is_unix_time(decided_at))

        def read_alert(key: str, camera: str, track: int, label: str) -> None:
            cameras[camera].alerts[key] = OpenAlert(track, label)

        def read_coverage(camera: str, ends: bytes, reason: str | None) -> None:
            state = cameras.setdefault(camera, CameraState(camera))
            state.covered, state.blind_reason = msgpack.unpackb(ends), reason

        def read_fact(name: str, value: Any) -> None:
            if name != "reserve":
                self.contents.facts[name] = value if name == "identity" else msgpack.unpackb(value)

        readers: dict[str, Callable[..., None]] = {
            "cameras": read_camera,
            "alerts": read_alert,
            "coverage": read_coverage,
            "facts": read_fact,
        }
        for table, read in readers.items():
            list(self._rows(table, read))
        for _, event in self.events():  # it did not record which had been delivered
            if state := cameras.get(event["camera"]):
                state.removed = min(state.removed, event["seq"] - 1)

    def events(self) -> Iterator[Waiting]:
        def read(row: int, camera: str, body: bytes) -> Waiting:
            event = msgpack.unpackb(body)
            live = _is_unix_time(event["decided_at"])
            return Waiting(
                row, event | {"camera": str(camera), "seq": int(event["seq"]), "live": live}
            )

        return self._rows("events", read)


def _is_unix_time(seconds: float) -> bool:
    """Format 1 does not say. No file is 31 years long."""
    return seconds > 1e9


class Format2(Reader):
    """Of stream-svp 0.2.0. After a kill, its latest changes are in a journal beside it."""

    _RECORD = struct.Struct("<4sII")  # a mark, and the length and CRC-32 of what follows
    _FILLER = b"\xa5"

    def __init__(self, sql: sqlite3.Connection, journal: Path) -> None:
        super().__init__(sql)
        self._journal = journal.read_bytes() if journal.exists() else b""
        self._recent: list[Waiting] = []

    def read_contents(self) -> None:
        rows = self._rows("facts", lambda name, record: name and self._opened(record)[0][2:])
        facts = dict(filter(None, rows))  # a row with no name held spare room
        summary = facts.pop("summary", None)
        self.contents.facts = {name: msgpack.unpackb(value) for name, value in facts.items()}
        if summary is None:
            self.damaged.add("cameras")
            summary = {"cameras": [], "seq_floor": 0, "last_id": 0, "revision": 0}
        self.contents.facts["seq_floor"] = summary["seq_floor"]
        cameras = self.contents.cameras
        cameras |= {state["camera"]: CameraState.from_dict(state) for state in summary["cameras"]}
        for record in self._journalled():
            match record:
                case ["event", revision, name, event] if revision > summary["last_id"]:
                    before = event["seq"] - 1
                    cameras.setdefault(name, CameraState(name, before, before)).follow(event)
                    self._recent.append(Waiting(revision, event))
                case ["camera", revision, state] if revision > summary["revision"]:
                    cameras[state["camera"]] = CameraState.from_dict(state)

    def events(self) -> Iterator[Waiting]:
        yield from self._rows("events", lambda row, _, body: Waiting(row, self._opened(body)[0][3]))
        yield from self._recent

    def _journalled(self) -> Iterator[Any]:
        start = 0
        with suppress(DamageError):
            while True:
                record, start = self._opened(self._journal, start)
                yield record
        if self._journal[start:].strip(self._FILLER):  # numbers may have been given out beyond it
            self.damaged.add("cameras")

    def _opened(self, data: bytes, start: int = 0) -> tuple[Any, int]:
        """The record that begins there, and where it ends."""
        with suppress(struct.error):
            _, length, checksum = self._RECORD.unpack_from(data, start)
            end = start + self._RECORD.size + length
            if (body := data[end - length : end]) and zlib.crc32(body) == checksum:
                return msgpack.unpackb(body), end
        raise DamageError("a checksum is wrong")
