"""What the daemon reported, from the clips that it saves.

A kept clip has a labels file, which a user may have corrected. One in `recent/` has only a note.

A clip that gets a verdict is *adopted*: it moves to `clips/`, out of reach of the daemon's quota,
and from then on `labels.csv` alone says what is in it.
"""

import re
import shutil
from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from stream_svp.errors import InputError
from stream_svp.files import replacing
from stream_svp.for_trainer.media import RECENT, clips_in, delete_clip, note_of, note_path
from svp_trainer.annotations import read_annotations
from svp_trainer.annotations.recordings import stated_length
from svp_trainer.studio.cameras.config_file import ConfigFile
from svp_trainer.studio.project import Project, unused_path
from svp_trainer.studio.proposals import Proposal

_ALARMS_CLIP = re.compile(r"(.+)_[0-9a-f]{6}$")
_SAME_MOMENT = 5.0  # seconds; a clip begins at a keyframe, somewhat before the date in its name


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

    def all(self) -> list[Proposal]:
        """Newest first."""
        adopted = self._project.note("adopted", {})
        reports = [Proposal(**report) for entry in adopted.values() for report in entry["reports"]]
        for folder in self.folders():
            for record in [*folder.glob("*.csv"), *map(note_path, clips_in(folder / RECENT))]:
                with suppress(InputError, OSError):  # it may be half written, or just deleted
                    reports += [report for report in self._in(record) if report.clip not in adopted]
        return _without_repeats(reports)[::-1]

    def about(self, clip: str) -> list[Proposal]:
        """For one clip, by its present name."""
        if record := self._record_of(self._project.inside(clip)):
            with suppress(InputError, OSError):
                return self._in(record)
        entries = (e for e in self._project.note("adopted", {}).values() if e["clip"] == clip)
        return [Proposal(**report) for entry in entries for report in entry["reports"]]

    def present_name(self, clip: str) -> str:
        """A page may still know an adopted clip by its old name."""
        return str(self._project.note("adopted", {}).get(clip, {}).get("clip", clip))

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

    def _record_of(self, clip: Path) -> Path | None:
        """The file that says what was reported in it, if it is the daemon's."""
        folders = self.folders()
        if clip.parent.name == RECENT and clip.parent.parent in folders:
            return note_path(clip) if note_path(clip).exists() else None
        table = clip.with_suffix(".csv")
        return table if clip.parent in folders and table.exists() else None

    def _in(self, record: Path) -> list[Proposal]:
        facts = self._project.inside(record).stat()
        return _read(self._project, record, (facts.st_mtime_ns, facts.st_size))


def _without_repeats(reports: list[Proposal]) -> list[Proposal]:
    """An alarm's clip shows an action that has a clip too. Learning both would count it twice."""
    in_order = sorted(reports, key=lambda report: report.date)
    actions = [report for report in in_order if not _ALARMS_CLIP.match(_prefix(report.clip))]
    dates = [action.date for action in actions]

    def is_repeat(report: Proposal) -> bool:
        first, last = (bisect(dates, report.date + by) for by in (-_SAME_MOMENT, _SAME_MOMENT))
        return any(
            action.label == report.label
            and _prefix(report.clip).startswith(f"{_prefix(action.clip)}_")
            for action in actions[first:last]
        )

    return [r for r in in_order if not (_ALARMS_CLIP.match(_prefix(r.clip)) and is_repeat(r))]


def _prefix(clip: str) -> str:
    """What precedes the date in its name."""
    return Path(clip).name.partition("-")[0]


@lru_cache(maxsize=20_000)
def _read(project: Project, record: Path, version: tuple[int, int]) -> list[Proposal]:
    found = _in_table(project, record) if record.suffix == ".csv" else _in_note(project, record)
    return [_dated(project, report) for report in found]


def _in_table(project: Project, table: Path) -> Iterator[Proposal]:
    clips = read_annotations(table).clips
    for number, clip in enumerate(clips):
        name, region = project.name_of(table.parent / clip.video), clip.region or ""
        for action in clip.intervals:
            yield Proposal(name, action.start, action.end, action.label, region)
        if number == 0 and not any(other.intervals for other in clips):
            yield Proposal(name, 0, stated_length(project.clip(name)), "", region)


def _in_note(project: Project, path: Path) -> Iterator[Proposal]:
    clip = path.with_name(path.stem.removeprefix("."))
    for label in note.labels if (note := note_of(clip)) else ():
        start, end = round(label.start, 2), round(label.end, 2)
        if start < end:
            yield Proposal(project.name_of(clip), start, end, label.label, label.region)


def _dated(project: Project, report: Proposal) -> Proposal:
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
    return replace(report, detail=detail, date=date)
