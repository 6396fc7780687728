"""The waiting events, in order: first the database's, then the journal's, then memory's."""

from collections import deque
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from stream_svp.delivery.contents import Contents, Waiting
from stream_svp.delivery.database import Database

BATCH = 200


class Queue:
    def __init__(self, database: Database, contents: Contents) -> None:
        self.database = database
        self.journalled: dict[int, Waiting] = {}
        self.unstored: deque[Waiting] = deque()
        self.to_delete: set[int] = set()
        """Rows of the database whose events have left."""
        self.starts: dict[str, int] = {}
        """For each camera, an id below which the database has none of its waiting events."""
        self._contents = contents
        self._known_holes: dict[str, int] = {}

    @property
    def stored(self) -> int:
        return self.database.count - len(self.to_delete) + len(self.journalled)

    def __iter__(self) -> Iterator[Waiting]:
        yield from (row for row in self.database.events() if row.id not in self.to_delete)
        yield from self.journalled.values()
        yield from self.unstored

    def append(self, event: dict[str, Any]) -> None:
        self.unstored.append(Waiting(self._contents.next_revision(), event))

    def oldest(self, except_cameras: Collection[str] = (), limit: int = BATCH) -> list[Waiting]:
        """Only those that are on the disk. Raises `DamageError` rather than pass over any."""
        has_rows = self.database.count > len(self.to_delete)
        batch = self._oldest_rows(except_cameras, limit) if has_rows else []
        recent = (w for w in self.journalled.values() if w.event["camera"] not in except_cameras)
        batch = [*batch, *islice(recent, limit)][:limit]
        is_short = not except_cameras and len(batch) < min(limit, self.stored)
        if self._has_new_hole(batch) or is_short:  # a garbled page can hide rows, with no error
            self.database.check()
        return batch

    def remove(self, waiting: Waiting) -> bool:
        """False if it has left already."""
        if self._contents.has_left(waiting.event):
            return False
        self._contents.camera(waiting.event["camera"]).removed = waiting.event["seq"]
        if self.journalled.pop(waiting.id, None) is None:
            self.to_delete.add(waiting.id)
        return True

    def move_to_database(self, facts: set[str]) -> None:
        """In batches, so that a little room on the disk lets a little through."""
        while self.to_delete:  # first and alone, since it makes room on a full disk
            rows = sorted(self.to_delete)[:BATCH]
            self.database.write(self._contents, remove=rows)
            self.to_delete.difference_update(rows)
        while True:
            batch = [*self.journalled.values()][:BATCH] or [*islice(self.unstored, BATCH)]
            self.database.write(self._contents, facts, add=batch)
            facts.clear()
            for waiting in batch:
                if self.journalled.pop(waiting.id, None) is None:
                    self.unstored.popleft()
            if not (self.journalled or self.unstored):
                return

    def _oldest_rows(self, except_cameras: Collection[str], limit: int) -> list[Waiting]:
        """The backlog of a camera that is left out is read through once, and not at every call."""
        wanted = [camera for camera in self._contents.cameras if camera not in except_cameras]
        end = self._contents.last_id + 1
        start = min((self.starts.get(camera, 0) for camera in wanted), default=end)
        rows = self.database.events(
            except_cameras, limit + len(self.to_delete), start if except_cameras else 0
        )
        batch = [row for row in rows if row.id not in self.to_delete]
        for camera in wanted:
            self.starts[camera] = max(self.starts.get(camera, 0), batch[0].id if batch else end)
        return batch

    def _has_new_hole(self, batch: list[Waiting]) -> bool:
        last: dict[str, int] = {}
        found = False
        for waiting in batch:
            camera, seq = waiting.event["camera"], waiting.event["seq"]
            expected = last.get(camera, self._contents.camera(camera).removed) + 1
            if seq != expected and seq > self._known_holes.get(camera, 0):
                self._known_holes[camera], found = seq, True
            last[camera] = seq
        return found
