"""Where each message goes, and how it is encoded."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

import msgpack

from stream_svp.errors import InputError

Payload = Literal["msgpack", "json"]

_LEAVES = {"segment": "segments", "gap": "segments", "alarm": "alarms", "cleared": "alarms"}


@dataclass(frozen=True)
class Topics:
    prefix: str = "svp"

    def __post_init__(self) -> None:
        check_prefix(self.prefix)

    def for_event(self, event: dict[str, Any]) -> str:
        return self.camera(event["camera"], _LEAVES.get(event["type"], "actions"))

    def camera(self, name: str, leaf: str) -> str:
        return f"{self.prefix}/cameras/{level(name)}/{leaf}"

    def state(self, camera: str, label: str) -> str:
        return self.camera(camera, f"state/{level(label)}")

    def last(self, camera: str, label: str) -> str:
        return self.camera(camera, f"last/{level(label)}")

    def alarm(self, camera: str, name: str) -> str:
        return self.camera(camera, f"alarm/{level(name)}")

    def alarm_details(self, camera: str, name: str) -> str:
        return self.camera(camera, f"alarm_details/{level(name)}")

    def alarm_picture(self, camera: str, name: str) -> str:
        return self.camera(camera, f"alarm_picture/{level(name)}")

    def command(self, camera: str) -> str:
        return self.camera(camera, "enabled/set")

    def for_any_camera(self, *leaves: str) -> list[str]:
        return [f"{self.prefix}/cameras/+/{leaf}" for leaf in leaves]

    def size_probe(self, instance: str) -> str:
        return f"{self.prefix}/daemons/{level(instance)}/probe"

    def daemon_status(self, instance: str) -> str:
        return f"{self.prefix}/daemons/{level(instance)}/status"


def check_prefix(prefix: str) -> str:
    plain = all(part and part == level(part) for part in prefix.split("/"))
    if not plain or prefix.startswith("$") or len(prefix) > 200:
        raise InputError(
            f"the prefix {prefix[:200]!r} cannot begin a topic; "
            f"use up to 200 characters, without +, #, %, a leading $ or an empty level"
        )
    return prefix


def is_publishable(topic: object) -> bool:
    return isinstance(topic, str) and topic.isprintable() and bool(re.fullmatch("[^+#]+", topic))


def level(name: str) -> str:
    """Any name as one topic level. Percent escapes keep different names different."""
    return "".join(
        quote(letter, safe="") if re.match("[/+#%]", letter) or not letter.isprintable() else letter
        for letter in name
    )


def encode(event: dict[str, Any], payload: Payload) -> bytes:
    return json.dumps(event).encode() if payload == "json" else bytes(msgpack.packb(event))


def decode(payload: bytes) -> dict[str, Any]:
    """Read an event in either encoding. Anything else raises `ValueError`."""
    event = json.loads(payload) if payload.startswith(b"{") else msgpack.unpackb(payload)
    if not isinstance(event, dict) or "type" not in event:
        raise ValueError("not an event")
    return event
