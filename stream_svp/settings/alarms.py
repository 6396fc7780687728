"""A camera's zones and alarms, as they are written, and the rules that they make for each view."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from stream_svp.alarms import DEFAULT_ALARMS
from stream_svp.alarms.limits import DAY, Area, Hours
from stream_svp.alarms.rules import (
    CAMERA_DOWN,
    FALLEN,
    MOTION,
    PERSON,
    VIDEO,
    PictureStyle,
    Rule,
    fallen_rule,
)
from stream_svp.errors import InputError
from stream_svp.events import DeviationKind
from stream_svp.features.view import Polygon
from stream_svp.model import LONGEST_LAG, Model
from stream_svp.settings.defaults import WithDefaults
from stream_svp.settings.regions import Geometry, Mask, chosen_camera
from stream_svp.settings.values import AnyCase, Name, Section, TimeZone, read_toml

MAX_ALARMS = MAX_ZONES = 32
LONGEST_TIME = 366 * 86400.0
BED = "bed"

_UNITS = {
    spelling: seconds
    for seconds, spellings in {
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
    }.items()
    for spelling in spellings.split()
}
_AMOUNT = r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*"
_TIME_OF_DAY = r"(\d\d?)(?:[:.]([0-5]\d))?"
_NEEDS = {
    "within": "after",
    "anyway": "after",
    "again_after": "when",
    "until": "when",
    "deviation": "when",
    "step": "deviation",
    "times": "period",
    "period": "times",
    "time_zone": "hours",
}


def _in_seconds(value: object) -> object:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    text = value.strip().lower()[:100] if isinstance(value, str) else ""
    text += "s" if re.fullmatch(r"[\d.]+", text) else ""
    amounts = re.findall(_AMOUNT, text) if re.fullmatch(f"(?:{_AMOUNT})+", text) else []
    if not amounts or any(unit not in _UNITS for _, unit in amounts):
        raise ValueError('write seconds, such as 30, or text such as "90s", "1h30m" or "1.5d"')
    return sum(float(number) * _UNITS[unit] for number, unit in amounts)


def _in_minutes(value: object) -> tuple[int, int]:
    found = re.fullmatch(rf"\s*{_TIME_OF_DAY}\s*(?:[-\u2013]|to)\s*{_TIME_OF_DAY}\s*", str(value))
    if found:
        start, end = (60 * int(found[group]) + int(found[group + 1] or 0) for group in (1, 3))
        if start != end and start < DAY >= end:
            return start, end + DAY * (end < start)
    raise ValueError('write two different times of the 24-hour clock, such as "22:00-07:00"')


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _spelled(labels: tuple[str, ...], model: Model) -> tuple[str, ...]:
    """`person` may be written in any case. A label of the model comes first."""
    return tuple(
        PERSON if label not in model.labels and label.strip().lower() == PERSON else label
        for label in labels
    )


def _picture(value: object) -> object:
    return "marked" if value is True else None if value is False else value


def _removals(alarms: Any) -> Any:
    """None stands for a default alarm that is switched off."""
    if alarms is False:
        return dict.fromkeys(DEFAULT_ALARMS)
    if not isinstance(alarms, dict):
        return alarms
    if any(alarm is False and name not in DEFAULT_ALARMS for name, alarm in alarms.items()):
        raise ValueError(f"only {' and '.join(DEFAULT_ALARMS)} can be switched off with false")
    return {name: None if alarm is False else alarm for name, alarm in alarms.items()}


OneOrMore = BeforeValidator(_listed)
Names = Annotated[tuple[Name, ...], OneOrMore, Field(max_length=100)]
Duration = Annotated[float, BeforeValidator(_in_seconds), Field(ge=0, le=LONGEST_TIME)]
Period = Annotated[tuple[int, int], BeforeValidator(_in_minutes)]
WatchedDeviation = Annotated[DeviationKind | Literal["any"], AnyCase]


class AlarmSettings(Section):
    when: Names = ()
    without: Names = ()
    seconds: Duration = Field(0, alias="for")
    after: Names = ()
    within: Duration = 60
    anyway: Duration | None = None
    again_after: Annotated[Duration, Field(ge=1)] | None = None
    until: Names | None = None
    deviation: Annotated[tuple[WatchedDeviation, ...], OneOrMore] = ()
    step: Names = ()
    times: int = Field(1, ge=2, le=1000)
    period: Annotated[Duration, Field(gt=0)] = 0
    clear_after: Duration | None = None
    even_if_paused: bool = False
    inside: Names = ()
    outside: Names = ()
    region: Names = ()
    hours: Annotated[tuple[Period, ...], OneOrMore, Field(max_length=24)] = ()
    time_zone: TimeZone | None = None
    picture: Annotated[Annotated[PictureStyle, AnyCase] | None, BeforeValidator(_picture)] = None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        given = self.model_fields_set
        if bool(self.when) == bool(self.without):
            raise ValueError("give either `when` or `without`")
        for key, needed in _NEEDS.items():
            if key in given and needed not in given:
                raise ValueError(f"`{key}` needs `{needed}`")
        if self.without and not self.seconds:
            raise ValueError("`without` needs `for`, with a time above 0")
        for key in given & {"times", "within", "anyway"} if self.without else ():
            raise ValueError(f"`{key}` needs `when`")
        if self.deviation and given & {"seconds", "after", "until"}:
            raise ValueError("`deviation` cannot be combined with `for`, `after` or `until`")
        if self.again_after and given & {"deviation", "times"}:
            raise ValueError("`again_after` cannot be combined with `deviation` or `times`")
        if set(self.when) & {*self.after, *(self.until or ())} or {*self.after} & {
            *(self.until or ())
        }:
            raise ValueError(
                "`when`, `after` and `until` cannot share a label; to count, use `times`"
            )
        return self

    def as_rule(
        self, name: str, model: Model, zones: Mapping[str, Polygon], time_zone: str | None
    ) -> Rule:
        for zone in (*self.inside, *self.outside):
            if zone not in zones:
                known = f"only {', '.join(zones)}" if zones else "nor any other"
                raise InputError(f"the camera has no zone {zone!r}, {known}")
        area = Area(*(tuple(zones[zone] for zone in side) for side in (self.inside, self.outside)))
        lack = self._lack(model)
        if self.even_if_paused and lack != VIDEO:
            raise InputError('`even_if_paused` needs without = "video"')
        if lack == VIDEO and (self.picture or not area.is_everywhere):
            raise InputError("with no video, there is no picture and no zone")
        if lack and self.after:
            raise InputError(f'`after` needs a label in `without`, and not "{lack}"')
        if self.without and lack != VIDEO and self.clear_after is not None:
            raise InputError("`clear_after` does not apply: the first sign of life clears it")
        when = _spelled(self.when, model)
        return Rule(
            name=name,
            when=when,
            without=() if lack else _spelled(self.without, model),
            lack=lack,
            seconds=self.seconds,
            after=_spelled(self.after, model),
            within=self.within,
            anyway=self.anyway,
            again_after=self.again_after,
            until=self.until and _spelled(self.until, model),
            deviations=self.deviation,
            steps=self.step,
            times=self.times,
            period=self.period,
            clear_after=self._clear_after(is_anyone=PERSON in when and PERSON not in model.labels),
            even_if_paused=self.even_if_paused,
            area=area,
            hours=self._hours(self.time_zone or time_zone),
            picture=self.picture,
        ).fitted_to(model)

    def _lack(self, model: Model) -> Literal["motion", "video"] | None:
        """A label of the model comes first."""
        words = [word.strip().lower() for word in self.without if word not in model.labels]
        if not {MOTION, VIDEO} & set(words):
            return None
        if len(self.without) > 1:
            raise InputError('"motion" and "video" cannot be in a list')
        return "motion" if words == [MOTION] else "video"

    def _clear_after(self, is_anyone: bool) -> float:
        """Actions that are counted must not be joined, and a deviation must be seen by someone."""
        if self.clear_after is not None:
            return self.clear_after
        return 0 if self.times > 1 and not is_anyone else 30 if self.deviation else Rule.clear_after

    def _hours(self, time_zone: str | None) -> Hours | None:
        if self.hours and not time_zone:
            raise InputError('`hours` needs a `time_zone`, such as "Europe/Berlin"')
        return Hours(self.hours, ZoneInfo(time_zone)) if self.hours and time_zone else None


class NoFallen(NamedTuple):
    """Why a view does not have the default alarm."""

    cause: str
    is_surprising: bool
    """Whether its model is plainly meant for falls."""

    def __str__(self) -> str:
        return (
            f"the default alarm {FALLEN} is off, because {self.cause}. "
            f"If that is meant, write alarms.{FALLEN} = false"
        )


class Watching(Geometry):
    """What both the daemon and `parse` read of a camera."""

    zones: dict[Name, Mask] = Field({}, max_length=MAX_ZONES)
    alarms: Annotated[dict[Name, AlarmSettings | None], BeforeValidator(_removals)] = Field(
        {}, max_length=MAX_ALARMS
    )
    time_zone: TimeZone | None = None
    beam: float | None = Field(None, gt=0, allow_inf_nan=True)
    max_lag: float | None = Field(None, gt=0, le=LONGEST_LAG)
    sensitivity: dict[str, float] = Field({})

    def overridden(
        self, beam: float | None, max_lag: float | None, sensitivity: dict[str, float]
    ) -> Self:
        """With a command's options in the place of the file's values."""
        regions = {
            name: region.model_copy(update={"sensitivity": region.sensitivity | sensitivity})
            for name, region in self.regions.items()
        }
        tuning = {"beam": beam or self.beam, "max_lag": max_lag or self.max_lag}
        return self.model_copy(
            update=tuning | {"sensitivity": self.sensitivity | sensitivity, "regions": regions}
        )

    def tuned(self, models: Mapping[str | None, Model]) -> dict[str | None, Model]:
        """Each region's model, as it is to run. The camera's `sensitivity` holds in every region
        whose model has that label, unless the region gives the label another.
        """
        labels = {label for model in models.values() for label in model.labels}
        tuned, views = {}, self.views()
        for name, model in models.items():
            others = labels.difference(model.labels)
            sensitivity = {k: v for k, v in self.sensitivity.items() if k not in others}
            sensitivity |= self.regions[name].sensitivity if name else {}
            tuned[name] = model.tuned(
                beam=self.beam, max_lag=self.max_lag, sensitivity=sensitivity, view=views[name]
            )
        return tuned

    def rules(
        self, camera: str, models: Mapping[str | None, Model]
    ) -> dict[str | None, list[Rule]]:
        """By region: the default alarms that are neither replaced nor removed, and the user's."""
        rules = self._written_rules(camera, models)
        for region, listed in rules.items():
            if FALLEN not in self.alarms:
                with suppress(InputError):  # `without_fallen` says why
                    listed.insert(0, fallen_rule(models[region], self.out_of_bed))
            if CAMERA_DOWN.name not in self.alarms and any(r.name == FALLEN for r in listed):
                listed.append(CAMERA_DOWN)
        return rules

    def without_fallen(self, models: Mapping[str | None, Model]) -> dict[str | None, NoFallen]:
        """The regions that cannot have the default alarm, unless the user has declined it."""
        lacking, in_bed = {}, {}
        for region, model in models.items() if FALLEN not in self.alarms else ():
            try:
                fallen_rule(model, Area())
            except InputError as error:
                has_a_part = model.features.follows_actors and {"fall", "lying"} & {*model.labels}
                lacking[region] = NoFallen(str(error), is_surprising=bool(has_a_part))
                continue
            try:
                fallen_rule(model, self.out_of_bed)
            except InputError:
                in_bed[region] = NoFallen(f"the zone {BED} covers all that it sees", True)
        # A region may well be all bed, so long as another watches the floor.
        return lacking | in_bed if len(lacking | in_bed) == len(models) else lacking

    @property
    def out_of_bed(self) -> Area:
        return Area(outside=tuple(zone for name, zone in self.zones.items() if name.lower() == BED))

    def _written_rules(
        self, camera: str, models: Mapping[str | None, Model]
    ) -> dict[str | None, list[Rule]]:
        """A rule holds in each region where it can come true, and must in one."""
        rules: dict[str | None, list[Rule]] = {region: [] for region in models}
        for name, alarm in self.alarms.items():
            if alarm is None:
                continue
            refusals = []
            for region in alarm.region or models:
                try:
                    if region not in models:
                        raise InputError(f"the camera has no region {region!r}")
                    rule = alarm.as_rule(name, models[region], self.zones, self.time_zone)
                    rules[region] += [rule] * (rule not in rules[region])
                except InputError as error:
                    refusals.append(error)
            if refusals and (alarm.region or len(refusals) == len(models)):
                raise InputError(f"cameras.{camera}.alarms.{name}: {refusals[0]}")
        return rules


class _WatchingAlone(Watching):
    model_config = ConfigDict(extra="ignore")


class _Cameras(WithDefaults):
    model_config = ConfigDict(extra="ignore")
    cameras: dict[Name, _WatchingAlone] = Field(min_length=1)


def read_camera(config: Path, camera: str | None) -> tuple[str, Watching]:
    """The rest of the file is not read, so its models and secrets need not exist yet."""
    cameras = _Cameras.checked(read_toml(config), config).cameras
    camera = chosen_camera(cameras, camera, config)
    return camera, cameras[camera]
