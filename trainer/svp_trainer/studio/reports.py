"""What the daemon reported, from the clips that it saves.

A kept clip has a labels file, which a user may have corrected. One in `recent/` has only a note.

A clip that gets a verdict is *adopted*: it moves to `clips/`, out of reach of the daemon's quota,
and from then on `labels.csv` alone says what is in it.

One action can be in several clips: its own, and one for each alarm that it set off. It is asked
about in only one of them, and its time in the others stays unwatched.
"""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from stream_svp.errors import InputError
from stream_svp.files import replacing
from stream_svp.for_trainer.media import RECENT, ClipNote, clips_in, delete_clip, note_of, note_path
from svp_trainer.annotations import read_annotations
from svp_trainer.annotations.recordings import stated_length
from svp_trainer.studio.cameras.config_file import ConfigFile
from svp_trainer.studio.project import Project, unused_path
from svp_trainer.studio.questions import Question

_ALARMS_CLIP = re.compile(r"(.+)_[0-9a-f]{6}$")
_ROUGHLY = 5.0  # seconds; a clip begins at a keyframe, somewhat before the date in its name


def recorded_at(clip: str) -> datetime | None:
    """From the name that `record` and the daemon give a clip."""
    with suppress(ValueError):
        if found := re.search(r"-(\d{8}-\d{6})(-\d+)?\.\w+$", clip):
            return datetime.strptime(found[1], "%Y%m%d-%H%M%S")
    return None


class Reports:
    def __init__(self, project: Project, config: ConfigFile) -> None:
        self._project = project
        self._config = config

    def folders(self) -> set[Path]:
        """Where the cameras save clips, as far as the studio may look."""
        found = set()
        with suppress(InputError):  # the Cameras screen says what is wrong with the file
            for folder in self._config.clip_folders().values():
                with suppress(InputError):
                    found.add(self._project.inside(folder))
        return found

    def all(self) -> list[Question]:
        """One for each incident, newest first."""
        present = (q for q in _incidents(self._every()) if (self._project.root / q.clip).exists())
        return sorted(present, key=lambda report: report.date, reverse=True)

    def alarms_of(self, report: Question) -> set[str]:
        """With those that have rung for it since the page was given it."""
        if not report.camera:
            return set()
        repeats = (other for other in self._every() if _is_repeat(other, report))
        return {*report.alarms, *(alarm for other in repeats for alarm in other.alarms)}

    def about(self, clip: str) -> list[Question]:
        """For one clip, by its present name."""
        if record := self._record_of(self._project.inside(clip)):
            with suppress(InputError, OSError):
                return self._in(record)
        entries = (e for e in self._project.note("adopted", {}).values() if e["clip"] == clip)
        return [Question(**report) for entry in entries for report in entry["reports"]]

    def moved(self) -> dict[str, str]:
        """The present name of each adopted clip, by its old one."""
        return {old: entry["clip"] for old, entry in self._project.note("adopted", {}).items()}

    def present_name(self, clip: str) -> str:
        """A page may still know an adopted clip by its old name."""
        return self.moved().get(clip, clip)

    def adopt(self, clip: str) -> str:
        """Does nothing to a clip that is not the daemon's. Returns its name from now on."""
        project = self._project
        with project.locked():
            path = project.clip(clip := self.present_name(clip))
            if not (record := self._record_of(path)):
                return clip
            target = unused_path(project.inside("clips") / path.name)
            target.parent.mkdir(exist_ok=True)
            name = project.name_of(target)
            reports = [asdict(replace(report, clip=name)) for report in self._in(record)]
            with path.open("rb") as original, replacing(target) as copy:
                shutil.copyfileobj(original, copy)
            entry = {clip: {"clip": name, "reports": reports}}
            project.save_note("adopted", project.note("adopted", {}) | entry)
            delete_clip(path)
            return name

    def _every(self) -> list[Question]:
        """First those that may have been answered, and then those that show the most."""
        adopted, saved = self._project.note("adopted", {}), []
        for folder in self.folders():
            for record in [*folder.glob("*.csv"), *map(note_path, clips_in(folder / RECENT))]:
                with suppress(InputError, OSError):  # it may be half written, or just deleted
                    saved += [report for report in self._in(record) if report.clip not in adopted]
        saved.sort(key=lambda report: (_is_alarms(report), report.start - report.end, report.clip))
        return [
            Question(**noted) for entry in adopted.values() for noted in entry["reports"]
        ] + saved

    def _record_of(self, clip: Path) -> Path | None:
        """The file that says what was reported in it, if it is the daemon's."""
        folders = self.folders()
        if clip.parent.name == RECENT and clip.parent.parent in folders:
            return note_path(clip) if note_path(clip).exists() else None
        table = clip.with_suffix(".csv")
        return table if clip.parent in folders and table.exists() else None

    def _in(self, record: Path) -> list[Question]:
        facts = self._project.inside(record).stat()
        return _read(self._project, record, (facts.st_mtime_ns, facts.st_size))


