"""Saved clips, under a quota, and what a user says was wrong in them.

A *kept* clip has a labels file beside it. The two are given the same time of change. If those
differ, someone has corrected the labels, and the pair is never deleted. Nor is a clip that another
labels file is named after.

Other clips wait in `recent/` for a while, in case one is called wrong. They have no labels file, so
training on the folder passes them over. Every clip has a hidden note of what was reported in it.
"""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import TypeAdapter, ValidationError

from stream_svp.errors import SvpError
from stream_svp.files import replacing
from stream_svp.settings.schema import ClipSettings
from stream_svp.spreadsheet import write_rows
from stream_svp.video.clips import clip_path, suffix_for, write_clip
from stream_svp.video.retiming import Coded
from stream_svp.video.stream import Stream

RECENT = "recent"

_OURS = re.compile(r".*-\d{8}-\d{6}(-\d+)?\.(mp4|mkv|mov)")
_LABELS_FILE = re.compile(r".*\.(csv|tsv|txt|xls[xm]?|ods|numbers|eaf|json|boris)", re.IGNORECASE)


class Label(NamedTuple):
    start: float
    end: float
    label: str
    region: str
    id: str = ""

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
class Note:
    camera: str
    start: float
    end: float
    regions: list[str]
    labels: list[Label]
    reported: list[Reported] = field(default_factory=list)
    written: int | None = None
    """The time of change, in nanoseconds, of the labels file as it was last written from this."""


_NOTE = TypeAdapter(Note)


class ClipFolder:
    def __init__(self, settings: ClipSettings, camera: str, regions: Sequence[str] = ()) -> None:
        self._folder = settings.folder
        self._recent = settings.folder / RECENT
        self._recent_for = settings.keep_others_for
        self._quota = settings.quota_mb * 1e6
        self._camera = camera
        self._regions = list(regions)

    def new_name(self, start: float, suffix: str) -> str:
        """For a clip that is yet to be saved."""
        return clip_path(self._folder, self._camera, start, suffix, also_in=self._recent).name

    def add(
        self,
        start: float,
        stream: Stream,
        packets: Sequence[Coded],
        labels: Sequence[Label],
        *,
        name: str | None = None,
        reported: Sequence[Reported] = (),
        place: Literal["recent", "kept", "corrected"] = "kept",
    ) -> Path:
        folder = self._recent if place == "recent" else self._folder
        for path in (self._folder, folder):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._make_room(sum(len(packet.data) + 16 for packet in packets) + 4096, place != "recent")
        clip = folder / (name or self.new_name(start, suffix_for(stream)))
        write_clip(clip, stream, packets)
        os.utime(clip, (int(start), int(start)))
        note = Note(
            self._camera,
            start,
            start + packets[-1].time - packets[0].time,
            self._regions,
            list(labels),
            list(reported),
        )
        if place == "recent":
            _write_note(clip, note)
        else:
            _write_labels(clip, note, is_corrected=place == "corrected")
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
            note.labels = labels
            if is_about_it and clip.parent == self._recent:
                note_path(clip).unlink()
                clip = clip.replace(self._folder / clip.name)
            self._revise(clip, note, is_corrected=is_about_it)
            kept += [clip] * is_about_it
        return kept

    def mark_missed(self, missed: Label, mistaken: Collection[str]) -> None:
        """Add it, from Unix time, to each clip that shows it, and take out these actions."""
        for clip, note in self._notes():
            if missed.start < note.end and note.start < missed.end:
                note.labels = [label for label in note.labels if label.id not in mistaken]
                note.labels.append(missed.within(note.start, note.end))
                self._revise(clip, note, is_corrected=False)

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

    def _revise(self, clip: Path, note: Note, is_corrected: bool) -> None:
        """A labels file that a person has saved is theirs, and is left alone."""
        table = clip.with_suffix(".csv")
        if clip.parent == self._recent:
            _write_note(clip, note)
        elif not table.exists() or table.stat().st_mtime_ns == note.written:
            _write_labels(clip, note, is_corrected or not _is_untouched(clip))

    def _notes(self) -> Iterator[tuple[Path, Note]]:
        for clip in [*clips_in(self._folder), *clips_in(self._recent)]:
            if (note := note_of(clip)) and note.camera == self._camera:
                yield clip, note

    def _make_room(self, needed: int, may_delete_kept: bool) -> None:
        kept, recent = clips_in(self._folder), clips_in(self._recent)
        others = set(self._folder.iterdir()) - {clip.with_suffix(".csv") for clip in kept}
        saved_as = "/".join(path.name for path in others if _LABELS_FILE.fullmatch(path.name))
        facts = {clip: clip.stat() for clip in [*kept, *recent]}
        untouched = [clip for clip in kept if clip.stem not in saved_as and _is_untouched(clip)]
        spare = [
            clip
            for group in (recent, untouched if may_delete_kept else [])
            for clip in sorted(group, key=lambda clip: facts[clip].st_mtime)
        ]
        excess = sum(fact.st_size for fact in facts.values()) + needed - self._quota
        if excess > sum(facts[clip].st_size for clip in spare):
            which = "corrected" if may_delete_kept else "kept"
            raise SvpError(
                f"{which} clips fill the quota of {self._folder}; move them, or raise quota_mb"
            )
        for clip in spare:
            if excess > 0:
                excess -= facts[clip].st_size
                delete_clip(clip)


def note_of(clip: Path) -> Note | None:
    with suppress(OSError, ValidationError):
        return _NOTE.validate_json(note_path(clip).read_bytes())
    return None


def clips_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if _OURS.fullmatch(path.name)]


def note_path(clip: Path) -> Path:
    return clip.with_name(f".{clip.name}.note")


def _write_note(clip: Path, note: Note) -> None:
    with replacing(note_path(clip)) as file:
        file.write(_NOTE.dump_json(note))


def _write_labels(clip: Path, note: Note, is_corrected: bool) -> None:
    labels = sorted(label for label in note.labels if label.end - label.start > 0.02)
    rows: list[list[str | float]] = [["video", "start", "end", "label", "region"]]
    rows += [
        [clip.name, round(label.start, 2), round(label.end, 2), label.label, label.region]
        for label in labels
    ]
    busy = {label.region for label in labels}
    rows += [
        [clip.name, "", "", "", region] for region in note.regions or [""] if region not in busy
    ]
    table = clip.with_suffix(".csv")
    # The byte-order mark tells Excel that it is UTF-8.
    with table.open("w", encoding="utf-8-sig", newline="") as file:
        write_rows(file, (row if note.regions else row[:4] for row in rows))
    changed = clip.stat().st_mtime + 2 * is_corrected  # FAT counts in twos
    os.utime(table, (changed, changed))
    note.written = table.stat().st_mtime_ns
    _write_note(clip, note)


def _is_untouched(clip: Path) -> bool:
    labels = clip.with_suffix(".csv")
    return labels.exists() and labels.stat().st_mtime == clip.stat().st_mtime


def delete_clip(clip: Path) -> None:
    for path in (clip, clip.with_suffix(".csv"), note_path(clip)):
        path.unlink(missing_ok=True)
