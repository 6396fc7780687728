"""history.sqlite: what has happened, for 90 days. Any program may read it while the daemon writes.

It is a file apart from the outbox, which is locked, and is checked whole at each start.
"""

import json
import logging
import math
import shutil
import sqlite3
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from stream_svp.clock import Clock
from stream_svp.delivery import state_dir
from stream_svp.delivery.database import DamageError, noticing_damage
from stream_svp.delivery.recovery import Losses
from stream_svp.errors import SvpError

log = logging.getLogger(__name__)

FILE = "history.sqlite"
VERSION = 1
KEEP_FOR = 90 * 86400.0
MAX_BYTES = 500 * 10**6
"""Past this the oldest actions go, then the oldest gaps, and only then alarms."""
MAX_UNWRITTEN = 20_000
"""Actions and gaps that wait in memory while the disk refuses them."""

_TRIM_EVERY = 600.0  # seconds
_TRIM_ROWS = 5000  # at a time, so that the daemon is never held up for long

_SPAN = "camera TEXT, name TEXT, start REAL, end REAL, seconds REAL, id TEXT"
_ALARM = "rang_at, rings, outcome, told, not_reached, answered_at, answered_by, note"
_TABLES = f"""
    CREATE TABLE alarms ({_SPAN} PRIMARY KEY, {_ALARM});
    CREATE INDEX alarms_by_start ON alarms (start);
    CREATE TABLE actions ({_SPAN}, PRIMARY KEY (start, camera, id)) WITHOUT ROWID;
    CREATE TABLE gaps ({_SPAN}, PRIMARY KEY (start, camera, id)) WITHOUT ROWID;
"""

Kind = Literal["alarm", "action", "gap"]


class Row(NamedTuple):
    """One incident, action or gap. Times are Unix times."""

    kind: Kind
    camera: str
    """Or a region's view."""
    name: str
    """The alarm's name, the action's label or the gap's reason."""
    start: float
    end: float | None
    """None while an incident goes on."""
    seconds: float
    """So far. For `fallen`, this is the time on the floor."""
    id: str = ""
    """Of the action, or of the incident's first alarm."""
    rang_at: float | None = None
    rings: int | None = None
    outcome: str = ""
    """`ringing`, `answered` while its cause lasts, or the `reason` for which it is over."""
    told: tuple[str, ...] = ()
    not_reached: tuple[str, ...] = ()
    answered_at: float | None = None
    answered_by: str = ""
    note: str = ""


@dataclass(frozen=True)
class Query:
    """The alarms and gaps that overlap a time, and the actions that begin in it, by start."""

    start: float = -math.inf
    end: float = math.inf
    cameras: tuple[str, ...] = ()
    """Views. All, if it is empty."""
    kinds: tuple[Kind, ...] = ("alarm",)
    limit: int | None = None
    newest_first: bool = False


