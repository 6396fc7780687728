"""Download the pose networks, which are two files in the older `mediapipe` wheels.

Google deletes old releases, so any that holds them will do. pip downloads it, so that the user's
own index and proxy settings apply, but it is never installed.
"""

import hashlib
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from stream_svp.errors import SvpError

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


def from_mediapipe(checksums: Mapping[str, str], folder: Path) -> None:
    """Put these files into the folder, from the newest release that holds them."""
    tried: list[str] = []
    while len(tried) < _MAX_RELEASES:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                wheel = _download_wheel(f"mediapipe<{[_FIRST_WITHOUT, *tried][-1]}", scratch)
            except SvpError as problem:
                if tried and str(problem) == _NO_RELEASE:
                    break
                raise
            files = _files_in(wheel, checksums)
        if files.keys() == checksums.keys():
            for name, content in files.items():
                (folder / name).write_bytes(content)
            return
        tried.append(wheel.name.split("-")[1])
    raise SvpError(f"mediapipe {', '.join(tried)} came without files of the expected checksums")


def _files_in(path: Path, checksums: Mapping[str, str]) -> dict[str, bytes]:
    """Those that it holds with the right checksum, by name."""
    files = {}
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as wheel:
        for member in wheel.namelist():
            if (name := PurePosixPath(member).name) in checksums:
                content = wheel.read(member)
                if hashlib.sha256(content).hexdigest() == checksums[name]:
                    files[name] = content
    return files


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
