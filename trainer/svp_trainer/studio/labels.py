"""The project's `labels.csv`, changed by operations that are applied to whatever is on disk now.

Training takes all unlabelled time in a listed clip for background. So when a clip is first listed,
all of it is covered by an `ambiguous` row with the note "not watched", and watching wears that row
away. The file is therefore safe to give to `stream-svp train` at any moment.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from stream_svp.errors import InputError
from stream_svp.files import read_limited
from svp_trainer.annotations.editing import NEW_TABLE, EditableTable, Line, Mark
from svp_trainer.annotations.folders import Folder
from svp_trainer.annotations.reading import MAX_BYTES
from svp_trainer.annotations.records import AMBIGUOUS, Interval
from svp_trainer.spans import Span, exactly_without
from svp_trainer.studio.project import Conflict, Project, save

UNWATCHED = "not watched"


@dataclass(frozen=True)
class MarkEdit:
    """Adds, removes or alters one mark."""

    before: Mark | None = None
    after: Mark | None = None


@dataclass(frozen=True)
class Edit:
    changes: Sequence[MarkEdit] = ()
    watch: Sequence[Span] = ()
    unwatch: Sequence[Span] = ()
    reject: Sequence[Mark] = ()
    """Proposals that are wrong. These and the next are not in the table."""
    reopen: Sequence[Mark] = ()


@dataclass(frozen=True)
class ClipLabels:
    marks: list[Mark] = field(default_factory=list)
    unwatched: list[Span] = field(default_factory=list)


class LabelStore:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._data: bytes | None = None
        self._table: EditableTable
        self._clip_of: dict[str, str] = {}
        """From a video as the table spells it, to its name in the project."""
        self._clips: dict[str, ClipLabels] = {}

    def clips(self) -> dict[str, ClipLabels]:
        """Those that the table lists."""
        with self._project.locked():
            self._refresh()
            return dict(self._clips)

    def counts(self) -> Counter[tuple[str, str]]:
        """By label and step."""
        return Counter(mark[2:4] for labels in self.clips().values() for mark in labels.marks)

    def apply(self, clip: str, seconds: float, edit: Edit) -> Edit:
        """All of it or none. Returns the edit that undoes it."""
        with self._project.locked():
            self._refresh()
            data, self._data = self._data, None  # read it again if this fails half way
            lines = self._lines_of(clip)
            video = lines[0].video if lines else clip
            self._clip_of[video] = clip
            was_unwatched = self._clips[clip].unwatched if lines else [(0.0, round(seconds, 3))]
            unwatched = exactly_without(
                [*was_unwatched, *_rounded(edit.unwatch)], _rounded(edit.watch)
            )

            undo = [self._change(clip, video, change, seconds) for change in edit.changes]
            self._cover(clip, video, unwatched)
            if self._read() != data:
                raise Conflict("labels.csv was saved by another program just now; try again")
            written = self._table.to_bytes()
            if len(written) > MAX_BYTES:
                raise InputError(f"labels.csv may have at most {MAX_BYTES // 2**20} MiB")
            save(self._project.labels, written)
            self._data, self._clips[clip] = written, self._labels_in(self._lines_of(clip))
        return Edit(
            undo[::-1],
            exactly_without(unwatched, was_unwatched),
            exactly_without(was_unwatched, unwatched),
        )

    def _change(self, clip: str, video: str, change: MarkEdit, seconds: float) -> MarkEdit:
        before, after = change.before, change.after and _checked(change.after, seconds)
        if before is None:
            self._table.add(video, after)
            return MarkEdit(after, None)
        line = next((line for line in self._lines_of(clip) if line.mark == before), None)
        if line is None:
            raise Conflict("that label has been changed elsewhere; here is how it is now")
        if after:
            self._table.change(line, after)
        else:
            self._table.remove(line)
        return MarkEdit(after, before)

    def _cover(self, clip: str, video: str, unwatched: list[Span]) -> None:
        """Make the "not watched" rows say this."""
        rows = [line for line in self._lines_of(clip) if self._is_unwatched(line)]
        present = {line.mark[:2] for line in rows if line.mark}
        for start, end in unwatched:
            if (start, end) not in present:
                self._table.add(video, Mark(start, end, AMBIGUOUS), note=UNWATCHED)
        for line in rows:
            if line.mark and line.mark[:2] not in unwatched:
                self._table.remove(line)
        if not self._lines_of(clip):
            self._table.add(video, None)

    def _refresh(self) -> None:
        if (data := self._read()) != self._data:
            self._data, self._clip_of, self._clips = None, {}, {}
            self._table = EditableTable(self._project.labels, data)
            self._data = data
        # A video that could not be found may have been put in the folder since.
        folder, found = Folder(self._project.root), set()
        for video in self._table.by_video.keys() - self._clip_of.keys():
            with suppress(InputError):
                self._clip_of[video] = self._project.name_of(folder.find("", video))
                found.add(self._clip_of[video])
        lines: dict[str, list[Line]] = defaultdict(list)
        for video, clip in self._clip_of.items():
            if clip in found:
                lines[clip] += self._table.by_video[video]
        self._clips |= {clip: self._labels_in(clip_lines) for clip, clip_lines in lines.items()}

    def _read(self) -> bytes:
        path = self._project.labels
        data = read_limited(path, MAX_BYTES, "labels file") if path.exists() else b""
        return data if data.strip() else NEW_TABLE

    def _lines_of(self, clip: str) -> list[Line]:
        videos = (video for video, name in self._clip_of.items() if name == clip)
        return [line for video in videos for line in self._table.by_video[video]]

    def _labels_in(self, lines: list[Line]) -> ClipLabels:
        marks, unwatched = [], []
        for line in lines:
            if line.mark and self._is_unwatched(line):
                unwatched.append(line.mark[:2])
            elif line.mark:
                marks.append(line.mark)
        return ClipLabels(sorted(marks), exactly_without(unwatched, []))

    def _is_unwatched(self, line: Line) -> bool:
        is_ambiguous = line.mark is not None and line.mark.label == AMBIGUOUS
        return is_ambiguous and self._table.cell(line, "note") == UNWATCHED


def tidy_name(name: str) -> str:
    """As the table's reader will give it back."""
    return Interval(0, 1, " ".join(name.split()), where="that name").label


def _checked(mark: Mark, seconds: float) -> Mark:
    start, end = round(mark.start, 3), round(mark.end, 3)
    if not 0 <= start < min(end, seconds) or end > seconds + 1:
        raise InputError("a label must end after it starts, and lie within its clip")
    step, region = (name and tidy_name(name) for name in (mark.step, mark.region))
    if not all(0 <= share <= 1 for share in mark.point):
        raise InputError("a label's person must be within the picture")
    return Mark(start, end, tidy_name(mark.label), step, region, mark.point)


def _rounded(spans: Sequence[Span]) -> list[Span]:
    return [(max(round(start, 3), 0), round(end, 3)) for start, end in spans]