class History:
    """The daemon's end. No failure of it stops the daemon."""

    def __init__(self, folder: Path, losses: Losses, clock: Clock) -> None:
        self.problems: list[str] = []
        self._path = folder / FILE
        self._losses = losses
        self._clock = clock
        self._sql: sqlite3.Connection | None = None
        self._inode = 0
        self._unwritten = deque[Row](maxlen=MAX_UNWRITTEN)
        self._unwritten_alarms: Sequence[Row] = ()
        self._may_be_open: Collection[str] | None = None
        self._trim_at = 0.0

    def close_all_but(self, incidents: Collection[str]) -> None:
        """Any other that is open here was lost with the daemon that wrote it."""
        self._may_be_open = list(incidents)

    def write_alarms(self, rows: Sequence[Row]) -> bool:
        """True once they would outlast a power cut, if any of them is over."""
        self._unwritten_alarms = rows
        return self._write(sync=any(row.end is not None for row in rows))

    def add(self, rows: Sequence[Row]) -> None:
        """Actions and gaps. They are not synced, so a power cut can lose the latest."""
        self._unwritten += rows
        if rows and not self.problems:
            self._write()

    def keep_up(self) -> None:
        """Call this about once a second."""
        if self.problems or self._clock.monotonic() >= self._trim_at:
            self._write(trim=True)

    def close(self) -> None:
        if self._sql:
            self._sql.close()
            self._sql = None

    def _write(self, sync: bool = False, trim: bool = False) -> bool:
        """All that waits, since a full disk accepts a transaction that changes nothing."""
        try:
            try:
                self._commit(sync, trim)
            except DamageError:
                self._set_aside()
                self._commit(sync, trim)
        except (OSError, sqlite3.Error, DamageError) as error:
            problems = [f"the history cannot be written: {error}"]
            if not self.problems:
                log.error("%s", *problems)
            self.problems = problems
            return False
        self.problems, self._may_be_open, self._unwritten_alarms = [], None, ()
        self._unwritten.clear()
        return True

    def _commit(self, sync: bool, trim: bool) -> None:
        if shutil.disk_usage(self._path.parent).free < 4 * state_dir.RESERVE_BYTES:
            raise OSError("the disk is nearly full, and the outbox needs the rest")
        with noticing_damage():
            sql = self._connection()
            sql.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
            with sql:
                if self._may_be_open is not None:
                    sql.execute(
                        "UPDATE alarms SET end = start + seconds, outcome = 'crashed' "
                        "WHERE end IS NULL AND id NOT IN (SELECT value FROM json_each(?))",
                        [json.dumps(self._may_be_open)],
                    )
                for row in (*self._unwritten, *self._unwritten_alarms):
                    _insert(sql, row)
                if trim:
                    self._trim(sql)

    def _connection(self) -> sqlite3.Connection:
        with suppress(FileNotFoundError):
            if self._sql and self._path.stat().st_ino == self._inode:
                return self._sql
        self.close()  # it has been deleted or replaced
        sql = sqlite3.connect(self._path, timeout=0)
        try:
            # Small pages spare an SD card, and a reader's long look must not leave a long log.
            sql.executescript("PRAGMA page_size = 1024; PRAGMA journal_size_limit = 2000000")
            sql.execute("PRAGMA journal_mode = WAL")
            if not _version(sql):
                sql.executescript(f"BEGIN; {_TABLES} PRAGMA user_version = {VERSION}; COMMIT")
            self._sql, self._inode = sql, self._path.stat().st_ino
        except BaseException:
            sql.close()
            raise
        return sql

    def _set_aside(self) -> None:
        self.close()
        kept = Path(f"{self._path}.damaged")
        for ending in ("-wal", "-shm"):
            Path(f"{self._path}{ending}").unlink(missing_ok=True)
        self._path.replace(kept)
        text = f"the history was damaged, and starts anew; the damaged file is kept as {kept}"
        self._losses.report(text, kept, 0)

    def _trim(self, sql: sqlite3.Connection) -> None:
        tables, too_old = ("actions", "gaps", "alarms"), self._clock.time() - KEEP_FOR
        counts = [_delete_oldest(sql, table, too_old) for table in tables]
        pages, free, size = (
            sql.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        is_full = (pages - free) * size > MAX_BYTES
        made_room = is_full and any(_delete_oldest(sql, table, math.inf) for table in tables)
        if not made_room and max(counts) < _TRIM_ROWS:
            self._trim_at = self._clock.monotonic() + _TRIM_EVERY


def _insert(sql: sqlite3.Connection, row: Row) -> None:
    values: Sequence[object] = row[1:7]
    if row.kind == "alarm":
        values = [json.dumps(value) if isinstance(value, tuple) else value for value in row[1:]]
    sql.execute(f"REPLACE INTO {row.kind}s VALUES ({', '.join('?' * len(values))})", values)


def _delete_oldest(sql: sqlite3.Connection, table: str, ended_before: float) -> int:
    old = f"FROM {table} WHERE start < :time AND end < :time"
    last = f"SELECT max(start) FROM (SELECT start {old} ORDER BY start LIMIT {_TRIM_ROWS})"
    return sql.execute(f"DELETE {old} AND start <= ({last})", {"time": ended_before}).rowcount


def _version(sql: sqlite3.Connection) -> int:
    version: int = sql.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise OSError("it is from a newer stream-svp; upgrade")
    return version


def read(folder: Path, query: Query) -> Iterator[Row]:
    """Nothing, if no daemon has kept a history in this state directory."""
    path = folder.absolute() / FILE
    try:
        if not path.exists():
            return
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as sql:
            yield from map(_row, sql.execute(*_select(query)) if _version(sql) else ())
    except (OSError, sqlite3.Error, ValueError, TypeError) as error:
        raise SvpError(f"cannot read {path}: {error}") from None


def _select(query: Query) -> tuple[str, dict[str, object]]:
    blanks = ", NULL" * len(_ALARM.split())
    sources = {
        "alarm": "FROM alarms WHERE (end IS NULL OR end > :start OR start >= :start)",
        "action": f"{blanks} FROM actions WHERE start >= :start",
        "gap": f"{blanks} FROM gaps WHERE end > :start",
    }
    cameras = "AND camera IN (SELECT value FROM json_each(:cameras))" if query.cameras else ""
    parts = [
        f"SELECT '{kind}', * {sources[kind]} AND start < :end {cameras}"
        for kind in get_args(Kind)
        if kind in query.kinds
    ]
    order = "DESC" if query.newest_first else "ASC"
    values = vars(query) | {"cameras": json.dumps(query.cameras), "limit": query.limit or -1}
    return f"{' UNION ALL '.join(parts)} ORDER BY start {order} LIMIT :limit", values


def _row(values: tuple[Any, ...]) -> Row:
    if values[0] != "alarm":
        return Row(*values[:7])
    told, not_reached = (tuple(json.loads(names)) for names in values[10:12])
    return Row(*values)._replace(told=told, not_reached=not_reached)
