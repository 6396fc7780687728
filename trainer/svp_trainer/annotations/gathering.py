"""Rows, from whatever file, to clips."""

import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from stream_svp.errors import InputError
from svp_trainer.annotations.records import Annotations, Clip, Interval, Row, name_key
from svp_trainer.annotations.steps import Steps, assemble, usual_first_steps

log = logging.getLogger(__name__)


def gather(path: Path, rows: Iterable[Row]) -> Annotations:
    by_video: dict[str, list[Row]] = defaultdict(list)
    for row in _spelled_alike(list(rows)):
        by_video[row.video.replace("\\", "/").removeprefix("./")].append(row)
    steps = {video: _steps(own) for video, own in by_video.items()}
    firsts = usual_first_steps(steps.values())
    clips = [
        Clip(
            video,
            _in_order(_actions(own, steps[video], firsts)),
            _group(own),
            _in_order(row.interval for row in own if row.interval and row.ambiguous),
            own[0].where,
        )
        for video, own in sorted(by_video.items())
        # The Ambiguous list covers every class, so it alone does not put a video in the set.
        if not all(row.ambiguous for row in own)
    ]
    return Annotations(path, tuple(clips))


def _spelled_alike(rows: list[Row]) -> Iterator[Row]:
    labels = _usual_spellings(row.interval.label for row in rows if row.interval)
    steps = _usual_spellings(row.step for row in rows if row.step)
    for row in rows:
        interval = row.interval and replace(row.interval, label=labels[row.interval.label])
        yield row._replace(interval=interval, step=row.step and steps[row.step])


def _usual_spellings(names: Iterable[str]) -> dict[str, str]:
    usual: dict[str, str] = {}
    spelling = {}
    for name, _ in Counter(names).most_common():
        normal = unicodedata.normalize("NFC", name)
        spelling[name] = usual.setdefault(name_key(name), normal)
        if spelling[name] != normal:
            log.warning("reading %r as %r", name, spelling[name])
    return spelling


def _steps(rows: list[Row]) -> Steps:
    steps = defaultdict(set)
    for row in rows:
        if row.interval and row.step:
            steps[row.interval.label].add(replace(row.interval, label=row.step))
    return {label: list(_in_order(own)) for label, own in steps.items()}


def _actions(rows: list[Row], steps: Steps, firsts: Mapping[str, str]) -> Iterator[Interval]:
    wholes = _in_order(r.interval for r in rows if r.interval and not (r.step or r.ambiguous))
    yield from (whole for whole in wholes if whole.label not in steps)
    for label, own in steps.items():
        yield from assemble(label, [w for w in wholes if w.label == label], own, firsts[label])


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
