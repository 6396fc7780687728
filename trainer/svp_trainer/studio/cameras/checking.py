"""Try an edit of `svp.toml` with the daemon's own code, and say what is wrong in a user's words.

A file may have faults already, such as a secret that only the daemon can read. They must neither
stop other edits nor hide a new fault. So each part is tried alone, and none that worked may break.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from stream_svp.errors import InputError
from stream_svp.for_trainer.configuring import BadSettings, Plan, Settings
from svp_trainer.studio.cameras.config_file import get
from svp_trainer.studio.cameras.watching import models_of, watching_in, with_alarms, written_alarms
from svp_trainer.studio.project import Project

MAX_NAME = 100

_Trials = dict[tuple[str, ...], Callable[[], object]]

_FIELDS = {
    "for": "For",
    "hours": "Hours",
    "times": "Only after this many times",
    "period": "In a period of",
    "within": "At most this long after",
    "clear_after": "Clears after a break of",
    "anyway": "The second time",
    "source": "Address",
    "url": "Address",
    "zones": "Zone",
    "regions": "Region",
    "masks": "Mask",
    "alarms": "Alarm",
}
"""By key, what the page calls it."""

_REWORDED = {
    "its zones leave nothing of what the camera or region sees": (
        "all of the place that it watches would be masked, or outside the regions"
    ),
    "Input should be": "this must be",
    "Value should have": "it may have",
    "`for` is longer than its hours": "its time is longer than its hours",
    "`without` needs `for`, with a time above 0": "say for how long, such as 20m",
    "`when`, `after` and `until` cannot share a label; to count, use `times`": (
        "what rings, what comes before it and what calls it off must all differ"
    ),
    "give the place a region, and name that with `region`": "draw a region there, and choose that",
}


def check_edit(project: Project, before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
    """Both are whole files, with their [defaults] written out."""
    earlier, cameras = _trials(project, before), get(before, "cameras", {})
    for part, trial in _trials(project, after).items():
        if part and cameras.get(part[0]) == get(after, "cameras")[part[0]]:
            continue
        if (problem := _problem(trial)) and not (part in earlier and _problem(earlier[part])):
            raise InputError(problem)


def checked_name(name: str) -> str:
    if not 0 < len(name := name.strip()) <= MAX_NAME:
        raise InputError(f"give it a name, of up to {MAX_NAME} characters")
    return name


@contextmanager
def in_plain_words() -> Iterator[None]:
    """The daemon's errors name keys of the file. These name the fields of the page."""
    try:
        yield
    except InputError as error:
        text = str(error)
        if isinstance(error, BadSettings):
            key, text = error.problems[0]
            field = next((_FIELDS[part] for part in key[::-1] if part in _FIELDS), None)
            text = f"{field or key[0]}: {text}" if key else text
        for theirs, ours in _REWORDED.items():
            text = text.replace(theirs, ours)
        raise InputError(text) from None


def _problem(trial: Callable[[], object]) -> str | None:
    try:
        with in_plain_words():
            trial()
    except InputError as error:
        return str(error)
    return None


def _trials(project: Project, values: Mapping[str, Any]) -> _Trials:
    """By camera and part of it, the narrowest first. The whole file's comes last."""
    trials: _Trials = {}
    cameras = get(values, "cameras")
    for name, camera in cameras.items() if isinstance(cameras, Mapping) else ():
        bare = with_alarms(camera, {})
        trials[name, "picture"] = partial(watching_in, project, bare)
        trials[name, "model"] = partial(models_of, project, bare)
        for alarm, rule in written_alarms(camera).items():
            alone = with_alarms(camera, {alarm: rule})
            trials[name, "alarm", alarm] = partial(_try_alarm, project, name, alone, alarm)
    if cameras:
        trials[()] = partial(_try_whole, project, values)
    return trials


def _try_alarm(project: Project, name: str, camera: Mapping[str, Any], alarm: str) -> None:
    watching, models = watching_in(project, camera), models_of(project, camera)
    try:
        watching.rules(name, models)
    except InputError as error:
        reason = str(error).removeprefix(f"cameras.{name}.alarms.{alarm}: ")
        raise InputError(f"the alarm “{alarm}” could then never ring: {reason}") from None


def _try_whole(project: Project, values: Mapping[str, Any]) -> None:
    try:
        Plan.of(Settings.checked(dict(values), project.config))
    except InputError as error:
        reason = str(error).removeprefix(f"{project.config}: ")
        for name in get(values, "notify", {}):
            if reason.startswith(f"notify.{name} would never"):
                raise InputError(
                    f"{name} would then never be told anything, since there would be no alarm; "
                    f"add an alarm first"
                ) from None
        raise InputError(f"the daemon would then refuse svp.toml: {reason}") from None
