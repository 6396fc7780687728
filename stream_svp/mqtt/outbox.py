"""Events on disk, from when they are decided until the broker has acknowledged them."""

import logging
import secrets
import sqlite3
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import msgpack

from stream_svp.errors import InputError
from stream_svp.events import Action, Event, Started, Withdrawn

log = logging.getLogger(__name__)

VERSION = 1
CAPACITY = 1_000_000

_SCHEMA = f"""
    BEGIN;
    CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, camera TEXT, body BLOB);
    CREATE TABLE cameras (name TEXT PRIMARY KEY, seq INTEGER, decided_at REAL);
    CREATE TABLE alerts (id TEXT PRIMARY KEY, camera TEXT, track INTEGER, label TEXT);
    CREATE TABLE facts (name TEXT PRIMARY KEY, value);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


class Waiting(NamedTuple):
    id: int
    event: dict[str, Any]


class Outbox:
    """A queue in SQLite that also keeps each camera's `seq`. Past capacity, the oldest go."""

    def __init__(self, folder: Path, capacity: int = CAPACITY) -> None:
        self._capacity = capacity
        self._db = _open(folder)
        self.depth: int = self._db.execute("SELECT count(*) FROM events").fetchone()[0]
        self.dropped = 0
        with self._db:
            self._db.execute(
                "INSERT OR IGNORE INTO facts VALUES ('identity', ?)", [secrets.token_hex(6)]
            )
        query = "SELECT value FROM facts WHERE name = 'identity'"
        self.identity: str = self._db.execute(query).fetchone()[0]
        """Random, and the same for as long as the folder is kept."""
        self._withdraw_orphans()

    def add(self, events: Iterable[Event]) -> None:
        """Number and store events in one transaction, so that a crash leaves no hole in `seq`."""
        added = 0
        with self._db:
            for event in events:
                (seq,) = self._db.execute(
                    "INSERT INTO cameras VALUES (:name, 1, :time) "
                    "ON CONFLICT DO UPDATE SET seq = seq + 1, decided_at = :time RETURNING seq",
                    {"name": event.camera, "time": event.decided_at},
                ).fetchone()
                body = msgpack.packb(event.to_dict() | {"seq": seq})
                self._db.execute("INSERT INTO events VALUES (NULL, ?, ?)", [event.camera, body])
                self._track_alerts(event)
                added += 1
            excess = max(0, self.depth + added - self._capacity)
            self._db.execute(
                "DELETE FROM events WHERE id IN (SELECT id FROM events ORDER BY id LIMIT ?)",
                [excess],
            )
        if excess and not self.dropped:
            log.error("the outbox is full at %d events; dropping the oldest", self._capacity)
        self.depth += added - excess
        self.dropped += excess

    def oldest(self, except_cameras: Collection[str] = ()) -> Waiting | None:
        marks = ",".join("?" * len(except_cameras))
        row = self._db.execute(
            f"SELECT id, body FROM events WHERE camera NOT IN ({marks}) ORDER BY id LIMIT 1",
            list(except_cameras),
        ).fetchone()
        return Waiting(row[0], msgpack.unpackb(row[1])) if row else None

    def remove(self, waiting: Waiting) -> None:
        with self._db:
            gone = self._db.execute("DELETE FROM events WHERE id = ?", [waiting.id]).rowcount
        self.depth -= gone

    def is_open(self, alert: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM alerts WHERE id = ?", [alert]).fetchone())

    def close(self) -> None:
        self._db.close()

    def _track_alerts(self, event: Event) -> None:
        if isinstance(event, Started):
            row = [event.id, event.camera, event.track, event.label]
            self._db.execute("INSERT OR REPLACE INTO alerts VALUES (?, ?, ?, ?)", row)
        elif isinstance(event, Action | Withdrawn):
            self._db.execute("DELETE FROM alerts WHERE id = ?", [event.id])

    def _withdraw_orphans(self) -> None:
        """A daemon that was killed could not close its alerts, and subscribers wait for that."""
        query = (
            "SELECT id, camera, track, label, decided_at FROM alerts JOIN cameras ON camera = name"
        )
        self.add(
            Withdrawn(camera=camera, seq=0, decided_at=time, track=track, id=alert, label=label)
            for alert, camera, track, label, time in self._db.execute(query).fetchall()
        )


def _open(folder: Path) -> sqlite3.Connection:
    path = folder / "outbox.sqlite"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        db = sqlite3.connect(path, timeout=0)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"cannot use the state directory {folder}: {error}") from None
    try:
        db.execute("PRAGMA locking_mode = EXCLUSIVE")  # held until this process ends, however
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version <= VERSION:
            db.execute("PRAGMA journal_mode = WAL")
            db.executescript(_SCHEMA if version == 0 else "BEGIN EXCLUSIVE; COMMIT")
            return db
        problem = f"{path} is from a newer stream-svp; upgrade, or use another state directory"
    except sqlite3.Error as error:
        problem = f"cannot use {path}: {error}"
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            problem = f"another daemon is using {folder}; give each its own --state-dir"
    db.close()
    raise InputError(problem)
