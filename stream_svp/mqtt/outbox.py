"""Events on disk, from when they are decided until the broker has acknowledged them.

Changes gather in memory and are committed together, events with their ledgers, so that a crash
leaves no hole in `seq`. While the disk refuses them they go on gathering, and nothing that has not
been stored is published: its number could be given out again.
"""

import logging
import secrets
import sqlite3
import time
from collections import deque
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import msgpack

from stream_svp.errors import SvpError
from stream_svp.events import Event
from stream_svp.mqtt.database import open_database
from stream_svp.mqtt.ledger import Ledger

log = logging.getLogger(__name__)

CAPACITY = 1_000_000
MAX_UNSTORED = 100_000
NEWS_FOR = 10.0
"""Seconds. An event that has waited longer is history, and must not look like the present."""

_BATCH = 200


class Waiting(NamedTuple):
    id: int
    event: dict[str, Any]


class Outbox:
    """Past its capacity, the oldest events go."""

    def __init__(self, folder: Path, capacity: int = CAPACITY) -> None:
        self.capacity = capacity
        self.dropped = 0
        self.problem: str | None = None
        """Why the last commit failed, if it did."""
        self._db = open_database(folder)
        self._stored: int = self._db.execute("SELECT count(*) FROM events").fetchone()[0]
        self._ledgers = self._read_ledgers()
        self._facts: dict[str, Any] = dict(self._db.execute("SELECT name, value FROM facts"))
        self._unstored: deque[tuple[str, bytes]] = deque()
        self._acknowledged: set[int] = set()
        self._changed_ledgers: set[str] = set()
        self._changed_facts: set[str] = set()
        self._news: dict[tuple[str, int], float] = {}
        self._full = False

        if "identity" not in self._facts:
            self._facts["identity"] = secrets.token_hex(6)
            self._changed_facts.add("identity")
        self.identity: str = self._facts["identity"]
        """Random, and the same for as long as the folder is kept."""
        self.add(event for ledger in self._ledgers.values() for event in ledger.loose_ends())

    @property
    def depth(self) -> int:
        return self._stored + self.unstored - len(self._acknowledged)

    @property
    def unstored(self) -> int:
        return len(self._unstored)

    def ledger(self, camera: str) -> Ledger:
        return self._ledgers.setdefault(camera, Ledger(camera))

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            entry = self.ledger(event.camera).enter(event)
            self._changed_ledgers.add(event.camera)
            self._unstored.append((event.camera, msgpack.packb(entry)))
            self._news[event.camera, entry["seq"]] = time.monotonic()
            if len(self._unstored) > MAX_UNSTORED:
                self._unstored.popleft()
                self.dropped += 1
        self.commit()

    def note_blind(self, camera: str, reason: str) -> None:
        """The first reason stands for the whole gap."""
        if self.ledger(camera).blind_reason is None:
            self.ledger(camera).blind_reason = reason
            self._changed_ledgers.add(camera)
            self.commit()

    def remember(self, name: str, value: Any) -> None:
        if self._facts.get(name) != (packed := msgpack.packb(value)):
            self._facts[name] = packed
            self._changed_facts.add(name)
            self.commit()

    def recall(self, name: str) -> Any:
        return msgpack.unpackb(self._facts[name]) if name in self._facts else None

    def oldest(self, except_cameras: Collection[str] = ()) -> list[Waiting]:
        """The next few stored events, in order."""
        marks = ",".join("?" * len(except_cameras))
        query = f"SELECT id, body FROM events WHERE camera NOT IN ({marks}) ORDER BY id LIMIT ?"
        try:
            rows = self._db.execute(query, [*except_cameras, _BATCH]).fetchall()
        except sqlite3.Error as error:
            raise SvpError(f"cannot read the outbox: {error}") from None
        return [
            Waiting(row, msgpack.unpackb(body))
            for row, body in rows
            if row not in self._acknowledged
        ]

    def acknowledge(self, waiting: Waiting) -> None:
        """It is removed by the next commit. A crash before that only sends it twice."""
        self._acknowledged.add(waiting.id)

    def is_news(self, event: dict[str, Any]) -> bool:
        added = self._news.get((event["camera"], event["seq"]))
        return added is not None and time.monotonic() - added < NEWS_FOR

    def commit(self) -> None:
        """Store what has changed, or keep it for the next call."""
        self._forget_old_news()
        try:
            self._remove_acknowledged()  # first and alone, since it makes room on a full disk
            self._store_changes()
        except sqlite3.Error as error:
            if not self.problem:
                log.error("cannot write to the outbox (%s); holding events in memory", error)
            self.problem = str(error)
        else:
            if self.problem:
                log.info("the outbox can be written again")
            self.problem = None

    def close(self) -> None:
        self.commit()
        if self._unstored:
            log.error("%d events are lost: the outbox could not be written", self.unstored)
        self._db.close()

    def _remove_acknowledged(self) -> None:
        if self._acknowledged:
            rows = [[row] for row in self._acknowledged]
            with self._db:
                removed = self._db.executemany("DELETE FROM events WHERE id = ?", rows).rowcount
            self._stored -= removed
            self._acknowledged.clear()

    def _store_changes(self) -> None:
        """In batches, so that a little room on the disk lets a little through."""
        while self._unstored or self._changed_ledgers or self._changed_facts:
            batch = [self._unstored[n] for n in range(min(len(self._unstored), _BATCH))]
            excess = max(0, self._stored + len(batch) - self.capacity)
            with self._db as db:
                db.executemany("INSERT INTO events VALUES (NULL, ?, ?)", batch)
                oldest = "SELECT id FROM events ORDER BY id LIMIT ?"
                db.execute(f"DELETE FROM events WHERE id IN ({oldest})", [excess])
                facts = [(name, self._facts[name]) for name in self._changed_facts]
                db.executemany("REPLACE INTO facts VALUES (?, ?)", facts)
                for camera in self._changed_ledgers:
                    self._write_ledger(self._ledgers[camera])
            for _ in batch:
                self._unstored.popleft()
            self._changed_ledgers.clear()
            self._changed_facts.clear()
            self._stored += len(batch) - excess
            self.dropped += excess
            if excess and not self._full:
                log.error("the outbox is full at %d events; dropping the oldest", self.capacity)
            self._full = bool(excess) or (self._full and self._stored > self.capacity / 2)

    def _forget_old_news(self) -> None:
        stale = time.monotonic() - NEWS_FOR
        while self._news and self._news[oldest := next(iter(self._news))] < stale:
            del self._news[oldest]

    def _write_ledger(self, ledger: Ledger) -> None:
        db, camera = self._db, ledger.camera
        db.execute("REPLACE INTO cameras VALUES (?, ?, ?)", [camera, ledger.seq, ledger.decided_at])
        coverage = [camera, msgpack.packb(ledger.covered), ledger.blind_reason]
        db.execute("REPLACE INTO coverage VALUES (?, ?, ?)", coverage)
        db.execute("DELETE FROM alerts WHERE camera = ?", [camera])
        alerts = [(alert, camera, *rest) for alert, rest in ledger.alerts.items()]
        db.executemany("REPLACE INTO alerts VALUES (?, ?, ?, ?)", alerts)

    def _read_ledgers(self) -> dict[str, Ledger]:
        ledgers = {row[0]: Ledger(*row) for row in self._db.execute("SELECT * FROM cameras")}
        for ledger in ledgers.values():
            ledger.live = ledger.decided_at > 1e9  # format 1 does not store it
        for camera, ends, reason in self._db.execute("SELECT * FROM coverage"):
            ledgers[camera].covered, ledgers[camera].blind_reason = msgpack.unpackb(ends), reason
        for alert, camera, track, label in self._db.execute("SELECT * FROM alerts"):
            ledgers[camera].alerts[alert] = (track, label)
        return ledgers
