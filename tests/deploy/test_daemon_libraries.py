"""The group `daemon` in pyproject.toml is all that the runtime needs, and no more."""

import ast
import json
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

import daemons
from servers import program
from support import CHECKOUT, json_lines, running, wait_until

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
GROUPS = PROJECT["dependency-groups"]
NOT_IMPORTED = {"pip", "tzdata"}  # one is run to fetch the networks, and `zoneinfo` reads the other


def name_of(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def imported_by_the_runtime():
    """Imports inside functions count too."""
    modules = set()
    for path in (CHECKOUT / "stream_svp").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    packages = {module.partition(".")[0] for module in modules}
    return packages - sys.stdlib_module_names - {"stream_svp", "_typeshed"}


def test_the_list_is_what_the_runtime_imports():
    providers = packages_distributions()
    needed = {name_of(providers[package][0]) for package in imported_by_the_runtime()}
    listed = set(map(name_of, GROUPS["daemon"] + GROUPS["daemon-appearance"]))
    assert listed == needed | NOT_IMPORTED


def test_the_list_asks_for_the_same_versions_as_a_plain_install():
    assert set(GROUPS["daemon"]) < set(PROJECT["project"]["dependencies"])
    assert GROUPS["daemon-appearance"] == PROJECT["project"]["optional-dependencies"]["appearance"]


def call(*command, status=0, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == status, result.stderr
    return result.stdout + (result.stderr if status else "")


def install_as_the_manual_says(home):
    """At the locked versions, so that another project's release cannot change the size."""
    locked = home.with_name("locked.txt")
    export = [program("uv"), "export", "--frozen", "--only-group", "daemon", "--no-hashes"]
    export += ["--no-emit-package", "backports-strenum"]  # only uv ignores its cap on Python
    locked.write_text(call(*export, cwd=CHECKOUT))
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PIP_CONSTRAINT": str(locked)}
    manual = (CHECKOUT / "docs/reference/deployment.md").read_text()
    for line in re.findall(r"(?m)^(?:python3 -m venv|find|/opt/stream-svp/bin/pip) .*", manual):
        call("sh", "-c", line.replace("/opt/stream-svp", str(home)), cwd=CHECKOUT, env=environment)


@pytest.mark.long
@pytest.mark.servers
def test_the_services_install_is_small_and_does_all_but_train(
    tmp_path, monkeypatch, daemon, mosquitto, mediamtx, model_path, clip, labels, second_look
):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    home = tmp_path / "opt"
    install_as_the_manual_says(home)
    svp = home / "bin/stream-svp"
    assert int(call("du", "-sm", home).split()[0]) < 750

    assert "train" in call(svp, "--help")
    refusal = call(svp, "train", labels, "-o", "m.svp", status=1)
    assert re.fullmatch(r"error: this command needs the module .*`pip install \.`.*\n", refusal)
    assert "not a clip" in call(svp, "confirm", clip, status=2)
    assert json.loads(call(svp, "probe", clip, "--json"))
    call(svp, "fetch")
    call(svp, "parse", "people", clip)
    events = json_lines(call(svp, "parse", model_path, clip))
    assert [event["label"] for event in events if event["type"] == "action"] == ["walk", "fall"]

    monkeypatch.setattr(daemons, "PROGRAM", [svp])
    with running([svp, "watch", mosquitto.url], tmp_path / "watch.out"):
        daemon.configure({"door": mediamtx.url}).start()
        wait_until(lambda: '"action"' in (tmp_path / "watch.out").read_text())
    call(svp, "reload", str(daemon.process.pid))
    daemon.stop()
