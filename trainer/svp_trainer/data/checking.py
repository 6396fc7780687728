"""What can be wrong with a training set, beyond what stops it from being read."""

import difflib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations
from pathlib import Path

from stream_svp.errors import InputError
from stream_svp.for_trainer.media import Source, frames_of
from svp_trainer.annotations import Clip, Interval, Reading
from svp_trainer.annotations.records import check_label_count, name_key
from svp_trainer.data.arrays import array_features, transposed_arrays
from svp_trainer.data.dataset import Dataset
from svp_trainer.data.footage import past_the_end
from svp_trainer.runner import QUIET, Runner

ENOUGH_EXAMPLES = 10
_TYPO_SIMILARITY = 0.74


def by_label(clips: Sequence[Clip]) -> dict[str, list[tuple[Clip, Interval]]]:
    examples = defaultdict(list)
    for clip in clips:
        for interval in clip.intervals:
            examples[interval.label].append((clip, interval))
    return dict(sorted(examples.items()))


def check_labels(clips: Sequence[Clip], reading: Reading) -> None:
    for clip in clips:
        _check_repeats(clip, reading)
    examples = by_label(clips)
    try:
        check_label_count(len(examples))
    except InputError as error:
        if examples or not reading.faults:  # otherwise those faults are why there are none
            reading.fault(error)
        return
    counts = {label: len(examples[label]) for label in examples}
    first_places = {label: examples[label][0][1].where for label in examples}
    for (label, count), (other, other_count) in permutations(counts.items(), 2):
        is_rarer = (count, label) < (other_count, other)
        if is_rarer and _is_typo(label, count, other, other_count):
            reading.doubt(f"{first_places[label]}: is {label!r} a typo for {other!r}?")
    for label, count in counts.items():
        if count < ENOUGH_EXAMPLES:
            reading.doubt(
                f"{first_places[label]}: {label!r} has too few examples ({count}); label about 20"
            )


def check_videos(
    dataset: Dataset, reading: Reading, runner: Runner = QUIET
) -> tuple[Dataset, float]:
    """Decode every video. Return those that decode, and their total length in seconds."""
    paths = list(dict.fromkeys(clip.path for clip in dataset.clips))
    found = runner.map("Decoding videos", partial(_length_or_error, dataset.rate), paths)
    lengths = dict(zip(paths, found, strict=True))
    readable = [clip for clip in dataset.clips if not isinstance(lengths[clip.path], str)]
    transposed = transposed_arrays(replace(dataset, clips=readable))
    for clip in dataset.clips:
        length = lengths[clip.path]
        if isinstance(length, str):
            reading.fault(InputError(f"{clip.where}: {length}"))
        elif clip.path in transposed:
            reading.fault(transposed[clip.path])
        else:
            for error in past_the_end(clip, length):
                reading.fault(error)
    usable = [clip for clip in readable if clip.path not in transposed]
    try:  # whether the files agree in their kind, width, body parts and animals
        array_features(replace(dataset, clips=usable), shortest_tick=0)
    except InputError as error:
        reading.fault(error)
    return replace(dataset, clips=usable), sum(
        length for length in found if not isinstance(length, str)
    )


def _length_or_error(rate: float | None, path: Path) -> float | str:
    """The video's length in seconds, or the reason that it cannot be decoded."""
    last = interval = 0.0
    try:
        for frame in frames_of(Source(str(path), rate)):
            last, interval = frame.time, frame.time - last
    except InputError as error:
        return str(error)
    return last + interval


def _check_repeats(clip: Clip, reading: Reading) -> None:
    furthest: dict[str, Interval] = {}
    for interval in clip.intervals:
        before = furthest.get(interval.label)
        if before and interval.start < before.end:
            same = (interval.start, interval.end) == (before.start, before.end)
            relation = "is a duplicate of" if same else "overlaps"
            reading.doubt(
                f"{interval.where}: {interval.label!r} {relation} "
                f"{before.where}; they count as one action"
            )
        if not before or interval.end > before.end:
            furthest[interval.label] = interval


def _is_typo(label: str, count: int, other: str, other_count: int) -> bool:
    letters, other_letters = (re.sub(r"[\W_]", "", name_key(name)) for name in (label, other))
    if letters == other_letters:
        return True
    differ_by_number = re.sub(r"\d", "", letters) == re.sub(r"\d", "", other_letters)
    rare = count <= max(2, other_count / 5)
    return (
        rare
        and not differ_by_number
        and difflib.SequenceMatcher(None, letters, other_letters).ratio() > _TYPO_SIMILARITY
    )
