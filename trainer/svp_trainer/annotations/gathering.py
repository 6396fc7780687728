"""Group rows by video and region into clips, with one spelling for each label and step."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from stream_svp.errors import InputError
from stream_svp.for_trainer.media import is_guess
from svp_trainer.annotations.reading import Reading
from svp_trainer.annotations.records import AMBIGUOUS, Clip, Interval, Row, name_key
from svp_trainer.annotations.steps import Steps, assemble, usual_first_steps


class _Mention(NamedTuple):
    label: str
    where: str


def gather(file: Path, rows: Sequence[Row], reading: Reading) -> list[Clip]:
    """The clips of one file. A folder of THUMOS class files counts as one file."""
    folder = file if file.is_dir() else file.parent
    by_clip: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in _rows_spelled_alike(rows, reading):
        by_clip[row.video.replace("\\", "/").removeprefix("./"), row.region or ""].append(row)
    steps = {key: _steps(clip_rows) for key, clip_rows in by_clip.items()}
    first_steps = usual_first_steps(steps.values())
    clips = []
    for (video, region), clip_rows in sorted(by_clip.items()):
        try:
            actions = _in_order(_actions(clip_rows, steps[video, region], first_steps))
            group = _group(clip_rows)
        except InputError as error:
            reading.fault(error)
            actions, group = _in_order(_actions(clip_rows, {}, {})), None
        ambiguous = tuple(action for action in actions if action.label.lower() == AMBIGUOUS)
        certain = tuple(action for action in actions if action.label.lower() != AMBIGUOUS)
        clips.append(
            Clip(
                video,
                intervals=certain,
                group=group,
                ambiguous=ambiguous,
                region=region or None,
                where=clip_rows[0].where,
                folder=folder,
                file=file,
                seconds=clip_rows[0].seconds,
            )
        )
    return clips


def without_guesses(
    files: Sequence[Path], clips: Sequence[Clip], reading: Reading
) -> tuple[list[Path], list[Clip]]:
    """Leave out the daemon's labels files that no person has confirmed or corrected."""
    guesses = {clip.file for clip in clips if is_guess(clip.folder / clip.video, clip.file)}
    others = [clip for clip in clips if clip.file not in guesses]
    if left_out := {file.stem for file in guesses} - {Path(clip.video).stem for clip in others}:
        problem = (
            f"left out {len(left_out)} of the daemon's clips, such as {min(left_out)}, whose "
            f"labels are only the model's guess; watch each, and correct its labels or run "
            f"`stream-svp confirm CLIP`"
        )
        if others:
            reading.doubt(problem)
        else:
            reading.fault(InputError(f"there are no confirmed labels: {problem}"))
    return [file for file in files if file not in guesses], others


def spelled_alike(clips: Sequence[Clip], reading: Reading) -> Iterator[Clip]:
    """Give a name the same spelling in every file. `gather` has already done so within a file."""
    actions = [action for clip in clips for action in clip.intervals]
    labels = _spelling_changes(actions, reading)
    steps = _spelling_changes([step for action in actions for step in action.steps], reading)

    def respelled(interval: Interval, names: Mapping[str, str]) -> Interval:
        parts = tuple(respelled(step, steps) for step in interval.steps)
        return replace(interval, label=names.get(interval.label, interval.label), steps=parts)

    for clip in clips:
        intervals = (respelled(interval, labels) for interval in clip.intervals)
        yield replace(clip, intervals=tuple(intervals)) if labels or steps else clip


def _rows_spelled_alike(rows: Sequence[Row], reading: Reading) -> Iterator[Row]:
    labels = _spelling_changes([row.interval for row in rows if row.interval], reading)
    named = [_Mention(row.step, row.where) for row in rows if row.step]
    steps = _spelling_changes(named, reading)
    for row in rows:
        if row.interval and row.interval.label in labels:
            row = row._replace(interval=replace(row.interval, label=labels[row.interval.label]))
        yield row._replace(step=steps[row.step]) if row.step in steps else row


def _spelling_changes(named: Sequence[Interval | _Mention], reading: Reading) -> dict[str, str]:
    """Map each rarer spelling of a name to its most common one."""
    places = {mention.label: mention.where for mention in reversed(named)}
    usual: dict[str, str] = {}
    changes = {}
    for name, _ in Counter(mention.label for mention in named).most_common():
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
    return {label: list(_in_order(label_steps)) for label, label_steps in steps.items()}


def _actions(rows: list[Row], steps: Steps, first_steps: Mapping[str, str]) -> Iterator[Interval]:
    wholes = defaultdict(list)
    for whole in _in_order(row.interval for row in rows if row.interval and not row.step):
        wholes[whole.label].append(whole)
    yield from (whole for label in wholes if label not in steps for whole in wholes[label])
    for label, label_steps in steps.items():
        yield from assemble(label, wholes[label], label_steps, first_steps[label])


def _in_order(intervals: Iterable[Interval]) -> tuple[Interval, ...]:
    return tuple(
        sorted(intervals, key=lambda interval: (interval.start, interval.end, interval.label))
    )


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
