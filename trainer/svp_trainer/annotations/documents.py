"""JSON, checked against the shape that a reader expects."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from stream_svp.errors import InputError

_Shape = TypeVar("_Shape")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def parse_json(where: str, text: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        raise InputError(f"{where} is not valid JSON: {error}") from None


def shaped(where: object, shape: type[_Shape], document: Any) -> _Shape:
    try:
        return cast(_Shape, _adapter(shape).validate_python(document))
    except ValidationError as error:
        first = error.errors()[0]
        place = "/".join(map(str, first["loc"])) or "the top"
        raise InputError(f"{where}, at {place}: {first['msg']}") from None
