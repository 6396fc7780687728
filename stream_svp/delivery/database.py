"""outbox.sqlite: its tables, its checks, and room that a full disk cannot take away.

Every row holds one record, with its checksum and all that is needed to understand it, so that it
can be salvaged without the tables around it. What is not an event is kept twice, in two tables,
and so on different pages.
"""

import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import starmap
from pathlib import Path
from typing import Self

from stream_svp.delivery.contents import Contents, Waiting
from stream_svp.delivery.records import DamageError, checked_body, seal, unseal
from stream_svp.delivery.state_dir import is_at

VERSION = 2
RESERVE_BYTES = 4 * 2**20
SUMMARY = "summary"

_COPIES = ("facts", "facts_again")
_TABLES = {
    "events": "CREATE TABLE events (id INTEGER PRIMARY KEY, camera TEXT, body BLOB)",
    **{name: f"CREATE TABLE {name} (name TEXT, value BLOB)" for name in _COPIES},
}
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
_BAD_SECTOR = {sqlite3.SQLITE_IOERR_READ, sqlite3.SQLITE_IOERR_CORRUPTFS}


@contextmanager
def noticing_damage() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0)
        if code & 0xFF in _NOT_DAMAGE and code not in _BAD_SECTOR:
            raise
        raise DamageError(str(error)) from None
    except (UnicodeDecodeError, MemoryError):  # from a garbled name, or a garbled length
        raise DamageError("its tables are garbled") from None


class Database:
    def __init__(self, path: Path) -> None:
        """Open a file that exists, whatever its condition."""
        self.path = path
        self.descriptor = os.open(path, os.O_RDWR)
        """Reaches the file even after it has been deleted."""
        self.sql = sqlite3.connect(path, timeout=0)
        self.count = 0
        self._summary = b""
        self._modified = os.fstat(self.descriptor).st_mtime_ns

    @classmethod
    def create(cls, path: Path) -> Self:
        path.unlink(missing_ok=True)
        path.touch()
        database = cls(path)
        try:
            # It gets its real name only when it is whole, so it has nothing to roll back to.
            database.sql.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON; BEGIN;"
                f"{';'.join(_TABLES.values())}; PRAGMA user_version = {VERSION}; COMMIT"
            )
        except sqlite3.Error:
            database.close()
            raise
        return database

    def load(self) -> Contents:
        """Check the whole file, and make it ready for writing."""
        with noticing_damage():
            self.sql.execute("PRAGMA locking_mode = EXCLUSIVE")
            contents, self.count, self._summary = _checked(self.sql)
            if os.pread(self.descriptor, 2, 18) != b"\1\1":  # or SQLite would refuse to write
                raise DamageError("its header is garbled")
            self.sql.execute("PRAGMA journal_mode = PERSIST")
            self.sql.execute("PRAGMA secure_delete = ON")  # or salvage would find old rows
            self._reserve_room()
        self._modified = os.fstat(self.descriptor).st_mtime_ns
        return contents

    @property
    def is_in_place(self) -> bool:
        return is_at(self.descriptor, self.path)

    def check_if_touched(self) -> None:
        """Another program may have written into it."""
        if os.fstat(self.descriptor).st_mtime_ns != self._modified:
            self.check()

    def check(self) -> None:
        """Read it all from the disk, past this connection's cache."""
        address = f"{self.path.absolute().as_uri()}?immutable=1"
        with noticing_damage(), closing(sqlite3.connect(address, uri=True)) as fresh:
            if _checked(fresh)[2] != self._summary:
                raise DamageError("it has been overwritten")
        self._modified = os.fstat(self.descriptor).st_mtime_ns

    def events(
        self, except_cameras: Collection[str] = (), limit: int = -1, start: int = 0
    ) -> Iterator[Waiting]:
        marks = ",".join("?" * len(except_cameras))
        query = (
            f"SELECT * FROM events WHERE id >= ? AND camera NOT IN ({marks}) ORDER BY id LIMIT ?"
        )
        with noticing_damage():
            yield from starmap(_waiting, self.sql.execute(query, [start, *except_cameras, limit]))

    def readable_events(self) -> Iterator[Waiting]:
        """Row by row, so that one that is lost does not hide those behind it.

        The longest come last. SQLite may read them past its cache, and empties that if it fails.
        """
        with suppress(DamageError, sqlite3.Error), noticing_damage():
            for row in self.sql.execute("SELECT id FROM events ORDER BY length(body)"):
                with suppress(DamageError), noticing_damage():
                    found = self.sql.execute("SELECT * FROM events WHERE id = ?", row)
                    yield from starmap(_waiting, found)

    def rows_that_left(self, contents: Contents) -> set[int]:
        """They are each camera's oldest, so a long backlog need not be unpacked."""
        rows, passed = set(), set()
        with noticing_damage():
            for row, camera, body in self.sql.execute("SELECT * FROM events ORDER BY id"):
                if camera not in passed and contents.has_left(_waiting(row, camera, body).event):
                    rows.add(row)
                else:
                    passed.add(camera)
        return rows

    def insert(self, events: Iterable[Waiting]) -> int:
        """Part of the next `write`. Returns how many were new."""
        rows = ((waiting.id, waiting.event["camera"], waiting.sealed()) for waiting in events)
        return self.sql.executemany("INSERT OR IGNORE INTO events VALUES (?, ?, ?)", rows).rowcount

    def write(
        self,
        contents: Contents,
        facts: Collection[str] = (),
        add: Collection[Waiting] = (),
        remove: Collection[int] = (),
    ) -> None:
        """One transaction, with a new summary."""
        revision = contents.next_revision()
        last_id = max([contents.last_id, *(waiting.id for waiting in add)])
        count = self.count + len(add) - len(remove)
        states = contents.states_to_store(add)
        summary = {
            "version": VERSION,
            "revision": revision,
            "last_id": last_id,
            "count": count,
            "seq_floor": contents.seq_floor,
            "cameras": [state.to_dict() for state in states.values()],
            "facts": sorted(contents.facts),
        }
        values = {SUMMARY: summary, **{name: contents.facts[name] for name in facts}}
        rows = {name: seal(["fact", revision, name, value]) for name, value in values.items()}
        try:
            with noticing_damage(), self.sql as sql:
                gone = sql.executemany("DELETE FROM events WHERE id = ?", [[n] for n in remove])
                if gone.rowcount != len(remove) or self.insert(add) != len(add):
                    raise DamageError("its events are not where they were put")
                for table in _COPIES:
                    sql.executemany(f"DELETE FROM {table} WHERE name = ?", [[n] for n in rows])
                    sql.executemany(f"INSERT INTO {table} VALUES (?, ?)", rows.items())
        finally:
            self._modified = os.fstat(self.descriptor).st_mtime_ns
        self.count, self._summary, contents.last_id = count, rows[SUMMARY], last_id
        contents.stored = states

    def close(self) -> None:
        if self.descriptor >= 0:
            self.sql.close()
            os.close(self.descriptor)
            self.descriptor = -1

    def _reserve_room(self) -> None:
        """Leave free pages in the file, and a rollback journal of that size. SQLite reuses both."""
        with suppress(sqlite3.OperationalError):  # there is no room even now
            with self.sql as sql:
                sql.execute("INSERT INTO facts VALUES (NULL, zeroblob(?))", [RESERVE_BYTES])
            with self.sql as sql:
                sql.execute("DELETE FROM facts WHERE name IS NULL")
        self.sql.execute("PRAGMA secure_delete = OFF")
        with suppress(sqlite3.OperationalError), self.sql as sql:  # if the journal found no room
            sql.execute("DELETE FROM facts WHERE name IS NULL")
        self.sql.execute("PRAGMA secure_delete = ON")


