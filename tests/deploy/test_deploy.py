"""Each deployment file, checked by its real tool, and run as far as can be with no container."""

import getpass
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from urllib.request import urlopen

import pytest
import trustme
import yaml

from servers import Server, free_port, is_listening, program
from stream_svp.settings import schema
from stream_svp.web.metrics import Metrics
from support import CHECKOUT, PROGRAM, cli, running, wait_until

pytestmark = pytest.mark.servers

DEPLOY = CHECKOUT / "deploy"
HELM = ["template", "site", DEPLOY / "helm/stream-svp", "-f", DEPLOY / "helm/example-values.yaml"]


def call(tool, *arguments, status=0, **options):
    command = [program(tool), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def moved(text, places):
    """With each of these paths or addresses replaced, in one pass."""
    pattern = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    return re.sub(pattern, lambda found: str(places[found[0]]), text)


def test_the_example_configuration_is_valid_and_the_manual_has_every_key(tmp_path, model_path):
    text = moved((DEPLOY / "svp.toml").read_text(), {"/run/credentials/stream-svp.service/": ""})
    for name in ("mqtt", "camera"):
        (tmp_path / name).write_text("secret")
    (tmp_path / "door.svp").symlink_to(model_path)
    for variant in (text, re.sub(r"(?m)^#(?=[\w[])", "", text)):
        (tmp_path / "svp.toml").write_text(variant)
        output = cli("run", tmp_path / "svp.toml", "--check").stdout
    assert "door.right" in output

    manual = (CHECKOUT / "docs/reference/configuration.md").read_text()
    sections = (value for value in vars(schema).values() if hasattr(value, "model_fields"))
    assert not [key for section in sections for key in section.model_fields if key not in manual]


def test_the_systemd_unit(tmp_path):
    unit = tmp_path / "stream-svp.service"
    text = (DEPLOY / "systemd/stream-svp.service").read_text()
    unit.write_text(moved(text, {"/opt/stream-svp": sys.prefix}))
    assert not call("systemd-analyze", "verify", "--recursive-errors=no", unit)
    call("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_the_alert_rules_fire_on_metrics_that_exist(daemon):
    call("promtool", "test", "rules", DEPLOY / "prometheus/alerts.test.yaml")
    daemon.configure({"door": f"rtsp://127.0.0.1:{free_port()}/"}).start()
    metrics = wait_until(lambda: "frames_total{" in (text := daemon.get("/metrics")) and text)
    call("promtool", "check", "metrics", input=metrics)
    for name in re.findall(r"svp_\w+", (DEPLOY / "prometheus/alerts.yaml").read_text()):
        assert re.search(rf"(?m)^{name}\b", metrics)
    manual = (CHECKOUT / "docs/reference/monitoring.md").read_text()
    assert not [name for name in re.findall(r"# TYPE (svp_\w+)", metrics) if name not in manual]


class ComposeBroker(Server):
    """Started by the Compose file's own script, but on loopback."""

    def command(self):
        places = {
            "/tmp": self.folder,
            "/mosquitto/config": self.folder,
            "/mosquitto/data": self.folder,
        }
        places["listener 1883"] = f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1"
        for source in (DEPLOY / "compose/mosquitto").iterdir():
            (self.folder / source.name).write_text(moved(source.read_text(), places))
        path = f"PATH={Path(program('mosquitto')).parent}:{os.environ['PATH']}"
        return [
            "env",
            path,
            "MQTT_PASSWORD=one",
            "SUBSCRIBER_PASSWORD=two",
            "sh",
            self.folder / "start.sh",
        ]


def test_compose_and_its_broker(tmp_path, model_path, clip):
    passwords = {"MQTT_PASSWORD": "one", "SUBSCRIBER_PASSWORD": "two", "CAMERA_PASSWORD": "x"}
    config = ["-f", DEPLOY / "compose/compose.yaml", "config", "--format", "json"]
    assert "required variable" in call("docker-compose", *config, status=1)
    services = json.loads(call("docker-compose", *config, env=os.environ | passwords))["services"]
    ports = [
        (name, port["target"]) for name in services for port in services[name].get("ports", [])
    ]
    assert ports == [("broker", 1883)]

    with ComposeBroker(tmp_path / "broker") as broker:
        address = ["-h", "127.0.0.1", "-p", broker.port, "-t", "svp/cameras/+/actions", "-q", 1]
        assert "not authorised" in call("mosquitto_sub", *address, "-W", 5, status=5)
        session = [*address, "-u", "subscriber", "-P", "two", "-c", "-i", "away"]
        call("mosquitto_sub", *session, "-E")
        places = {"//broker": f"//127.0.0.1:{broker.port}", '"people"': f'"{model_path}"'}
        text = moved(
            (DEPLOY / "compose/svp.toml").read_text(), places | {"rtsp://192.0.2.10/stream2": clip}
        )
        (tmp_path / "svp.toml").write_text(text)
        environment = os.environ | services["daemon"]["environment"]
        cli("run", tmp_path / "svp.toml", "--state-dir", tmp_path / "state", env=environment)
        broker.kill()
        broker.start()
        assert len(call("mosquitto_sub", *session, "-C", 4, "-W", 30, "-F", "%t").split()) == 4


@pytest.mark.long
def test_the_dockerfiles_steps_make_a_warm_daemon_that_writes_only_where_it_may(
    tmp_path, daemon, mediamtx, second_look
):
    root, source = tmp_path / "root", tmp_path / "root/src"
    folders = ("/opt/stream-svp", "/src", "/tmp/kernels", "/var/lib/stream-svp")
    places = {path: f"{root}{path}" for path in folders} | {"127.0.0.1:9477": daemon.address}
    places |= {"/etc/stream-svp/svp.toml": daemon.config, "-o 10001 -g 10001": ""}
    for name in re.findall(r"(?m)^!(.*)", (CHECKOUT / ".dockerignore").read_text()):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, source / name, ignore=lambda *_: ["__pycache__"])
        else:
            (source / name).write_text(
                moved((CHECKOUT / name).read_text(), {"/tmp/kernels": places["/tmp/kernels"]})
            )
    text = moved((DEPLOY / "docker/Dockerfile").read_text(), places).replace("\\\n", "")
    steps = re.findall(r"(?m)^([A-Z]+) (.*)", text)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    environment.pop("PYTHONPATH", None)
    for kind, rest in steps:
        if kind == "ENV":
            environment |= dict(pair.split("=") for pair in rest.split())
        elif kind == "RUN" and "apt-get" not in rest:  # that would change this computer
            call("sh", "-c", rest, cwd=source, env=environment)
    shutil.rmtree(source)
    shutil.rmtree(root / "tmp")
    assert int(call("du", "-sm", "--exclude=siglip-*", root / "opt").split()[0]) < 750

    def image():
        return {path: path.lstat().st_mtime for path in (root / "opt").rglob("*")}

    last, before = dict(steps), image()
    command = json.loads(last["ENTRYPOINT"]) + json.loads(last["CMD"])
    check = json.loads(last["HEALTHCHECK"].partition("CMD")[2])
    daemon.configure({"door": mediamtx.url})
    variables = ["NUMBA_DEBUG_CACHE=1", "PYTHONUNBUFFERED=1", f"HOME={root}/home"]
    call(*check, env=environment, status=1)
    with running(["env", "-uPYTHONPATH", *variables, *command], tmp_path / "container.out"):
        wait_until(lambda: is_listening(int(daemon.address.split(":")[1])))
        wait_until(lambda: daemon.metric("svp_camera_events_total", type="action"))
        call(*check, env=environment)
    cache_log = (tmp_path / "container.out").read_text()
    assert len(list((root / "opt/stream-svp/networks").glob("*.tflite"))) == 2
    assert len(list((root / "opt/stream-svp/networks").glob("prepared/*.tflite"))) == 3
    assert "data loaded" in cache_log
    assert "data saved" not in cache_log
    assert image() == before
    assert not (root / "home").exists()


@pytest.fixture
def kubectl(tmp_path):
    """Against a real API server, with no nodes."""
    etcd, peer, port = (free_port() for _ in range(3))
    key, tokens = tmp_path / "key.pem", tmp_path / "tokens"
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
    tokens.write_text("test-token,tester,1,system:masters\n")
    store = [program("etcd"), f"--data-dir={tmp_path}/etcd"]
    store += [f"--{role}-client-urls=http://127.0.0.1:{etcd}" for role in ("listen", "advertise")]
    store += [f"--listen-peer-urls=http://127.0.0.1:{peer}"]
    server = [program("kube-apiserver"), f"--etcd-servers=http://127.0.0.1:{etcd}"]
    server += [f"--{role}-address=127.0.0.1" for role in ("bind", "advertise")]
    server += [f"--{role}-file={key}" for role in ("tls-cert", "tls-private-key")]
    server += [f"--service-account-{role}-file={key}" for role in ("key", "signing-key")]
    server += [f"--secure-port={port}", f"--token-auth-file={tokens}"]
    server += ["--service-account-issuer=test", "--service-cluster-ip-range=10.0.0.0/24"]
    server += ["--endpoint-reconciler-type=none"]
    client = [f"--server=https://127.0.0.1:{port}", "--token=test-token", "--kubeconfig=/dev/null"]
    client += [f"--certificate-authority={tmp_path}/ca.pem", f"--cache-dir={tmp_path}/cache"]
    with ExitStack() as stack:
        stack.enter_context(running(store, tmp_path / "etcd.out"))
        stack.enter_context(running(server, tmp_path / "server.out"))
        ready = [program("kubectl"), *client, "get", "namespace", "default"]
        wait_until(lambda: subprocess.run(ready, capture_output=True).returncode == 0, 180)
        yield lambda *arguments, **options: call("kubectl", *client, *arguments, **options)


def test_the_api_server_takes_the_chart_under_the_restricted_policy(kubectl):
    call("helm", "lint", "--strict", *HELM[2:])
    kubectl("label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted")
    options = ["--dry-run=server", "--validate=strict", "--warnings-as-errors"]
    output = kubectl("apply", *options, "-f", "-", input=call("helm", *HELM))
    assert output.count("statefulset.apps/") == 2


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("mqtt.url=mqtt://me:hunter2@broker", "put the password in the Secret"),
        ("notify.son.url=ntfys://host/topic", "put the URL in the Secret"),
        ("groups.ward.cameras.door.model=x", "in the groups ground-floor and ward"),
    ],
)
def test_the_chart_refuses_what_would_go_wrong(setting, message):
    assert message in call("helm", *HELM, "--set", setting, status=1)


