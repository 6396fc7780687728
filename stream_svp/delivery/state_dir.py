"""The state directory: its lock, and the files around the database.

outbox.sqlite, -wal   the database, and SQLite's log of its latest changes
outbox.count          how many events have been numbered. SQLite drops the rest of a damaged log in
                      silence, and this shows that it has. It is never synced, so it can only lag
outbox.reserve        room to give back when the disk is full
unsent.jsonl, *-N     set aside, for a person to look at
"""

import errno
import fcntl
import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from stream_svp.files import sync_folder

KEPT_COPIES = 5
MAX_UNSENT_BYTES = 64 * 2**20
RESERVE_BYTES = 4 * 2**20


class _Version(NamedTuple):
    inode: int
    size: int
    written_ns: int


class StateDir:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / "outbox.sqlite"
        self.old_journal = path / "outbox.recent"
        """Of format 2."""
        self.unsent = path / "unsent.jsonl"
        self._log = path / "outbox.sqlite-wal"
        self._count = path / "outbox.count"
        self._reserve = path / "outbox.reserve"
        self._lock: int | None = None
        self._watched: list[_Version | None] = []

    def claim(self) -> None:
        """Create it if it is missing. Raises `BlockingIOError` if another daemon has it."""
        if (
            self._lock is not None
            and self.path.exists()
            and os.path.samestat(os.fstat(self._lock), self.path.stat())
        ):
            return
        if not self.path.is_dir():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            sync_folder(self.path.parent)
        self.release()
        self._lock = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.release()
            raise BlockingIOError(errno.EAGAIN, "another daemon is using it") from None

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def sync(self) -> None:
        """A killed daemon's last writes can be read, though a power cut could still undo them."""
        for file in (self.database, self._log):
            with suppress(FileNotFoundError), file.open("rb") as opened:
                os.fsync(opened.fileno())
        sync_folder(self.path)

    def watch_database(self) -> None:
        """Call this just before it is opened."""
        self._watched = self._versions()

    def note_own_changes(self) -> None:
        """Call this after each use. Deleting or replacing a file is never one of them."""
        self._watched = [
            now if not before or (now and now.inode == before.inode) else before
            for before, now in zip(self._watched, self._versions(), strict=True)
        ]

    @property
    def is_disturbed(self) -> bool:
        """Whether another program has deleted, replaced or written to the database."""
        return None in self._watched or self._watched != self._versions()

    @property
    def has_our_database(self) -> bool:
        now, before = _version_of(self.database), self._watched[0]
        return bool(now and before and now.inode == before.inode)

    @contextmanager
    def replacing_database(self) -> Iterator[Path]:
        """Gives the path at which to write the new one."""
        new = self.database.with_suffix(".new")
        try:
            yield new
            for ending in ("journal", "wal", "shm"):  # SQLite would apply them to the new file
                Path(f"{self.database}-{ending}").unlink(missing_ok=True)
            new.replace(self.database)
            sync_folder(self.path)
            self.old_journal.unlink(missing_ok=True)
        finally:
            new.unlink(missing_ok=True)

    def set_aside(self, why: str) -> Path | None:
        """Give the database a second name, such as outbox.sqlite.damaged-1. The oldest such go."""
        if not self.database.exists():
            return None
        stem = f"{self.database}.{why}"
        endings = (path.name.rpartition("-")[2] for path in self.path.glob(f"*.sqlite.{why}-*"))
        numbers = sorted(int(ending) for ending in endings if ending.isdecimal())
        for number in numbers[: 1 - KEPT_COPIES]:
            Path(f"{stem}-{number}").unlink(missing_ok=True)
        kept = Path(f"{stem}-{max(numbers, default=0) + 1}")
        try:
            kept.hardlink_to(self.database)
        except OSError:  # FAT has no links
            shutil.copyfile(self.database, kept)
        return kept

    @property
    def numbered(self) -> int:
        """0 if that is not known."""
        with suppress(OSError, ValueError):
            text = self._count.read_bytes()
            number = int(text.split(b" ")[0])
            return number if text == _count_as_text(number) else 0
        return 0

    def note_numbered(self, number: int) -> None:
        """Call this only once the database that counts so far has been synced."""
        with suppress(OSError):
            file = os.open(self._count, os.O_WRONLY | os.O_CREAT, 0o644)
            try:
                os.pwrite(file, _count_as_text(number), 0)
            finally:
                os.close(file)

    def reserve_room(self) -> None:
        """Only once the disk has room to spare, or it would take back what it has given."""
        with suppress(OSError):
            if shutil.disk_usage(self.path).free > 2 * RESERVE_BYTES:
                self._reserve_at_least(RESERVE_BYTES)

    def keep_room_of_log(self) -> None:
        """SQLite deletes its log on closing. On a full disk, the next run could not make one."""
        with suppress(OSError):
            self._reserve_at_least(RESERVE_BYTES // 4)

    def give_back_room(self) -> bool:
        """False if there is none left to give."""
        with suppress(FileNotFoundError):
            self._reserve.unlink()
            return True
        return False

    def keep_unsent(self, event: dict[str, Any]) -> None:
        with self.unsent.open("a") as file:
            if file.tell() > MAX_UNSENT_BYTES:
                raise OSError(errno.EFBIG, "it is full")
            print(json.dumps(event), file=file, flush=True)
            os.fsync(file.fileno())
        sync_folder(self.path)

    def _versions(self) -> list[_Version | None]:
        return [_version_of(self.database), _version_of(self._log)]

    def _reserve_at_least(self, size: int) -> None:
        if not self._reserve.exists() or self._reserve.stat().st_size < size:
            with self._reserve.open("ab") as file:
                os.posix_fallocate(file.fileno(), 0, size)


def _version_of(path: Path) -> _Version | None:
    try:
        facts = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return _Version(facts.st_ino, facts.st_size, facts.st_mtime_ns)


def _count_as_text(number: int) -> bytes:
    digits = b"%020d" % number
    return b"%s %08x\n" % (digits, zlib.crc32(digits))
