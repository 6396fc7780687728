"""Observations on disk, keyed by a video's content and by how it was measured."""

import ast
import hashlib
import inspect
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from importlib.metadata import version
from itertools import starmap
from pathlib import Path
from typing import TypeVar

import numpy as np
import platformdirs

from stream_svp.for_trainer.measuring import (
    SECOND_LOOK,
    Blind,
    Features,
    Observations,
    Observer,
    View,
    Watched,
    fetching,
)
from stream_svp.for_trainer.media import frames_of

MAX_BYTES = 20 * 2**30
_INDEX = "index.json"
_IN_USE_FOR = 24 * 3600  # seconds; another run may still be reading a recent entry
_Spell = TypeVar("_Spell", Blind, Watched)


def cache_folder() -> Path:
    chosen = os.environ.get("SVP_CACHE")
    folder = Path(chosen).absolute() if chosen else platformdirs.user_cache_path("stream-svp")
    return folder / "features"


def entry_for(video: Path, features: Features, rate: float | None, view: View | None) -> Path:
    with video.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(repr((features, rate, view)).encode() + measuring_code(type(features).__module__))
    if features.needs_networks and fetching.is_prepared(SECOND_LOOK):
        digest.update(SECOND_LOOK.id.encode())
    return cache_folder() / digest.hexdigest()[:32]


@contextmanager
def storing(
    entry: Path, extras: Mapping[str, str] | None = None
) -> Iterator[Callable[[Observations | Blind | Watched], None]]:
    """Yields what to call with each stretch or spell. The entry appears whole, at last.

    `extras` are further text files for it, by name.
    """
    actors: list[int | None] = []
    blind: list[Blind] = []
    watched: list[Watched] = []

    def store(item: Observations | Blind | Watched) -> None:
        match item:
            case Observations():
                for name in _array_names(item.actor):
                    np.save(folder / f"{len(actors)}-{name}.npy", getattr(item, name))
                actors.append(item.actor)
            case Blind():
                _extend(blind, item)
            case Watched():
                _extend(watched, item)

    with _building(entry) as folder:
        yield store
        index = {"actors": actors, "blind": blind, "watched": watched}
        for name, text in {**(extras or {}), _INDEX: json.dumps(index)}.items():
            (folder / name).write_text(text)


def spells(entry: Path) -> tuple[list[Blind], list[Watched]]:
    index = json.loads((entry / _INDEX).read_text())
    return list(starmap(Blind, index["blind"])), list(starmap(Watched, index["watched"]))


def load(entry: Path) -> list[Observations]:
    """The arrays are mapped, not read, so that hours of footage need little memory.

    Actors' stays are read, since each mapping holds a file open and there may be thousands.
    """
    os.utime(entry)
    stretches = []
    for number, actor in enumerate(json.loads((entry / _INDEX).read_text())["actors"]):
        arrays = {
            name: np.load(entry / f"{number}-{name}.npy", mmap_mode=None if actor else "r")
            for name in _array_names(actor)
        }
        stretches.append(Observations(**arrays, actor=actor))
    return stretches


def _array_names(actor: int | None) -> list[str]:
    return ["times", "values", "descriptors", "offsets", *(["boxes"] if actor else [])]


def _extend(spells: list[_Spell], more: _Spell) -> None:
    if spells and spells[-1].end == more.start:
        spells[-1] = spells[-1]._replace(end=more.end)
    else:
        spells.append(more)


def holds(entry: Path) -> bool:
    """Whether the entry is there and whole. What a crash or a cleaner left of one is removed."""
    with suppress(OSError, ValueError, EOFError):
        load(entry)
        return True
    shutil.rmtree(entry, ignore_errors=True)
    return False


def trim(limit: int = MAX_BYTES) -> None:
    """Remove the entries that were used longest ago, down to the limit."""
    entries = sorted(cache_folder().glob("[0-9a-f]" * 32), key=os.path.getmtime, reverse=True)
    for abandoned in cache_folder().glob("tmp*"):  # by a worker that was killed
        with suppress(OSError):
            if time.time() - abandoned.stat().st_mtime > _IN_USE_FOR:
                shutil.rmtree(abandoned)
    for entry in entries:
        limit -= sum(file.stat().st_size for file in entry.iterdir())
        if limit < 0 and time.time() - entry.stat().st_mtime > _IN_USE_FOR:
            shutil.rmtree(entry, ignore_errors=True)


@contextmanager
def _building(entry: Path) -> Iterator[Path]:
    entry.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
        folder = Path(scratch, "entry")
        folder.mkdir()
        yield folder
        try:
            folder.rename(entry)
        except OSError:
            if not entry.is_dir():  # otherwise another process measured the same video
                raise


@cache
def measuring_code(features_module: str) -> bytes:
    """A digest of the code that measures, so that an upgrade never trains on stale entries."""
    sources = imported_sources([features_module, Observer.__module__, frames_of.__module__])
    digest = hashlib.sha256("".join(sources[module] for module in sorted(sources)).encode())
    digest.update(f"{version('av')} {version('opencv-python-headless')}".encode())
    return digest.digest()


def imported_sources(modules: list[str]) -> dict[str, str]:
    """The source of these modules, and of every runtime module that they import, by name."""
    sources: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = import_module(waiting.pop())
        if module.__name__ not in sources:
            sources[module.__name__] = source = inspect.getsource(module)
            waiting += _runtime_imports(source)
    return sources


def _runtime_imports(source: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("stream_svp"):
            parent = import_module(str(node.module))
            for name in node.names:
                imported = getattr(parent, name.name)
                yield imported.__name__ if inspect.ismodule(imported) else parent.__name__
