"""What each alarm's retained topics should hold: its picture, its details, and `ON` or `OFF`."""

import json
from typing import Any

from stream_svp.delivery.mqtt.home_assistant import as_date
from stream_svp.delivery.mqtt.topics import Topics
from stream_svp.delivery.mqtt.views import Outlines
from stream_svp.delivery.outbox import Outbox

_SHOWN = ("id", "actor", "box", "actions", "clip")


class AlarmTopics:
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
        ringing = [*self._outbox.camera_state(view).alarms.values(), *([pulse] if pulse else [])]
        for name in self._views[view].alarms:
            named = [alarm for alarm in ringing if alarm["name"] == name]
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
