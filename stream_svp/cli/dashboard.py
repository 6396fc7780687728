"""What `watch` shows on a terminal."""

import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from rich.console import Group
from rich.text import Text

from stream_svp.cli.terminal import new_table, printable

MAX_CAMERAS = 5000
_MAX_LABELS = 200
_RECENT = 12
_STYLES = {"online": "green", "disabled": "dim"}


@dataclass
class _Camera:
    status: str = "?"
    daemon: str | None = None
    under_way: set[str] = field(default_factory=set)
    alarms: set[str] = field(default_factory=set)
    heard: str = ""


class Dashboard:
    def __init__(self) -> None:
        self._cameras: dict[str, _Camera] = {}
        self._daemons: dict[str, str] = {}
        self._seqs: deque[tuple[str, int]] = deque(maxlen=1000)
        self._recent: deque[tuple[str, ...]] = deque(maxlen=_RECENT)
        self._lock = threading.Lock()  # Rich draws from another thread

    def take(self, item: dict[str, Any]) -> None:
        """Anyone may publish anything, so what is malformed is passed over."""
        with self._lock, suppress(KeyError, TypeError, ValueError, OverflowError, OSError):
            if "camera" not in item and len(self._daemons) < MAX_CAMERAS:
                self._daemons[str(item["daemon"])] = str(item["status"])
            elif item["camera"] in self._cameras or len(self._cameras) < MAX_CAMERAS:
                self._update(str(item["camera"]), item)

    def __rich__(self) -> Group:
        cameras = new_table("camera", "status", "under way", "alarms", "last event")
        recent = new_table("from", "camera", "what", "steps", numeric=["for"])
        with self._lock:
            for name, camera in sorted(self._cameras.items()):
                # What a dead daemon left on the broker is stale.
                daemon = self._daemons.get(camera.daemon or "", "online")
                status = camera.status if daemon == "online" else f"daemon {daemon}"
                labels = ", ".join(sorted(camera.under_way)) if status == "online" else ""
                cells = (_cell(status, _STYLES.get(status, "red")), _cell(labels, "bold yellow"))
                alarms = _cell(", ".join(sorted(camera.alarms)), "bold red")
                cameras.add_row(_cell(name), *cells, alarms, camera.heard)
            for row in reversed(self._recent):
                recent.add_row(*map(_cell, row))
        return Group(cameras, recent)

    def _update(self, name: str, item: dict[str, Any]) -> None:
        kind = item["type"]
        if kind == "daemon" and not item["daemon"]:  # it has been removed, with its regions
            self._cameras = {
                view: shown for view, shown in self._cameras.items() if not _within(view, name)
            }
            return
        camera = self._cameras.setdefault(name, _Camera())
        if kind == "status":
            camera.status = str(item["status"])
        elif kind == "daemon":
            for view, shown in self._cameras.items():
                if _within(view, name):
                    shown.daemon = str(item["daemon"])
        elif kind == "state":
            names = camera.alarms if item.get("is_alarm") else camera.under_way
            names.discard(str(item["label"]))
            if item["state"] == "ON" and len(names) < _MAX_LABELS:
                names.add(str(item["label"]))
        else:
            camera.heard = _clock(item, "decided_at")
            if kind in ("action", "gap") and (name, item["seq"]) not in self._seqs:
                self._recent.append(_row(name, item))
                self._seqs.append((name, item["seq"]))


def _within(name: str, camera: str) -> bool:
    return name == camera or name.startswith(f"{camera}.")


def _row(camera: str, event: dict[str, Any]) -> tuple[str, ...]:
    if event["type"] == "gap":
        what, steps = f"not seen ({event['reason']})", ""
    else:
        what = f"{event['label']} ({event['confidence']:.0%})"
        steps = " + ".join(f"{step['duration']:.1f}" for step in event["steps"][:8])
    return _clock(event, "start"), camera, what, steps, f"{event['end'] - event['start']:.1f} s"


def _cell(text: str, style: str = "") -> Text:
    return Text(printable(text[:200]), style)


def _clock(event: dict[str, Any], field: str) -> str:
    seconds = event[field]
    if not event.get("live"):
        return f"{seconds // 60:02.0f}:{seconds % 60:04.1f}"
    return datetime.fromtimestamp(seconds).strftime("%H:%M:%S")
