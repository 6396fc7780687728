"""Values with a checksum, which can be found again among damaged bytes.

A record is a mark, the length and the CRC-32 of its body, and the body, which is MessagePack.
"""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgpack

MARK = b"\xc1SVP"  # 0xC1 is never part of UTF-8, so no label or name can imitate it
_HEADER = struct.Struct("<4sII")


class DamageError(Exception):
    """What was read is not what was written."""


class Found(NamedTuple):
    start: int
    end: int
    value: Any


def seal(value: object) -> bytes:
    body: bytes = msgpack.packb(value)
    return _HEADER.pack(MARK, len(body), zlib.crc32(body)) + body


def unseal(record: object) -> Any:
    return msgpack.unpackb(checked_body(record))


def checked_body(record: object) -> bytes:
    if isinstance(record, bytes) and len(record) > _HEADER.size:
        body = record[_HEADER.size :]
        if _HEADER.unpack_from(record) == (MARK, len(body), zlib.crc32(body)):
            return body
    raise DamageError("a checksum is wrong")


def is_cut_short(data: bytes) -> bool:
    """Whether this begins as a record does, and ends before that record would."""
    if len(data) < _HEADER.size:
        return MARK.startswith(data[: len(MARK)])
    mark, length, _ = _HEADER.unpack_from(data)
    return bool(mark == MARK and len(data) < _HEADER.size + length)


def find_records(data: bytes) -> Iterator[Found]:
    """Every whole record, wherever it lies."""
    start = -1
    while (start := data.find(MARK, start + 1)) >= 0:
        with suppress(DamageError, struct.error):
            end = start + _HEADER.size + _HEADER.unpack_from(data, start)[1]
            yield Found(start, end, unseal(data[start:end]))
