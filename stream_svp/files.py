"""Reading and writing whole files safely."""

import errno
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from stream_svp.errors import InputError


def read_limited(path: Path, limit: int, kind: str) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read the {kind} {path}: {error.strerror}") from None
    if len(data) > limit:
        raise InputError(f"{path} is over {limit / 2**20:g} MiB, the limit for a {kind}")
    return data


def read_text(path: Path, limit: int, kind: str) -> str:
    """The text of a file that a person typed or a spreadsheet saved."""
    from bs4.dammit import UnicodeDammit  # slow to import, and `--help` passes through here

    data = read_limited(path, limit, kind)
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if not text or text.isspace():
        raise InputError(f"the {kind} {path} is empty")
    return text


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse now, rather than after the long work whose result is to go there."""
    if path.resolve() in {source.resolve() for source in inputs}:
        raise InputError(f"cannot write {path}: it is one of the inputs; choose another name")
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder; name a file")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: the folder is not writable")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole and on disk."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
        sync_folder(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Make a rename or a new file in it survive a power cut."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:  # a drop box may be written but not read
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network shares cannot
            raise
    finally:
        os.close(descriptor)