def _incidents(reports: list[Question]) -> list[Question]:
    """Of those that are about the same thing, the first. An action comes before "no action"."""
    kept, by_minute = [], defaultdict[int, list[Question]](list)
    for report in sorted(reports, key=lambda report: not report.label):
        first, last = report.date - _ROUGHLY, report.date + report.end - report.start + _ROUGHLY
        minutes = [by_minute[minute] for minute in range(int(first // 60), int(last // 60) + 1)]
        if not any(_is_repeat(report, other) for minute in minutes for other in minute):
            kept.append(report)
            for minute in minutes:
                minute.append(report)
    return kept


def _is_repeat(report: Question, of: Question) -> bool:
    if report.action and of.action:
        return report.action == of.action
    if report.kind == "alarm" or report.clip == of.clip:
        return False
    # Where a note is lacking, or there is no action, only the times can tell.
    slack = _ROUGHLY if _is_alarms(report) or _is_alarms(of) else 0
    return (
        _is_one_camera(report, of)
        and report.region == of.region
        and report.label in ("", of.label)
        and report.date - slack < of.date + of.end - of.start
        and of.date - slack < report.date + report.end - report.start
    )


def _is_alarms(report: Question) -> bool:
    return bool(report.alarms or _ALARMS_CLIP.match(_prefix(report.clip)))


def _is_one_camera(*reports: Question) -> bool:
    """A clip's name begins with its camera's. The first release added an alarm's name to that."""
    short, long = sorted((_prefix(report.clip) for report in reports), key=len)
    if all(report.camera for report in reports) and reports[0].camera == reports[1].camera:
        return True
    return bool(_ALARMS_CLIP.match(long) and long.startswith(f"{short}_"))


def _prefix(clip: str) -> str:
    """What precedes the date in its name."""
    return Path(clip).name.partition("-")[0]


@lru_cache(maxsize=20_000)
def _read(project: Project, record: Path, version: tuple[int, int]) -> list[Question]:
    found = [*(_in_table if record.suffix == ".csv" else _in_note)(project, record)]
    if found and (note := note_of(project.clip(found[0].clip))):
        found = _with_alarms(found, note)
    return [_dated(project, report) for report in found]


def _with_alarms(reports: list[Question], note: ClipNote) -> list[Question]:
    """An alarm that rests on one action is settled with it. Any other is a question of its own."""
    alarms = [item for item in note.reported if item.kind == "alarm"]
    actions = []
    for report in filter(lambda report: report.label, reports):
        alike = [x for x in note.labels if (x.label, x.region) == (report.label, report.region)]
        action = next((x.id for x in alike if abs(x.start - report.start) < 0.01), "")
        resting = [alarm.id for alarm in alarms if alarm.rests_on == (action,)]
        actions.append(replace(report, action=action, alarms=resting))
    settled, clip = {alarm for action in actions for alarm in action.alarms}, reports[0].clip
    seconds = round(note.end - note.start, 3)
    others = [
        replace(
            Question(clip, 0, seconds, "", alarm.region, kind="alarm", alarm=alarm.name),
            action=alarm.rests_on[0] if len(alarm.rests_on) == 1 else "",
            alarms=[alarm.id],
        )
        for alarm in alarms
        if alarm.id not in settled
    ]
    return actions + others or reports


def _in_table(project: Project, table: Path) -> Iterator[Question]:
    clips = read_annotations(table).clips
    for number, clip in enumerate(clips):
        name, region = project.name_of(table.parent / clip.video), clip.region or ""
        for action in clip.intervals:
            yield Question(name, action.start, action.end, action.label, region)
        if number == 0 and not any(other.intervals for other in clips):
            yield Question(name, 0, stated_length(project.clip(name)), "", region)


def _in_note(project: Project, path: Path) -> Iterator[Question]:
    clip = path.with_name(path.stem.removeprefix("."))
    for label in note.labels if (note := note_of(clip)) else ():
        start, end = round(label.start, 2), round(label.end, 2)
        if start < end:
            yield Question(project.name_of(clip), start, end, label.label, label.region)


def _dated(project: Project, report: Question) -> Question:
    path, prefix = project.clip(report.clip), _prefix(report.clip)
    if note := note_of(path):
        began, camera = note.start, note.camera
    else:  # it was saved by an earlier release, or copied here
        named = recorded_at(report.clip)
        began = named.timestamp() if named else path.stat().st_mtime
        began -= stated_length(path) if _ALARMS_CLIP.match(prefix) else 0  # named after its end
        camera = _ALARMS_CLIP.sub(r"\1", prefix)
    date = began + report.start
    detail = f"{datetime.fromtimestamp(date):%a %-d %b, %H:%M}, {camera}"
    return replace(report, detail=detail, date=date, camera=camera)
