"""A daemon with no broker, and its API as a script uses it."""

import base64
import http.client
import json
from contextlib import closing
from typing import NamedTuple

import tomli_w

from daemons import Daemon
from servers import free_port
from support import CHECKOUT, wait_until

USER, PASSWORD = "Nurse", "pä55: wörd"
LOGIN = {"user": USER, "password": PASSWORD}
SCENE_MODEL = CHECKOUT / "tests/formats/model-1/scene.svp"
DARK = {"without": "video", "for": 1}


def dead_camera(**settings):
    return {"source": f"rtsp://127.0.0.1:{free_port()}/", **settings}


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Board(Daemon):
    def __init__(self, folder):
        super().__init__(folder, None, SCENE_MODEL)
        self.url = f"http://{self.address}/"

    def configure(self, cameras, monitor=LOGIN, **settings):
        values = {
            "state_dir": "state",
            "monitor": {"listen": self.address, **monitor},
            "defaults": {"model": self._model},
            "cameras": cameras,
            **settings,
        }
        self.config.write_text(tomli_w.dumps(values))
        return self

    def ask(self, path, body=None, **headers):
        """A POST if there is a body."""
        with closing(http.client.HTTPConnection(self.address, timeout=60)) as connection:
            connection.request(
                "GET" if body is None else "POST",
                path,
                json.dumps(body) if isinstance(body, dict) else body,
                {"Authorization": basic(USER, PASSWORD), **headers},
            )
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def api(self, name, body=None):
        answer = self.ask(f"/api/{name}", body)
        assert answer.status == 200, answer.body
        return answer.json

    def use(self, cameras, **settings):
        self.configure(cameras, **settings).api("reload", {})

    def room(self, camera):
        return next(room for room in self.api("state")["rooms"] if room["camera"] == camera)

    def ringing(self, view):
        """Its first alarm, once it has one."""
        alarms = wait_until(lambda: [a for a in self.api("state")["alarms"] if a["camera"] == view])
        return alarms[0]
