"""outbox.recent: the changes since the database was last written, at one disk page for each sync.

A transaction in SQLite rewrites many pages, which wears out an SD card. So events go here first,
and most are acknowledged before the journal fills and never reach the database. SQLite's own
write-ahead log would not do: it drops in silence all that follows a damaged byte, and once it has
filled the disk not even a delete can be committed.

The file is made at its full size, of filler bytes, and records overwrite those from the start. So
a sync changes no metadata, and whatever is neither a record nor filler is damage.

The exception is a write that a kill or a power cut interrupted. Some of its sectors still hold
filler. Nothing from there on was ever synced, or so published, and the journal simply ends there.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple

from stream_svp.delivery.records import find_records, is_cut_short
from stream_svp.delivery.state_dir import is_at
from stream_svp.files import sync_folder

SIZE = 2**18
_FILLER = b"\xa5"  # not zero, so that a zeroed page shows
_SECTOR = 512  # the least that a disk writes whole


class Damage(NamedTuple):
    size: int
    """Bytes that cannot be read."""


class Journal:
    def __init__(self, path: Path) -> None:
        """Start an empty one, in place of any that is there."""
        partial = path.with_name(f".{path.name}.partial")  # one name, so that kills leave one file
        try:
            with partial.open("wb") as file:
                file.write(_FILLER * SIZE)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        sync_folder(path.parent)
        self._path = path
        self._file = os.open(path, os.O_WRONLY)
        self._used = 0
        # Linux may have cached the filler as one large page, and would write all of it each time.
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(self._file, 0, 0, os.POSIX_FADV_DONTNEED)

    @property
    def is_in_place(self) -> bool:
        return is_at(self._file, self._path) and os.fstat(self._file).st_size == SIZE

    def append(self, records: bytes, sync: bool) -> bool:
        """False if they do not fit or the disk refuses them. The journal is then of no more use."""
        start, self._used = self._used, self._used + len(records)
        try:
            if self._used > SIZE or os.pwrite(self._file, records, start) < len(records):
                return False
            if sync:
                getattr(os, "fdatasync", os.fsync)(self._file)
        except OSError:
            return False
        return True

    def close(self) -> None:
        os.close(self._file)


def read_journal(path: Path) -> list[Any]:
    """Its records in order, with a `Damage` wherever some may be missing."""
    try:
        with path.open("rb") as file:
            data = file.read(SIZE).ljust(SIZE, b"\0")
    except FileNotFoundError:
        return []
    except OSError:
        return [Damage(SIZE)]
    entries: list[Any] = []
    position = 0
    for record in find_records(data):
        if record.start > position:
            if _is_torn(data, position, record.start):
                return entries
            entries.append(Damage(record.start - position))
        entries.append(record.value)
        position = record.end
    rest = data[position:]
    # Records leave no space between them, so damage beyond a stretch of filler hid none.
    written = rest.partition(_FILLER * 16)[0]
    if written and not _is_torn(data, position, SIZE):
        entries.append(Damage(len(written)))
    return entries


def _is_torn(data: bytes, start: int, end: int) -> bool:
    """Whether the bytes that are no record stop at a sector which their write never reached."""
    edges = range(start - start % _SECTOR + _SECTOR, end + 1, _SECTOR)
    if edges and not data[start : edges[0]].strip(_FILLER):
        return True
    for edge in edges:
        if edge < end and data[edge : edge + _SECTOR] == _FILLER * _SECTOR:
            part = data[start:edge]
            return is_cut_short(part) and not part.endswith(_FILLER * 3)
    return False
