"""The folder that the studio works in. No path from the page is used unless it has passed here."""

import fcntl
import json
import os
import stat
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stream_svp.errors import InputError
from stream_svp.files import replacing
from stream_svp.for_trainer.media import POSE_FILES, has_pose_header
from svp_trainer.annotations.folders import CONTAINERS

RAW_STREAMS = (".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg")
OTHER_VIDEOS = (".m2ts", ".flv", ".wmv", ".asf", ".3gp", ".ogv", ".dav", ".mxf")
CLIP_SUFFIXES = (*CONTAINERS, *OTHER_VIDEOS, *RAW_STREAMS, *POSE_FILES, ".npy")
MAX_FILES = 200_000


class Conflict(InputError):
    """What was to be changed has been changed by someone else meanwhile."""


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._lock = threading.RLock()
        self._is_locked = False

    @property
    def labels(self) -> Path:
        return self.inside("labels.csv")

    @property
    def config(self) -> Path:
        return self.inside("svp.toml")

    @property
    def rate(self) -> float | None:
        """Frames a second of the recordings that have no timestamps."""
        rate: float | None = self.note("rate", None)
        return rate

    def inside(self, name: str | Path) -> Path:
        """The real path. One that leads out of the folder, by `..` or a link, is refused."""
        path = None if "\0" in str(name) else Path(os.path.realpath(self.root / name))
        if path is None or not path.is_relative_to(self.root):
            raise InputError("that file is outside the studio's folder; move it in")
        return path

    def name_of(self, path: Path) -> str:
        return self.inside(path).relative_to(self.root).as_posix()

    def clip(self, name: str) -> Path:
        path = self.inside(name)
        if not (path.is_file() and is_clip(path)):
            raise InputError(f"there is no clip {name}")
        return path

    def files(self) -> Iterator[Path]:
        """Without hidden files and links."""
        count = 0
        for folder, folders, names in os.walk(self.root):
            folders[:] = sorted(name for name in folders if _is_shown(name))
            if (count := count + len(names)) > MAX_FILES:
                raise InputError(f"{self.root} holds over {MAX_FILES} files; use a smaller folder")
            paths = (Path(folder, name) for name in sorted(names) if _is_shown(name))
            yield from (path for path in paths if not path.is_symlink())

    def private(self, name: str) -> Path:
        """A place for what only the studio reads."""
        self.inside(".studio").mkdir(mode=0o700, exist_ok=True)
        path = self.inside(f".studio/{name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def note(self, name: str, default: Any) -> Any:
        """Training reads no note, so one that is missing or damaged costs only a repeated step."""
        try:
            return json.loads(self.inside(f".studio/{name}.json").read_bytes())
        except (OSError, json.JSONDecodeError, UnicodeDecodeError):
            return default

    def save_note(self, name: str, value: Any) -> None:
        save(self.private(f"{name}.json"), json.dumps(value).encode())

    def amend_note(self, name: str, entries: Mapping[str, Any]) -> dict[str, Any]:
        """An entry of None is removed. Returns those that put it back as it was."""
        with self.locked():
            note = self.note(name, {})
            amended = {
                key: value for key, value in {**note, **entries}.items() if value is not None
            }
            self.save_note(name, amended)
        return {key: note.get(key) for key in entries}

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Against other threads, and other studios in this folder. It may be nested."""
        with self._lock:
            if self._is_locked:
                yield
                return
            with self.private("lock").open("w") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                self._is_locked = True
                try:
                    yield
                finally:
                    self._is_locked = False


def is_clip(path: Path) -> bool:
    suffix = path.suffix.lower()
    return has_pose_header(path) if suffix == ".csv" else suffix in CLIP_SUFFIXES


def save(path: Path, data: bytes, new_mode: int | None = None) -> None:
    """Atomically, and with the permissions that the file had."""
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else new_mode
    with replacing(path) as file:
        if mode is not None:
            os.fchmod(file.fileno(), mode)
        file.write(data)


def unused_path(path: Path, is_taken: Callable[[Path], bool] = os.path.lexists) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in range(2, MAX_FILES))
    return next(p for p in numbered if not is_taken(p)) if is_taken(path) else path


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name.isprintable()
