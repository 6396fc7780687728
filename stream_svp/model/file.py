"""The model file: the MessagePack array `[MAGIC, version, sha256(body), body]`.

`body` is itself MessagePack: maps as `stored/` lays them out, with arrays as an extension type.
It holds only data, so a file cannot run code.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgpack
import numpy as np
from pydantic import ValidationError

from stream_svp.errors import InputError
from stream_svp.files import read_limited, replacing
from stream_svp.model.migrations import VERSION, StoredModel, migrate
from stream_svp.numeric import Floats

MAGIC = "stream-svp model"
MAX_BYTES = 512 * 2**20

_PREFIX = msgpack.Packer().pack_array_header(4) + msgpack.packb(MAGIC)
_ARRAY = 1
_UNKNOWN_PART = ("union_tag_invalid", "extra_forbidden")
_Model = TypeVar("_Model")


def write(path: Path, body: StoredModel) -> None:
    packed = _pack(body)
    with replacing(path) as file:
        file.write(msgpack.packb([MAGIC, VERSION, hashlib.sha256(packed).digest(), packed]))


def checksum(body: StoredModel) -> bytes:
    return hashlib.sha256(_pack(body)).digest()


def read(path: Path, build: Callable[[StoredModel], _Model]) -> tuple[_Model, bytes]:
    """What `build` makes of the body, in the current format; and the file's checksum."""
    version, packed = _open_envelope(path)
    try:
        body = migrate(msgpack.unpackb(packed, ext_hook=_unpack_array), version)
        return build(body), hashlib.sha256(packed).digest()
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        if first["type"] in _UNKNOWN_PART:
            raise InputError(
                f"{path} has a part that is newer than this program ({place}); upgrade stream-svp"
            ) from None
        reason = f"{place}: {first['msg']}"
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        reason = str(error)
    raise InputError(f"{path} is not a valid model ({reason}); train again")


def _open_envelope(path: Path) -> tuple[int, bytes]:
    data = read_limited(path, MAX_BYTES, "model file")
    if not data or not data.startswith(_PREFIX[: len(data)]):
        raise InputError(f"{path} is not a stream-svp model; `stream-svp train` makes one")
    damaged = InputError(f"{path} is truncated or damaged; copy it again, or train again")
    try:
        _, version, stated_checksum, packed = msgpack.unpackb(data)
        newer = version > VERSION
        intact = newer or hashlib.sha256(packed).digest() == stated_checksum
    except (ValueError, TypeError):
        raise damaged from None
    if newer:
        raise InputError(
            f"{path} has model format {version}, which is newer than this program's {VERSION}; "
            f"upgrade stream-svp"
        )
    if not intact or version < 1:
        raise damaged
    return version, packed


def _pack(body: StoredModel) -> bytes:
    return bytes(msgpack.packb(body, default=_pack_array))


def _pack_array(array: Floats) -> object:
    return msgpack.ExtType(_ARRAY, msgpack.packb([array.shape, array.astype("<f4").tobytes()]))


def _unpack_array(code: int, data: bytes) -> Floats:
    shape, raw = msgpack.unpackb(data)
    array = np.frombuffer(raw, "<f4").reshape(shape)
    if code != _ARRAY or not (np.abs(array) < 1e12).all():
        raise ValueError("an array holds impossible numbers")
    return array
