"""The outbox's file: its tables, its lock, and room that a full disk cannot take away."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from stream_svp.errors import InputError

VERSION = 1
RESERVE_BYTES = 4 * 2**20

_SCHEMA = f"""
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS events (
        id INTEGER PRIMARY KEY AUTOINCREMENT, camera TEXT, body BLOB
    );
    CREATE TABLE IF NOT EXISTS cameras (name TEXT PRIMARY KEY, seq INTEGER, decided_at REAL);
    CREATE TABLE IF NOT EXISTS alerts (id TEXT PRIMARY KEY, camera TEXT, track INTEGER, label TEXT);
    CREATE TABLE IF NOT EXISTS coverage (camera TEXT PRIMARY KEY, ends BLOB, reason TEXT);
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


def open_database(folder: Path) -> sqlite3.Connection:
    path = folder / "outbox.sqlite"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        db = sqlite3.connect(path, timeout=0)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"cannot use the state directory {folder}: {error}") from None
    try:
        db.execute("PRAGMA locking_mode = EXCLUSIVE")  # held until this process ends, however
        if db.execute("PRAGMA user_version").fetchone()[0] <= VERSION:
            # Not WAL: once that has outgrown a full disk, not even a delete can be committed.
            db.execute("PRAGMA journal_mode = PERSIST")
            db.executescript(_SCHEMA)
            _reserve_room(db)
            return db
        problem = f"{path} is from a newer stream-svp; upgrade, or use another state directory"
    except sqlite3.Error as error:
        problem = f"cannot use {path}: {error}"
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            problem = f"another daemon is using {folder}; give each its own state directory"
        elif error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            problem += "; move it away to start afresh, with seq from 1"
    db.close()
    raise InputError(problem)


def _reserve_room(db: sqlite3.Connection) -> None:
    """Leave free pages in the file, and a journal of that size. SQLite reuses both."""
    db.execute("PRAGMA secure_delete = ON")  # so that the delete passes through the journal
    with suppress(sqlite3.OperationalError):  # there is no room even now
        with db:
            db.execute("REPLACE INTO facts VALUES ('reserve', zeroblob(?))", [RESERVE_BYTES])
        with db:
            db.execute("DELETE FROM facts WHERE name = 'reserve'")
    db.execute("PRAGMA secure_delete = OFF")
    with suppress(sqlite3.OperationalError), db:  # if the journal found no room just now
        db.execute("DELETE FROM facts WHERE name = 'reserve'")
