"""Start and stop this folder's daemon, and say what it really does. Only it is asked that."""

import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from stream_svp import urls
from stream_svp.errors import InputError, SvpError
from stream_svp.model import PEOPLE, READY_MADE
from svp_trainer.studio.cameras.config_file import ConfigFile
from svp_trainer.studio.cameras.daemon_client import DaemonClient, NoAnswer, NotRunning
from svp_trainer.studio.project import Project

Outcome = Literal["applied", "waiting", "stopped"]
"""Of a reload. One that is `waiting` goes on, and the status shows how it ends."""

# Seconds.
_START_WITHIN, _STOP_WITHIN, _RELOAD_WITHIN = 60.0, 15.0, 10.0
_COMPARE_EVERY = 15.0  # a secret or a model may change while svp.toml does not

_ALARMS_LISTED = 10
_LOG_TAIL_BYTES = 8192


class Daemon:
    def __init__(self, project: Project, config: ConfigFile) -> None:
        self._project = project
        self._config = config
        self._client = DaemonClient(project, config)
        self._switching = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._compared: tuple[object, dict[str, Any]] = None, {}

    def status(self) -> dict[str, Any]:
        command = f"stream-svp run {shlex.quote(str(self._project.config))}"
        try:
            facts = self._running()
        except NotRunning:
            facts = {"state": "starting"} if self._is_child_alive else self._stopped()
        except SvpError as error:
            facts = {"state": "unknown", "problem": str(error)}
        return facts | {"isOurs": self._our_process() is not None, "command": command}

    def start(self) -> None:
        """In a session of its own, so that it outlives the studio and its terminal."""
        if not self._config.cameras():
            raise InputError("add a camera first")
        with self._switching:
            if self._is_up() or self._is_child_alive:
                return
            with self._log.open("wb") as log:
                self._child = subprocess.Popen(
                    [sys.executable, "-P", "-m", "stream_svp", "run", self._project.config],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            self._project.save_note("daemon", self._child.pid)
            _wait_for(lambda: self._is_up() or not self._is_child_alive, _START_WITHIN)

    def stop(self) -> None:
        """Only one that a studio started. Whatever started another may count on it."""
        with self._switching:
            pid = self._our_process()
            if pid is None and self._is_up():
                raise InputError("the studio did not start this daemon, so it cannot stop it")
            self._project.save_note("daemon", None)
            if pid is not None and not self._end(pid, signal.SIGTERM):
                self._end(pid, signal.SIGKILL)

    def _end(self, pid: int, number: signal.Signals) -> bool:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
        return _wait_for(lambda: not (self._is_up() or self._is_child_alive), _STOP_WITHIN)

    def apply(self) -> Outcome:
        """Raises `InputError` if the daemon refuses the file."""
        try:
            self._client.ask("reload", {}, _RELOAD_WITHIN)
        except NotRunning:
            return "stopped"
        except NoAnswer:
            return "waiting"
        finally:
            self._compared = None, {}
        return "applied"

    def acknowledge(self, camera: str, id: str) -> None:
        self._client.ask("acknowledge", {"camera": camera, "id": id, "by": "the studio"})

    def rang(self) -> Any:
        """The latest alarms, newest first."""
        return self._client.ask(f"history?limit={_ALARMS_LISTED}")["rows"]

    def _running(self) -> dict[str, Any]:
        state, running = self._client.ask("state"), self._client.ask("settings")
        views = [
            {key: view[key] for key in ("camera", "region")}
            | {"model": self._model_name(Path(view["model"]["path"]))}
            for view in running["views"].values()
        ]
        return {
            "state": "running",
            "views": views,
            "rooms": state["rooms"],
            "alarms": state["alarms"],
            "problems": state["problems"],
            "recipients": [*running["settings"]["notify"]],
            "broker": running["broker"],
            "board": running["board"],
            "needsRestart": running["needs_restart"],
            "isReloading": state["is_reloading"],
            **({"changes": []} if state["is_reloading"] else self._waiting(running)),
        }

    def _waiting(self, running: object) -> dict[str, Any]:
        """How the file differs from what runs. The daemon loads every model to tell, so seldom."""
        path = self._project.config
        version = path.stat().st_mtime_ns if path.exists() else None
        occasion = running, version, time.monotonic() // _COMPARE_EVERY
        compared, answer = self._compared
        if occasion != compared:
            try:
                answer = self._client.ask("reload")
            except (InputError, NoAnswer) as error:
                reason = str(error).removeprefix("a reload would be refused: ")
                answer = {"changes": [], "refusal": reason.replace(f"{self._project.root}/", "")}
            self._compared = occasion, answer
        return answer

    def _stopped(self) -> dict[str, Any]:
        """If it was started here and not stopped here, with the reason."""
        if self._project.note("daemon", None) is None:
            return {"state": "stopped"}
        last_line = ""
        with suppress(OSError), self._log.open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
            last_line = log.read().decode(errors="replace").rstrip().rpartition("\n")[2]
        problem = "the computer was restarted, or it ended; its log is .studio/daemon.log"
        if last_line.startswith("error: "):
            problem = urls.scrubbed(last_line.removeprefix("error: "))
        return {"state": "stopped", "problem": problem.replace(f"{self._project.root}/", "")}

    def _model_name(self, path: Path) -> str:
        """As svp.toml has it."""
        if path.parts[-3:] == READY_MADE.parts[-3:]:  # the daemon may be of another installation
            return PEOPLE
        return str(path).removeprefix(f"{self._project.root}/")

    def _our_process(self) -> int | None:
        """The socket vouches for the number, which may be another program's after a reboot."""
        if self._child and self._is_child_alive:
            return self._child.pid
        with suppress(SvpError):
            if (pid := self._client.process_id()) == self._project.note("daemon", None):
                return pid
        return None

    def _is_up(self) -> bool:
        try:
            self._client.process_id()
        except SvpError as error:
            return not isinstance(error, NotRunning)
        return True

    @property
    def _is_child_alive(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def _log(self) -> Path:
        return self._project.private("daemon.log")


def _wait_for(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (is_met := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return is_met