def check_structure(sql: sqlite3.Connection) -> None:
    if sql.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise DamageError("its pages do not fit together")


def _checked(sql: sqlite3.Connection) -> tuple[Contents, int, bytes]:
    """The contents, the number of events, and the summary's record."""
    tables = dict(sql.execute("SELECT name, sql FROM sqlite_master"))
    if tables != _TABLES or sql.execute("PRAGMA user_version").fetchone() != (VERSION,):
        raise DamageError("its tables are not those of an outbox")
    check_structure(sql)
    rows, again = (dict(sql.execute(f"SELECT * FROM {t} WHERE name NOT NULL")) for t in _COPIES)
    if rows != again or SUMMARY not in rows:
        raise DamageError("its two copies of the cameras' state differ")
    facts = {name: unseal(record)[-1] for name, record in rows.items()}
    summary = facts.pop(SUMMARY)
    count = 0
    for row, camera, body in sql.execute("SELECT * FROM events"):
        if not checked_body(body).startswith(Waiting.heading(row, camera)):
            raise DamageError("an event is in the wrong row")
        count += 1
    if count != summary["count"]:
        raise DamageError("events are missing")
    return Contents.from_summary(summary, facts), count, rows[SUMMARY]


def _waiting(row: int, camera: str, body: bytes) -> Waiting:
    match unseal(body):
        case ["event", number, name, event] if (number, name) == (row, camera):
            return Waiting(number, event)
    raise DamageError("an event is in the wrong row")
