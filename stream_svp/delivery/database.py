"""outbox.sqlite: its tables, and the transactions on them.

Each value is MessagePack behind a CRC-32, since SQLite does not notice a changed byte in one.
"""

import shutil
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgpack

from stream_svp.delivery import state_dir
from stream_svp.delivery.camera_state import CameraState

VERSION = 3
TABLES = {
    "events": "CREATE TABLE events (id INTEGER PRIMARY KEY, camera TEXT, value BLOB)",
    "cameras": "CREATE TABLE cameras (name TEXT PRIMARY KEY, value BLOB)",
    "facts": "CREATE TABLE facts (name TEXT PRIMARY KEY, value BLOB)",
}

# Small pages spare an SD card, since a change writes each page that it touches.
_PAGE_BYTES, _LOG_PAGES = 512, 200
# The file may be sound, though it cannot be used just now.
_NOT_DAMAGE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
}
_UNREADABLE = {
    sqlite3.SQLITE_IOERR_READ,
    sqlite3.SQLITE_IOERR_SHORT_READ,
    sqlite3.SQLITE_IOERR_CORRUPTFS,
}


class DamageError(Exception):
    """What was read is not what was written."""


class Waiting(NamedTuple):
    id: int
    """Its place in the queue."""
    event: dict[str, Any]


@dataclass
class Contents:
    """All that the database holds, apart from the events."""

    cameras: dict[str, CameraState] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def numbered(self) -> int:
        """It rises with each event."""
        return sum(state.seq for state in self.cameras.values())

    @property
    def seq_floor(self) -> int:
        """Where a new camera starts counting. Above 0 only after damage."""
        return int(self.facts.get("seq_floor", 0))


