"""Settings with their models loaded: all that can be checked before anything is started."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

from stream_svp.alarms.rules import Rule
from stream_svp.delivery.mqtt.views import Outlines, ViewOutline
from stream_svp.delivery.notifications.recipients import Recipient
from stream_svp.errors import InputError
from stream_svp.events import region_in, view_name
from stream_svp.model import Model
from stream_svp.settings.alarms import NoFallen
from stream_svp.settings.schema import CameraSettings, Settings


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
    without_fallen: dict[str, NoFallen]
    """These two are by view."""
    recipients: dict[str, Recipient]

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
        cameras, rules, without_fallen = {}, {}, {}
        for name, camera_settings in settings.cameras.items():
            by_region = loaded[name]
            models = {view_name(name, region): model for region, model in by_region.items()}
            for region, view_rules in camera_settings.rules(name, by_region).items():
                rules[view_name(name, region)] = view_rules
            for region, why in camera_settings.without_fallen(by_region).items():
                without_fallen[view_name(name, region)] = why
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
        views = {name: camera.models.keys() for name, camera in cameras.items()}
        alarms = {view: [rule.name for rule in listed] for view, listed in rules.items()}
        zones = {name: camera.time_zone for name, camera in settings.cameras.items()}
        recipients = {
            name: notify.as_recipient(name, views, alarms, zones)
            for name, notify in settings.notify.items()
        }
        return cls(settings, cameras, rules, without_fallen, recipients)

    def camera_of(self, view: str) -> CameraPlan | None:
        return next((camera for camera in self.cameras.values() if view in camera.models), None)

    def title(self, view: str) -> str:
        """What people call it, such as "Mum's bedroom", or "Ward 3 (bed 2)" for a region."""
        camera = self.cameras.get(view) or self.camera_of(view)
        if camera is None:
            return view
        title = self.settings.cameras[camera.name].title or camera.name
        return f"{title} ({region})" if (region := region_in(view, camera.name)) else title

    def outlines(self, camera: str) -> Outlines:
        plan = self.cameras[camera]
        return {
            view: ViewOutline(
                labels=model.labels,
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
    def is_batch(self) -> bool:
        return not any(camera.as_source().remote for camera in self.settings.cameras.values())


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
