"""What the API says of a running daemon, as JSON values. See docs/reference/api.md."""

import os
import time
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from stream_svp import urls
from stream_svp.daemon.plan import Plan
from stream_svp.daemon.rooms import MOST_PRESSING_FIRST
from stream_svp.daemon.status import CameraStatus, Daemon
from stream_svp.delivery.history import Row
from stream_svp.delivery.notifications.wording import describe
from stream_svp.events import region_in, view_name

Json = dict[str, Any]


def state(daemon: Daemon) -> Json:
    plan = daemon.plan
    alarms = [one | _words(plan, one["camera"], one["name"]) for one in daemon.alarms()]
    answered = [history_row(plan, row) for row in daemon.incidents() if row.outcome == "answered"]
    return {
        "time": time.time(),
        "alarms": alarms,
        "answered": answered,
        "rooms": [_room(daemon, camera, status) for camera, status in daemon.cameras().items()],
        "problems": daemon.health()["problems"],
        "is_reloading": daemon.is_reloading,
        "reload_problem": daemon.reload_problem,
    }


def _room(daemon: Daemon, camera: str, status: CameraStatus) -> Json:
    """A camera with regions shows the one that matters most."""
    views = list(daemon.plan.cameras[camera].models)
    room = {
        "camera": camera,
        "title": daemon.plan.title(camera),
        "views": views,
        "reason": status.reason,
        "paused_until": status.paused_until,
        "is_turned": camera in daemon.rooms.turned,
    }
    if status.status != "online":
        state = "paused" if status.status == "disabled" else "blind"
        unseen = {"state": state, "since": status.since, "labels": [], "people": None}
        return room | unseen | {"regions": []}
    shown = {view: daemon.rooms.shown(view) for view in views}
    first = min(shown.values(), key=lambda one: MOST_PRESSING_FIRST.index(one.state))
    regions = [
        {"name": region, **one._asdict()}
        for view, one in shown.items()
        if (region := region_in(view, camera))
    ]
    return room | first._asdict() | {"regions": regions}


def history_row(plan: Plan, row: Row) -> Json:
    if row.kind == "alarm":
        return row._asdict() | _words(plan, row.camera, row.name)
    return row._asdict() | {"title": plan.title(row.camera), "text": row.name}


def _words(plan: Plan, view: str, alarm: str) -> Json:
    rule = next((rule for rule in plan.rules.get(view, ()) if rule.name == alarm), None)
    return {"title": plan.title(view), "text": describe(rule) if rule else alarm}


def running(daemon: Daemon) -> Json:
    """Every secret in the settings is of a type that is written as asterisks."""
    plan, mqtt = daemon.plan, daemon.plan.settings.mqtt
    return {
        "version": version("stream-svp"),
        "pid": os.getpid(),
        "config": plan.config and str(plan.config),
        "needs_restart": daemon.needs_restart,
        "broker": mqtt and urls.public_name(mqtt.url.get_secret_value()),
        "views": dict(_views(plan)),
        "settings": plan.settings.model_dump(mode="json", by_alias=True),
    }


def _views(plan: Plan) -> Iterator[tuple[str, Json]]:
    for name, camera in plan.settings.cameras.items():
        for region in camera.views():
            view = view_name(name, region)
            model = plan.cameras[name].models[view]
            path = (camera.regions[region].model if region else None) or camera.model
            yield (
                view,
                {
                    "camera": name,
                    "region": region,
                    "source": urls.public_name(camera.source.get_secret_value()),
                    "model": {"path": str(path), "id": model.id, "labels": model.labels},
                    "alarms": {rule.name: describe(rule) for rule in plan.rules[view]},
                },
            )


def changes(old: Plan, new: Plan) -> list[str]:
    """Such as "mqtt" and "cameras.hall". A new password or a rewritten model counts too."""

    def parts(plan: Plan) -> dict[str, object]:
        cameras = {
            f"cameras.{name}": (settings, plan.cameras[name].model_ids)
            for name, settings in plan.settings.cameras.items()
        }
        return {key: value for key, value in plan.settings if key != "cameras"} | cameras

    before, after = parts(old), parts(new)
    return [key for key in before | after if before.get(key) != after.get(key)]