class Database:
    def __init__(self, path: Path) -> None:
        """Open a file of any format, in any condition."""
        self._folder = path.parent
        self.sql = sqlite3.connect(path, timeout=0)
        self.sql.execute("PRAGMA locking_mode = EXCLUSIVE")  # so the log needs no shared memory

    def load(self) -> Contents:
        """Check the whole file, and make it ready for writing."""
        sql = self.sql
        with noticing_damage():
            tables = dict(sql.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
            if (self.version, tables) != (VERSION, TABLES):
                raise DamageError("it is not an outbox of this format")
            if sql.execute("PRAGMA journal_mode").fetchone() != ("wal",) or not self.is_intact:
                raise DamageError("its pages do not fit together")
            for camera, value in sql.execute("SELECT camera, value FROM events"):
                _checked(camera, value)
            sql.execute(f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}")
            states, facts = (
                sql.execute(f"SELECT * FROM {table}") for table in ("cameras", "facts")
            )
            return Contents(
                {name: CameraState.from_dict(unpack(name, value)) for name, value in states},
                {name: unpack(name, value) for name, value in facts},
            )

    @property
    def version(self) -> int:
        return int(self._one("PRAGMA user_version"))

    @property
    def is_intact(self) -> bool:
        return bool(self._one("PRAGMA integrity_check(1)") == "ok")

    def count(self) -> int:
        return int(self._one("SELECT count(*) FROM events"))

    def last_id(self) -> int:
        return int(self._one("SELECT max(id) FROM events") or 0)

    def events(
        self, except_cameras: Collection[str] = (), first_id: int = 0, limit: int = -1
    ) -> Iterator[Waiting]:
        query = (
            "SELECT id, camera, value FROM events WHERE id >= ? "
            f"AND camera NOT IN ({','.join('?' * len(except_cameras))}) ORDER BY id LIMIT ?"
        )
        with noticing_damage():
            for row, camera, value in self.sql.execute(query, [first_id, *except_cameras, limit]):
                yield Waiting(row, unpack(camera, value))

    def write(
        self,
        changed: Contents,
        add: Iterable[Waiting] = (),
        remove: Collection[int] = (),
        sync: bool = True,
    ) -> None:
        """In one transaction."""
        with noticing_damage():
            self.sql.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
            self._limit_growth()
            with self.sql as sql:
                gone = sql.executemany("DELETE FROM events WHERE id = ?", [[n] for n in remove])
                if gone.rowcount != len(remove):
                    raise DamageError("its events are not where they were put")
                _insert(sql, add)
                _update(sql, changed)

    def take_room(self) -> None:
        """Grow the file and its log, before whatever filled the disk takes that room too.

        SQLite shrinks neither, and uses both again.
        """
        size = state_dir.RESERVE_BYTES // 4
        with suppress(sqlite3.OperationalError):
            self.sql.execute("PRAGMA wal_checkpoint")
            self._limit_growth()
            with self.sql as sql:
                sql.execute("INSERT INTO facts VALUES (NULL, zeroblob(?))", [size])
                sql.execute("DELETE FROM facts WHERE name IS NULL")
            self.sql.execute("PRAGMA wal_checkpoint")

    def close(self) -> None:
        self.sql.close()

    def _limit_growth(self) -> None:
        """If it filled the disk, its log could not be emptied, and nothing could be deleted."""
        spare = max(shutil.disk_usage(self._folder).free - state_dir.RESERVE_BYTES // 2, 0)
        pages = self._one("PRAGMA page_count") + spare // _PAGE_BYTES
        self.sql.execute(f"PRAGMA max_page_count = {min(pages, 2**31 - 1)}")

    def _one(self, query: str, *values: object) -> Any:
        with noticing_damage():
            return self.sql.execute(query, values).fetchone()[0]


def create(path: Path, contents: Contents, events: Iterable[Waiting]) -> None:
    """An event whose id comes again is passed over."""
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as sql:
        # It gets its real name only when it is whole, so it has nothing to roll back to.
        sql.executescript(
            f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA journal_mode = OFF; "
            f"PRAGMA user_version = {VERSION}; {';'.join(TABLES.values())}"
        )
        with sql:
            _insert(sql, events, "OR IGNORE")
            _update(sql, contents)
        sql.execute("PRAGMA journal_mode = WAL")


def _insert(sql: sqlite3.Connection, events: Iterable[Waiting], on_conflict: str = "") -> None:
    rows = ((row, event["camera"], pack(event["camera"], event)) for row, event in events)
    sql.executemany(f"INSERT {on_conflict} INTO events VALUES (?, ?, ?)", rows)


def _update(sql: sqlite3.Connection, changed: Contents) -> None:
    states = {name: state.to_dict() for name, state in changed.cameras.items()}
    tables: dict[str, Mapping[str, Any]] = {"cameras": states, "facts": changed.facts}
    for table, values in tables.items():
        sql.executemany(
            f"INSERT INTO {table} VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            [(name, pack(name, value)) for name, value in values.items() if value is not None],
        )
    forgotten = [[name] for name, value in changed.facts.items() if value is None]
    sql.executemany("DELETE FROM facts WHERE name = ?", forgotten)


def pack(name: str, value: object) -> bytes:
    body: bytes = msgpack.packb(value)
    return _checksum(name, body) + body


def unpack(name: object, packed: object) -> Any:
    return msgpack.unpackb(_checked(name, packed))


def _checked(name: object, packed: object) -> bytes:
    if isinstance(name, str) and isinstance(packed, bytes):
        checksum, body = packed[:4], packed[4:]
        if _checksum(name, body) == checksum:
            return body
    raise DamageError("a checksum is wrong")


def _checksum(name: str, body: bytes) -> bytes:
    """It covers the name of the row too."""
    return zlib.crc32(name.encode() + body).to_bytes(4)


@contextmanager
def noticing_damage() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0)
        if code & 0xFF in _NOT_DAMAGE and code not in _UNREADABLE:
            raise
        raise DamageError(str(error)) from None
    except (UnicodeDecodeError, MemoryError):  # from a garbled name, or a garbled length
        raise DamageError("its tables are garbled") from None
