"""What a camera watches for: its regions, masks, zones and alarms."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import tomlkit

from stream_svp.errors import InputError
from stream_svp.for_trainer.configuring import (
    BED,
    DEFAULT_ALARMS,
    AlarmSettings,
    Name,
    Rule,
    Watching,
)
from stream_svp.model import PEOPLE, READY_MADE, Model
from svp_trainer.studio.cameras.config_file import (
    ConfigFile,
    TomlTable,
    camera_in,
    default_in,
    get,
    inline,
    settings_in,
    spelled,
    subtable,
)
from svp_trainer.studio.cameras.connections import public_address
from svp_trainer.studio.project import Conflict, Project

Shape = list[float] | list[list[float]]
"""A box or a polygon, as svp.toml has it."""

_CHANGED = "svp.toml has been changed elsewhere; here is how it is now"


def load_model(project: Project, name: str | Path) -> Model:
    """By its name in svp.toml."""
    is_ready_made = name == READY_MADE or (name == PEOPLE and not (project.root / name).is_file())
    path = READY_MADE if is_ready_made else project.root / Path(name).expanduser()
    return _load(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=16)
def _load(path: Path, version: int) -> Model:
    return Model.load(path)


def watching_in(project: Project, camera: Mapping[str, Any]) -> Watching:
    known = {key: get(camera, key) for key in Watching.model_fields if get(camera, key) is not None}
    return Watching.checked(known, project.config)


def models_of(project: Project, camera: Mapping[str, Any]) -> dict[str | None, Model]:
    """By region, tuned as the daemon will tune them."""
    watching, models = watching_in(project, camera), {}
    for region in watching.views():
        path = (watching.regions[region].model if region else None) or get(camera, "model")
        if not isinstance(path, str | Path):
            raise InputError("it has no model yet; choose one under Go live")
        models[region] = load_model(project, path)
    return watching.tuned(models)


class Watchings:
    """Each edit says what it expects to replace, so that it never undoes another's."""

    def __init__(self, project: Project, config: ConfigFile) -> None:
        self._project = project
        self._config = config

    def cameras(self) -> list[dict[str, Any]]:
        return [self._described(name, camera) for name, camera in self._config.cameras().items()]

    def set_shape(
        self,
        camera: str,
        kind: Literal["regions", "masks", "zones"],
        name: str,
        before: Shape | None,
        after: Shape | None,
    ) -> None:
        with self._config.editing() as document:
            table = camera_in(document, camera)
            present, usual = get(settings_in(document, camera), kind), default_in(document, kind)
            if kind == "masks":
                if not get(table, kind):  # its own list replaces that of [defaults]
                    table[spelled(table, kind)] = present or []
                _set_mask(table, before, after)
            else:
                _set_named_shape(table, kind, name.strip(), before, after, usual or {})
            self._check(camera, settings_in(document, camera), rules=kind != "masks")

    def set_alarm(
        self, camera: str, name: Name, before: dict[str, Any] | None, after: dict[str, Any] | None
    ) -> None:
        with self._config.editing() as document:
            table, values = camera_in(document, camera), settings_in(document, camera)
            present = self._alarms(camera, values)
            if present.get(name) != before:
                raise Conflict(_CHANGED if before else f"there is an alarm named {name} already")
            if after:
                AlarmSettings.checked(after)
            inherited = [*DEFAULT_ALARMS, *(default_in(document, "alarms") or ())]
            if get(table, "alarms") is False:
                del table[spelled(table, "alarms")]
                subtable(table, "alarms").update(dict.fromkeys(inherited, False))
            alarms = subtable(table, "alarms")
            if after and before and name in alarms:
                for key in before.keys() - after.keys():
                    del alarms[name][key]
                alarms[name].update({k: v for k, v in after.items() if before.get(k) != v})
            elif after:
                alarms[name] = inline(after)
            else:
                alarms.pop(name, None)
                if name in inherited:
                    subtable(table, "alarms")[name] = False
            if not get(table, "alarms"):
                table.pop(spelled(table, "alarms"), None)
            self._check(camera, settings_in(document, camera), rules=bool(after))

    def _check(self, name: str, camera: Mapping[str, Any], rules: bool) -> None:
        watching = watching_in(self._project, camera)
        watching.views()
        if rules and any(watching.alarms.values()):
            watching.rules(name, models_of(self._project, camera))

    def _alarms(self, name: str, camera: Mapping[str, Any]) -> dict[str, Any]:
        """With the default alarms written out, where they apply."""
        watching, written = watching_in(self._project, camera), _written_alarms(camera)
        beds = [zone for zone in watching.zones if zone.lower() == BED]
        try:
            rules = watching.rules(name, models_of(self._project, camera))
        except InputError:  # so that the rule which is refused can be mended
            return written
        defaults = (rule for rule in chain(*rules.values()) if rule.name not in written)
        return {rule.name: _as_written(rule, beds) for rule in defaults} | written

    def _described(self, name: str, camera: Any) -> dict[str, Any]:
        """Only keys that hold no secret are copied."""
        model = get(camera, "model")
        described: dict[str, Any] = {
            "name": name,
            "address": public_address(get(camera, "source")),
            "model": model if isinstance(model, str) else None,
            "shapes": [],
            "alarms": {},
            "labels": [],
            "steps": {},
            "seesPeople": False,
            "timeZone": None,
            "problem": None,
        }
        try:
            watching = watching_in(self._project, camera)
            described["shapes"] = shapes_in(self._project, camera)
            described["timeZone"] = watching.time_zone
            described["alarms"] = self._alarms(name, camera)
            models = models_of(self._project, camera)
            described["labels"] = sorted({label for m in models.values() for label in m.labels})
            described["steps"] = _steps(models.values())
            described["seesPeople"] = any(m.features.follows_actors for m in models.values())
            watching.rules(name, models)
        except InputError as error:
            described["problem"] = str(error).replace(f"{self._project.root}/", "")
        return described