def test_the_chart_needs_no_volume_of_models():
    rendered = yaml.safe_load_all(call("helm", *HELM, "--set", "models=null"))
    pods = [item["spec"]["template"]["spec"] for item in rendered if item["kind"] == "StatefulSet"]
    assert {"name": "models", "emptyDir": {}} in pods[0]["volumes"]


def test_the_chart_needs_no_broker():
    rendered = yaml.safe_load_all(call("helm", *HELM, "--set", "mqtt=null"))
    config = next(item["data"]["svp.toml"] for item in rendered if item["kind"] == "ConfigMap")
    assert {"mqtt", "notify"} & tomllib.loads(config).keys() == {"notify"}


def test_the_daemon_runs_on_what_the_chart_renders(
    tmp_path, model_path, mosquitto, mediamtx, second_look
):
    rendered = list(yaml.safe_load_all(call("helm", *HELM, "--set", f"mqtt.url={mosquitto.url}")))
    ward = {item["kind"]: item for item in rendered if item["metadata"]["name"] == "site-ward"}
    (container,) = ward["StatefulSet"]["spec"]["template"]["spec"]["containers"]
    folders = {mount["name"]: tmp_path / mount["name"] for mount in container["volumeMounts"]}
    places = {mount["mountPath"]: folders[mount["name"]] for mount in container["volumeMounts"]}
    for folder in folders.values():
        folder.mkdir()
    config, port = ward["ConfigMap"]["data"]["svp.toml"], free_port()
    assert tomllib.loads(config)["monitor"]["listen"].endswith(
        str(container["ports"][0]["containerPort"])
    )
    (folders["config"] / "svp.toml").write_text(moved(config, places))
    (folders["models"] / "door.svp").symlink_to(model_path)
    (folders["secrets"] / "mqtt").write_text("secret")
    (folders["secrets"] / "carer").write_text(f"json://127.0.0.1:{free_port()}/")
    for room in (1, 2):
        (folders["secrets"] / f"room-{room}-url").write_text(mediamtx.url)

    inbox, arguments = mosquitto.subscribe(), [moved(word, places) for word in container["args"]]
    with running([*PROGRAM, *arguments, "--listen", f"127.0.0.1:{port}"], tmp_path / "pod.out"):
        wait_until(lambda: inbox.latest("svp/cameras/room 1/status") == "online")
        wait_until(lambda: inbox.latest("svp/cameras/room 2.door bed/status") == "online")
        probe = f"http://127.0.0.1:{port}{container['livenessProbe']['httpGet']['path']}"
        assert json.load(urlopen(probe))["status"] == "ok"
    assert (folders["outbox"] / "outbox.sqlite").exists()


