"""Describe cameras to Home Assistant, by MQTT device discovery."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from stream_svp.delivery.mqtt.topics import Topics
from stream_svp.delivery.mqtt.views import Outlines, ViewOutline
from stream_svp.events import region_in

_ONLINE = "{{ 'online' if value == 'online' else 'offline' }}"
_ENABLED = "{{ 'OFF' if value == 'disabled' else 'ON' }}"


@dataclass(frozen=True)
class Discovery:
    prefix: str
    topics: Topics
    instance: str

    @property
    def birth_topic(self) -> str:
        return f"{self.prefix}/status"

    def topic(self, camera: str) -> str:
        return f"{self.prefix}/device/{self._id(camera)}/config"

    def config(self, camera: str, views: Outlines) -> str:
        status = self.topics.camera(camera, "status")
        daemon = {"topic": self.topics.daemon_status(self.instance), "value_template": _ONLINE}
        seeing = [daemon, {"topic": status, "value_template": _ONLINE}]
        components: dict[str, Any] = {}

        def add(platform: str, key: Sequence[str], name: str, **settings: Any) -> None:
            unique = self._id(platform, *key)
            common = {"platform": platform, "unique_id": unique, "name": name}
            components[unique] = common | {"availability_mode": "all"} | settings

        if not any(outline.is_group for outline in views.values()):
            add(
                platform="switch",
                key=[camera],
                name="Enabled",
                command_topic=self.topics.command(camera),
                state_topic=status,
                value_template=_ENABLED,
                availability=[daemon],
                qos=1,
            )
        if any(outline.sees_motion for outline in views.values()):
            add(
                platform="button",
                key=[camera],
                name="Accept the present view",
                command_topic=self.topics.camera(camera, "accept_view"),
                entity_category="config",
                availability=[daemon],
                qos=1,
            )
        for view, outline in views.items():
            region, labels = region_in(view, camera), outline.labels
            if labels:
                add(
                    platform="event",
                    key=[view],
                    name=f"{region} action".strip() if region else "Action",
                    state_topic=self.topics.camera(view, "event"),
                    event_types=list(labels),
                    # An action that the camera's loss cuts short is news all the same.
                    availability=[daemon],
                )
            for label in labels:
                name = f"{region} {label}".strip()
                state, last = self.topics.state(view, label), self.topics.last(view, label)
                add("binary_sensor", [view, label], name, state_topic=state, availability=seeing)
                add(
                    platform="sensor",
                    key=[view, label],
                    name=f"Last {name}",
                    state_topic=last,
                    device_class="timestamp",
                    availability=[daemon],
                )
            for platform, key, name, settings in self._extras(view, outline):
                # An alarm stays on while the camera is blind, and can still be acknowledged.
                is_sensed = key in (["motion"], ["people"])
                name = f"{region} {name}".strip()
                availability = seeing if is_sensed else [daemon]
                add(platform, [view, "", *key], name, availability=availability, **settings)
        return json.dumps(
            {
                "device": {
                    "identifiers": [self._id(camera)],
                    "name": camera,
                    "model": "stream-svp",
                },
                "origin": {"name": "stream-svp", "sw_version": version("stream-svp")},
                "components": components,
            }
        )

    def _extras(
        self, view: str, outline: ViewOutline
    ) -> Iterator[tuple[str, list[str], str, dict[str, Any]]]:
        """Each entity's platform, key, name and settings."""
        topics = self.topics

        def sensor(leaf: str, **settings: str) -> dict[str, Any]:
            return {"state_topic": topics.camera(view, leaf), **settings}

        def button(verb: str, **which: str) -> dict[str, Any]:
            topic = topics.camera(view, verb)
            return {"command_topic": topic, "payload_press": json.dumps(which), "qos": 1}

        for name in outline.alarms:
            state = {
                "state_topic": topics.alarm(view, name),
                "json_attributes_topic": topics.alarm_details(view, name),
                "device_class": "problem",
            }
            yield "binary_sensor", ["alarm", name], f"{name} alarm", state
            yield "button", ["seen", name], f"{name} acknowledge", button("acknowledge", name=name)
            if outline.saves_clips:
                yield (
                    "button",
                    ["false", name],
                    f"{name} alarm was wrong",
                    button("wrong", name=name),
                )
            if name in outline.pictured:
                image = {
                    "image_topic": topics.alarm_picture(view, name),
                    "content_type": "image/jpeg",
                }
                yield "image", ["picture", name], f"{name} picture", image
        learned = [label for label in outline.labels if label not in outline.stays]
        for label in learned if outline.saves_clips else ():
            yield (
                "button",
                ["wrong", label],
                f"last {label} was wrong",
                button("wrong", label=label),
            )
            yield "button", ["missed", label], f"missed {label}", button("missed", label=label)
        if outline.sees_motion:
            yield "binary_sensor", ["motion"], "Motion", sensor("motion", device_class="motion")
            yield (
                "sensor",
                ["moved"],
                "Last motion",
                sensor("last_motion", device_class="timestamp"),
            )
        if outline.counts_people:
            yield "sensor", ["people"], "People", sensor("people", state_class="measurement")

    def _id(self, *names: str) -> str:
        """Ids allow few characters, and names that were cut down to those could collide."""
        identity = json.dumps([self.topics.prefix, *names]).encode()
        return f"svp_{hashlib.sha256(identity).hexdigest()[:16]}"


def removals(old_config: str, new_config: str) -> str | None:
    """A component that is merely left out lives on. It must first be sent as a bare platform."""
    new = json.loads(new_config)
    try:
        old = json.loads(old_config)["components"]
        gone = {key: {"platform": old[key]["platform"]} for key in old.keys() - new["components"]}
    except (ValueError, KeyError, TypeError):  # an outbox of 0.1.0 had no checksums
        return None
    return json.dumps(new | {"components": new["components"] | gone}) if gone else None


def event_payload(action: dict[str, Any]) -> str:
    shown = ("id", "start", "end", "confidence", "steps", "end_reason")
    duration = round(action["end"] - action["start"], 3)
    return json.dumps(
        {"event_type": action["label"], "duration": duration}
        | {key: action[key] for key in shown}
        | {"deviations": action.get("deviations", []), "clip": action.get("clip")}  # 0.1.0 had none
    )


def start_time(action: dict[str, Any]) -> str | None:
    """None for an action in a file, which has no date."""
    return as_date(action["start"]) if action["live"] else None


def as_date(time: float) -> str | None:
    try:
        return datetime.fromtimestamp(time, UTC).isoformat()
    except (OverflowError, ValueError, OSError):  # outside the calendar
        return None
