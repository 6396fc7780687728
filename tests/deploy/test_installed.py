"""Installed outside the checkout, with no extras, the program trains, parses and publishes."""

import subprocess
import sys

import pytest

from servers import program
from support import CHECKOUT, json_lines, wait_until

pytestmark = pytest.mark.servers


@pytest.mark.long
def test_an_installed_copy_works(labels, clip, mosquitto, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)

    def call(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def install(name, package):
        """Its program, and the files that it brought."""
        call(uv, "venv", "--python", sys.executable, name)
        call(uv, "pip", "install", "--no-compile", "--python", name, package)
        (record,) = tmp_path.glob(f"{name}/lib/*/site-packages/stream_svp-*/RECORD")
        files = {line.partition(",")[0] for line in record.read_text().splitlines()}
        return tmp_path / name / "bin/stream-svp", {one for one in files if "dist-info" not in one}

    uv = program("uv")
    call(uv, "build", "--out-dir", "dist", CHECKOUT)
    svp, files = install("wheel", *tmp_path.glob("dist/*.whl"))
    svp_from_git, files_from_git = install("git", f"git+{CHECKOUT.as_uri()}")
    inbox = mosquitto.subscribe()

    assert files_from_git == files, "is every file committed?"
    for copy in (svp, svp_from_git):
        assert "lying" in call(copy, "inspect", "people")
    call(svp, "train", labels, "-o", "m.svp")
    events = json_lines(call(svp, "parse", "m.svp", clip))
    call(svp, "run", "--model", "m.svp", "--camera", f"a={clip}", "--broker", mosquitto.url)

    assert [event["label"] for event in events if event["type"] == "action"] == ["walk", "fall"]
    wait_until(lambda: len(inbox.events()) == len(events))
