"""Saved clips, under a quota, and what a user says was wrong in them.

A *kept* clip has a labels file beside it, which holds the model's guess until a person *confirms*
it: by saying so, by calling something in it wrong or missed, or by changing the file. Training
takes only confirmed clips. They are never deleted, nor is one that another labels file is named
after.

Other clips wait in `recent/` for a while, in case one is called wrong. They have no labels file, so
training on the folder passes them over. Every clip has a hidden note of what was reported in it.
"""

import io
import os
import re
import shutil
import time
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import TypeAdapter, ValidationError

from stream_svp.clips.coding import Coding, unused_name, write_clip
from stream_svp.errors import InputError, SvpError
from stream_svp.files import replacing, write_rows
from stream_svp.settings.schema import ClipSettings
from stream_svp.sources.retiming import Coded

RECENT = "recent"

ClipKind = Literal["recent", "kept", "missed"]
"""Why a clip is saved. One of a miss is kept and confirmed."""

_CONFIRMED, _POINT = "confirmed", ("actor_x", "actor_y")
_SURVEY_EVERY = 300.0  # seconds
_FIRST_SIZE = 10**5  # bytes that the first clip is taken to need

_OURS = re.compile(r".*-\d{8}-\d{6}(-\d+)?\.(mp4|mkv|mov)")
_LABELS_FILE = re.compile(r".*\.(csv|tsv|txt|xls[xm]?|ods|numbers|eaf|json|boris)", re.IGNORECASE)


class Label(NamedTuple):
    start: float
    end: float
    label: str
    region: str
    id: str = ""
    point: tuple[float, float] | None = None
    """Where the person is, so that training gives the label to them."""

    def overlaps(self, start: float, end: float) -> bool:
        return self.start < end and start < self.end

    def within(self, start: float, end: float) -> "Label":
        """Cut to a clip of these Unix times, and counted from its start."""
        return self._replace(start=max(self.start, start) - start, end=min(self.end, end) - start)


@dataclass(frozen=True)
class Reported:
    """An alarm, an action or a withdrawn alert, for the sake of which a clip was saved."""

    id: str
    kind: Literal["alarm", "action"]
    name: str
    """The alarm's name, or the action's label."""
    region: str
    time: float
    rests_on: tuple[str, ...]
    """The ids of the actions that did not happen, if this is wrong."""


@dataclass
class ClipNote:
    camera: str
    start: float
    end: float
    regions: list[str]
    labels: list[Label]
    reported: list[Reported] = field(default_factory=list)
    confirmed: bool | None = None
    written: int | None = None
    """A note of 0.2.0 has no `confirmed`, but this: its labels file's date, in nanoseconds."""

    @property
    def is_confirmed(self) -> bool:
        if self.confirmed is None:  # it was dated after its clip if it had been corrected
            return (self.written or 0) / 1e9 > int(self.start) + 0.5
        return self.confirmed


_NOTE = TypeAdapter(ClipNote)


class NoRoom(SvpError):
    """For this clip. There may be room for another kind."""


