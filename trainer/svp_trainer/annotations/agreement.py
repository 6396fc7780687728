"""Several files may describe one video. If they agree it counts once, and if not that is an error.

Merging them would be wrong: a row deleted from one file would come back from the other.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from stream_svp.errors import InputError
from svp_trainer.annotations.reading import Reading
from svp_trainer.annotations.records import Clip

_ROUNDING = 0.0051  # seconds; a spreadsheet may keep only two decimal places
_REMEDY = "keep the file that is right, and delete the other or move it away"


class _Entry(NamedTuple):
    """An action or a step, as one file states it."""

    region: str
    name: str
    start: float
    end: float
    where: str


def without_repeats(files: Sequence[Path], clips: Sequence[Clip], reading: Reading) -> list[Clip]:
    """For videos that files call by the same path. `dataset.locate` finds the other repeats."""
    if not reading.faults:
        _check_emptied_copies(files, clips, reading)
    by_path = defaultdict(list)
    for clip in clips:
        by_path[os.path.abspath((reading.videos or clip.folder) / clip.video)].append(clip)
    return [clip for same_video in by_path.values() for clip in merge_agreeing(same_video, reading)]


def merge_agreeing(clips: Sequence[Clip], reading: Reading) -> list[Clip]:
    """Take one video's clips from all files. Drop repeats, and report disagreements."""
    by_file = defaultdict(list)
    for clip in clips:
        by_file[clip.file].append(clip)
    kept: list[list[Clip]] = []
    for file_clips in by_file.values():
        earlier = next((other for other in kept if _cover_the_same(other, file_clips)), None)
        if earlier is None:
            kept.append(file_clips)
        elif difference := _difference(earlier, file_clips):
            files = f"{earlier[0].file} and {file_clips[0].file}"
            problem = f"{files} disagree about {file_clips[0].video}: {difference}"
            reading.fault(InputError(f"{problem}; {_REMEDY}"))
        else:
            earlier[:] = [replace(clip, group=clip.group or _group(file_clips)) for clip in earlier]
    return [clip for file_clips in kept for clip in file_clips]


def _check_emptied_copies(files: Sequence[Path], clips: Sequence[Clip], reading: Reading) -> None:
    """Someone who finds only a false alarm in a saved clip's labels may delete its one row."""
    with_clips = {clip.file for clip in clips}
    by_stem = {
        clip.file.with_suffix(""): clip for clip in clips if clip.intervals and clip.file.name
    }
    for file in files:
        if file not in with_clips and file.name and (clip := by_stem.get(file.with_suffix(""))):
            reading.fault(
                InputError(
                    f"{clip.file} and {file} disagree about {clip.video}: the second has no rows; "
                    f"{_REMEDY}. A row with only the video's name says that nothing happens in it"
                )
            )


def _cover_the_same(one: list[Clip], other: list[Clip]) -> bool:
    """Files of different names may share a video out between them, by region."""
    regions, other_regions = ({clip.region for clip in clips} for clips in (one, other))
    if one[0].file.stem == other[0].file.stem or None in regions | other_regions:
        return True
    return bool(regions & other_regions)


def _difference(one: list[Clip], other: list[Clip]) -> str | None:
    if _group(one) and _group(other) and _group(one) != _group(other):
        return f"its group is {_group(one)!r} in one and {_group(other)!r} in the other"
    entries, other_entries = sorted(_entries(one)), sorted(_entries(other))
    while entries and other_entries and _are_alike(entries[-1], other_entries[-1]):
        entries.pop()
        other_entries.pop()
    if not (entries or other_entries):
        return None
    entry = max(entries[-1:] + other_entries[-1:])
    return f"only one has {entry.name} from {entry.start:g} to {entry.end:g} s ({entry.where})"


def _entries(clips: list[Clip]) -> Iterator[_Entry]:
    for clip in clips:
        # A row that one file has twice is still one action.
        for action in {*clip.intervals, *clip.ambiguous}:
            named = [(repr(action.label), action)]
            named += [(f"the step {step.label!r}", step) for step in action.steps]
            for name, part in named:
                yield _Entry(clip.region or "", name, part.start, part.end, part.where)


def _are_alike(one: _Entry, other: _Entry) -> bool:
    shift = max(abs(one.start - other.start), abs(one.end - other.end))
    return (one.region, one.name) == (other.region, other.name) and shift <= _ROUNDING


def _group(clips: list[Clip]) -> str | None:
    return next((clip.group for clip in clips if clip.group), None)
