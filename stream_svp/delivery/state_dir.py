"""The state directory: its lock, and the files that are set aside in it for a person to look at."""

import errno
import fcntl
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from stream_svp.files import sync_folder

KEPT_COPIES = 5
MAX_UNSENT_BYTES = 64 * 2**20


def is_at(descriptor: int, path: Path) -> bool:
    """False once the open file has been deleted or moved, or another has taken its name."""
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except (FileNotFoundError, NotADirectoryError):
        return False


class StateDir:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / "outbox.sqlite"
        self.journal = path / "outbox.recent"
        self.unsent = path / "unsent.jsonl"
        self._lock: int | None = None

    def claim(self) -> None:
        """Create it if it is missing. Raises `BlockingIOError` if another daemon has it."""
        if self._lock is not None and is_at(self._lock, self.path):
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
        for file in (self.database, self.path / f"{self.database.name}-journal", self.journal):
            with suppress(FileNotFoundError), file.open("rb") as opened:
                os.fsync(opened.fileno())
        sync_folder(self.path)

    def set_aside(self, file: Path, why: str) -> Path:
        """Give it a second name, such as outbox.sqlite.damaged-1. The oldest such files go."""
        endings = (path.name.rpartition("-")[2] for path in self.path.glob(f"{file.name}.{why}-*"))
        numbers = sorted(int(ending) for ending in endings if ending.isdecimal())
        for number in numbers[: 1 - KEPT_COPIES]:
            file.with_name(f"{file.name}.{why}-{number}").unlink(missing_ok=True)
        kept = file.with_name(f"{file.name}.{why}-{max(numbers, default=0) + 1}")
        try:
            kept.hardlink_to(file)
        except OSError:  # FAT has no links
            shutil.copyfile(file, kept)
        return kept

    def keep_unsent(self, event: dict[str, Any]) -> None:
        with self.unsent.open("a") as file:
            if file.tell() > MAX_UNSENT_BYTES:
                raise OSError(errno.EFBIG, "it is full")
            print(json.dumps(event), file=file, flush=True)
            os.fsync(file.fileno())
        sync_folder(self.path)
