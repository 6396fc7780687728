"""Read files of events and of labels, and choose among what they hold."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path, PurePosixPath

from stream_svp.errors import InputError
from svp_trainer.annotations import Reading, read_annotations
from svp_trainer.annotations.records import name_key
from svp_trainer.summary.event_files import events_in, holds_events
from svp_trainer.summary.from_events import timelines_of_events
from svp_trainer.summary.from_labels import timelines_of_clips
from svp_trainer.summary.timeline import Timeline, natural_order

log = logging.getLogger(__name__)

_LOG_SUFFIXES = {".jsonl", ".ndjson", ".json", ".msgpack", ".log", ".txt", ".gz"}


def read_timelines(paths: Iterable[Path], reading: Reading | None = None) -> list[Timeline]:
    """One for each video or camera, in order of name. A folder stands for the files in it."""
    reading, paths = reading or Reading(), list(paths)
    event_files, labels_files = [], []
    for path in paths:
        if path.is_file() and not path.stat().st_size:
            log.warning("%s is empty", path)
        elif found := list(_event_files(path)):
            event_files += found
        else:
            labels_files.append(path)
    timelines = []
    if labels_files:
        reading.use_videos()
        timelines += timelines_of_clips(read_annotations(labels_files, reading).clips, reading)
    if unused := reading.unused_options():
        raise InputError(f"{min(unused)} has no effect on events; leave it out")
    reading.check_rate_was_used()
    timelines += timelines_of_events(chain.from_iterable(map(events_in, event_files)))
    if not timelines:
        raise InputError(f"{', '.join(map(str, paths))}: there is no action, segment or gap")
    name, count = Counter(timeline.name for timeline in timelines).most_common(1)[0]
    if count > 1:
        raise InputError(f"{name} is in both the labels and the events; summarise the two apart")
    return sorted(timelines, key=lambda timeline: natural_order(timeline.name))


def only_named(timelines: Sequence[Timeline], patterns: Sequence[str]) -> list[Timeline]:
    kept = {timeline.name for pattern in patterns for timeline in _matching(timelines, pattern)}
    return [timeline for timeline in timelines if timeline.name in kept]


def only_labels(timelines: Sequence[Timeline], labels: Sequence[str]) -> list[Timeline]:
    known = {name_key(label): label for timeline in timelines for label in timeline.bouts}
    for label in labels:
        if name_key(label) not in known:
            closest = get_close_matches(label, known.values(), 8, cutoff=0)
            raise InputError(f"there is no label {label!r}; the closest are {closest}")
    wanted = set(map(name_key, labels))
    return [
        timeline.with_labels(label for label in timeline.bouts if name_key(label) in wanted)
        for timeline in timelines
    ]


def in_groups(timelines: Sequence[Timeline], groups: Iterable[tuple[str, str]]) -> list[Timeline]:
    """Each of `groups` is a group's name, and a pattern for its videos or cameras."""
    chosen: dict[str, str] = {}
    for group, pattern in groups:
        for timeline in _matching(timelines, pattern):
            if (first := chosen.setdefault(timeline.name, group)) != group:
                raise InputError(f"{timeline.name} fits both the groups {first!r} and {group!r}")
    return [replace(line, group=chosen.get(line.name, line.group)) for line in timelines]


def _matching(timelines: Sequence[Timeline], pattern: str) -> list[Timeline]:
    def fits(name: str) -> bool:
        return name == pattern or fnmatchcase(name, pattern)

    found = [line for line in timelines if fits(line.name) or fits(PurePosixPath(line.name).name)]
    if not found:
        raise InputError(f"no video or camera fits {pattern!r}; one is named {timelines[0].name}")
    return found


def _event_files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        return filter(holds_events, [path])
    files = (file for file in sorted(path.rglob("[!.]*")) if _LOG_SUFFIXES & set(file.suffixes))
    return (file for file in files if file.is_file() and holds_events(file))
