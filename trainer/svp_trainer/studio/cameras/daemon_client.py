"""Ask the daemon that runs this folder's `svp.toml`. docs/reference/api.md says what can be asked.

Its socket is named after that file, so no port is guessed, and no other folder's daemon answers.
"""

import base64
import http.client
import json
import os
import socket
from contextlib import closing, suppress
from typing import Any

from stream_svp.errors import InputError, SvpError
from stream_svp.for_trainer.configuring import MonitorSettings, api_address, peer_of
from svp_trainer.studio.cameras.config_file import ConfigFile, get
from svp_trainer.studio.project import Project

_PATIENCE = 5.0  # seconds
_MAX_ANSWER_BYTES = 2**26


class NotRunning(SvpError):
    """No daemon runs this folder's file."""


class NoAnswer(SvpError):
    """One does, and it may yet do what it was asked."""


class DaemonClient:
    def __init__(self, project: Project, config: ConfigFile) -> None:
        self._project = project
        self._config = config

    def ask(self, name: str, body: Any = None, patience: float = _PATIENCE) -> Any:
        """A GET of /api/NAME or, with a body, a POST. A refusal raises `InputError`."""
        with closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = self._connect(patience)
            user = peer_of(connection.sock)[1]
            headers = {} if user == os.geteuid() else self._login(user)
            method, text = ("GET", None) if body is None else ("POST", json.dumps(body))
            try:
                connection.request(method, f"/api/{name}", text, headers)
                response = connection.getresponse()
                answer = json.loads(response.read(_MAX_ANSWER_BYTES))
            except (OSError, ValueError, http.client.HTTPException):
                raise NoAnswer("the daemon does not answer") from None
        if response.status != 200:
            raise InputError(answer["error"])
        return answer

    def process_id(self) -> int:
        """The kernel tells it, so it is known even of a daemon that hangs."""
        with self._connect(_PATIENCE) as channel:
            return peer_of(channel)[0]

    def _connect(self, patience: float) -> socket.socket:
        channel = socket.socket(socket.AF_UNIX)
        channel.settimeout(patience)
        try:
            channel.connect(api_address(self._project.config))
        except OSError as error:
            channel.close()
            if isinstance(error, ConnectionRefusedError):
                raise NotRunning("the daemon is not running") from None
            raise NoAnswer("the daemon does not answer") from None
        return channel

    def _login(self, user: int) -> dict[str, str]:
        """For another user's daemon. Anyone can take the socket's name, so the password goes only
        to a user who could read it anyway.
        """
        with suppress(InputError, OSError):  # the daemon will say that it wants one
            if user not in (0, self._project.config.stat().st_uid):
                return {}
            values = get(self._config.values(), "monitor", {})
            monitor = MonitorSettings.checked(values, self._project.config)
            if monitor.password:
                name = monitor.user.get_secret_value() if monitor.user else ""
                login = f"{name}:{monitor.password.get_secret_value()}".encode()
                return {"Authorization": f"Basic {base64.b64encode(login).decode()}"}
        return {}
