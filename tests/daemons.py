"""The daemon as a user runs it: a process with a configuration file."""

import json
import signal
import subprocess
from contextlib import suppress
from urllib.request import urlopen

import psutil
import tomli_w
from prometheus_client.parser import text_string_to_metric_families

from servers import free_port
from support import PROGRAM, wait_until


class Daemon:
    STATUS = "svp/daemons/box/status"

    def __init__(self, folder, broker, model):
        folder.mkdir()
        self.folder = folder
        self.config = folder / "svp.toml"
        self.address = f"127.0.0.1:{free_port()}"
        self.process = None
        self._broker, self._model = broker, str(model)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process and self.process.poll() is None:
            self.kill()

    def configure(self, cameras, mqtt=None, **settings):
        """A camera is its source, or its table."""
        tables = {
            name: given if isinstance(given, dict) else {"source": given}
            for name, given in cameras.items()
        }
        values = {
            "instance": "box",
            "state_dir": "state",
            **({"mqtt": {"url": self._broker, **(mqtt or {})}} if self._broker else {}),
            "monitor": {"listen": self.address},
            "cameras": {name: {"model": self._model, **table} for name, table in tables.items()},
            **settings,
        }
        self.config.write_text(tomli_w.dumps(json.loads(json.dumps(values, default=str))))
        return self

    def start(self, **options):
        with (self.folder / "daemon.log").open("a") as log:
            self.process = subprocess.Popen([*PROGRAM, "run", self.config], stderr=log, **options)
        wait_until(self._answers)
        return self

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log()

    def kill(self):
        children = self.family()[1:]
        self.process.kill()
        self.process.wait()
        for child in children:  # one that a test has stopped cannot leave by itself
            with suppress(psutil.NoSuchProcess):
                child.resume()

    def log(self):
        return (self.folder / "daemon.log").read_text()

    def get(self, path):
        with urlopen(f"http://{self.address}{path}", timeout=30) as response:
            return response.read().decode()

    def health(self):
        return json.loads(self.get("/health"))

    def metric(self, name, **labels):
        """Summed over the labels that are not given."""
        families = text_string_to_metric_families(self.get("/metrics"))
        samples = [sample for family in families for sample in family.samples]
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def wait_for(self, status, *cameras):
        def reached():
            now = self.health()["cameras"]
            return all(now.get(name) == status for name in cameras or now)

        wait_until(reached, 180)

    def worker(self, camera):
        return psutil.Process(wait_until(lambda: self.health()["workers"].get(camera)))

    def family(self):
        main = psutil.Process(self.process.pid)
        return [main, *main.children(recursive=True)]

    def _answers(self):
        assert self.process.poll() is None, self.log()
        with suppress(OSError):
            return self.health()
