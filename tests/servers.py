"""Real servers, on loopback."""

import fcntl
import getpass
import json
import os
import random
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from ipaddress import ip_address
from pathlib import Path

import av
import msgpack
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from stream_svp import urls
from support import CHECKOUT, running, wait_until

# Below the range that the system hands out, where a stopped server's port could be taken.
_UNUSED_PORTS = iter(random.SystemRandom().sample(range(10_000, 32_000), 22_000))


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    return path or pytest.skip(f"{name} is not installed (see docs/architecture.md)")


@cache
def _claims():
    """A file of which each byte stands for a port. It stays open, to keep this process's locks."""
    return Path(tempfile.gettempdir(), f"stream-svp-ports-{os.getuid()}").open("w")


def free_port():
    """One that no running test has been given, since a server binds its port only later."""
    claims = _claims()
    for port in _UNUSED_PORTS:
        with suppress(OSError):
            fcntl.lockf(claims, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
            socket.create_server(("127.0.0.1", port)).close()
            return port
    raise AssertionError("no port is free")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def home_made(path, name, signer=None, other_name=None, days=30):
    """Write a key and its certificate, as `openssl req` makes them: with no key usage.

    Without a `signer`, which is another such file, it signs itself and may sign others.
    """
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = issuer = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    signing_key = key
    if signer:
        issuer = x509.load_pem_x509_certificate(signer.read_bytes()).subject
        signing_key = serialization.load_pem_private_key(signer.read_bytes(), None)
    dates = now - timedelta(days=30), now + timedelta(days=days)
    draft = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), *dates
    ).add_extension(x509.BasicConstraints(not signer, None), critical=True)
    if other_name:
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(other_name))])
        draft = draft.add_extension(names, critical=False)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(secret + draft.sign(signing_key, hashes.SHA256()).public_bytes(pem))
    return path


def tls(server_file):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(server_file)
    return context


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

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def spawn(self, command, output):
        return self._processes.enter_context(running(command, self.folder / output))

    def _listening(self):
        outputs = (self.folder / name for name in ("server.out", "server.log"))
        assert self.process.poll() is None, "".join(map(Path.read_text, outputs))
        return is_listening(self.port)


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

    def retained(self):
        """What a new subscriber is given."""
        messages = self.subscribe().messages()
        return {
            message["topic"]: message["payload"].decode(errors="replace")
            for message in messages
            if message["retained"]
        }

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
        return [payload.decode() for payload in self.payloads(topic)]

    def payloads(self, topic):
        return [message["payload"] for message in self.messages() if message["topic"] == topic]

    def latest(self, topic):
        return [None, *self.texts(topic)][-1]

    def events(self, kind=None, camera=None):
        """In order of arrival, without QoS 1 duplicates."""
        events = {}
        for message in self.messages():
            if message["topic"].endswith(("/segments", "/actions", "/alarms")):
                data = message["payload"]
                event = json.loads(data) if data.startswith(b"{") else msgpack.unpackb(data)
                assert events.setdefault((event["camera"], event["seq"]), event) == event
        chosen = [event for event in events.values() if kind in (None, event["type"])]
        return [event for event in chosen if camera in (None, event["camera"])]


class MediaMtx(Server):
    """Loops a clip as an RTSP camera, behind a password that needs escaping."""

    USER, PASSWORD = "cam", "s3cr@t#+w0rd"

    def __init__(self, folder, clip, **settings):
        super().__init__(folder)
        self.settings = settings
        self.clip = clip
        self.url = f"rtsp://{self.USER}:{self.PASSWORD}@127.0.0.1:{self.port}/cam"

    @contextmanager
    def silent_publisher(self):
        """Announces a stream and sends nothing, at a path that has no file."""
        options = {"rtsp_transport": "tcp"}
        with av.open(urls.normalised(self.url), "w", "rtsp", container_options=options) as session:
            session.add_stream("libx264", 25, width=64, height=48)
            session.start_encoding()
            yield
            self.kill()

    def command(self):
        config = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "rtspAuthMethods": ["digest"],
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "authInternalUsers": [
                {
                    "user": self.USER,
                    "pass": self.PASSWORD,
                    "permissions": [{"action": "read"}, {"action": "publish"}],
                }
            ],
            "paths": {"cam": {"alwaysAvailable": True, "alwaysAvailableFile": str(self.clip)}},
            **self.settings,
        }
        (self.folder / "mediamtx.yml").write_text(json.dumps(config))
        return [program("mediamtx"), self.folder / "mediamtx.yml"]


def open_to_all(folder, clip, **settings):
    users = [{"user": "any", "permissions": [{"action": "read"}]}]
    return MediaMtx(
        folder / "m", clip, authInternalUsers=users, rtspAuthMethods=["basic"], **settings
    )


class HomeAssistant:
    """A real one, connected to a broker. See home_assistant/host.py."""

    def __init__(self, folder, broker, automations=()):
        if "SVP_HA_PYTHON" not in os.environ:
            pytest.skip("SVP_HA_PYTHON does not name Home Assistant's (see docs/architecture.md)")
        folder.mkdir()
        for name in ("changes", "calls", "notifications"):
            (folder / name).touch()
        (folder / "automations.json").write_text(json.dumps(automations))
        shutil.copytree(CHECKOUT / "deploy/home-assistant", folder / "blueprints/automation/svp")
        self._folder = folder
        host = Path(__file__).with_name("home_assistant") / "host.py"
        variables = [f"HOST_FOLDER={folder}", f"BROKER_PORT={broker.port}", "PYTEST_ADDOPTS="]
        pytest_there = [os.environ["SVP_HA_PYTHON"], "-m", "pytest", "-p", "no:cacheprovider"]
        self._running = running(["env", *variables, *pytest_there, "-s", host], folder / "host.out")

    def __enter__(self):
        process = self._running.__enter__()
        wait_until(lambda: (self._folder / "registry").exists() or process.poll(), 300)
        assert process.poll() is None, (self._folder / "host.out").read_text()
        return self

    def __exit__(self, *details):
        self._running.__exit__(*details)

    def changes(self, entity):
        lines = (self._folder / "changes").read_text().split("\n")[:-1]
        return [change for change in map(json.loads, lines) if change["entity"] == entity]

    def states(self, entity):
        return [change["state"] for change in self.changes(entity)]

    def wait_for(self, entity, state):
        wait_until(lambda: self.states(entity)[-1:] == [state])

    def registry(self):
        """The names of its devices, and the ids of its entities."""
        return json.loads((self._folder / "registry").read_text())

    def call(self, domain, service, entity):
        with (self._folder / "calls").open("a") as file:
            print(domain, service, entity, file=file)

    def notifications(self):
        return [*map(json.loads, (self._folder / "notifications").read_text().split("\n")[:-1])]

    def image(self, entity):
        self.call("image", "get", entity)
        wait_until((self._folder / "image").exists)
        return (self._folder / "image").read_bytes()

    def log(self):
        return (self._folder / "host.log").read_text()
