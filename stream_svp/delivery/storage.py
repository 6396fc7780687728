"""Keep the outbox's two files true to what is in memory, whatever happens to them.

A change is appended to the journal. When that is full, or a change is rare and precious (a fact,
a new camera), everything moves to the database and a new journal begins. Revisions say which of
the journal's records the database has already, so a crash between those two steps does no harm.

A database that is damaged, deleted or of an older format is never mended in place: a new one is
written beside it, and renamed over it when it is whole.
"""

import logging
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from stream_svp.delivery.camera_state import CameraState
from stream_svp.delivery.contents import Contents, Waiting
from stream_svp.delivery.database import Database
from stream_svp.delivery.journal import Damage, Journal, read_journal
from stream_svp.delivery.losses import Losses, find_holes
from stream_svp.delivery.queue import BATCH, Queue
from stream_svp.delivery.records import DamageError, seal
from stream_svp.delivery.salvage import copy_events, salvage
from stream_svp.delivery.state_dir import StateDir
from stream_svp.files import sync_folder

log = logging.getLogger(__name__)

_SMALLEST_EVENT = 80  # bytes, as a record; every event has more in its field names alone


class Storage:
    def __init__(self, folder: StateDir, losses: Losses) -> None:
        self.rebuilds = 0
        self._folder = folder
        self._losses = losses
        self._new_path = folder.database.with_suffix(".new")
        self._journal: Journal | None = None
        kept, doubts = self._open()
        self._cameras_in_database = set(self.contents.cameras)
        journal_is_damaged, unsure = self._replay_journal(folder.journal)
        if kept or journal_is_damaged:
            holes = find_holes(self.contents, self.queue)
            kept_journal = journal_is_damaged and folder.set_aside(folder.journal, "damaged")
            doubts += self._skip_numbers(unsure)
            losses.report_damage(
                "the outbox was damaged", kept or kept_journal or None, holes, doubts
            )
        self.contents.note_stored(self.contents.cameras)

    def save(self, cameras: set[str], facts: set[str], sync: bool) -> None:
        """Store the queue's changes, and those of these cameras and facts."""
        self.check_files()
        queue, contents = self.queue, self.contents
        is_routine = not facts and cameras <= self._cameras_in_database
        if self._journal and is_routine and len(queue.to_delete) < BATCH:
            records = [waiting.sealed() for waiting in queue.unstored]
            for name in cameras:
                state = contents.cameras[name].to_dict()
                records.append(seal(["camera", contents.next_revision(), state]))
            if not records or self._journal.append(b"".join(records), sync):
                queue.journalled |= {waiting.id: waiting for waiting in queue.unstored}
                queue.unstored.clear()
                contents.note_stored(cameras)
                return
        elif is_routine and not (cameras or queue.unstored or queue.journalled or queue.to_delete):
            self._start_journal()
            return
        self.checkpoint(facts)
        self._start_journal()

    def checkpoint(self, facts: set[str]) -> None:
        """Move everything to the database."""
        self._close_journal()
        self.queue.move_to_database(facts)
        self._cameras_in_database = set(self.contents.cameras)
        self._folder.journal.unlink(missing_ok=True)

    def check_files(self) -> None:
        if not self.queue.database.is_in_place:
            self.rebuild(damage=None)
        self.queue.database.check_if_touched()
        if self._journal and not self._journal.is_in_place:
            self.checkpoint(set())

    def rebuild(self, damage: DamageError | None) -> None:
        """Replace the database of a running daemon."""
        old, folder = self.queue.database, self._folder
        folder.claim()
        self._close_journal()
        try:
            copy_events(old, self._new_path, self.contents)
            kept = None
            if old.is_in_place:
                kept = folder.set_aside(old.path, "damaged")
            elif folder.database.exists():
                folder.set_aside(folder.database, "replaced")
            self._install()
        finally:
            self._new_path.unlink(missing_ok=True)
        before = self.queue.stored
        self.queue.database = _loaded(folder.database)[0]
        self.queue.to_delete.clear()
        self.queue.starts.clear()  # the damage may have hidden rows
        old.close()
        self.rebuilds += 1
        holes = find_holes(self.contents, self.queue) if self.queue.stored < before else []
        if damage or holes:
            self._losses.report_damage("the outbox was damaged", kept, holes, [])
        else:
            log.warning("%s was deleted or replaced; it has been written again", folder.database)

    def close(self) -> None:
        self._close_journal()
        self.queue.database.close()

    def _open(self) -> tuple[Path | None, list[str]]:
        """Returns where a damaged database was put, and the doubts about what it held."""
        path, kept, doubts = self._folder.database, None, []
        try:
            if not path.exists():
                with closing(Database.create(self._new_path)) as new:
                    new.write(Contents())
                self._install()
            try:
                database, self.contents = _loaded(path)
            except DamageError:
                with closing(Database(path)) as old:
                    result = salvage(old, self._new_path)
                if result.damaged:
                    kept, doubts = self._folder.set_aside(path, "damaged"), result.doubts
                self._install()
                database, self.contents = _loaded(path)
        finally:
            self._new_path.unlink(missing_ok=True)
        self.queue = Queue(database, self.contents)
        return kept, doubts

    def _install(self) -> None:
        path = self._folder.database
        for leftover in ("journal", "wal", "shm"):  # SQLite would apply them to the new file
            path.with_name(f"{path.name}-{leftover}").unlink(missing_ok=True)
        self._new_path.replace(path)
        sync_folder(path.parent)

    def _replay_journal(self, path: Path) -> tuple[bool, dict[str, int]]:
        """Returns whether it is damaged, and how many events of each camera that could hide."""
        contents, queue = self.contents, self.queue
        saved, damaged = contents.revision, False
        unsure: dict[str, int] = {}
        for entry in read_journal(path):
            match entry:
                case Damage(size):
                    damaged = True
                    most = size // _SMALLEST_EVENT
                    unsure = {name: unsure.get(name, 0) + most for name in contents.cameras}
                case ["event", revision, name, event] if revision > contents.last_id:
                    queue.journalled[revision] = Waiting(revision, event)
                    before = event["seq"] - 1
                    contents.cameras.setdefault(name, CameraState(name, before, removed=before))
                    contents.cameras[name].follow(event)
                    contents.revision = max(contents.revision, revision)
                    unsure.pop(name, None)
                case ["camera", revision, state] if revision > saved:
                    contents.cameras[state["camera"]] = CameraState.from_dict(state)
                    contents.revision = max(contents.revision, revision)
                    unsure.pop(state["camera"], None)
        for waiting in [*queue.journalled.values()]:
            if contents.has_left(waiting.event):
                del queue.journalled[waiting.id]
        queue.to_delete = queue.database.rows_that_left(contents)
        return damaged, unsure

    def _skip_numbers(self, unsure: dict[str, int]) -> list[str]:
        """A subscriber would drop an event as a repeat if a lost one had had its `seq`."""
        for name, most in unsure.items():
            self.contents.cameras[name].seq += most
        if most := max(unsure.values(), default=0):
            return [f"up to {most} of the last events may be lost, so seq skips that many"]
        return []

    def _start_journal(self) -> None:
        with suppress(OSError):  # on a full disk, the room reserved in the database serves
            self._journal = Journal(self._folder.journal)

    def _close_journal(self) -> None:
        if self._journal:
            self._journal.close()
            self._journal = None


def _loaded(path: Path) -> tuple[Database, Contents]:
    database = Database(path)
    try:
        return database, database.load()
    except (DamageError, sqlite3.Error):
        database.close()
        raise
