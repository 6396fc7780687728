"""Share labelled material among folds, so that what is alike stays together."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from stream_svp.for_trainer.measuring import END, START
from svp_trainer.annotations import Clip
from svp_trainer.data.examples import Example

_Item = TypeVar("_Item")

_FEWEST_TO_SPREAD = 5  # no split could judge a label with fewer actions


def group_key(labelled: Clip | Example) -> Hashable:
    """A video with no group is a group by itself."""
    return ("group", labelled.group) if labelled.group else ("video", labelled.video)


def make_folds(
    items: Sequence[_Item], keys: Sequence[Hashable], actions: Sequence[int], count: int
) -> list[list[_Item]]:
    """Items with the same key share a fold, and the folds get about as many actions each."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)

    def size(members: Sequence[int]) -> tuple[int, int]:
        return sum(actions[index] for index in members), len(members)

    folds: list[list[int]] = [[] for _ in range(min(count, len(groups)))]
    for members in sorted(groups.values(), key=size, reverse=True):
        has_actions = size(members)[0] > 0
        min(folds, key=size if has_actions else len).extend(members)
    return [[items[index] for index in fold] for fold in folds]


def inner_folds(examples: Sequence[Example], count: int) -> list[list[Example]]:
    """By group if that leaves every label something to learn from; else by video; else by time."""
    actions = [len(example.intervals) for example in examples]
    for keys in (list(map(group_key, examples)), [example.video for example in examples]):
        folds = make_folds(examples, keys, actions, count)
        if len(folds) == count and _spreads_every_label(folds):
            return folds
    parts = [part for example in examples for part in _parts(example, count)]
    return make_folds(parts, range(len(parts)), [len(part.intervals) for part in parts], count)


def _spreads_every_label(folds: Sequence[Sequence[Example]]) -> bool:
    by_fold = [
        Counter(interval.label for example in fold for interval in example.intervals)
        for fold in folds
    ]
    return all(
        total < _FEWEST_TO_SPREAD or counts[label] < total
        for label, total in sum(by_fold, Counter()).items()
        for counts in by_fold
    )


def _parts(example: Example, count: int) -> Iterator[Example]:
    """Cut between actions, into parts with about as many of them each."""
    intervals, ticks = example.intervals, example.observations
    ends = np.maximum.accumulate([interval.end for interval in intervals])
    later = {len(intervals) * part // count for part in range(1, count)} - {0}
    times = [(ends[index - 1] + intervals[index].start) / 2 for index in later]
    cuts = sorted({0, *np.searchsorted(ticks.times[:, START], times).tolist(), len(ticks)})
    for start, end in pairwise(cuts):
        part = ticks.part(start, end)
        first, last = part.times[0, START], part.times[-1, END]
        inside = tuple(
            interval
            for interval in intervals
            if first <= (interval.start + interval.end) / 2 < last
        )
        yield replace(example, observations=part, intervals=inside, rows=example.rows[start:end])
