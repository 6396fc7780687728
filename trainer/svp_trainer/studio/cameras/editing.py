"""Change `svp.toml`: with its comments kept, checked as the daemon checks it, and atomically."""

import re
import secrets
import tomllib
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from stream_svp.errors import InputError
from stream_svp.for_trainer.configuring import with_defaults
from svp_trainer.studio.cameras.checking import check_edit
from svp_trainer.studio.cameras.config_file import ConfigFile, camera_in, get, spelled
from svp_trainer.studio.project import Conflict, Project, save

TomlTable = MutableMapping[str, Any]

_HEADER = re.compile(r"\s*\[+\s*[\"'A-Za-z_]")
_OWN_SECRET = "secrets/*-" + 6 * "[0-9a-f]"


@contextmanager
def editing(project: Project, check: bool = True) -> Iterator[tomlkit.TOMLDocument]:
    """The file as it is now. It is saved unless the block raises, or the daemon would refuse it."""
    config = ConfigFile(project)
    with project.locked(), _dropping_unused_secrets(project, config):
        before, text = config.values(), config.text()
        comments = _Comments(text.replace("\r\n", "\n"))
        try:
            document = tomlkit.parse(comments.lifted)
            yield document
            edited = tomlkit.dumps(document)
            is_faithful = tomllib.loads(edited) == document.unwrap()
        except (TOMLKitError, tomllib.TOMLDecodeError):
            is_faithful = False
        if not is_faithful:
            raise InputError("svp.toml is laid out in a way that only a text editor can change")
        written = comments.put_back(edited)
        if check:
            check_edit(project, before, with_defaults(tomllib.loads(written)))
        if config.text() != text:
            raise Conflict("svp.toml was saved by another program just now; try again")
        written = written.replace("\n", "\r\n") if "\r\n" in text else written
        save(project.config, written.encode())


class _Comments:
    """To tomlkit, the lines above a table's header are the end of the table before.

    So they are lifted out while it edits, and a tag on the header holds their place.
    """

    def __init__(self, text: str) -> None:
        self._tag = f" #{secrets.token_hex(8)}:"
        self._above: list[list[str]] = []
        lines: list[str] = []
        for line in text.split("\n"):
            if _HEADER.match(line):
                start = self._start_of_comments(lines)
                self._above.append(lines[start:])
                lines[start:] = [f"{line}{self._tag}{len(self._above) - 1}"]
            else:
                lines.append(line)
        self.lifted = "\n".join(lines)

    @staticmethod
    def _start_of_comments(lines: list[str]) -> int:
        """Those that follow a key, and end with an empty line, are that key's table's."""
        start = len(lines)
        while start and lines[start - 1].strip()[:1] in ("", "#"):
            start -= 1
        blank = (at for at in range(start, len(lines)) if not lines[at].strip())
        return next(blank, start or len(lines))  # and the first lines are the whole file's

    def put_back(self, edited: str) -> str:
        """A table that has gone takes only the comment that touches its header."""
        tagged = [line.partition(self._tag) for line in edited.removesuffix("\n").split("\n")]
        kept = {int(number) for _, _, number in tagged if number}
        above: dict[int, list[str]] = {}
        loose: list[str] = []
        for number, lines in enumerate(self._above):
            if number in kept:
                above[number], loose = loose + lines, []
            else:
                ends = (at for at, line in enumerate(lines) if not line.strip())
                loose += lines[: max(ends, default=0)]
        written: list[str] = []
        for line, _, tag in tagged:
            lines = above[int(tag)] if tag else []
            is_spaced = not written or not written[-1].strip()
            written += [*lines[bool(is_spaced and lines and not lines[0].strip()) :], line]
        return "\n".join([*written, *loose, ""])


def keep_secret(project: Project, owner: str, secret: str) -> Any:
    """In a file that only this user can read, so svp.toml can be shared. Gives what names it."""
    name = re.sub(r"\W+", "_", owner, flags=re.ASCII)[:50]
    file = f"secrets/{name}-{secrets.token_hex(3)}"
    project.inside("secrets").mkdir(mode=0o700, exist_ok=True)
    save(project.inside(file), secret.encode(), new_mode=0o600)
    return inline({"file": file})


@contextmanager
def _dropping_unused_secrets(project: Project, config: ConfigFile) -> Iterator[None]:
    """Those that an edit has replaced, or has made in vain. Other files may be anyone's."""
    text = config.text()
    others = {path for path in project.root.glob(_OWN_SECRET) if path.name not in text}
    try:
        yield
    finally:
        text = config.text()
        for path in {*project.root.glob(_OWN_SECRET)} - others:
            if path.name not in text:
                path.unlink(missing_ok=True)


def settings_in(document: tomlkit.TOMLDocument, name: str) -> Any:
    """The camera's keys, with those that it takes from [defaults]."""
    return camera_in(with_defaults(document.unwrap()), name)


def default_in(document: tomlkit.TOMLDocument, key: str, default: Any = None) -> Any:
    return get(get(document.unwrap(), "defaults"), key, default)


def subtable(parent: TomlTable, key: str, holds_tables: bool = False) -> Any:
    """It is made if it is missing."""
    key = spelled(parent, key)
    if key not in parent:
        parent[key] = new_table(parent, holds_tables)
    return parent[key]


def new_table(parent: TomlTable, holds_tables: bool = False) -> Any:
    is_inline = isinstance(parent, tomlkit.items.InlineTable)
    return tomlkit.inline_table() if is_inline else tomlkit.table(holds_tables or None)


def inline(values: Mapping[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update(values)
    return table


def remove_entry(parent: TomlTable, key: str, name: str) -> None:
    """Its table goes too, if nothing is left in it."""
    if name in get(parent, key, {}):
        del get(parent, key)[name]
    if not get(parent, key):
        parent.pop(spelled(parent, key), None)
