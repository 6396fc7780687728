"""Real servers, on loopback."""

import getpass
import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack

import msgpack
import pytest

from support import running, wait_until


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    return path or pytest.skip(f"{name} is not installed (see docs/development.md)")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.port = free_port()
        self._processes = ExitStack()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._processes.close()

    def start(self):
        self.process = self.spawn(self.command(), "server.out")
        wait_until(self._listening)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def spawn(self, command, output):
        return self._processes.enter_context(running(command, self.folder / output))

    def _listening(self):
        assert self.process.poll() is None, (self.folder / "server.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Mosquitto(Server):
    def __init__(self, folder, settings="allow_anonymous true"):
        super().__init__(folder)
        self.settings = settings
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.address = ["-h", "127.0.0.1", "-p", str(self.port)]

    def command(self):
        config = self.folder / "mosquitto.conf"
        config.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n"
            f"set_tcp_nodelay true\n{self.settings}\n"
        )
        return [program("mosquitto"), "-c", config]

    def publish(self, topic, text, *options):
        command = [program("mosquitto_pub"), *self.address, "-t", topic, "-m", text, "-q", "1"]
        subprocess.run([*command, *options], check=True)

    def subscribe(self, *options, session=None):
        """Mosquitto's own client, listening to every topic by the time this returns."""
        name = f"received-{free_port()}.txt"
        command = [program("mosquitto_sub"), *self.address, "-t", "#", "-q", "1", *options]
        command += ["-c", "-i", session] if session else []
        self.spawn([*command, "-F", "%q %r %x %t"], name)
        inbox = Inbox(self.folder / name)
        wait_until(lambda: self.publish("ready", "yes", *options) or inbox.texts("ready"))
        return inbox


class Inbox:
    def __init__(self, path):
        self._path = path

    def messages(self):
        lines = (line.split(" ", 3) for line in self._path.read_text().split("\n")[:-1])
        return [
            {"qos": int(qos), "retained": kept == "1", "payload": bytes.fromhex(data), "topic": at}
            for qos, kept, data, at in lines
        ]

    def texts(self, topic):
        return [each["payload"].decode() for each in self.messages() if each["topic"] == topic]

    def events(self, kind=None):
        """In order of arrival, without QoS 1 duplicates."""
        events = {}
        for message in self.messages():
            if message["topic"].endswith(("/segments", "/actions")):
                data = message["payload"]
                event = json.loads(data) if data.startswith(b"{") else msgpack.unpackb(data)
                assert events.setdefault((event["camera"], event["seq"]), event) == event
        return [event for event in events.values() if kind in (None, event["type"])]


class MediaMtx(Server):
    """Loops a clip as an RTSP camera, behind a password that needs escaping."""

    PASSWORD = "s3cr@t#+w0rd"

    def __init__(self, folder, clip):
        super().__init__(folder)
        self.clip = clip
        self.url = f"rtsp://cam:{self.PASSWORD}@127.0.0.1:{self.port}/cam"

    def command(self):
        config = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "rtspAuthMethods": ["digest"],
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "authInternalUsers": [
                {"user": "cam", "pass": self.PASSWORD, "permissions": [{"action": "read"}]}
            ],
            "paths": {"cam": {"alwaysAvailable": True, "alwaysAvailableFile": str(self.clip)}},
        }
        (self.folder / "mediamtx.yml").write_text(json.dumps(config))
        return [program("mediamtx"), self.folder / "mediamtx.yml"]
