"""Reading and writing whole files safely."""

import csv
import errno
import logging
import math
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from stream_svp.errors import InputError

log = logging.getLogger(__name__)

# A few labels are too little text to choose among more code pages than these.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "cp932"]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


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
    text, encoding = decoded(path, read_limited(path, limit, kind))
    if not text or text.isspace():
        raise InputError(f"the {kind} {path} is empty")
    if not encoding.startswith("utf"):
        log.warning(
            "%s is not Unicode, and was read as %s; if its letters are wrong, save it as UTF-8",
            path,
            encoding,
        )
    return text


def decoded(path: Path, data: bytes) -> tuple[str, str]:
    """The text, and the codec that would write it back."""
    from charset_normalizer import from_bytes  # slow to import, and `--help` passes through here

    # A table looks like noise to the library, which would then turn down even valid UTF-8.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    best = max(matches, key=lambda match: match.encoding == "utf_8", default=None)
    if best is None:
        raise InputError(f"{path} is not text in a known encoding; save it as UTF-8")
    return str(best), "utf_8_sig" if best.bom and best.encoding == "utf_8" else best.encoding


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


def write_rows(file: TextIO, rows: Iterable[Iterable[str | float | None]]) -> None:
    """As CSV, in which no text is run as a formula when a spreadsheet opens it."""
    safe = ([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(file, lineterminator="\n").writerows(safe)
    file.flush()


def guarded(text: str) -> str:
    return f"'{text}" if text.lstrip("'").startswith(_FORMULA_STARTS) else text


def unguarded(cell: str) -> str:
    """Undo `guarded`, so that exported predictions can be read back as labels."""
    return cell.removeprefix("'") if cell.lstrip("'").startswith(_FORMULA_STARTS) else cell
