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
from stream_svp.video import Source, frames_of
from svp_trainer.annotations import Clip, Interval, Reading
from svp_trainer.annotations.records import check_label_count, name_key
from svp_trainer.dataset import Dataset
from svp_trainer.footage import past_the_end
from svp_trainer.progress import map_in_parallel

ENOUGH_EXAMPLES = 10
_ALIKE = 0.74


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
    for (label, own), (other, others) in permutations(examples.items(), 2):
        if (len(own), label) < (len(others), other) and _is_typo(
            label, len(own), other, len(others)
        ):
            reading.doubt(f"{own[0][1].where}: is {label!r} a typo for {other!r}?")
    for label, own in examples.items():
        if len(own) < ENOUGH_EXAMPLES:
            reading.doubt(
                f"{own[0][1].where}: {label!r} has too few examples ({len(own)}); label about 20"
            )


def check_videos(dataset: Dataset, reading: Reading) -> tuple[Dataset, float]:
    """Decode each. Returns those that can be, and their total length."""
    paths = list(dict.fromkeys(video.path for video in dataset.videos))
    found = map_in_parallel("Decoding videos", partial(_length, dataset.rate), paths)
    lengths = dict(zip(paths, found, strict=True))
    for video in dataset.videos:
        length = lengths[video.path]
        if isinstance(length, str):
            reading.fault(InputError(f"{video.clip.where}: {length}"))
        else:
            for error in past_the_end(video.clip, length):
                reading.fault(error)
    usable = [video for video in dataset.videos if not isinstance(lengths[video.path], str)]
    return replace(dataset, videos=usable), sum(own for own in found if not isinstance(own, str))


def _length(rate: float | None, path: Path) -> float | str:
    """Or why it has none."""
    last = interval = 0.0
    try:
        for frame in frames_of(Source(str(path), rate)):
            last, interval = frame.time, frame.time - last
    except InputError as error:
        return str(error)
    return last + interval


def _check_repeats(clip: Clip, reading: Reading) -> None:
    furthest: dict[str, Interval] = {}
    for each in clip.intervals:
        before = furthest.get(each.label)
        if before and each.start < before.end:
            same = (each.start, each.end) == (before.start, before.end)
            reading.doubt(
                f"{each.where}: {each.label!r} {'is a duplicate of' if same else 'overlaps'} "
                f"{before.where}; they count as one action"
            )
        if not before or each.end > before.end:
            furthest[each.label] = each


def _is_typo(label: str, count: int, other: str, other_count: int) -> bool:
    one, two = (re.sub(r"[\W_]", "", name_key(each)) for each in (label, other))
    if one == two:
        return True
    numbered = re.sub(r"\d", "", one) == re.sub(r"\d", "", two)
    rare = count <= max(2, other_count / 5)
    return rare and not numbered and difflib.SequenceMatcher(None, one, two).ratio() > _ALIKE
