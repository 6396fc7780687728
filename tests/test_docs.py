"""The manual's commands and snippets, run as written against real servers.

Commands with placeholders in capitals are only checked for their options. Those of other programs
are left to test_deploy.py and .ci/run. Training is cut short.
"""

import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cages import write_study
from recorders import cut
from servers import MediaMtx
from support import BRIEFLY, CHECKOUT, PROGRAM, cli, running, wait_until

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("stream-svp")]


class ManualsCamera(MediaMtx):
    USER, PASSWORD = "viewer", "secret"


@pytest.fixture
def local(tmp_path, labels, model_path, clip, mosquitto, monkeypatch):
    """A folder with the manual's files. Gives what points its addresses at our servers."""
    rows = [row for row in labels.read_text().splitlines() if not re.match("take-[2-9]", row)]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    for name in ("take-0.mp4", "take-1.mp4"):
        shutil.copy(labels.with_name(name), tmp_path)
    shutil.copy(model_path, tmp_path / "door.svp")
    shutil.copy(clip, tmp_path / "lobby.mp4")
    cut(clip, tmp_path / "recordings/20270104-220500.mp4", 0, 4)
    cut(clip, tmp_path / "recordings/20270104-220504.mp4", 4)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    for name in ("MQTT_PASSWORD", "CAMERA_PASSWORD"):
        monkeypatch.setenv(name, "secret")
    with ManualsCamera(tmp_path / "camera", clip) as camera:

        def local(text):
            text = re.sub(r"(?<=[/@])camera/stream", f"127.0.0.1:{camera.port}/cam", text)
            return re.sub(r"(?<=[/@])broker\b", f"127.0.0.1:{mosquitto.port}", text)

        (tmp_path / "svp.toml").write_text(
            local(blocks(CHECKOUT / "docs/guides/own-action.md", "toml")[0])
        )
        yield local


def run_until(sign, arguments):
    log = Path(f"{arguments[0]}.log")
    with running([*PROGRAM, *arguments], log.with_suffix(".out")) as process:
        wait_until(lambda: sign(log.read_text()) or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) in (0, 130), log.read_text()


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda page: page.name)
def test_commands(page, local):
    if page.name == "work-cycles.md":  # its commands use the files that its script writes
        subprocess.run([sys.executable, "-c", blocks(page, "python")[0]], check=True)
    if page.name == "research.md":
        write_study(Path("study"))
    for written in commands(page):
        arguments = [
            local(word) for word in written[: written.index(">") if ">" in written else None]
        ]
        if any(word.isupper() for word in arguments):
            known = cli(arguments[0], "--help").stdout
            assert all(word in known for word in arguments if word.startswith("-"))
        elif arguments[0] == "watch":
            run_until(lambda log: "watching" in log, arguments)
        elif arguments[0] == "run" and page.name == "own-action.md" and "--check" not in arguments:
            config = Path("svp.toml")  # so that the last step has a clip to learn from
            config.write_text(config.read_text().replace('"doubtful"', '"all", margin = 1'))
            run_until(lambda _: list(Path("saved").glob("*.csv")), arguments)
        elif arguments[0] == "run" and "door=lobby.mp4" not in arguments:
            run_until(lambda log: "door: online" in log, arguments)
        else:
            # Half an hour is long to wait for a recording.
            cli(*("4" if word == "1800" else word for word in arguments), updates=BRIEFLY)


def test_python_and_toml(local):
    for page in PAGES:
        for snippet in blocks(page, "python"):
            assert subprocess.check_output([sys.executable, "-c", snippet])
        for snippet in blocks(page, "toml"):
            broker = "" if "[mqtt]" in snippet else '\n[mqtt]\nurl = "mqtt://broker"'
            Path("snippet.toml").write_text(local(snippet + broker))
            cli("run", "snippet.toml", "--check")
        for table in blocks(page, "csv"):
            Path("snippet.csv").write_text(table)
            assert len(cli("labels", "snippet.csv").stdout.splitlines()) >= len(table.splitlines())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
            ]
