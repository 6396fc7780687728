"""Change what a camera watches for. Each edit says what it replaces, so none undoes another's."""

from collections.abc import Mapping
from typing import Any, Literal

import tomlkit

from stream_svp.errors import InputError
from stream_svp.for_trainer.configuring import DEFAULT_ALARMS, AlarmSettings
from svp_trainer.studio.cameras.checking import checked_name, in_plain_words
from svp_trainer.studio.cameras.config_file import camera_in, get, spelled
from svp_trainer.studio.cameras.editing import (
    TomlTable,
    default_in,
    editing,
    inline,
    remove_entry,
    settings_in,
    subtable,
)
from svp_trainer.studio.cameras.watching import alarms_of, shapes_in, watching_in
from svp_trainer.studio.project import Conflict, Project

Shape = list[float] | list[list[float]]
"""A box or a polygon, as svp.toml has it."""

_CHANGED = "svp.toml has been changed elsewhere; here is how it is now"
_LONGEST_FALL = 10.0  # seconds


class WatchingEdits:
    def __init__(self, project: Project) -> None:
        self._project = project

    def set_shape(
        self,
        camera: str,
        kind: Literal["regions", "masks", "zones"],
        name: str,
        before: Shape | None,
        after: Shape | None,
    ) -> None:
        name = name if before or kind == "masks" else checked_name(name)
        with editing(self._project) as document:
            _set_shape(document, camera, kind, name, before, after)

    def turn(self, camera: str, before: int, by: Literal[90, 180, 270]) -> None:
        """Clockwise. What has been drawn on the picture turns with it."""
        with editing(self._project) as document:
            table, values = camera_in(document, camera), settings_in(document, camera)
            watching = watching_in(self._project, values)
            if watching.rotate != before:
                raise Conflict(_CHANGED)
            for drawn in shapes_in(self._project, values):
                shape = drawn["shape"]
                _set_shape(
                    document, camera, drawn["kind"], drawn["name"], shape, _turned(shape, by)
                )
            table[spelled(table, "rotate")] = (before + by) % 360
            if before + by == 360 and not default_in(document, "rotate"):
                del table[spelled(table, "rotate")]
            if watching.aspect and by != 180:
                table[spelled(table, "aspect")] = round(1 / watching.aspect, 4)

    def set_alarm(
        self, camera: str, name: str, before: dict[str, Any] | None, after: dict[str, Any] | None
    ) -> None:
        name = name if before else checked_name(name)
        if after:
            _check_alarm(after)
        with editing(self._project) as document:
            table = camera_in(document, camera)

            def present() -> Any:
                return alarms_of(self._project, camera, settings_in(document, camera)).get(name)

            if present() != before:
                raise Conflict(_CHANGED if before else f"there is an alarm named {name} already")
            if get(table, "alarms") is False:
                del table[spelled(table, "alarms")]
                inherited = [*DEFAULT_ALARMS, *(default_in(document, "alarms") or ())]
                subtable(table, "alarms").update(dict.fromkeys(inherited, False))
            if after and before and (own := get(table, "alarms", {}).get(name)):
                for key in before.keys() - after.keys():
                    del own[key]
                own.update({key: value for key, value in after.items() if before.get(key) != value})
                return
            remove_entry(table, "alarms", name)
            if present() != after:  # else a default says it all
                subtable(table, "alarms")[name] = inline(after) if after else False


def _check_alarm(values: dict[str, Any]) -> None:
    with in_plain_words():
        alarm = AlarmSettings.checked(values)
    if alarm.when == ("fall",) and alarm.seconds > _LONGEST_FALL:
        raise InputError(
            "a fall is over in a second or two, so this could never ring; leave “For” empty, "
            "or choose the alarm for someone on the floor"
        )


def _turned(shape: Any, by: int) -> Shape:
    is_box = not isinstance(shape[0], list)
    corners = [shape[:2], shape[2:]] if is_box else shape
    for _ in range(by // 90):
        corners = [[round(1 - y, 6), x] for x, y in corners]
    if not is_box:
        return corners
    across, down = zip(*corners, strict=True)
    return [min(across), min(down), max(across), max(down)]


def _set_shape(
    document: tomlkit.TOMLDocument,
    camera: str,
    kind: str,
    name: str,
    before: Shape | None,
    after: Shape | None,
) -> None:
    table, usual = camera_in(document, camera), default_in(document, kind)
    if kind != "masks":
        _set_named_shape(table, kind, name, before, after, usual or {})
        return
    own = get(table, kind)
    # Its own list replaces that of [defaults].
    masks = own or tomlkit.item(get(settings_in(document, camera), kind) or [])
    _set_mask(masks, before, after)
    if masks is not own:
        table[spelled(table, kind)] = masks


def _set_mask(masks: Any, before: Shape | None, after: Shape | None) -> None:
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
        remove_entry(camera, kind, name)
        if name in usual:
            subtable(camera, kind)[name] = False
    elif isinstance(present, Mapping):  # a region with a model of its own
        shapes[name][spelled(present, "box")] = after
    else:
        shapes[name] = after
