"""Cameras that have alarms in common, as they are written, and the rules that those make."""

from collections.abc import Mapping
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from stream_svp.alarms.rules import VIDEO, Rule
from stream_svp.errors import InputError
from stream_svp.model import Model
from stream_svp.settings.alarms import MAX_ALARMS, AlarmSettings, OneOrMore
from stream_svp.settings.values import Name, Section, TimeZone

MAX_GROUPS = MAX_MEMBERS = 1000

_OF_ONE_CAMERA = ("when", "inside", "outside", "region", "picture")


def _spans_cameras(alarm: AlarmSettings) -> AlarmSettings:
    for key in _OF_ONE_CAMERA:
        if getattr(alarm, key):
            raise ValueError(f"`{key}` is for one camera's alarm; a group's is about `without`")
    return alarm


class Member(NamedTuple):
    """What a group needs to know of a camera."""

    models: Mapping[str, Model]
    """By view."""
    is_live: bool
    time_zone: str | None


class Group(NamedTuple):
    views: tuple[str, ...]
    rules: list[Rule]
    time_zone: str | None


class GroupSettings(Section):
    title: Name | None = None
    cameras: Annotated[
        tuple[Name, ...], OneOrMore, Field(min_length=1, max_length=MAX_MEMBERS)
    ] = ()
    """All, unless some are named."""
    time_zone: TimeZone | None = None
    alarms: dict[Name, Annotated[AlarmSettings, AfterValidator(_spans_cameras)]] = Field(
        min_length=1, max_length=MAX_ALARMS
    )

    def planned(self, name: str, cameras: Mapping[str, Member]) -> Group:
        """Raises `InputError`, unless each of its cameras can see what each rule asks for."""
        if any(name == camera or name in member.models for camera, member in cameras.items()):
            raise InputError(f"groups.{name}: a camera publishes under that name; choose another")
        for camera in self.cameras or cameras:
            if camera not in cameras:
                known = ", ".join(cameras)
                raise InputError(f"groups.{name}: there is no camera {camera!r}, only {known}")
            if not cameras[camera].is_live:
                raise InputError(f"groups.{name}: {camera} is a recording, and not a live camera")
        members = [cameras[camera] for camera in self.cameras or cameras]
        models = {view: model for member in members for view, model in member.models.items()}
        time_zones = {member.time_zone for member in members} - {None}
        time_zone = self.time_zone or (time_zones.pop() if len(time_zones) == 1 else None)
        try:
            rules = [self._rule(alarm, models, time_zone) for alarm in self.alarms]
        except InputError as error:
            raise InputError(f"groups.{name}.alarms.{error}") from None
        return Group(tuple(models), rules, time_zone)

    def _rule(self, name: str, models: Mapping[str, Model], time_zone: str | None) -> Rule:
        rules = set()
        for view, model in models.items():
            try:
                rules.add(self.alarms[name].as_rule(name, model, {}, time_zone))
            except InputError as error:
                raise InputError(f"{name}: for {view}, {error}") from None
        rule, *others = rules
        if others:
            raise InputError(f"{name}: only some of the cameras' models have a label of that name")
        if rule.lack == VIDEO:
            raise InputError(f'{name}: give each camera its own alarm for without = "video"')
        return rule