class ClipFolder:
    def __init__(self, settings: ClipSettings, camera: str, regions: Sequence[str] = ()) -> None:
        self.settings = settings
        self._folder = settings.folder
        self._recent = settings.folder / RECENT
        self._recent_for = settings.keep_others_for
        self._quota = settings.quota_mb * 1e6
        self.camera = camera
        self._regions = list(regions)
        self.takes_recent = True
        """False while kept clips fill the quota, since a recent one pushes none of them out."""
        self._names_on_disk: set[str] = set()
        self._names_given: deque[str] = deque(maxlen=1000)
        self._last_size = min(_FIRST_SIZE, self._quota / 10)
        self._survey_at = 0.0

    def new_name(self, start: float, suffix: str) -> str:
        """For a clip that is yet to be saved. It does not touch the disk."""

        def is_taken(name: str) -> bool:
            return name in self._names_on_disk or name in self._names_given

        self._names_given.append(unused_name(self.camera, start, suffix, is_taken))
        return self._names_given[-1]

    def check(self) -> None:
        """Raises `SvpError` or `OSError` unless a clip as large as the last could be kept."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(self._folder, os.W_OK | os.X_OK):
            raise SvpError(f"{self._folder} cannot be written")
        if shutil.disk_usage(self._folder).free < self._last_size:
            raise SvpError(f"the disk of {self._folder} is full")
        if time.monotonic() > self._survey_at:  # which takes long in a large folder
            self._names_on_disk = {clip.name for clip in self._clips()}
            self.takes_recent = self._to_delete(self._last_size, "recent") is not None
            if not self.takes_recent and self._to_delete(self._last_size, "kept") is None:
                raise self._no_room("kept")
            self._survey_at = time.monotonic() + _SURVEY_EVERY

    def add(
        self,
        name: str,
        start: float,
        coding: Coding,
        packets: Sequence[Coded],
        labels: Sequence[Label],
        reported: Sequence[Reported] = (),
        place: ClipKind = "kept",
    ) -> Path:
        """Raises `NoRoom` if the quota does not allow it."""
        folder = self._recent if place == "recent" else self._folder
        for path in (self._folder, folder):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        size = sum(len(packet.data) + 16 for packet in packets) + 4096
        self._survey_at = 0.0
        if place != "missed":  # those are far longer than most
            self._last_size = min(size, self._quota)
        if (old_clips := self._to_delete(size, place)) is None:
            raise self._no_room(place)
        for old in old_clips:
            delete_clip(old)
        clip = folder / name
        write_clip(clip, coding, packets)
        os.utime(clip, (int(start), int(start)))
        note = ClipNote(
            self.camera,
            start,
            start + packets[-1].time - packets[0].time,
            self._regions,
            list(labels),
            list(reported),
        )
        if place == "recent":
            _write_note(clip, note)
        else:
            _write_labels(clip, note, confirms=place == "missed")
        return clip

    def reported(self) -> list[tuple[Reported, Path]]:
        """All of this camera's that can still be called wrong, each with its clip; newest first."""
        found = [(item, clip) for clip, note in self._notes() for item in note.reported]
        return sorted(found, key=lambda pair: pair[0].time, reverse=True)

    def mark_wrong(self, wrong: Reported) -> list[Path]:
        """Take its actions out of every clip's labels. Returns the clips now kept for good."""
        kept, ids = [], {wrong.id, *wrong.rests_on}
        for clip, note in [*self._notes()]:
            labels = [label for label in note.labels if label.id not in wrong.rests_on]
            is_about_it = any(item.id in ids for item in note.reported)
            if not is_about_it and labels == note.labels:
                continue
            if is_about_it and clip.parent == self._recent:
                note_path(clip).unlink()
                clip = clip.replace(self._folder / clip.name)
            self._revise(clip, note, labels, confirms=is_about_it)
            kept += [clip] * is_about_it
        return kept

    def mark_missed(self, missed: Label, mistaken: Collection[str]) -> None:
        """Add it, from Unix time, to each clip that shows it, and take out these actions."""
        for clip, note in self._notes():
            if missed.overlaps(note.start, note.end):
                labels = [label for label in note.labels if label.id not in mistaken]
                labels.append(missed.within(note.start, note.end))
                self._revise(clip, note, labels, confirms=False)

    def expire(self, now: float) -> None:
        """Delete the recent clips whose time is up, and the notes of clips that have gone."""
        for clip in clips_in(self._recent):
            with suppress(FileNotFoundError):  # cameras may share a folder
                if clip.stat().st_mtime < now - self._recent_for:
                    delete_clip(clip)
        for folder in (self._folder, self._recent):
            for note in folder.glob(".*.note"):
                if not note.with_name(note.stem[1:]).exists():
                    note.unlink(missing_ok=True)

    def _revise(self, clip: Path, note: ClipNote, labels: list[Label], confirms: bool) -> None:
        """A labels file that a person has changed is theirs, and is left alone."""
        if clip.parent == self._recent:
            _write_note(clip, replace(note, labels=labels))
        elif not clip.with_suffix(".csv").exists() or _is_as_written(clip, note):
            _write_labels(clip, replace(note, labels=labels), confirms)

    def _clips(self) -> list[Path]:
        return [*clips_in(self._folder), *clips_in(self._recent)]

    def _notes(self) -> Iterator[tuple[Path, ClipNote]]:
        for clip in self._clips():
            if (note := note_of(clip)) and note.camera == self.camera:
                yield clip, note

    def _to_delete(self, needed: float, place: ClipKind) -> list[Path] | None:
        """The clips that must go to make room, or None if that would not be enough."""
        facts = {}
        for clip in self._clips():
            with suppress(FileNotFoundError):  # cameras may share a folder
                facts[clip] = clip.stat()
        oldest_first = sorted(facts, key=lambda clip: facts[clip].st_mtime)
        spare: Iterator[Path] = (clip for clip in oldest_first if clip.parent == self._recent)
        if place != "recent":
            spare = chain(spare, self._guesses(oldest_first))
        excess = sum(fact.st_size for fact in facts.values()) + needed - self._quota
        if place == "missed":  # they are never deleted, so they must leave room for alarms
            candidates = list(spare)
            if excess + self._quota / 2 > sum(facts[clip].st_size for clip in candidates):
                return None
            spare = iter(candidates)
        old_clips = []
        while excess > 0:
            if (old := next(spare, None)) is None:
                return None
            old_clips.append(old)
            excess -= facts[old].st_size
        return old_clips

    def _guesses(self, clips: Sequence[Path]) -> Iterator[Path]:
        """The kept ones that nobody has confirmed, or named another labels file after."""
        others = set(self._folder.iterdir()) - {clip.with_suffix(".csv") for clip in clips}
        saved_as = "/".join(path.name for path in others if _LABELS_FILE.fullmatch(path.name))
        for clip in clips:
            if clip.parent == self._folder and clip.stem not in saved_as and _is_untouched(clip):
                yield clip

    def _no_room(self, place: ClipKind) -> NoRoom:
        which = "kept" if place == "recent" else "confirmed"
        share = "half of the quota" if place == "missed" else "the quota"
        return NoRoom(
            f"this and the {which} clips fill {share} of {self._folder}; "
            f"move them, or raise quota_mb"
        )


