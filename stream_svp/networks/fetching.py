"""Get the pose networks, which are Google's (Apache-2.0) and are not part of this package.

They are two files in the older `mediapipe` wheels. Google deletes old releases, so any that holds
them will do. pip downloads it, so that the user's own index and proxy settings apply, but it is
never installed.
"""

import hashlib
import logging
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from stream_svp.errors import SvpError
from stream_svp.features.people.body import PoseFinder
from stream_svp.files import replacing

if TYPE_CHECKING:
    from stream_svp.features.people.pose import Networks

log = logging.getLogger(__name__)

FOLDER_VARIABLE = "SVP_NETWORKS"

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
_FIRST_WITHOUT = "0.10.30"
_MAX_RELEASES = 3  # to look into
_DOWNLOAD = (
    "download --quiet --no-input --no-deps --disable-pip-version-check --retries 2 "
    "--only-binary :all: --python-version 3.11 "
    "--platform manylinux2014_x86_64 --platform manylinux_2_28_x86_64"
)
_LONGEST_DOWNLOAD = 600  # seconds
_NO_RELEASE = "the package index no longer has a release of mediapipe that holds them"
_CAUSES = {
    "No module named pip": "pip is not installed",
    "No space left": "the folder for temporary files is full",
    "CERTIFICATE_VERIFY_FAILED|certificate verif": "pip distrusts the package index's certificate",
    r"\b40[13]\b (Client )?Error|HTTP error 40[13]": "the package index refused pip's login",
    "Retrying|timed out": "the package index could not be reached; check the network and the proxy",
    "from versions: none": "the package index offers no mediapipe at all; check pip's settings",
    "from versions: ": _NO_RELEASE,
}
"""By what pip says. Its own words are not shown, since an index's URL may hold a password."""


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
    try:
        files = _read(usual_folder()) or _download()
    except SvpError as problem:
        raise SvpError(
            f"cannot fetch the pose networks, which are missing or damaged in {folder}: {problem}. "
            f"If another computer has them or can fetch them, run `stream-svp fetch FOLDER` "
            f"there, copy the folder here, and set {FOLDER_VARIABLE} to it"
        ) from None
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
    from stream_svp.features.people.pose import BlazePose  # its library is slow to import

    return BlazePose(_loaded(usual_folder()))


def preload() -> None:
    """So that the processes forked from this one share the weights. It never downloads them."""
    if _read(folder := usual_folder()):
        _loaded(folder)


@cache
def _loaded(folder: Path) -> "Networks":
    from stream_svp.features.people.pose import Networks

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


def _download() -> dict[str, bytes]:
    """From the newest release that holds them."""
    tried: list[str] = []
    while len(tried) < _MAX_RELEASES:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                path = _download_wheel(f"mediapipe<{[_FIRST_WITHOUT, *tried][-1]}", scratch)
            except SvpError as problem:
                if tried and str(problem) == _NO_RELEASE:
                    break
                raise
            with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as wheel:
                files = {
                    name: wheel.read(f"mediapipe/modules/{place}/{name}")
                    for name, (place, _) in _FILES.items()
                }
                if _are_genuine(files):
                    return files
        tried.append(path.name.split("-")[1])
    raise SvpError(f"mediapipe {', '.join(tried)} came without files of the expected checksums")


def _download_wheel(requirement: str, folder: str) -> Path:
    command = [sys.executable, "-m", "pip", *_DOWNLOAD.split(), "--dest", folder, requirement]
    try:
        subprocess.run(command, check=True, capture_output=True, timeout=_LONGEST_DOWNLOAD)
    except subprocess.TimeoutExpired:
        raise SvpError(f"the download took over {_LONGEST_DOWNLOAD // 60} minutes") from None
    except subprocess.CalledProcessError as error:
        said = error.stderr.decode(errors="replace")
        causes = (cause for sign, cause in _CAUSES.items() if re.search(sign, said))
        unknown = f"pip failed; `pip download --no-deps '{requirement}'` may show why"
        raise SvpError(next(causes, unknown)) from None
    return next(Path(folder).iterdir())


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
