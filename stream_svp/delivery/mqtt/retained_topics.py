"""What the broker should show of the present: statuses, states and discovery.

Events are history and wait their turn in the outbox. These are only ever the latest value.
"""

import json
import logging
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from stream_svp.delivery.commands import VERBS, Command, NewView, Switch, Verb, read_remark
from stream_svp.delivery.mqtt import home_assistant
from stream_svp.delivery.mqtt.connection import Message
from stream_svp.delivery.mqtt.home_assistant import Discovery, as_date
from stream_svp.delivery.mqtt.topics import Topics, is_publishable
from stream_svp.delivery.mqtt.views import Outlines
from stream_svp.delivery.outbox import Outbox

log = logging.getLogger(__name__)

_SHOWN = ("id", "actor", "box", "actions", "clip")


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
        self._cameras: Mapping[str, Outlines] = {}
        self._views: Outlines = {}
        self._alarms = AlarmTopics(outbox, topics)
        self._values: dict[str, str | bytes | None] = {}
        """Every topic that is ours. None where we have nothing to add to what the broker has."""
        self._unsent: dict[str, None] = {}
        self.refusals: dict[str, str] = {}
        """Why the broker would not take the last message, by topic. The publisher fills this in."""
        self._on_broker: dict[str, str | None] = {
            topic: config
            for topic, config in (outbox.recall("retained") or {}).items()
            if is_publishable(topic)  # an outbox of 0.1.0 had no checksums
        }
        """Every topic that we may have left there, with its discovery message if it is one."""
        self._catalogue_changed = False
        self._commands: dict[str, str] = {}
        self._owners: dict[str, str] = {}
        self._turnable: dict[str, str] = {}
        self._remarks: dict[Verb, dict[str, str]] = {}

    @property
    def subscriptions(self) -> dict[str, Collection[str]]:
        """Each filter, with the plain topics that can stand in for it if it is refused."""
        commands, owners = self.topics.for_any_camera("enabled/set", "daemon")
        birth = {self._discovery.birth_topic: list[str]()} if self._discovery else {}
        remarks = {
            self.topics.for_any_camera(verb)[0]: views.keys()
            for verb, views in self._remarks.items()
            if views
        }
        if self._turnable:
            remarks[self.topics.for_any_camera("accept_view")[0]] = self._turnable.keys()
        return {commands: self._commands.keys(), owners: self._owners.keys(), **birth, **remarks}

    @property
    def has_unsent(self) -> bool:
        return bool(self._unsent)

    def show_cameras(self, cameras: Mapping[str, Outlines]) -> None:
        """From now on these are all the cameras. Whatever others left on the broker is removed."""
        topics, old = self.topics, self._values
        self._cameras = cameras
        self._views = {view: views[view] for views in cameras.values() for view in views}
        listening = [view for view, has in self._views.items() if has.alarms or has.saves_clips]
        self._remarks = {verb: {topics.camera(v, verb): v for v in listening} for verb in VERBS}
        groups = {view for view, outline in self._views.items() if outline.is_group}
        self._commands = {topics.command(name): name for name in cameras if name not in groups}
        self._turnable = {
            topics.camera(camera, "accept_view"): camera
            for camera, views in cameras.items()
            if any(outline.sees_motion for outline in views.values())
        }
        self._owners = {topics.camera(camera, "daemon"): camera for camera in cameras}
        values: dict[str, str | bytes | None] = {self.status_topic: None}
        self._alarms.show_views(self._views)
        for view, outline in self._views.items():
            values |= self._alarms.values(view)
            sensors = {"motion": "OFF", "last_motion": None} if outline.sees_motion else {}
            for leaf, first in (
                sensors | ({"people": None} if outline.counts_people else {})
            ).items():
                values[topics.camera(view, leaf)] = old.get(topics.camera(view, leaf), first)
            for label in outline.labels:
                values[topics.state(view, label)] = self._state(view, label)
                values[topics.last(view, label)] = old.get(topics.last(view, label))
        for camera, views in cameras.items():
            for name in (name for name in (camera, *views) if name not in groups):
                status = topics.camera(name, "status")
                values[status] = old.get(status, "offline")
            if self._discovery:
                values[self._discovery.topic(camera)] = self._discovery.config(camera, views)
        self._values = values | dict.fromkeys(self._owners, self._instance)
        self._on_broker |= dict.fromkeys(t for t in self._values if t not in self._on_broker)
        self._outbox.remember("retained", self._on_broker)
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
        for label in self._labels(view):
            self._show(self.topics.state(view, label), self._state(view, label))
        for topic, value in self._alarms.values(view).items():
            self._show(topic, value)

    def show_picture(self, view: str, name: str, alarm: str, jpeg: bytes) -> None:
        self._alarms.keep_picture(view, name, alarm, jpeg)
        self.show_states(view)

    def show_activity(
        self, view: str, is_moving: bool, last_motion: float | None, people: int | None
    ) -> None:
        self._show(self.topics.camera(view, "motion"), "ON" if is_moving else "OFF")
        if last_motion is not None:
            self._show(self.topics.camera(view, "last_motion"), home_assistant.as_date(last_motion))
        if people is not None:
            self._show(self.topics.camera(view, "people"), str(people))

    def after_delivery(self, event: dict[str, Any]) -> Iterator[Message]:
        """What an event changes. Only news may look like something that is happening."""
        view, label = event["camera"], event.get("label")
        if event["type"] in ("alarm", "cleared"):
            yield from self._after_alarm(event)
        if "id" not in event or label not in self._labels(view):
            return
        news, state = self._outbox.is_news(event), self.topics.state(view, str(label))
        # An action that is over by now still gives a pulse, or automations would miss it.
        pulse = news and event["type"] == "started"
        self._show(state, "ON" if pulse else self._state(view, str(label)))
        yield from self._take(state)
        if event["type"] == "action":
            if began := home_assistant.start_time(event):
                self._show(self.topics.last(view, event["label"]), began)
            if news and self._discovery:
                payload = home_assistant.event_payload(event)
                yield Message(self.topics.camera(view, "event"), payload, retain=False)

    def send_again(self) -> None:
        """The broker, or Home Assistant, may have forgotten everything."""
        for view in self._views:
            self.show_states(view)
        self._unsent = dict.fromkeys(self._in_order())

    def retry_refused(self) -> None:
        """A broker may have been only busy, and a state must not stay as it was for good."""
        events = {self.topics.camera(view, "event") for view in self._views}
        for topic in [*self.refusals]:
            if topic in self._on_broker:
                self._unsent[topic] = None
            elif topic not in events:
                del self.refusals[topic]

    def unsent(self) -> list[Iterator[Message]]:
        """Each topic's messages. Asking for the next says that the last has been answered."""
        return [self._take(topic) for topic in self._unsent]

    def save_catalogue(self) -> None:
        """Remember across restarts which topics may be on the broker."""
        if self._catalogue_changed:
            self._catalogue_changed = False
            self._outbox.remember("retained", self._on_broker)

    def receive(self, topic: str, text: str, retained: bool) -> Command | None:
        """Take a message from the broker, and return it if it is a command."""
        for verb, views in self._remarks.items():
            # What the broker replays was said once, about some other alarm.
            if topic in views and text and not retained:
                if remark := read_remark(views[topic], verb, text):
                    return remark
                log.warning("%s: ignored a message to `%s` that it cannot read", views[topic], verb)
        if topic in self._turnable and text and not retained:
            return NewView(self._turnable[topic])
        if topic in self._commands and text:
            if text.strip().upper() in ("ON", "OFF"):
                return Switch(self._commands[topic], text.strip().upper() == "ON", retained)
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

    def _after_alarm(self, event: dict[str, Any]) -> Iterator[Message]:
        view, is_news = event["camera"], event["type"] == "alarm" and self._outbox.is_news(event)
        for topic in self._alarms.values(view):
            # Afresh for each topic, since much can happen while a message is on its way.
            values = self._alarms.values(view, pulse=event if is_news else None)
            self._show(topic, values.get(topic))
            yield from self._take(topic)

    def _in_order(self) -> list[str]:
        """Entities go before their topics are emptied. `daemon` is the sign that all has gone."""
        known, rank = self._on_broker, {topic: n for n, topic in enumerate(self._values)}
        return sorted(
            known,
            key=lambda topic: (known[topic] is None, topic.endswith("/daemon"), rank.get(topic, 0)),
        )

    def _labels(self, view: str) -> Collection[str]:
        return self._views[view].labels if view in self._views else ()

    def _state(self, view: str, label: str) -> str:
        return "ON" if self._outbox.camera_state(view).is_under_way(label) else "OFF"

    def _show(self, topic: str, value: str | bytes | None) -> None:
        if self._values.get(topic, value) != value:
            self._values[topic] = value
            self._unsent[topic] = None

    def _take(self, topic: str) -> Iterator[Message]:
        if topic not in self._unsent:
            return
        del self._unsent[topic]
        if topic not in self._values:
            yield Message(topic, "")
            # A reload may have brought it back meanwhile.
            if topic not in self._values and topic not in self.refusals:
                self._on_broker.pop(topic, None)
                self._catalogue_changed = True
        elif value := self._values[topic]:
            is_config = self._discovery and topic.startswith(f"{self._discovery.prefix}/device/")
            old, config = self._on_broker[topic], str(value) if is_config else None
            if config and old and (farewell := home_assistant.removals(old, config)):
                yield Message(topic, farewell)
            yield Message(topic, value)
            if config and old != config and topic not in self.refusals:
                self._on_broker[topic], self._catalogue_changed = config, True


