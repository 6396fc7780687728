"""The ways in which an action's steps may follow each other."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Self

from stream_svp.errors import InputError
from stream_svp.parsing.grammar import Unit
from svp_trainer.annotations import Interval


@dataclass(frozen=True)
class Course:
    """A position automaton. A step that can occur in two places has two positions."""

    positions: tuple[str, ...]
    first: frozenset[int]
    last: frozenset[int]
    follows: frozenset[tuple[int, int]]
    usual: tuple[str, ...] = ()
    """The steps that an example is taken to have if its own are not labelled."""

    @classmethod
    def numbered(cls, count: int) -> Self:
        """Steps that are learned: 1, 2, 3."""
        names = tuple(str(number + 1) for number in range(count))
        return cls.seen_in([names])

    @classmethod
    def seen_in(cls, examples: Sequence[tuple[str, ...]]) -> Self:
        """Each step may follow any that it follows in an example."""
        names = tuple(dict.fromkeys(name for example in examples for name in example))
        paths = [[names.index(name) for name in example] for example in examples]
        return cls(
            names,
            frozenset(path[0] for path in paths),
            frozenset(path[-1] for path in paths),
            frozenset(pair for path in paths for pair in pairwise(path)),
            Counter(examples).most_common(1)[0][0],
        )

    def allows(self, steps: Sequence[str]) -> bool:
        possible, here = set(self.first), set()
        for step in steps:
            here = {position for position in possible if self.positions[position] == step}
            possible = {after for before, after in self.follows if before in here}
        return bool(here & self.last)


def make_units(courses: Mapping[str, Course]) -> tuple[Unit, ...]:
    steps = (Unit(label, step) for label, course in courses.items() for step in course.positions)
    return (Unit(), *dict.fromkeys(steps))


def named_courses(intervals: Sequence[Interval], stated: Mapping[str, Course]) -> dict[str, Course]:
    """The course of each label whose steps are named: as stated, or else as labelled."""
    examples = defaultdict(list)
    for interval in intervals:
        if interval.steps:
            examples[interval.label].append(_step_names(interval))
    courses = {label: Course.seen_in(own) for label, own in examples.items()}
    for label, course in stated.items():
        courses[label] = replace(course, usual=courses.get(label, course).usual or course.positions)
    return courses


def check_courses(intervals: Sequence[Interval], stated: Mapping[str, Course]) -> None:
    """Refuse a grammar that the labels contradict, or that they cannot teach."""
    for label, course in stated.items():
        labelled = [each for each in intervals if each.label == label and each.steps]
        for interval in labelled:
            if not course.allows(_step_names(interval)):
                raise InputError(
                    f"{interval.where}: the grammar of {label!r} does not allow the steps "
                    f"{', '.join(_step_names(interval))}; correct one or the other. If that is not "
                    f"one whole action, add a row with no step from its start to its end"
                )
        taught = {step for each in labelled for step in _step_names(each)} or course.usual
        if untaught := [step for step in course.positions if step not in taught]:
            raise InputError(
                f"the grammar gives {label!r} the step {untaught[0]!r}, but no labelled row has "
                f"it; name the steps in a step column, or state a plain sequence"
            )


def _step_names(interval: Interval) -> tuple[str, ...]:
    return tuple(name for name, _ in groupby(step.label for step in interval.steps))