def _written_alarms(camera: Mapping[str, Any]) -> dict[str, Any]:
    return {name: alarm for name, alarm in (get(camera, "alarms") or {}).items() if alarm}


def _as_written(default: Rule, beds: list[str]) -> dict[str, Any]:
    if default.lack:
        return {"without": default.lack, "for": round(default.seconds)}
    return {
        "after": list(default.after),
        "when": list(default.when),
        "for": round(default.seconds),
        "until": list(default.until or ()),
        "clear_after": round(default.clear_after),
        **({"outside": beds} if beds else {}),
    }


def _steps(models: Iterable[Model]) -> dict[str, list[str]]:
    """Of the labels that can deviate from their steps."""
    steps: dict[str, dict[str, None]] = defaultdict(dict)
    for model in models:
        for unit in (unit for track in model.tracks for unit in track.grammar.units):
            if unit.label and model.deviation_kinds(unit.label):
                steps[unit.label][str(unit.step)] = None
    return {label: list(names) for label, names in steps.items()}


def shapes_in(project: Project, camera: Mapping[str, Any]) -> list[dict[str, Any]]:
    """As they are written. Raises `InputError` if the daemon would refuse them."""
    watching_in(project, camera)
    named = [
        {"kind": kind, "name": name, "shape": get(shape, "box", shape)}
        for kind in ("regions", "zones")
        for name, shape in get(camera, kind, {}).items()
    ]
    return named + [{"kind": "masks", "name": "", "shape": m} for m in get(camera, "masks", [])]


def _set_mask(camera: TomlTable, before: Shape | None, after: Shape | None) -> None:
    masks = camera.setdefault(spelled(camera, "masks"), tomlkit.array())
    if before and before not in masks.unwrap():
        raise Conflict(_CHANGED)
    if before and after:
        masks[masks.unwrap().index(before)] = after
    elif before:
        del masks[masks.unwrap().index(before)]
    elif after:
        masks.append(after)


def _set_named_shape(
    camera: TomlTable,
    kind: str,
    name: str,
    before: Shape | None,
    after: Shape | None,
    usual: Mapping[str, Any],
) -> None:
    """`usual` are those of [defaults], which are changed only for this camera."""
    if get(camera, kind) is False:
        camera[spelled(camera, kind)] = inline(dict.fromkeys(usual, False))
    shapes = subtable(camera, kind)
    if name in usual and name not in shapes:
        shapes[name] = inline(usual[name]) if isinstance(usual[name], Mapping) else usual[name]
    present = shapes.get(name) or None
    if get(present, "box", present) != before:
        raise Conflict(_CHANGED if before else f"the name {name} is taken; choose another")
    if after is None:
        shapes.pop(name, None)
        if name in usual:
            subtable(camera, kind)[name] = False
    elif isinstance(present, Mapping):  # a region with a model of its own
        shapes[name][spelled(present, "box")] = after
    else:
        shapes[name] = after
    if not get(camera, kind):
        camera.pop(spelled(camera, kind), None)
