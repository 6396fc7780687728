"""Rows, from whatever file, to clips."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from stream_svp.errors import InputError
from svp_trainer.annotations.reading import Reading
from svp_trainer.annotations.records import AMBIGUOUS, Clip, Interval, Row, name_key
from svp_trainer.annotations.steps import Steps, assemble, usual_first_steps


class _Named(NamedTuple):
    label: str
    where: str


def gather(file: Path, rows: Sequence[Row], reading: Reading) -> list[Clip]:
    """One file's rows. A folder of THUMOS class files counts as one file."""
    folder = file if file.is_dir() else file.parent
    by_clip: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in _rows_spelled_alike(rows, reading):
        by_clip[row.video.replace("\\", "/").removeprefix("./"), row.region or ""].append(row)
    steps = {key: _steps(own) for key, own in by_clip.items()}
    firsts = usual_first_steps(steps.values())
    clips = []
    for (video, region), own in sorted(by_clip.items()):
        try:
            actions = _in_order(_actions(own, steps[video, region], firsts))
            group = _group(own)
        except InputError as error:
            reading.fault(error)
            actions, group = _in_order(_actions(own, {}, {})), None
        doubtful = tuple(each for each in actions if each.label.lower() == AMBIGUOUS)
        certain = tuple(each for each in actions if each.label.lower() != AMBIGUOUS)
        clips.append(
            Clip(video, certain, group, doubtful, region or None, own[0].where, folder, file)
        )
    return clips


def spelled_alike(clips: Sequence[Clip], reading: Reading) -> Iterator[Clip]:
    """Across files; within each, `gather` has done it."""
    actions = [each for clip in clips for each in clip.intervals]
    labels = _respellings(actions, reading)
    steps = _respellings([step for each in actions for step in each.steps], reading)

    def respelled(each: Interval, names: Mapping[str, str]) -> Interval:
        parts = tuple(respelled(step, steps) for step in each.steps)
        return replace(each, label=names.get(each.label, each.label), steps=parts)

    for clip in clips:
        own = (respelled(each, labels) for each in clip.intervals)
        yield replace(clip, intervals=tuple(own)) if labels or steps else clip


def _rows_spelled_alike(rows: Sequence[Row], reading: Reading) -> Iterator[Row]:
    labels = _respellings([row.interval for row in rows if row.interval], reading)
    named = [_Named(row.step, row.where) for row in rows if row.step]
    steps = _respellings(named, reading)
    for row in rows:
        if row.interval and row.interval.label in labels:
            row = row._replace(interval=replace(row.interval, label=labels[row.interval.label]))
        yield row._replace(step=steps[row.step]) if row.step in steps else row


def _respellings(named: Sequence[Interval | _Named], reading: Reading) -> dict[str, str]:
    """The usual spelling of each name that is spelled otherwise."""
    places = {each.label: each.where for each in reversed(named)}
    usual: dict[str, str] = {}
    changes = {}
    for name, _ in Counter(each.label for each in named).most_common():
        normal = unicodedata.normalize("NFC", name)
        spelling = usual.setdefault(name_key(name), normal)
        if spelling != name:
            changes[name] = spelling
        if spelling != normal:
            reading.doubt(
                f"{places[name]}: reading {name!r} as {spelling!r}, which differs by case"
            )
    return changes


def _steps(rows: list[Row]) -> Steps:
    steps = defaultdict(set)
    for row in rows:
        if row.interval and row.step:
            steps[row.interval.label].add(replace(row.interval, label=row.step))
    return {label: list(_in_order(own)) for label, own in steps.items()}


def _actions(rows: list[Row], steps: Steps, firsts: Mapping[str, str]) -> Iterator[Interval]:
    wholes = defaultdict(list)
    for whole in _in_order(row.interval for row in rows if row.interval and not row.step):
        wholes[whole.label].append(whole)
    yield from (whole for label, own in wholes.items() if label not in steps for whole in own)
    for label, own in steps.items():
        yield from assemble(label, wholes[label], own, firsts[label])


def _in_order(intervals: Iterable[Interval]) -> tuple[Interval, ...]:
    return tuple(sorted(intervals, key=lambda each: (each.start, each.end, each.label)))


def _group(rows: list[Row]) -> str | None:
    group = None
    for row in rows:
        if row.group and group and name_key(row.group) != group:
            raise InputError(
                f"{row.where}: {row.video} is in the groups {group!r} and {row.group!r}; "
                f"give each video one group"
            )
        group = name_key(row.group) if row.group else group
    return group
