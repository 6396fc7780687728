"""Who is told of alarms. Their URLs are secrets, so none ever goes back to the page."""

import asyncio
import hashlib
from typing import Annotated, Any

from pydantic import Field

from stream_svp.errors import InputError, SvpError
from stream_svp.for_trainer.configuring import NotifySettings
from stream_svp.for_trainer.notifying import Message, send
from svp_trainer.studio.cameras.checking import checked_name
from svp_trainer.studio.cameras.config_file import ConfigFile, get
from svp_trainer.studio.cameras.editing import (
    editing,
    keep_secret,
    new_table,
    remove_entry,
    subtable,
)
from svp_trainer.studio.project import Conflict, Project

_UNUSABLE = "no message can be sent to that address; check it against the service's instructions"


class Recipients:
    def __init__(self, project: Project, config: ConfigFile) -> None:
        self._project = project
        self._config = config

    def all(self) -> list[dict[str, Any]]:
        return [self._described(name) for name in self._tables()]

    def add(
        self,
        name: str,
        url: Annotated[str, Field(max_length=4096)],
        after: str | None = None,
        daily: str | None = None,
    ) -> None:
        name = checked_name(name)
        options = {key: value for key, value in {"after": after, "daily": daily}.items() if value}
        try:
            NotifySettings.checked({"url": url})
        except InputError:
            raise InputError(_UNUSABLE) from None
        NotifySettings.checked({"url": url, **options})
        with editing(self._project) as document:
            everyone = subtable(document, "notify", holds_tables=True)
            if name in everyone:
                raise InputError(f"{name} is on the list already")
            table = new_table(everyone)
            table.update({"url": keep_secret(self._project, name, url.strip()), **options})
            everyone[name] = table

    def remove(self, name: str) -> None:
        with editing(self._project) as document:
            remove_entry(document, "notify", name)

    def send_test(self, name: str) -> None:
        message = Message("A test of stream-svp", f"It works. Alarms for {name} will come here.")
        if problem := asyncio.run(send(self._settings(name).url.get_secret_value(), message)):
            raise SvpError(f"the message for {name} was not sent: {problem}")

    def confirm(self, name: str) -> None:
        """Only a person can say that it arrived: a service takes messages that nobody reads."""
        confirmed = {name: _digest(self._settings(name))}
        with self._project.locked():
            self._project.save_note("reached", self._project.note("reached", {}) | confirmed)

    def _tables(self) -> dict[str, Any]:
        tables = get(self._config.values(), "notify", {})
        if not isinstance(tables, dict):
            raise InputError("svp.toml: notify must be a table, such as [notify.son]")
        return tables

    def _settings(self, name: str) -> NotifySettings:
        if name not in (tables := self._tables()):
            raise Conflict(f"{name} is no longer on the list")
        return NotifySettings.checked(tables[name], self._project.config)

    def _described(self, name: str) -> dict[str, Any]:
        try:
            settings = self._settings(name)
        except InputError as error:
            return {"name": name, "problem": str(error).replace(f"{self._project.root}/", "")}
        return {
            "name": name,
            "after": settings.after,
            "daily": settings.daily and f"{settings.daily:%H:%M}",
            "only": [*(settings.alarms or ()), *(settings.cameras or ())],
            "isConfirmed": self._project.note("reached", {}).get(name) == _digest(settings),
        }


def _digest(settings: NotifySettings) -> str:
    return hashlib.sha256(settings.url.get_secret_value().encode()).hexdigest()