def test_systemctl_reload_fails_when_the_settings_are_refused(daemon):
    (line,) = re.findall(
        r"(?m)^ExecReload=(.*)", (DEPLOY / "systemd/stream-svp.service").read_text()
    )
    dead = f"rtsp://127.0.0.1:{free_port()}/"
    daemon.configure({"door": dead}).start()
    arguments = line.replace("$MAINPID", str(daemon.process.pid)).split()[1:]

    daemon.configure({"door": {"source": dead, "transprot": "udp"}})
    assert "cameras.door.transprot" in cli(*arguments, status=2).stderr
    assert daemon.metric("svp_reload_failed") == 1
    daemon.configure({"yard": dead})
    cli(*arguments)
    assert (daemon.metric("svp_reload_failed"), [*daemon.health()["cameras"]]) == (0, ["yard"])
    daemon.stop()
    assert "not a running stream-svp daemon" in cli(*arguments, status=1).stderr


def test_every_series_exists_before_its_first_event():
    health = defaultdict(int, cameras={})
    metrics = Metrics(lambda: health)
    metrics.show_cameras(["door", "yard"])
    metrics.show_cameras(["door", "shed"])
    expected = [
        ("events_total", {"type": kind})
        for kind in ("segment", "started", "action", "withdrawn", "gap")
    ]
    expected += [(f"{name}_total", {}) for name in ("frames", "reconnects", "worker_restarts")]
    expected += [("finalisation_delay_seconds_bucket", {"le": "+Inf"})]
    for camera, value in {"door": 0, "shed": 0, "yard": None}.items():
        for name, labels in expected:
            labels = labels | {"camera": camera}
            assert metrics.registry.get_sample_value(f"svp_camera_{name}", labels) == value
