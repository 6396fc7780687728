"""Copies of the examples with their steps in other orders.

In proper cycles, what came before tells which step is next. A model that has seen only those learns
to rely on it, and then sees a step wherever one is due. Shuffled copies make it look at the step.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from stream_svp.for_trainer.measuring import END, START, Observations
from svp_trainer.annotations import Interval
from svp_trainer.data.examples import Example

_MOST_COPIES = 3
_ENOUGH_TICKS = 60_000  # of copies; a larger training set gets only one
_SLACK = 0.2  # seconds by which typed labels may overlap
WARM_UP = 2
"""Ticks. A stream's first measurements have no past, and look like no others. They stay in place,
or the model would see the first step wherever a stream begins."""


def shuffled_copies(examples: Sequence[Example], seed: int) -> list[Example]:
    """Of the examples that have labelled steps. No action changes its place."""
    random = np.random.default_rng(seed)
    originals = [
        example
        for example in examples
        if any(_can_shuffle(action, example) for action in example.intervals)
    ]
    ticks = sum(len(example.observations) for example in originals)
    copies = min(max(_ENOUGH_TICKS // max(ticks, 1), 1), _MOST_COPIES)
    return [_shuffled(example, random) for example in originals * copies]


def _can_shuffle(action: Interval, example: Example) -> bool:
    """Not if another label would be moved with it."""
    return len(action.steps) > 1 and not any(
        other is not action and min(other.end, action.end) > max(other.start, action.start) + _SLACK
        for other in (*example.intervals, *example.ambiguous)
    )


def _shuffled(example: Example, random: np.random.Generator) -> Example:
    ticks = example.observations
    middles = (ticks.times[:, START] + ticks.times[:, END]) / 2
    edges = np.append(ticks.times[:, START], ticks.times[-1, END]).clip(0).tolist()
    spans, intervals, position = [], [], 0
    for action in example.intervals:
        if not _can_shuffle(action, example):
            intervals.append(action)
            continue
        between = [(step.end + later.start) / 2 for step, later in pairwise(action.steps)]
        times, earliest = [action.start, *between, action.end], min(WARM_UP, len(ticks))
        cuts = np.searchsorted(middles, times).clip(max(position, earliest)).tolist()
        spans.append((position, cuts[0]))
        steps, position = [], cuts[0]
        for index in random.permutation(len(action.steps)):
            start, end = cuts[index : index + 2]
            if start < end:
                spans.append((start, end))
                begun, position = position, position + end - start
                steps.append(replace(action.steps[index], start=edges[begun], end=edges[position]))
        intervals.append(replace(action, steps=tuple(steps) or action.steps))
    joined = Observations.joined([ticks.part(*span) for span in (*spans, (position, len(ticks)))])
    return replace(
        example,
        observations=replace(joined, times=ticks.times),
        intervals=tuple(intervals),
        rows=(),
    )
