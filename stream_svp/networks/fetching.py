"""Fetch, check, prepare and load the networks of the catalogue.

    FOLDER/pose_detection.tflite          the maker's file, unless it is large
    FOLDER/prepared/ID.tflite             what runs
    FOLDER/prepared/ID.sha256             its checksum

The catalogue has the checksum of the maker's file.
Preparing measures a network in floating point, so its last bits depend on the processor. That is
why the catalogue cannot know the second checksum. Any processor can run what another prepared.
"""

import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from stream_svp.errors import SvpError
from stream_svp.files import replacing
from stream_svp.networks.catalogue import FOR_PEOPLE, POSE, Download, Pretrained

if TYPE_CHECKING:
    from stream_svp.networks.inference import Network

log = logging.getLogger(__name__)

FOLDER_VARIABLE = "SVP_NETWORKS"


def usual_folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or _cache_folder())


def fetch(folder: Path | None = None, networks: Sequence[Pretrained] = POSE) -> None:
    """See that the makers' files are in the folder, whole. They are downloaded if they are not."""
    folder = folder or usual_folder()
    for download in dict.fromkeys(network.download for network in networks if network.keeps_file):
        if not _holds(folder, download):
            _fetch(download, folder)


def prepare(folder: Path | None = None, networks: Sequence[Pretrained] = FOR_PEOPLE) -> None:
    """Fetch them, and leave in the folder what runs too, so that nothing need write to it again."""
    folder = folder or usual_folder()
    fetch(folder, networks)
    for network in networks:
        _prepared(network, folder, places=[folder])


def load(network: Pretrained) -> "Network":
    """It is fetched and prepared if need be, and is then in memory once in each process."""
    return _loaded(network, usual_folder())


def is_prepared(network: Pretrained) -> bool:
    """Whether `load` is likely to need no download. It does not read the file."""
    return any(_prepared_path(network, p).exists() for p in (usual_folder(), _cache_folder()))


def preload(networks: Sequence[Pretrained] = POSE) -> None:
    """So that the processes forked from this one share the weights. It never downloads them."""
    for network in networks:
        if _holds(usual_folder(), network.download):
            load(network)


def _cache_folder() -> Path:
    cache_root = os.environ.get("SVP_CACHE") or platformdirs.user_cache_path("stream-svp")
    return Path(cache_root, "networks")


def _holds(folder: Path, download: Download) -> bool:
    return all(_checksum(folder / name) == right for name, right in download.checksums.items())


def _checksum(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _fetch(download: Download, folder: Path) -> None:
    with _copy_of(download, folder) as source:
        folder.mkdir(parents=True, exist_ok=True)
        for name in download.checksums:
            with (source / name).open("rb") as original, replacing(folder / name) as file:
                shutil.copyfileobj(original, file)


@contextmanager
def _copy_of(download: Download, folder: Path) -> Iterator[Path]:
    """A folder that holds its files: the usual one, or a temporary one. They are for `folder`."""
    log.info("Fetching %s (%d MB, once) into %s", download.title, download.megabytes, folder)
    try:
        if _holds(usual_folder(), download):
            yield usual_folder()
            return
        with tempfile.TemporaryDirectory() as scratch:
            download.get(download.checksums, Path(scratch))
            if not _holds(Path(scratch), download):
                raise SvpError("what came does not have the expected checksums")
            yield Path(scratch)
    except SvpError as problem:
        raise SvpError(
            f"cannot fetch {download.title}, and {folder} has no sound copy: {problem}. "
            f"Run `stream-svp fetch FOLDER` on a computer that has one or can fetch one, "
            f"copy the folder here, and set {FOLDER_VARIABLE} to it"
        ) from None
    except OSError as error:
        raise SvpError(
            f"cannot keep {download.title} in {folder}: {error.strerror}; "
            f"set {FOLDER_VARIABLE} to a folder that can be written"
        ) from None


@cache
def _loaded(network: Pretrained, folder: Path) -> "Network":
    from stream_svp.networks.inference import Network  # its library is slow to import

    fetch(folder, [network])
    content = _prepared(network, folder, places=[folder, _cache_folder()])
    with _no_stderr():
        return Network(content)


def _prepared(network: Pretrained, folder: Path, places: Sequence[Path]) -> bytes:
    """From the first place that has it whole. If none has, it goes to the first that takes it."""
    if content := _found(network, places):
        return content
    if network.keeps_file:
        with _no_stderr():
            content = network.prepare(folder / network.file)
    elif not (content := _found(network, [usual_folder(), _cache_folder()])):
        with _copy_of(network.download, folder) as source:
            content = network.prepare(source / network.file)
    for place in places:
        with suppress(OSError):
            _keep(content, _prepared_path(network, place))
            return content
    log.warning(
        "%s is prepared anew at each start, since it cannot be kept in %s; "
        "run `stream-svp fetch FOLDER` where that folder can be written",
        network.name,
        folder,
    )
    return content


def _found(network: Pretrained, places: Sequence[Path]) -> bytes:
    """Empty, unless one of the places has it prepared and whole."""
    for path in (_prepared_path(network, place) for place in places):
        with suppress(OSError):
            content = path.read_bytes()
            if path.with_suffix(".sha256").read_bytes() == _checksum_line(path, content):
                return content
    return b""


def _prepared_path(network: Pretrained, place: Path) -> Path:
    return place / "prepared" / f"{network.id}.tflite"


def _keep(content: bytes, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(content)
    with replacing(path.with_suffix(".sha256")) as file:
        file.write(_checksum_line(path, content))


def _checksum_line(path: Path, content: bytes) -> bytes:
    """As `sha256sum` writes and checks it."""
    return f"{hashlib.sha256(content).hexdigest()}  {path.name}\n".encode()


@contextmanager
def _no_stderr() -> Iterator[None]:
    """LiteRT announces its delegate there, in the middle of a JSON log."""
    kept, handlers = os.dup(2), [*logging.root.handlers]
    for handler in handlers:  # other threads' lines wait, and are not lost
        handler.acquire()
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        for handler in handlers:
            handler.release()