class AlarmTopics:
    """What each alarm's topics should hold: its picture, its details, and `ON` or `OFF`."""

    def __init__(self, outbox: Outbox, topics: Topics) -> None:
        self._outbox = outbox
        self._topics = topics
        self._views: Outlines = {}
        self._latest: dict[tuple[str, str], dict[str, Any]] = {}
        self._pictures: dict[tuple[str, str], tuple[str, bytes]] = {}
        """The latest of each view and name, with its alarm's id. They are never on the disk."""

    def show_views(self, views: Outlines) -> None:
        self._views = views
        pictured = {(view, name) for view in views for name in views[view].pictured}
        self._pictures = {key: kept for key, kept in self._pictures.items() if key in pictured}

    def keep_picture(self, view: str, name: str, alarm: str, jpeg: bytes) -> None:
        self._pictures[view, name] = alarm, jpeg

    def values(
        self, view: str, pulse: dict[str, Any] | None = None
    ) -> dict[str, str | bytes | None]:
        """In the order to send them, so that whoever sees `ON` has the rest already.

        `pulse` is an alarm to show as on, though it may be over by now.
        """
        values: dict[str, str | bytes | None] = {}
        if view not in self._views:
            return values
        alarms_on = [*self._outbox.camera_state(view).alarms.values(), *([pulse] if pulse else [])]
        for name in self._views[view].alarms:
            named = [alarm for alarm in alarms_on if alarm["name"] == name]
            known = [*named, *filter(None, [self._latest.get((view, name))])]
            pictured, jpeg = self._pictures.get((view, name), (None, None))
            if name in self._views[view].pictured:
                values[self._topics.alarm_picture(view, name)] = jpeg
            details = None
            if known:
                latest = self._latest[view, name] = max(known, key=lambda alarm: alarm["seq"])
                details = _details(latest, has_picture=pictured == latest["id"])
            values[self._topics.alarm_details(view, name)] = details
            values[self._topics.alarm(view, name)] = "ON" if named else "OFF"
        return values


def _details(alarm: dict[str, Any], has_picture: bool) -> str:
    since = as_date(alarm["since"]) if alarm["live"] else None
    return json.dumps(
        {key: alarm[key] for key in _SHOWN} | {"since": since, "picture": has_picture}
    )
