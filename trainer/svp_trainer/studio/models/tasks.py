"""Long work, one piece at a time, in a process that can be cancelled at any moment."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from stream_svp.errors import InputError
from svp_trainer.studio.project import Project

_DIED = "it stopped unexpectedly. The computer may be out of memory; the terminal may say more"


class Tasks:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._process: subprocess.Popen[str] | None = None
        self._status: dict[str, Any] | None = None
        self._lock = threading.Lock()

    def start(self, kind: str, arguments: dict[str, Any]) -> None:
        with self._lock:
            if self._status and self._status["state"] == "running":
                raise InputError("other work is under way; wait for it, or cancel it")
            command = [sys.executable, "-m", "svp_trainer.studio.models.worker"]
            self._process = process = subprocess.Popen(
                [*command, str(self._project.root), kind, json.dumps(arguments)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
            self._status = status = {"kind": kind, "state": "running", "began": time.time()}
            status |= {"stage": "Starting", "done": 0, "total": 0, "warnings": []}
        threading.Thread(target=self._follow, args=(process, status), daemon=True).start()

    def cancel(self) -> None:
        """With the processes that it started. Files appear whole, so none is left half made."""
        with self._lock:
            if self._process and self._status and self._status["state"] == "running":
                self._status["state"] = "cancelled"
                with suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGKILL)

    def status(self) -> dict[str, Any] | None:
        with self._lock:
            return self._status and dict(self._status)

    def _follow(self, process: "subprocess.Popen[str]", status: dict[str, Any]) -> None:
        assert process.stdout
        with process:
            for line in process.stdout:
                with self._lock, suppress(json.JSONDecodeError):
                    if status["state"] == "running":
                        status |= json.loads(line)
            with self._lock:
                if status["state"] == "running":
                    status |= {"state": "failed", "problem": _DIED}
