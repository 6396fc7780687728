"""The kinds of value that a configuration holds, and the messages for wrong ones."""

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SecretStr,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from stream_svp import urls
from stream_svp.errors import InputError
from stream_svp.files import read_text

MAX_BYTES = 4 * 2**20
_MAX_SECRET_BYTES = 2**16
_MAX_PROBLEMS = 20
_MAX_ERRORS = 200  # one mistake in [defaults] is an error of each camera
_OF_NAMED_TABLES = ("cameras", "notify", "groups", "alarms")
_SLIPS = {
    r"^\s*```": "delete the lines of ```, which were copied with it",
    r"[^\S \t]": "that line has a special space, as web pages do; type its spaces again",
    "[\u2018-\u201e]": 'that line has curly quotes; use straight ones, as in "5m"',
    r"^[^=]*= *(?!true|false|[\d.]+ *(#|$))[\w/~.]": 'put text in quotes, as in "5m"',
}

_Origin = Callable[[Sequence[str]], Sequence[str]]
"""Where a key was written."""


class BadSettings(InputError):
    problems: Sequence[tuple[Sequence[str], str]] = ()
    """Each faulty key, such as ["cameras", "hall", "rate"], and what is wrong with it."""


def beside_file(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path cannot hold a null character")
    return Path(info.context or "", os.path.expanduser(path))


def _existing(path: Path) -> Path:
    if not os.path.isfile(path):
        raise ValueError(f"there is no file {path}")
    return path


def _looked_up(value: object, info: ValidationInfo) -> object:
    match value:
        case {"env": str(name), **rest} if not rest:
            if not os.environ.get(name):
                raise ValueError(f"the environment variable {name} is not set")
            return os.environ[name]
        case {"file": str(path), **rest} if not rest:
            found = beside_file(Path(path), info)
            return read_text(found, _MAX_SECRET_BYTES, "secret").rstrip("\r\n")
        case str():
            return value
    raise ValueError('write "text", { env = "VARIABLE" } or { file = "path" }')


@cache
def _time_zones() -> dict[str, str]:
    """By their names in lower case. Listing them walks hundreds of files."""
    return {zone.lower(): zone for zone in available_timezones()}


def _known_zone(name: str) -> str:
    if zone := _time_zones().get(name.strip().lower().replace(" ", "_")):
        return zone
    raise ValueError('there is no such time zone; write one such as "Europe/Berlin" or "UTC"')


def _lowered(value: object) -> object:
    return str(value).strip().lower() if isinstance(value, str | int) else value


Name = Annotated[str, StringConstraints(min_length=1, max_length=100)]
ConfigPath = Annotated[Path, AfterValidator(beside_file)]
File = Annotated[ConfigPath, AfterValidator(_existing)]
Secret = Annotated[SecretStr, BeforeValidator(_looked_up)]
TimeZone = Annotated[str, AfterValidator(_known_zone)]
AnyCase = BeforeValidator(_lowered)


def revealed(secret: SecretStr | None) -> str | None:
    return None if secret is None else secret.get_secret_value()


def plain_key(key: str) -> str:
    return key.lower().replace("-", "_")


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", hide_input_in_errors=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _keys_in_any_case(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        plain = {plain_key(key): value for key, value in values.items()}
        if len(plain) < len(values):
            raise ValueError("a key is given twice, in different spellings")
        return plain

    @classmethod
    def checked(cls, values: dict[str, Any], file: Path | None = None) -> Self:
        """Paths are relative to `file`. The error names every faulty key, and quotes no value."""
        return cls._validated(values, file, lambda key: key)

    @classmethod
    def _validated(cls, values: dict[str, Any], file: Path | None, origin: _Origin) -> Self:
        try:
            return cls.model_validate(values, context=file.absolute().parent if file else None)
        except ValidationError as error:
            found = dict.fromkeys(_problem(one, origin) for one in error.errors()[:_MAX_ERRORS])
            problems = [(key, urls.scrubbed(text)) for key, text in found][:_MAX_PROBLEMS]
        told = "; ".join(f"{'.'.join(key)}: {text}" if key else text for key, text in problems)
        refusal = BadSettings(urls.scrubbed((f"{file}: " if file else "") + told))
        refusal.problems = problems
        raise refusal


def _problem(error: Any, origin: _Origin) -> tuple[tuple[str, ...], str]:
    # pydantic adds "[key]" if a name itself is at fault.
    place = [str(part) for part in error["loc"] if part not in ("[key]", "")]
    key = tuple(map(_shown, origin(place)))
    text = error["msg"].removeprefix("Value error, ")
    if error["type"] == "missing":
        text = "this is required"
    elif error["loc"][-1:] == ("[key]",):
        text = "a name must have from 1 to 100 characters"
    elif error["type"] in ("model_type", "dict_type"):
        text = _table_advice(key, error["input"], holds_names=error["type"] == "dict_type")
    elif error["type"] == "extra_forbidden":
        close = difflib.get_close_matches(error["loc"][-1][:100], [*_keys(Section), "defaults"], 1)
        text = "there is no such key here"
        text += f" (is {close[0]} meant?)" if close and close[0] != error["loc"][-1] else ""
    return key, text


def _table_advice(key: Sequence[str], written: object, holds_names: bool) -> str:
    table = ".".join(key)
    if isinstance(written, list) and any(isinstance(entry, dict) for entry in written):
        right = f"[{table}.NAME] for each" if holds_names else f"[{table}]"
        return f"write {right}, and not [[{table}]]"
    if len(key) > 1 and key[-2] in _OF_NAMED_TABLES and key[-1] in _keys(Section):
        return f"a name is missing; put this key below [{'.'.join(key[:-1])}.NAME]"
    return f"this must be a table, such as [{table}] with its keys below"


def _shown(key: str) -> str:
    """`--camera URL`, with no name, makes a key of all that precedes the URL's first "="."""
    return "..." if re.search(r"[:/].*[@?]|@.*/", key) else key[:100]


def _keys(section: type[Section]) -> list[str]:
    """Those of the file, and not of the API's requests."""
    kinds = [one for one in section.__subclasses__() if one.__module__.startswith(str(__package__))]
    further_keys = [key for kind in kinds for key in _keys(kind)]
    return [*(field.alias or name for name, field in section.model_fields.items()), *further_keys]


def read_toml(path: Path) -> dict[str, Any]:
    text = re.sub("\r\n?", "\n", read_text(path, MAX_BYTES, "configuration"))
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}{_hint(text, str(error))}") from None


def _hint(text: str, error: str) -> str:
    """The line is not quoted, since it may hold a secret."""
    if "\\" in error:
        return "; put a Windows path in single quotes"
    place = re.search(r"line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    return next((f"; {hint}" for slip, hint in _SLIPS.items() if re.search(slip, line)), "")
