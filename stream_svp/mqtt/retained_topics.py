"""What the broker should show of the present: statuses, states and discovery.

Events are history and wait their turn in the outbox. These are only ever the latest value.
"""

import logging
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from stream_svp.delivery.outbox import Outbox
from stream_svp.mqtt import home_assistant
from stream_svp.mqtt.connection import Message
from stream_svp.mqtt.home_assistant import Discovery, Views
from stream_svp.mqtt.topics import Topics, is_publishable

log = logging.getLogger(__name__)


class RetainedTopics:
    def __init__(
        self, outbox: Outbox, topics: Topics, instance: str, discovery_prefix: str | None
    ) -> None:
        self.topics = topics
        self.status_topic = topics.daemon_status(instance)
        self.probe_topic = topics.size_probe(instance)
        self._outbox = outbox
        self._instance = instance
        self._discovery = None
        if discovery_prefix:
            self._discovery = Discovery(discovery_prefix, topics, instance)
        self._cameras: Mapping[str, Views] = {}
        self._labels: Views = {}
        self._values: dict[str, str | None] = {}
        """Every topic that is ours. None where we have nothing to add to what the broker has."""
        self._unsent: dict[str, None] = {}
        self._on_broker: dict[str, str | None] = {
            topic: config
            for topic, config in (outbox.facts.get("retained") or {}).items()
            if is_publishable(topic)  # an outbox of 0.1.0 had no checksums
        }
        """Every topic that we may have left there, with its discovery message if it is one."""
        self._catalogue_changed = False
        self._commands: dict[str, str] = {}
        self._owners: dict[str, str] = {}

    @property
    def subscriptions(self) -> dict[str, Collection[str]]:
        """Each filter, with the plain topics that can stand in for it if it is refused."""
        commands, owners = self.topics.for_any_camera("enabled/set", "daemon")
        birth = {self._discovery.birth_topic: list[str]()} if self._discovery else {}
        return {commands: self._commands.keys(), owners: self._owners.keys(), **birth}

    def show_cameras(self, cameras: Mapping[str, Views]) -> None:
        """From now on these are all the cameras. Whatever others left on the broker is removed."""
        topics, old = self.topics, self._values
        self._cameras = cameras
        self._labels = {view: views[view] for views in cameras.values() for view in views}
        self._commands = {topics.command(camera): camera for camera in cameras}
        self._owners = {topics.camera(camera, "daemon"): camera for camera in cameras}
        values: dict[str, str | None] = {self.status_topic: None}
        for view, labels in self._labels.items():
            for label in labels:
                values[topics.state(view, label)] = self._state(view, label)
                values[topics.last(view, label)] = old.get(topics.last(view, label))
        for camera, views in cameras.items():
            for status in (topics.camera(name, "status") for name in (camera, *views)):
                values[status] = old.get(status, "offline")
            if self._discovery:
                values[self._discovery.topic(camera)] = self._discovery.config(camera, views)
        self._values = values | dict.fromkeys(self._owners, self._instance)
        self._on_broker |= dict.fromkeys(t for t in self._values if t not in self._on_broker)
        self._outbox.facts.set("retained", self._on_broker)
        self._unsent |= dict.fromkeys(
            topic
            for topic in self._in_order()
            if topic not in self._values or self._values[topic] != old.get(topic)
        )

    def show_status(self, camera: str, status: str) -> None:
        for name in (camera, *self._cameras.get(camera, ())):
            self._show(self.topics.camera(name, "status"), status)

    def show_states(self, view: str) -> None:
        """As they are now, however long the queue of events."""
        for label in self._labels.get(view, ()):
            self._show(self.topics.state(view, label), self._state(view, label))

    def after_delivery(self, event: dict[str, Any]) -> Iterator[Message]:
        """What an event changes. Only news may look like something that is happening."""
        view, label = event["camera"], event.get("label")
        if "id" not in event or label not in self._labels.get(view, ()):
            return
        news, state = self._outbox.is_news(event), self.topics.state(view, str(label))
        # An action that is over by now still gives a pulse, or automations would miss it.
        pulse = news and event["type"] == "started"
        self._show(state, "ON" if pulse else self._state(view, str(label)))
        if state in self._unsent:
            yield from self._take(state)
        if event["type"] == "action":
            if began := home_assistant.start_time(event):
                self._show(self.topics.last(view, event["label"]), began)
            if news and self._discovery:
                payload = home_assistant.event_payload(event)
                yield Message(self.topics.camera(view, "event"), payload, retain=False)

    def send_again(self) -> None:
        """The broker, or Home Assistant, may have forgotten everything."""
        for view in self._labels:
            self.show_states(view)
        self._unsent = dict.fromkeys(self._in_order())

    def unsent(self) -> Iterator[Message]:
        """Asking for the next message says that the last was delivered."""
        while self._unsent:
            yield from self._take(next(iter(self._unsent)))
        if self._catalogue_changed:
            self._catalogue_changed = False
            self._outbox.facts.set("retained", self._on_broker)

    def receive(self, topic: str, text: str) -> tuple[str, bool] | None:
        """Take a message from the broker. If it is a command, return its camera and its wish."""
        if topic in self._commands and text:
            if text.strip().upper() in ("ON", "OFF"):
                return self._commands[topic], text.strip().upper() == "ON"
            log.warning("%s: ignored a command that is neither ON nor OFF", self._commands[topic])
        elif topic in self._owners and not text:
            self.send_again()  # the camera has moved here, and its old daemon has tidied up
        elif topic in self._owners and text != self._instance:
            log.error(
                "%s: the daemon %r publishes a camera of this name too; rename one of them",
                self._owners[topic],
                text[:100],
            )
        elif self._discovery and (topic, text) == (self._discovery.birth_topic, "online"):
            self.send_again()
        return None

    def _in_order(self) -> list[str]:
        """Entities go before their topics are emptied. `daemon` is the sign that all has gone."""
        known = self._on_broker
        return sorted(known, key=lambda topic: (known[topic] is None, topic.endswith("/daemon")))

    def _state(self, view: str, label: str) -> str:
        return "ON" if self._outbox.camera_state(view).is_under_way(label) else "OFF"

    def _show(self, topic: str, value: str) -> None:
        if self._values.get(topic, value) != value:
            self._values[topic] = value
            self._unsent[topic] = None

    def _take(self, topic: str) -> Iterator[Message]:
        del self._unsent[topic]
        if topic not in self._values:
            yield Message(topic, "")
            if topic not in self._values:  # a reload may have brought it back meanwhile
                self._on_broker.pop(topic, None)
            self._catalogue_changed = True
        elif value := self._values[topic]:
            is_config = self._discovery and topic.startswith(f"{self._discovery.prefix}/device/")
            old = self._on_broker[topic]
            if is_config and old and (farewell := home_assistant.removals(old, value)):
                yield Message(topic, farewell)
            yield Message(topic, value)
            if is_config and old != value:
                self._on_broker[topic], self._catalogue_changed = value, True
