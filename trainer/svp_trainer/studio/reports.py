"""What the daemon reported, from the clips and labels files that it saves.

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
        for table in (table for folder in self.folders() for table in folder.glob("*.csv")):
            with suppress(InputError, OSError):  # it may be half written, or just deleted
                reports += [report for report in self._in(table) if report.clip not in adopted]
        return _without_repeats(reports)[::-1]

    def about(self, clip: str) -> list[Proposal]:
        """For one clip, by its present name."""
        path = self._project.inside(clip)
        if path.parent in self.folders():
            with suppress(InputError, OSError):
                return self._in(path.with_suffix(".csv"))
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
            table = path.with_suffix(".csv")
            if path.parent not in self.folders() or not table.exists():
                return clip
            target = unused_path(project.inside("clips") / path.name)
            target.parent.mkdir(exist_ok=True)
            name = project.name_of(target)
            reports = [asdict(replace(report, clip=name)) for report in self._in(table)]
            with path.open("rb") as original, replacing(target) as copy:
                shutil.copyfileobj(original, copy)
            entry = {clip: {"clip": name, "reports": reports}}
            project.save_note("adopted", project.note("adopted", {}) | entry)
            table.unlink(missing_ok=True)
            path.unlink(missing_ok=True)
            return name

    def _in(self, table: Path) -> list[Proposal]:
        facts = self._project.inside(table).stat()
        return _read(self._project, table, (facts.st_mtime_ns, facts.st_size))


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
def _read(project: Project, table: Path, version: tuple[int, int]) -> list[Proposal]:
    return list(_reports_in(project, table))


def _reports_in(project: Project, table: Path) -> Iterator[Proposal]:
    clips = read_annotations(table).clips
    for number, clip in enumerate(clips):
        name = project.name_of(table.parent / clip.video)
        path, named = project.clip(name), recorded_at(name)
        began = named.timestamp() if named else path.stat().st_mtime
        if _ALARMS_CLIP.match(_prefix(name)):  # it is named after its end
            began -= stated_length(path)
        spans = [(action.start, action.end, action.label) for action in clip.intervals]
        if number == 0 and not any(region.intervals for region in clips):
            spans = [(0, stated_length(path), "")]
        camera = _ALARMS_CLIP.sub(r"\1", _prefix(name))
        for start, end, label in spans:
            detail = f"{datetime.fromtimestamp(began + start):%a %-d %b, %H:%M}, {camera}"
            yield Proposal(
                name, start, end, label, clip.region or "", detail=detail, date=began + start
            )
