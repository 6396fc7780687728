"""`[defaults]`: keys for every camera that does not give its own.

A camera's `alarms`, `zones`, `regions`, `sensitivity` and `clips` are merged with those entry by
entry. `false` declines a key or an entry.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from stream_svp.alarms import DEFAULT_ALARMS
from stream_svp.errors import InputError
from stream_svp.settings.values import Section, plain_key

_BY_NAME = ("alarms", "zones", "regions", "sensitivity")


class WithDefaults(Section):
    """A file that has `cameras`."""

    @classmethod
    def checked(cls, values: dict[str, Any], file: Path | None = None) -> Self:
        return cls._validated(with_defaults(values), file, lambda key: origin(values, key))


def with_defaults(values: Mapping[str, Any]) -> dict[str, Any]:
    """The file as if each camera had them written out."""
    defaults, cameras = _get(values, "defaults"), _get(values, "cameras")
    if not isinstance(defaults, dict | None):
        raise InputError("defaults: this must be a table, such as [defaults] with its keys below")
    for table in (values, defaults or {}):
        if len({*map(plain_key, table)}) < len(table):
            raise InputError("a key is given twice, in different spellings")
    merged = {key: value for key, value in values.items() if plain_key(key) != "defaults"}
    if defaults and isinstance(cameras, dict):
        key = next(key for key in values if plain_key(key) == "cameras")
        merged[key] = {
            name: _merged(defaults, own) if isinstance(own, dict) else own
            for name, own in cameras.items()
        }
    return merged


def origin(values: Mapping[str, Any], key: Sequence[str]) -> Sequence[str]:
    """Where a key of the merged file, such as ["cameras", "hall", "rate"], was written."""
    if len(key) < 3 or key[0] != "cameras":
        return key
    own = _get(_get(values, "cameras").get(key[1]), key[2])
    usual = _get(_get(values, "defaults"), key[2])
    if key[3:] and key[2] == "clips":
        own, usual = _get(own, key[3]), _get(usual, key[3])
    elif key[3:] and key[2] in _BY_NAME and isinstance(own, dict):
        own = own.get(key[3])
    return ["defaults", *key[2:]] if own is None and usual is not None else key


def _merged(defaults: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    merged = {key: value for key, value in defaults.items() if _get(own, plain_key(key)) is None}
    for key, value in own.items():
        kind, usual = plain_key(key), _get(defaults, plain_key(key))
        if kind == "alarms" and usual is False:
            usual = dict.fromkeys(DEFAULT_ALARMS, False)
        if isinstance(value, dict) and isinstance(usual, dict):
            if kind in _BY_NAME:
                value = _by_name(usual, value, DEFAULT_ALARMS if kind == "alarms" else ())
            elif kind == "clips":
                value = _merged(usual, value)
        is_declined = value is False and kind != "alarms" and not isinstance(usual, bool | None)
        if not is_declined:
            merged[key] = value
    return merged


def _by_name(usual: dict[str, Any], own: dict[str, Any], built_in: Sequence[str]) -> dict[str, Any]:
    declined = {name for name in usual if own.get(name) is False and name not in built_in}
    return {name: value for name, value in (usual | own).items() if name not in declined}


def _get(table: object, key: str) -> Any:
    entries = table.items() if isinstance(table, Mapping) else ()
    return next((value for written, value in entries if plain_key(written) == key), None)
