"""The model file: the MessagePack array `[MAGIC, version, sha256(body), body]`.

`body` is itself MessagePack: the model's dataclasses as maps, with arrays as an extension type.
Loading builds those dataclasses and nothing else, so a file cannot run code.
"""

import dataclasses
import hashlib
from pathlib import Path
from typing import Any, TypeVar

import msgpack
import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from stream_svp.errors import InputError
from stream_svp.files import read_limited, replacing
from stream_svp.numeric import Floats

MAGIC = "stream-svp model"
VERSION = 1
MAX_BYTES = 512 * 2**20

_PREFIX = msgpack.Packer().pack_array_header(4) + msgpack.packb(MAGIC)
_ARRAY = 1
_Model = TypeVar("_Model")


def write(path: Path, model: object) -> None:
    body = _pack(model)
    with replacing(path) as file:
        file.write(msgpack.packb([MAGIC, VERSION, hashlib.sha256(body).digest(), body]))


def digest(model: object) -> bytes:
    return hashlib.sha256(_pack(model)).digest()


def read(path: Path, kind: type[_Model]) -> _Model:
    data = read_limited(path, MAX_BYTES, "model file")
    if not data or not data.startswith(_PREFIX[: len(data)]):
        raise InputError(f"{path} is not a stream-svp model; `stream-svp train` makes one")
    damaged = InputError(f"{path} is truncated or damaged; copy it again, or train again")
    try:
        _, version, checksum, body = msgpack.unpackb(data)
        newer, intact = version > VERSION, hashlib.sha256(body).digest() == checksum
    except (ValueError, TypeError):
        raise damaged from None
    if newer:
        raise InputError(
            f"{path} has model format {version}, which is newer than this program's {VERSION}; "
            f"upgrade stream-svp"
        )
    if not intact or version != VERSION:
        raise damaged

    config = ConfigDict(arbitrary_types_allowed=True, extra="forbid")
    # A list, because pydantic takes a configuration only for a type that cannot have its own.
    reader = TypeAdapter(list[kind], config=config)  # type: ignore[valid-type]
    try:
        return reader.validate_python([msgpack.unpackb(body, ext_hook=_unpack_array)])[0]
    except ValidationError as error:
        first = error.errors()[0]
        reason = f"{'.'.join(map(str, first['loc'][1:]))}: {first['msg']}"
    except (ValueError, TypeError) as error:
        reason = str(error)
    raise InputError(f"{path} is not a valid model ({reason}); train again")


def _pack(model: object) -> bytes:
    return bytes(msgpack.packb(model, default=_plain))


def _plain(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return msgpack.ExtType(_ARRAY, msgpack.packb([value.shape, value.astype("<f4").tobytes()]))
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _unpack_array(code: int, data: bytes) -> Floats:
    shape, raw = msgpack.unpackb(data)
    array = np.frombuffer(raw, "<f4").reshape(shape)
    if code != _ARRAY or not (np.abs(array) < 1e12).all():
        raise ValueError("an array holds impossible numbers")
    return array
