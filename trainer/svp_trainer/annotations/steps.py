"""Group the rows that name steps into whole actions."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from stream_svp.errors import InputError
from svp_trainer.annotations.records import Interval

_PAUSE = 1.0  # seconds
_LONG_PAUSE = 30.0

Steps = dict[str, list[Interval]]
"""One video's step rows by action, in order of time. Their `label` is the step's name."""


def usual_first_steps(videos: Iterable[Steps]) -> dict[str, str]:
    """For each action, the step that most often comes first, or after a pause."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for video in videos:
        for label, steps in video.items():
            ends = [-_LONG_PAUSE, *(step.end for step in steps)]
            pairs = zip(steps, ends, strict=False)
            votes[label].update(step.label for step, end in pairs if step.start - end > _PAUSE)
    return {label: counts.most_common(1)[0][0] for label, counts in votes.items()}


def assemble(
    label: str, wholes: Sequence[Interval], steps: Sequence[Interval], usual_first: str
) -> Iterator[Interval]:
    """One label's actions, with their steps.

    `wholes` are the rows that cover a whole action. A step inside one belongs to it. The other
    steps are grouped into actions by their order and the pauses between them.
    """
    starts = [whole.start for whole in wholes]
    inside: dict[int, list[Interval]] = defaultdict(list)
    loose: list[list[Interval]] = []
    for step in steps:
        middle = (step.start + step.end) / 2
        index = bisect_right(starts, middle) - 1
        if index >= 0 and middle < wholes[index].end:
            inside[index].append(step)
        elif loose and not _begins_new_action(loose[-1], step, usual_first):
            loose[-1].append(step)
        else:
            loose.append([step])
    for index, whole in enumerate(wholes):
        yield replace(whole, steps=_checked_order(inside[index]))
    for run in loose:
        yield Interval(
            run[0].start,
            run[-1].end,
            label,
            where=run[0].where,
            point=run[0].point,
            steps=_checked_order(run),
        )


def _begins_new_action(earlier: Sequence[Interval], step: Interval, usual_first: str) -> bool:
    pause, seen = step.start - earlier[-1].end, {previous.label for previous in earlier}
    again = step.label in seen and (step.label == usual_first or pause > _PAUSE)
    return again or pause > _LONG_PAUSE or (step.label == usual_first and pause > _PAUSE)


def _checked_order(steps: Sequence[Interval]) -> tuple[Interval, ...]:
    for step, following in pairwise(steps):
        if following.end <= step.end:
            raise InputError(
                f"{following.where}: the step {following.label!r} lies within {step.label!r}; "
                f"the steps of an action must follow each other"
            )
    return tuple(steps)
