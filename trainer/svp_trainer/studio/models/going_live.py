"""Put a model live, or go back. Either is one change to `svp.toml`, and then a reload."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from stream_svp.errors import InputError
from stream_svp.for_trainer.configuring import ask_to_reload
from svp_trainer.studio.cameras.config_file import ConfigFile, camera_in, get, settings_in, spelled
from svp_trainer.studio.cameras.watching import models_of, watching_in
from svp_trainer.studio.labelling import Labelling
from svp_trainer.studio.models.comparing import scored
from svp_trainer.studio.models.shelf import check_model_name
from svp_trainer.studio.models.tasks import Tasks
from svp_trainer.studio.project import Conflict, Project

_REMEMBERED = 20


class GoingLive:
    def __init__(
        self, project: Project, config: ConfigFile, labelling: Labelling, tasks: Tasks
    ) -> None:
        self._project = project
        self._config = config
        self._labelling = labelling
        self._tasks = tasks

    def status(self) -> dict[str, Any]:
        history = self._project.note("history", {})
        return {
            "isRunning": bool(daemons_on(self._project.config)),
            "previous": {camera: models[-1] for camera, models in history.items() if models},
            "config": str(self._project.config),
        }

    def compare(self, camera: str, candidate: str) -> None:
        check_model_name(self._project, candidate)
        running = get(camera_in(self._config.values(), camera), "model")
        if not isinstance(running, str):
            raise InputError(f"{camera} has no model to compare with")
        self._tasks.start("compare", {"camera": camera, "running": running, "candidate": candidate})

    def comparison(self) -> dict[str, Any] | None:
        record = self._project.note("comparison", None)
        if record is None:
            return None
        for view in record["views"]:
            view["clip"] = self._labelling.reports.present_name(view["clip"])
        return scored(record, self._labelling.store.clips())

    def put_live(self, camera: str, model: str, before: str | None) -> bool:
        """Returns whether a daemon has taken it up."""
        check_model_name(self._project, model)
        is_reloaded = self._switch(camera, model, before)
        with self._project.locked():
            history = self._project.note("history", {})
            history[camera] = [*history.get(camera, []), *filter(None, [before])][-_REMEMBERED:]
            self._project.save_note("history", history)
        return is_reloaded

    def go_back(self, camera: str, before: str) -> bool:
        earlier = self._project.note("history", {}).get(camera)
        if not earlier:
            raise InputError(f"{camera} has had no other model")
        is_reloaded = self._switch(camera, earlier[-1], before)
        with self._project.locked():
            history = self._project.note("history", {}) | {camera: earlier[:-1]}
            self._project.save_note("history", history)
        return is_reloaded

    def reload(self) -> bool:
        daemons = daemons_on(self._project.config)
        for pid in daemons:
            ask_to_reload(pid)
        return bool(daemons)

    def _switch(self, camera: str, model: str, before: str | None) -> bool:
        self._write(camera, model, before, check=True)
        try:
            return self.reload()
        except InputError:  # the daemon has kept the old model, so the file must say so too
            self._write(camera, before, model, check=False)
            raise

    def _write(self, camera: str, model: str | None, before: str | None, check: bool) -> None:
        with self._config.editing() as document:
            table = camera_in(document, camera)
            if get(settings_in(document, camera), "model") != before:
                raise Conflict("the camera's model has been changed elsewhere; look again")
            if model is None:
                del table[spelled(table, "model")]
            else:
                table[spelled(table, "model")] = model
            if check:
                values = settings_in(document, camera)
                watching_in(self._project, values).rules(camera, models_of(self._project, values))


def daemons_on(config: Path) -> list[int]:
    """The process ids of the daemons that run on this file. They know nothing of the studio.

    Each id is in the name of the socket that the daemon takes reloads on.
    """
    try:
        sockets = Path("/proc/net/unix").read_text(errors="replace")
    except OSError:
        return []
    candidates = {int(pid) for pid in re.findall(r"@stream-svp/(\d+)$", sockets, re.MULTILINE)}
    return sorted(pid for pid in candidates if _runs_on(pid, config))


def _runs_on(pid: int, config: Path) -> bool:
    with suppress(OSError):  # it has ended, or is another user's
        words = os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).split("\0")
        folder = Path(f"/proc/{pid}/cwd").readlink()
        return any(os.path.realpath(folder / word) == str(config) for word in words if word)
    return False
