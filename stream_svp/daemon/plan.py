"""Settings with their models loaded: all that can be checked before anything is started."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo

from stream_svp.alarms.rules import Rule
from stream_svp.alarms.stays import Zone, zones_in_view
from stream_svp.delivery.mqtt.views import Outlines, ViewOutline
from stream_svp.delivery.notifications.recipients import Recipient
from stream_svp.errors import InputError
from stream_svp.events import region_in, view_name
from stream_svp.model import Model
from stream_svp.settings.alarms import NoFallen
from stream_svp.settings.groups import Group, Member
from stream_svp.settings.schema import CameraSettings, Settings

TELLS_NOBODY = "With neither [notify] nor [mqtt], alarms show only on the board and in the history."


@dataclass(frozen=True)
class CameraPlan:
    """A reload restarts a camera only if its new plan differs from the old one.

    Its rules are no part of this, so a change to them never blinds it.
    """

    name: str
    settings: CameraSettings
    models: dict[str, Model] = field(compare=False)
    """For the camera or for each of its regions, by the name that its events carry."""
    model_ids: tuple[str, ...]
    state_dir: Path = field(compare=False)
    identity: str = field(default_factory=lambda: uuid.uuid4().hex, compare=False)
    """Shared by the workers that follow one another under this plan."""

    @property
    def needs_networks(self) -> bool:
        return any(model.features.needs_networks for model in self.models.values())


@dataclass(frozen=True)
class Plan:
    settings: Settings
    cameras: dict[str, CameraPlan]
    rules: dict[str, list[Rule]]
    """By view, or by group."""
    without_fallen: dict[str, NoFallen]
    zones: dict[str, list[Zone]]
    """These two are by view."""
    groups: dict[str, Group]
    recipients: dict[str, Recipient] = field(default_factory=dict)
    config: Path | None = None
    """The file that it came from, as an absolute path."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        load = cache(Model.load)
        models = {name: _models(name, camera, load) for name, camera in settings.cameras.items()}
        return cls.with_models(settings, models)

    @classmethod
    def with_models(
        cls, settings: Settings, loaded: Mapping[str, Mapping[str | None, Model]]
    ) -> Self:
        """`loaded` is by camera, and then by region."""
        cameras, rules, without_fallen, zones, members = {}, {}, {}, {}, {}
        for name, camera_settings in settings.cameras.items():
            by_region = loaded[name]
            models = {view_name(name, region): model for region, model in by_region.items()}
            for region, view_rules in camera_settings.rules(name, by_region).items():
                rules[view_name(name, region)] = view_rules
            for region, why in camera_settings.without_fallen(by_region).items():
                without_fallen[view_name(name, region)] = why
            for view, model in models.items():
                zones[view] = zones_in_view(model, camera_settings.zones)
            is_live = camera_settings.as_source().remote
            members[name] = Member(models, is_live, camera_settings.time_zone)
            model_ids = tuple(model.id for model in models.values())
            cameras[name] = CameraPlan(
                name, camera_settings.without_rules(), models, model_ids, settings.state_dir
            )
        owners: dict[str, str] = {}
        for camera in cameras.values():
            for name in {camera.name, *camera.models}:
                if owners.setdefault(name, camera.name) != camera.name:
                    raise InputError(
                        f"cameras.{owners[name]} and cameras.{camera.name} would both publish "
                        f"as {name!r}; rename a camera or a region"
                    )
        groups = {name: group.planned(name, members) for name, group in settings.groups.items()}
        rules |= {name: group.rules for name, group in groups.items()}
        plan = cls(settings, cameras, rules, without_fallen, zones, groups)
        return replace(plan, recipients={name: plan._recipient(name) for name in settings.notify})

    def camera_of(self, view: str) -> CameraPlan | None:
        return next((camera for camera in self.cameras.values() if view in camera.models), None)

    def title(self, view: str) -> str:
        """What people call it, such as "Mum's bedroom", or "Ward 3 (bed 2)" for a region."""
        if view in self.groups:
            return self.settings.groups[view].title or view
        camera = self.cameras.get(view) or self.camera_of(view)
        if camera is None:
            return view
        title = self.settings.cameras[camera.name].title or camera.name
        return f"{title} ({region})" if (region := region_in(view, camera.name)) else title

    def outlines(self, camera: str) -> Outlines:
        """Of a camera, or of a group."""
        if camera in self.groups:
            names = [rule.name for rule in self.rules[camera]]
            return {camera: ViewOutline(labels=(), alarms=names, is_group=True)}
        plan = self.cameras[camera]
        stays = {view: [zone.label for zone in self.zones[view]] for view in plan.models}
        return {
            view: ViewOutline(
                labels=[*model.labels, *stays[view]],
                stays=stays[view],
                alarms=[rule.name for rule in self.rules[view]],
                pictured=[rule.name for rule in self.rules[view] if rule.picture],
                sees_motion=model.features.reads_pictures,
                counts_people=model.features.follows_actors,
                saves_clips=plan.settings.clips is not None,
            )
            for view, model in plan.models.items()
        }

    @property
    def needs_networks(self) -> bool:
        return any(camera.needs_networks for camera in self.cameras.values())

    @property
    def tells_nobody(self) -> bool:
        return not (self.settings.mqtt or self.recipients)

    @property
    def is_batch(self) -> bool:
        return not any(camera.as_source().remote for camera in self.settings.cameras.values())

    def _recipient(self, name: str) -> Recipient:
        """A mistyped camera or alarm would mean silence, so it is refused."""
        wanted, views = self.settings.notify[name], set[str]()
        for camera in self.cameras if wanted.cameras is None else wanted.cameras:
            if camera not in self.cameras and camera not in self.rules:
                known = ", ".join(self.cameras | self.groups)
                raise InputError(f"notify.{name}.cameras: there is no {camera!r}, only {known}")
            views.update(self.cameras[camera].models if camera in self.cameras else [camera])
        views |= {key for key, group in self.groups.items() if views.intersection(group.views)}
        alarms = sorted({rule.name for view in views for rule in self.rules[view]})
        for alarm in wanted.alarms or ():
            if alarm not in alarms:
                others = f"only {', '.join(alarms)}" if alarms else "nor any other"
                raise InputError(f"notify.{name}.alarms: there is no {alarm!r}, {others}")
        if wanted.daily is None and (not alarms or wanted.alarms == ()):
            raise InputError(f"notify.{name} would never be told anything: it has no alarm")
        theirs = [key for key, one in self.cameras.items() if views.intersection(one.models)]
        zones = (self.settings.cameras[camera].time_zone for camera in (*theirs, *self.cameras))
        zone = wanted.time_zone or next(filter(None, zones), None)
        return Recipient(
            name,
            wanted.url.get_secret_value(),
            views=None if wanted.cameras is None else frozenset(views),
            alarms=None if wanted.alarms is None else frozenset(wanted.alarms),
            after=wanted.after,
            daily=wanted.daily,
            zone=ZoneInfo(zone) if zone else None,
        )


def _models(
    camera: str, settings: CameraSettings, load: Callable[[Path], Model]
) -> dict[str | None, Model]:
    """By region."""
    models, key = {}, f"cameras.{camera}"
    try:
        for name in settings.views():
            key = f"cameras.{camera}" + (f".regions.{name}" if name else "")
            path = (settings.regions[name].model if name else None) or settings.model
            if path is None:
                raise InputError("model: this is required")
            model = models[name] = load(path)
            if model.features.reads_pictures == settings.as_source().is_array:
                raise InputError(f"{path} cannot read this source: one is video, and one arrays")
        key = f"cameras.{camera}"
        return settings.tuned(models)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
