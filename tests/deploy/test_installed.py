"""Installed outside the checkout, with no extras, the program trains, parses and publishes."""

import subprocess
import sys

import pytest

from servers import program
from support import CHECKOUT, json_lines, wait_until

pytestmark = pytest.mark.servers


@pytest.mark.long
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_works(origin, labels, clip, mosquitto, tmp_path):
    def call(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    uv = program("uv")
    if origin == "wheel":
        call(uv, "build", "--out-dir", "dist", CHECKOUT)
        (package,) = tmp_path.glob("dist/*.whl")
    else:
        package = f"git+{CHECKOUT.as_uri()}"
    call(uv, "venv", "--python", sys.executable, "env")
    call(uv, "pip", "install", "--compile-bytecode", "--python", "env", package)
    svp, inbox = tmp_path / "env/bin/stream-svp", mosquitto.subscribe()

    assert "lying" in call(svp, "inspect", "people")
    call(svp, "train", labels, "-o", "m.svp")
    events = json_lines(call(svp, "parse", "m.svp", clip))
    call(svp, "run", "--model", "m.svp", "--camera", f"a={clip}", "--broker", mosquitto.url)

    assert [event["label"] for event in events if event["type"] == "action"] == ["walk", "fall"]
    wait_until(lambda: len(inbox.events()) == len(events))
