"""The studio as a user runs it: a process that prints a link."""

import json
import subprocess
import time
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from support import PROGRAM, wait_until


class Studio:
    def __init__(self, folder, process):
        self.folder, self.process = folder, process
        self.link = process.stdout.readline().strip()
        self.url, self.token = self.link.split("/#token=")

    def request(self, path, body=None, method=None, **headers):
        """Its status and its text."""
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        try:
            with urlopen(Request(self.url + path, body, headers, method=method)) as response:
                return response.status, response.read().decode()
        except HTTPError as error:
            return error.code, error.read().decode()

    def call(self, call, /, **arguments):
        status, text = self.request(f"/api/{call}", json.dumps(arguments).encode())
        assert status == 200, text
        return json.loads(text)

    def refusal(self, call, /, **arguments):
        status, text = self.request(f"/api/{call}", json.dumps(arguments).encode())
        assert status in (400, 409), text
        return text

    def finished_task(self):
        def has_ended():
            time.sleep(0.5)
            task = self.call("activity")["task"]
            return task and task["state"] != "running"

        wait_until(has_ended, 2400)  # its priority is low, so it crawls on a busy computer
        return self.call("activity")["task"]


@contextmanager
def running_studio(folder):
    command = [*PROGRAM, "studio", str(folder), "--listen", "127.0.0.1:0"]
    log = folder.with_name(f"{folder.name}.log")
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            yield Studio(folder, process)
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def studio(tmp_path):
    with running_studio(tmp_path / "project") as program:
        yield program
