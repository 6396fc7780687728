import os
import pty
import subprocess

from rich.console import Console

from stream_svp.cli.dashboard import Dashboard
from support import PROGRAM, wait_until


def shown(*items):
    dashboard, console = Dashboard(), Console(width=100)
    for item in items:
        dashboard.take(item)
    with console.capture() as capture:
        console.print(dashboard)
    return " ".join(capture.get().split())


def test_strangers_text_stays_text_and_repeats_show_once():
    gap = {"type": "gap", "start": 61, "end": 62.5, "reason": "[/red]", "seq": 1, "decided_at": 63}
    gap["camera"] = "door\x1b[2J"
    text = shown(gap, gap, {"type": "action", "camera": []}, gap | {"start": "x", "seq": 2})
    assert text.count("01:01.0 door?[2J not seen ([/red]) 1.5 s") == 1


def test_a_dead_daemons_cameras_are_not_shown_as_watched():
    items = [
        {"type": "status", "camera": "door", "status": "online"},
        {"type": "state", "camera": "door", "label": "fall", "state": "ON"},
        {"type": "daemon", "camera": "door", "daemon": "box"},
    ]
    assert "door online fall" in shown(*items)
    text = shown(*items, {"type": "status", "daemon": "box", "status": "offline"})
    assert "door daemon offline" in text
    assert "fall" not in text


def test_an_alarm_is_shown_even_while_its_camera_is_offline():
    alarm = {"type": "state", "camera": "door", "label": "fallen", "state": "ON", "is_alarm": True}
    assert "door offline fallen" in shown(
        {"type": "status", "camera": "door", "status": "offline"}, alarm
    )
    assert "fallen" not in shown(alarm, alarm | {"state": "OFF"})


def test_a_terminal_gets_the_table(mosquitto):
    mosquitto.publish("svp/cameras/porch/status", "online", "-r")
    screen, terminal = pty.openpty()
    command, seen = [*PROGRAM, "watch", mosquitto.url], bytearray()
    with subprocess.Popen(command, stdout=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        try:
            wait_until(lambda: seen.extend(os.read(screen, 4096)) or b"porch" in seen)
        finally:
            process.kill()
    assert b"under way" in seen
