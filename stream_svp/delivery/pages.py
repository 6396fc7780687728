"""Read a damaged SQLite file page by page, with no use of its schema or of its trees.

SQLite stops at the first damage, and Python's module lacks its recovery extension. The layout is
that of https://www.sqlite.org/fileformat.html, and anything here may be garbage.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

PAGE = 4096  # SQLite's default, and so that of every outbox
_TABLE_LEAF = 13
_INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_FLOAT = 7


class Pages:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.numbers = range(1, -(-os.fstat(descriptor).st_size // PAGE) + 1)

    def read(self, number: int) -> bytes:
        try:
            return os.pread(self._descriptor, PAGE, (number - 1) * PAGE).ljust(PAGE, b"\0")
        except OSError:  # a bad sector
            return bytes(PAGE)

    @property
    def user_version(self) -> int:
        header = self.read(1)
        return int.from_bytes(header[60:64]) if header.startswith(b"SQLite format 3") else 0

    def free(self) -> set[int]:
        """Pages that are not in use, though they may still hold deleted rows."""
        free: set[int] = set()
        trunk = int.from_bytes(self.read(1)[32:36])
        while trunk in self.numbers and trunk not in free:
            following, count, *leaves = struct.unpack(f">{PAGE // 4}I", self.read(trunk))
            if count > len(leaves):
                break
            free |= {trunk, *leaves[:count]}
            trunk = following
        return free

    def rows(self, number: int, at_least: int = 0) -> Iterator[list[Any]]:
        """Those that begin on this page, whichever table it belongs to.

        `at_least` is for a caller that knows better than the page's header, which may be garbled.
        """
        page = self.read(number)
        claimed = int.from_bytes(page[3:5]) if page[0] == _TABLE_LEAF else 0
        count = min(max(claimed, at_least), (PAGE - 8) // 2)
        for offset in struct.unpack_from(f">{count}H", page, 8):
            with suppress(IndexError, ValueError, struct.error):
                yield self._row(page, offset)

    def _row(self, page: bytes, offset: int) -> list[Any]:
        size, offset = _varint(page, offset)
        row_id, offset = _varint(page, offset)
        local = size
        if size > (most := PAGE - 35):
            least = (PAGE - 12) * 32 // 255 - 23
            local = least + (size - least) % (PAGE - 4)
            local = local if local <= most else least
        payload = bytearray(page[offset : offset + local])
        following, seen = int.from_bytes(page[offset + local : offset + local + 4]), set()
        while len(payload) < size:
            if following in seen or following not in self.numbers:
                raise ValueError("the chain of overflow pages is broken")
            seen.add(following)
            overflow = self.read(following)
            following = int.from_bytes(overflow[:4])
            payload += overflow[4:]
        first, *others = _columns(bytes(payload[:size]))
        return [row_id if first is None else first, *others]  # an integer key is stored as NULL


def _columns(payload: bytes) -> Iterator[Any]:
    header_size, offset = _varint(payload, 0)
    position = header_size
    while offset < header_size:
        kind, offset = _varint(payload, offset)
        size = 8 if kind == _FLOAT else _INTEGER_SIZES.get(kind, max(0, (kind - 12) // 2))
        data, position = payload[position : position + size], position + size
        if kind in _CONSTANTS:
            yield _CONSTANTS[kind]
        elif kind in _INTEGER_SIZES:
            yield int.from_bytes(data, signed=True)
        elif kind == _FLOAT:
            yield struct.unpack(">d", data)[0]
        else:
            yield data.decode() if kind % 2 else data
    if position != len(payload):
        raise ValueError("the columns do not fill the row")


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    """The value, and the offset after it. No outbox holds one of all nine bytes."""
    value = 0
    for position in range(offset, offset + 8):
        value = value << 7 | data[position] & 0x7F
        if data[position] < 0x80:
            return value, position + 1
    raise ValueError("too large a number")
