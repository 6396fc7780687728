"""What a camera watches for: its regions, masks, zones and alarms."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from stream_svp.errors import InputError
from stream_svp.for_trainer.configuring import BED, Rule, Watching
from stream_svp.model import PEOPLE, READY_MADE, Model
from svp_trainer.studio.cameras.config_file import get, public_address, spelled
from svp_trainer.studio.project import Project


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


def alarms_of(project: Project, name: str, camera: Mapping[str, Any]) -> dict[str, Any]:
    """With the default alarms written out, where they apply."""
    written = written_alarms(camera)
    try:
        watching = watching_in(project, camera)
        rules = watching.rules(name, models_of(project, camera))
    except InputError:  # so that the rule which is refused can be mended
        return written
    beds = [zone for zone in watching.zones if zone.lower() == BED]
    defaults = (rule for rule in chain(*rules.values()) if rule.name not in written)
    return {rule.name: _as_written(rule, beds) for rule in defaults} | written


def described(project: Project, name: str, camera: Any) -> dict[str, Any]:
    """For the page. Only keys that hold no secret are copied."""
    model = get(camera, "model")
    facts: dict[str, Any] = {
        "name": name,
        "address": public_address(get(camera, "source")),
        "model": model if isinstance(model, str) else None,
        "withOwnModel": [],
        "rotate": 0,
        "shapes": [],
        "alarms": {},
        "usualAlarms": {},
        "labels": [],
        "steps": {},
        "seesPeople": False,
        "timeZone": None,
        "problem": None,
    }
    try:
        facts["alarms"] = alarms_of(project, name, camera)
        bare = with_alarms(camera, {})  # a faulty alarm must not hide the rest
        watching = watching_in(project, bare)
        facts["withOwnModel"] = [key for key, region in watching.regions.items() if region.model]
        facts["rotate"] = watching.rotate
        facts["shapes"] = shapes_in(project, bare)
        facts["timeZone"] = watching.time_zone
        facts["usualAlarms"] = alarms_of(project, name, bare)
        models = models_of(project, bare)
        facts["labels"] = sorted({label for m in models.values() for label in m.labels})
        facts["steps"] = _steps(models.values())
        facts["seesPeople"] = any(m.features.follows_actors for m in models.values())
        watching = watching_in(project, camera)
        watching.rules(name, models)
        for lacking in watching.without_fallen(models).values():
            if lacking.is_surprising:
                raise InputError(f"nothing rings for someone on the floor, because {lacking.cause}")
    except InputError as error:
        facts["problem"] = str(error).replace(f"{project.root}/", "")
    return facts


def with_alarms(camera: Any, alarms: Mapping[str, Any]) -> dict[str, Any]:
    """These, in place of its own."""
    keys = camera if isinstance(camera, Mapping) else {}
    return {**keys, spelled(keys, "alarms"): alarms}


def written_alarms(camera: Mapping[str, Any]) -> dict[str, Any]:
    alarms = get(camera, "alarms")
    return {k: alarm for k, alarm in alarms.items() if alarm} if isinstance(alarms, dict) else {}


def _as_written(default: Rule, beds: list[str]) -> dict[str, Any]:
    if default.lack:
        return {"without": default.lack, "for": round(default.seconds)}
    times = {key: getattr(default, key) for key in ("anyway", "clear_after", "again_after")}
    return {
        "after": list(default.after),
        "when": list(default.when),
        "for": round(default.seconds),
        "until": list(default.until or ()),
        **{key: round(seconds) for key, seconds in times.items() if seconds is not None},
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
