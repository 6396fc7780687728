"""The project's `labels.csv`, changed by operations that are applied to whatever is on disk now.

Training takes all unlabelled time in a listed clip for background. So when a clip is first listed,
all of it is covered by an `ambiguous` row with the note "not watched", and watching wears that row
away. The file is therefore safe to give to `stream-svp train` at any moment.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from stream_svp.errors import InputError
from stream_svp.files import read_limited
from svp_trainer.annotations.editing import NEW_TABLE, EditableTable, Headings, Line, Mark, Swap
from svp_trainer.annotations.folders import Folder
from svp_trainer.annotations.reading import MAX_BYTES
from svp_trainer.annotations.records import AMBIGUOUS, Interval, name_key
from svp_trainer.spans import Span, exactly_without
from svp_trainer.studio.project import Conflict, Project, save
from svp_trainer.studio.steps import first_steps, implied_actions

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
    swaps: Sequence[Swap] = ()
    """Rows to put back, as they were written. These come first."""


@dataclass(frozen=True)
class ClipLabels:
    marks: list[Mark] = field(default_factory=list)
    """With the actions that have only rows of steps."""
    unwatched: list[Span] = field(default_factory=list)

    @property
    def actions(self) -> list[Mark]:
        return [mark for mark in self.marks if not mark.step and name_key(mark.label) != AMBIGUOUS]


class LabelStore:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._data: bytes | None = None
        self._table: EditableTable
        self._clip_of: dict[str, str] = {}
        """From a video as the table spells it, to its name in the project."""
        self._clips: dict[str, ClipLabels] = {}
        self._missing: list[str] = []
        self._first_steps: dict[str, str] = {}

    def clips(self) -> dict[str, ClipLabels]:
        """Those that the table lists."""
        with self._project.locked():
            self._refresh()
            return dict(self._clips)

    def counts(self) -> Counter[tuple[str, str]]:
        """By label and step."""
        return Counter(mark[2:4] for labels in self.clips().values() for mark in labels.marks)

    def missing(self) -> dict[str, list[Line]]:
        """The rows of each video that cannot be found, as the table spells it."""
        with self._project.locked():
            if not all((self._project.root / clip).exists() for clip in self._clips):
                self._clip_of, self._clips = {}, {}
            self._refresh()
            return {video: list(self._table.by_video[video]) for video in self._missing}

    def spellings(self) -> dict[str, str]:
        """From each video that can be found, as the table spells it, to its name in the project."""
        with self._project.locked():
            self._refresh()
            return dict(self._clip_of)

    def headings(self) -> Headings:
        return Headings(self._project.labels, self._read())

    def marks_after(self, clip: str, swaps: Sequence[Swap]) -> list[Mark]:
        """Those that it would have, after these swaps."""
        with self._project.locked():
            self._refresh()
            data, self._data = self._data, None  # read it again if this fails half way
            with self._table.recording() as undo:
                self._table.swap(swaps)
            marks = self._labels_in(self._lines_of(clip)).marks
            self._table.swap(undo)
            self._data = data
        return marks

    def apply(self, clip: str, seconds: float, edit: Edit) -> Edit:
        """All of it or none. Returns the edit that undoes it."""
        with self._saving() as table:
            lines, whole = self._lines_of(clip), [(0.0, round(seconds, 3))]
            video = lines[0].video if lines else clip
            self._clip_of[video] = clip
            was = self._clips[clip] if lines else ClipLabels([], whole)
            unwatched = exactly_without(
                [*was.unwatched, *_rounded(edit.unwatch)], _rounded(edit.watch)
            )
            with table.recording() as undo:
                table.swap(edit.swaps)
                for change in edit.changes:
                    self._change(clip, video, change, seconds, was)
            self._cover(clip, video, unwatched)
            labels = self._labels_in(lines := self._lines_of(clip))
            if edit.changes:
                self._check_steps(lines, was, edit.changes)
            self._clips[clip] = labels
            # Nothing is known of it, as before its first edit.
            if labels == ClipLabels([], whole) and not any(table.cell(x, "group") for x in lines):
                for spelling in {line.video for line in lines}:
                    table.unlist(spelling)
                del self._clips[clip]
        watched = exactly_without(was.unwatched, unwatched)
        return Edit((), exactly_without(unwatched, was.unwatched), watched, undo)

    def swap(self, swaps: Sequence[Swap]) -> list[Swap]:
        """This and those below return the swaps that undo them."""
        with self._rewriting() as undo:
            self._table.swap(swaps)
        return undo

    def rewrite(self, new_mark: Callable[[str, Mark, bool], Mark]) -> list[Swap]:
        """It is given each row's video, its mark, and whether that is of unwatched time."""
        with self._rewriting() as undo:
            for video, lines in self._table.by_video.items():
                was, clip = _marks(lines), self._clip_of.get(video, video)
                for line in lines:
                    mark = line.mark and new_mark(clip, line.mark, self._is_unwatched(line))
                    if mark and mark != line.mark:
                        self._table.change(line, mark)
                if self._are_readable(was):
                    implied_actions(_marks(lines), self._first_steps)
        return undo

    def reassign(self, videos: Collection[str], clip: str | None) -> list[Swap]:
        """Give their rows to this clip, or remove them."""
        with self._rewriting() as undo:
            for video in videos:
                if clip is None:
                    self._table.unlist(video)
                for line in list(self._table.by_video[video]) if clip else ():
                    self._table.move(line, str(clip))
        return undo

    @contextmanager
    def _rewriting(self) -> Iterator[list[Swap]]:
        with self._saving() as table, table.recording() as undo:
            yield undo
            self._clip_of, self._clips = {}, {}

    @contextmanager
    def _saving(self) -> Iterator[EditableTable]:
        with self._project.locked():
            self._refresh()
            data, self._data = self._data, None  # read it again if this fails half way
            yield self._table
            if self._read() != data:
                raise Conflict("labels.csv was saved by another program just now; try again")
            written = self._table.to_bytes()
            if len(written) > MAX_BYTES:
                raise InputError(f"labels.csv may have at most {MAX_BYTES // 2**20} MiB")
            if written != data:
                save(self._project.labels, written)
            self._data = written

    def _change(
        self, clip: str, video: str, change: MarkEdit, seconds: float, was: ClipLabels
    ) -> None:
        before, after = change.before, change.after and _checked(change.after, seconds)
        line = before and self._line_of(clip, before)
        if line and line.mark and after:
            self._table.change(line, _spelled_as(line.mark, after))
        elif line:
            self._table.remove(line)
        elif before and not any(mark.key == before.key for mark in was.marks):
            raise Conflict("that label has been changed elsewhere; here is how it is now")
        elif after and not self._line_of(clip, after):  # as when two tabs add the same
            self._table.add(video, after)

    def _line_of(self, clip: str, mark: Mark) -> Line | None:
        timed = (line for line in self._lines_of(clip) if line.mark and line.mark[0] == mark[0])
        return next((line for line in timed if line.mark and line.mark.key == mark.key), None)

    def _check_steps(self, lines: list[Line], was: ClipLabels, changes: Sequence[MarkEdit]) -> None:
        """A clip whose steps training already refuses may still be mended, an edit at a time."""
        if not self._are_readable(was.marks):
            return
        marks = _marks(lines)
        implied = implied_actions(marks, self._first_steps)
        wholes = sum(not mark.step for mark in marks) - sum(map(self._is_unwatched, lines))
        moves_only_steps = all(change.before and change.before.step for change in changes)
        if moves_only_steps and wholes + len(implied) > sum(not mark.step for mark in was.marks):
            raise InputError("that would leave a step outside its action, as an action of its own")

    def _are_readable(self, marks: list[Mark]) -> bool:
        try:
            implied_actions(marks, self._first_steps)
        except InputError:
            return False
        return True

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
            self._first_steps = first_steps(map(_marks, self._table.by_video.values()))
        # A video that could not be found may have been put in the folder since.
        folder, found, self._missing = Folder(self._project.root), set(), []
        for video, rows in self._table.by_video.items():
            if rows and video not in self._clip_of:
                try:
                    path = folder.find("", video)
                except InputError:
                    self._missing.append(video)
                    continue
                with suppress(InputError):  # training may read it, but the studio may not
                    self._clip_of[video] = self._project.name_of(path)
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
        with suppress(InputError):  # training says what is wrong with them
            marks += implied_actions(marks, self._first_steps)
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


def _marks(lines: list[Line]) -> list[Mark]:
    return [line.mark for line in lines if line.mark]


def _spelled_as(old: Mark, new: Mark) -> Mark:
    """The page shows one spelling of each name, and a row keeps its own."""
    label = old.label if old.key.label == new.key.label else new.label
    return new._replace(label=label, step=old.step if old.key.step == new.key.step else new.step)


def _rounded(spans: Sequence[Span]) -> list[Span]:
    return [(max(round(start, 3), 0), round(end, 3)) for start, end in spans]
