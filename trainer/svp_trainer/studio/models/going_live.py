"""Put a model live, or go back. Either is one change to `svp.toml`, and then a reload."""

from typing import Any

from stream_svp.errors import InputError
from svp_trainer.studio.cameras.config_file import ConfigFile, camera_in, get, spelled
from svp_trainer.studio.cameras.daemon import Daemon, Outcome
from svp_trainer.studio.cameras.editing import editing, settings_in
from svp_trainer.studio.cameras.watching import watching_in
from svp_trainer.studio.models.shelf import check_model_name
from svp_trainer.studio.models.tasks import Tasks
from svp_trainer.studio.project import Conflict, Project

_REMEMBERED = 20


class GoingLive:
    def __init__(
        self,
        project: Project,
        config: ConfigFile,
        tasks: Tasks,
        daemon: Daemon,
    ) -> None:
        self._project = project
        self._config = config
        self._tasks = tasks
        self._daemon = daemon

    def status(self) -> dict[str, Any]:
        history = self._project.note("history", {})
        return {
            "previous": {camera: models[-1] for camera, models in history.items() if models},
        }

    def compare(self, camera: str, candidate: str) -> None:
        check_model_name(self._project, candidate)
        running = get(camera_in(self._config.values(), camera), "model")
        if not isinstance(running, str):
            raise InputError(f"{camera} has no model to compare with")
        self._tasks.start("compare", {"camera": camera, "running": running, "candidate": candidate})

    def put_live(self, camera: str, model: str, before: str | None) -> Outcome:
        check_model_name(self._project, model)
        outcome = self._switch(camera, model, before)
        with self._project.locked():
            history = self._project.note("history", {})
            history[camera] = [*history.get(camera, []), *filter(None, [before])][-_REMEMBERED:]
            self._project.save_note("history", history)
        return outcome

    def go_back(self, camera: str, before: str) -> Outcome:
        earlier = self._project.note("history", {}).get(camera)
        if not earlier:
            raise InputError(f"{camera} has had no other model")
        outcome = self._switch(camera, earlier[-1], before)
        with self._project.locked():
            history = self._project.note("history", {}) | {camera: earlier[:-1]}
            self._project.save_note("history", history)
        return outcome

    def _switch(self, camera: str, model: str, before: str | None) -> Outcome:
        self._write(camera, model, before, check=True)
        try:
            return self._daemon.apply()
        except InputError:  # the daemon has kept the old model, so the file must say so too
            self._write(camera, before, model, check=False)
            raise

    def _write(self, camera: str, model: str | None, before: str | None, check: bool) -> None:
        with editing(self._project, check) as document:
            table, values = camera_in(document, camera), settings_in(document, camera)
            if get(values, "model") != before:
                raise Conflict("the camera's model has been changed elsewhere; look again")
            regions = watching_in(self._project, values).regions.values()
            if regions and all(region.model for region in regions):
                raise InputError(
                    f"each region of {camera} names its own model in svp.toml, "
                    f"so this one would not be used"
                )
            if model is None:
                del table[spelled(table, "model")]
            else:
                table[spelled(table, "model")] = model
