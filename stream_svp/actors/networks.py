"""Get the pose networks, which are Google's (Apache-2.0) and are not part of this package.

They are two files in one release of the `mediapipe` wheel. pip downloads it, so that the user's own
index and proxy settings apply, but it is never installed.
"""

import hashlib
import logging
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from stream_svp.actors.body import PoseFinder
from stream_svp.errors import SvpError
from stream_svp.files import replacing

if TYPE_CHECKING:
    from stream_svp.actors.pose import Networks

log = logging.getLogger(__name__)

FOLDER_VARIABLE = "SVP_NETWORKS"
PACKAGE = "mediapipe==0.10.14"

_DETECTOR, _LANDMARKS = "pose_detection.tflite", "pose_landmark_full.tflite"
_FILES = {
    _DETECTOR: (
        "pose_detection",
        "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c",
    ),
    _LANDMARKS: (
        "pose_landmark",
        "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
    ),
}
"""Each file's folder in the wheel, and its SHA-256."""
_DOWNLOAD = (
    "download --quiet --no-input --no-deps --disable-pip-version-check --retries 2 "
    "--only-binary :all: --python-version 3.11 --platform manylinux2014_x86_64"
)
_LONGEST_DOWNLOAD = 600  # seconds


def usual_folder() -> Path:
    if chosen := os.environ.get(FOLDER_VARIABLE):
        return Path(chosen)
    return Path(
        os.environ.get("SVP_CACHE") or platformdirs.user_cache_path("stream-svp"), "networks"
    )


def fetch(folder: Path | None = None) -> dict[str, bytes]:
    """The networks by name, from the folder. They are downloaded if they are not there, whole."""
    folder = folder or usual_folder()
    if files := _read(folder):
        return files
    log.info("Fetching the pose networks (36 MB, once) into %s", folder)
    files = _download(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            with replacing(folder / name) as file:
                file.write(content)
    except OSError as error:
        raise SvpError(
            f"cannot keep the pose networks in {folder}: {error.strerror}; "
            f"set {FOLDER_VARIABLE} to a folder that can be written"
        ) from None
    return files


def open_finder() -> PoseFinder:
    from stream_svp.actors.pose import BlazePose  # its library is slow to import

    return BlazePose(_loaded(usual_folder()))


def preload() -> None:
    """So that the processes forked from this one share the weights. It never downloads them."""
    if _read(folder := usual_folder()):
        _loaded(folder)


@cache
def _loaded(folder: Path) -> "Networks":
    from stream_svp.actors.pose import Networks

    files = fetch(folder)
    with _no_stderr():  # LiteRT announces its delegate there, in the middle of a JSON log
        return Networks.of(files[_DETECTOR], files[_LANDMARKS])


def _read(folder: Path) -> dict[str, bytes] | None:
    try:
        files = {name: (folder / name).read_bytes() for name in _FILES}
    except OSError:
        return None
    return files if _are_genuine(files) else None


def _are_genuine(files: dict[str, bytes]) -> bool:
    return all(
        hashlib.sha256(files[name]).hexdigest() == digest for name, (_, digest) in _FILES.items()
    )


def _download(folder: Path) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "pip", *_DOWNLOAD.split(), "--dest", scratch, PACKAGE]
        try:
            # pip's own words are not shown, since an index's URL may hold a password.
            subprocess.run(command, check=True, capture_output=True, timeout=_LONGEST_DOWNLOAD)
            with zipfile.ZipFile(next(Path(scratch).iterdir())) as wheel:
                files = {
                    name: wheel.read(f"mediapipe/modules/{place}/{name}")
                    for name, (place, _) in _FILES.items()
                }
            if _are_genuine(files):
                return files
            problem = "what came does not have the expected checksums"
        except subprocess.SubprocessError:
            problem = f"pip could not download {PACKAGE}"
        except (zipfile.BadZipFile, KeyError):
            problem = "what came is not the expected package"
    raise SvpError(
        f"cannot fetch the pose networks, which are not in {folder}: {problem}. Check the network "
        f"and pip's settings; or run `stream-svp fetch FOLDER` on another computer, copy the "
        f"folder here, and set {FOLDER_VARIABLE} to it"
    )


@contextmanager
def _no_stderr() -> Iterator[None]:
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
