"""BORIS's project file, in which each event of a state behaviour turns it on or off."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat

from stream_svp.errors import InputError
from svp_trainer.annotations.boris_media import MediaList
from svp_trainer.annotations.documents import shaped
from svp_trainer.annotations.reading import POINT_EVENTS, Reading
from svp_trainer.annotations.records import Row, name_key

_Event = Annotated[
    tuple[FiniteFloat, str, str, str],
    BeforeValidator(lambda event: event[:4] if isinstance(event, list) else event),
]
"""Time, subject, behaviour and modifiers. A comment and, in newer versions, a frame follow."""


class _Behaviour(BaseModel):
    code: str
    type: str


class _MediaInfo(BaseModel):
    length: dict[str, FiniteFloat] = {}


class _Observation(BaseModel):
    file: dict[str, list[str]]
    offset: FiniteFloat = Field(0, alias="time offset")
    media_info: _MediaInfo = _MediaInfo()
    events: list[_Event]


class _Project(BaseModel):
    behaviors_conf: dict[str, _Behaviour]
    observations: dict[str, dict[str, Any]]


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"behaviors_conf", "observations"} <= document.keys()


def rows(path: Path, document: Any, reading: Reading) -> Iterator[Row]:
    project = shaped(path, _Project, document)
    is_state = {
        name_key(behaviour.code.strip()): "state" in behaviour.type.lower()
        for behaviour in project.behaviors_conf.values()
    }

    def convert(where: str, fields: dict[str, Any]) -> Iterator[Row]:
        if fields.get("type", "MEDIA") != "MEDIA":
            reading.leave_out(where, "observations that have no video")
        elif not fields.get("events"):  # not yet coded, which is not the same as nothing happening
            reading.leave_out(where, "observations that have no events")
        else:
            yield from _states(where, shaped(where, _Observation, fields), is_state, reading)

    observations = project.observations.items()
    return reading.convert_all(
        convert, ((f"{path}, observation {name}", fields) for name, fields in observations)
    )


def _states(
    where: str, observation: _Observation, is_state: dict[str, bool], reading: Reading
) -> Iterator[Row]:
    playlist = _playlist(where, observation)
    yield from playlist.video_rows(where)
    started: dict[tuple[str, str, str], float] = {}
    for time, subject, label, modifiers in sorted(observation.events, key=lambda event: event[0]):
        behaviour = name_key(label.strip())
        key = name_key(subject.strip()), behaviour, name_key(modifiers.strip())
        if behaviour not in is_state:
            reading.leave_out(f"{where} at {time:g} s", "events that are not in the ethogram")
        elif not is_state[behaviour]:
            reading.leave_out(f"{where} at {time:g} s", POINT_EVENTS)
        elif key not in started:
            started[key] = time
        elif (start := started.pop(key)) == time:
            reading.leave_out(f"{where} at {time:g} s", POINT_EVENTS)
        else:
            yield from playlist.rows(f"{where} at {start:g} s", label.strip(), start, time)
    for (_, label, _), start in started.items():
        problem = f"{label!r} starts and never stops; use Fix unpaired events in BORIS"
        reading.fault(InputError(f"{where} at {start:g} s: {problem}"))


def _playlist(where: str, observation: _Observation) -> MediaList:
    names, lengths = observation.file.get("1"), observation.media_info.length
    if not names:
        raise InputError(f"{where}: its first player has no video")
    if unknown := [name for name in names[:-1] if name not in lengths]:
        raise InputError(
            f"{where}: the project does not say how long {unknown[0]} is; "
            f"open the observation in BORIS, and save the project again"
        )
    return MediaList(names, [lengths[name] for name in names[:-1]], observation.offset)
