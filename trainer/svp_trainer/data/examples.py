"""Unbroken stretches of labelled footage, and how they are shared among folds."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from stream_svp.encoders import Encoder
from stream_svp.features.observations import END, START, Observations
from svp_trainer.annotations import Clip
from svp_trainer.data.footage import Footage


class Example(NamedTuple):
    steps: Observations
    clip: Clip
    """With only the intervals that touch these steps."""


def examples_of(footage: Sequence[Footage]) -> list[Example]:
    examples = []
    for each in footage:
        for steps in each.stretches():
            start, end = steps.times[0, START], steps.times[-1, END]
            own = tuple(i for i in each.clip.intervals if i.start < end and i.end > start)
            examples.append(Example(steps, replace(each.clip, intervals=own)))
    return examples


@dataclass(frozen=True)
class EncodedSet:
    encoder: Encoder
    examples: Sequence[Example]
    vectors: Sequence[Any]
    """For each example, what the encoder makes of its steps."""

    @classmethod
    def of(cls, encoder: Encoder, examples: Sequence[Example]) -> Self:
        return cls(encoder, examples, [encoder.stream()(each.steps) for each in examples])


class _Labelled(Protocol):
    @property
    def clip(self) -> Clip: ...


_Item = TypeVar("_Item", bound=_Labelled)


def by_group(clip: Clip) -> Hashable:
    return ("group", clip.group) if clip.group else ("video", clip.video)


def make_folds(
    items: Sequence[_Item], count: int, key: Callable[[Clip], Hashable] = by_group
) -> list[list[_Item]]:
    """Share out whole groups, evening out the actions. A video with no group is its own."""
    groups: dict[Hashable, list[_Item]] = defaultdict(list)
    for each in items:
        groups[key(each.clip)].append(each)

    def size(members: Sequence[_Item]) -> tuple[int, int]:
        return sum(len(each.clip.intervals) for each in members), len(members)

    folds: list[list[_Item]] = [[] for _ in range(min(count, len(groups)))]
    for members in sorted(groups.values(), key=size, reverse=True):
        has_actions = size(members)[0] > 0
        min(folds, key=size if has_actions else len).extend(members)
    return folds


def inner_folds(examples: Sequence[Example], count: int) -> list[list[Example]]:
    """By group if that leaves every label something to learn from; else by video; else by time."""
    for key in (by_group, lambda clip: clip.video):
        folds = make_folds(examples, count, key)
        if len(folds) == count and _spreads_every_label(folds):
            return folds
    parts = [part for each in examples for part in _parts(each, count)]
    return make_folds(parts, count, id)


def _spreads_every_label(folds: Sequence[Sequence[Example]]) -> bool:
    """A label with a few examples is excused, since no split could judge it."""
    counts = [Counter(i.label for each in fold for i in each.clip.intervals) for fold in folds]
    totals = sum(counts, Counter())
    return all(total < 5 or own[label] < total for own in counts for label, total in totals.items())


def _parts(example: Example, count: int) -> Iterator[Example]:
    """Cut between actions, into parts with about as many of them each."""
    intervals, steps = example.clip.intervals, example.steps
    ends = np.maximum.accumulate([each.end for each in intervals])
    later = {len(intervals) * part // count for part in range(1, count)} - {0}
    times = [(ends[index - 1] + intervals[index].start) / 2 for index in later]
    cuts = sorted({0, *np.searchsorted(steps.times[:, START], times).tolist(), len(steps)})
    for start, end in pairwise(cuts):
        part = steps.part(start, end)
        first, last = part.times[0, START], part.times[-1, END]
        own = tuple(each for each in intervals if first <= (each.start + each.end) / 2 < last)
        yield Example(part, replace(example.clip, intervals=own))