def is_guess(clip: Path, table: Path) -> bool:
    """Whether this labels file is the daemon's own for this clip, and nobody has confirmed it."""
    if table != clip.with_suffix(".csv") or not _OURS.fullmatch(clip.name):
        return False
    if note_of(clip):
        return _is_untouched(clip)
    header, *rows = _lines(table)  # notes are hidden, so a copy may well lack them
    says_no = header.endswith(f",{_CONFIRMED}") and all(row.endswith(",no") for row in rows)
    return says_no or _is_untouched(clip)


def confirm(clip: Path) -> None:
    """A person has watched it, and found its labels right."""
    table, note = clip.with_suffix(".csv"), note_of(clip)
    if not (_OURS.fullmatch(clip.name) and clip.is_file() and (note or table.is_file())):
        raise InputError(f"{clip} is not a clip that the daemon saved")
    if note and not table.exists():
        if clip.parent.name == RECENT:
            note_path(clip).unlink()
            clip = clip.replace(clip.resolve().parents[1] / clip.name)
        _write_labels(clip, note, confirms=True)
    elif note and _is_as_written(clip, note):
        _write_labels(clip, note, confirms=True)
    elif is_guess(clip, table):  # this also dates it anew
        table.write_bytes(re.sub(rb",no(?=\r?$)", b",yes", table.read_bytes(), flags=re.MULTILINE))


def note_of(clip: Path) -> ClipNote | None:
    with suppress(OSError, ValidationError):
        return _NOTE.validate_json(note_path(clip).read_bytes())
    return None


def clips_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if _OURS.fullmatch(path.name)]


def note_path(clip: Path) -> Path:
    return clip.with_name(f".{clip.name}.note")


def _write_note(clip: Path, note: ClipNote) -> None:
    with replacing(note_path(clip)) as file:
        file.write(_NOTE.dump_json(note))


def _write_labels(clip: Path, note: ClipNote, confirms: bool) -> None:
    note = replace(note, confirmed=confirms or note.is_confirmed, written=None)
    with replacing(clip.with_suffix(".csv")) as file:
        file.write(_table(clip, note).encode("utf-8-sig"))  # the mark tells Excel that it is UTF-8
    _write_note(clip, note)


def _table(clip: Path, note: ClipNote) -> str:
    labels = sorted(label for label in note.labels if label.end - label.start > 0.02)
    rows: list[dict[str, str | float]] = [
        {
            "start": round(float(label.start), 2),
            "end": round(float(label.end), 2),
            "label": label.label,
            "region": label.region,
            **dict(zip(_POINT, label.point or (), strict=False)),
        }
        for label in labels
    ]
    busy = {label.region for label in labels}
    rows += [{"region": region} for region in note.regions or [""] if region not in busy]
    columns = ["video", "start", "end", "label"]
    columns += ["region"] if note.regions else []
    columns += _POINT if any(label.point for label in labels) else []
    columns += [] if note.confirmed is None else [_CONFIRMED]
    common = {"video": clip.name, _CONFIRMED: "yes" if note.confirmed else "no"}
    cells = [[(row | common).get(column, "") for column in columns] for row in rows]
    write_rows(text := io.StringIO(), [columns, *cells])
    return text.getvalue()


def _lines(table: Path) -> list[str]:
    return table.read_text("utf-8-sig", errors="replace").splitlines() or [""]


def _is_as_written(clip: Path, note: ClipNote) -> bool:
    return _lines(clip.with_suffix(".csv")) == _table(clip, note).splitlines()


def _is_untouched(clip: Path) -> bool:
    """Whether its labels file is certainly still the model's guess."""
    try:
        if note := note_of(clip):
            return not note.is_confirmed and _is_as_written(clip, note)
        # 0.1.0 wrote no notes, but gave both files one date, in whole seconds.
        dated = clip.stat().st_mtime
        return dated.is_integer() and clip.with_suffix(".csv").stat().st_mtime == dated
    except FileNotFoundError:
        return False


def delete_clip(clip: Path) -> None:
    for path in (clip, clip.with_suffix(".csv"), note_path(clip)):
        path.unlink(missing_ok=True)
