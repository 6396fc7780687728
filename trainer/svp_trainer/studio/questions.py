"""What a model thinks happened, put to a person; and what each answer does to the labels."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from svp_trainer.annotations.editing import Mark
from svp_trainer.annotations.records import AMBIGUOUS, name_key
from svp_trainer.spans import Span, exactly_without, seconds_within
from svp_trainer.studio.labels import ClipLabels, MarkEdit

Answer = Literal["yes", "no"]
Kind = Literal[
    "proposal", "alarm", "disagreement", "not noticed", "false alert", "extra", "loose times"
]
"""A camera's report of an action is a proposal too. The last four are a model's mistakes."""

_SAME_PERSON = 0.2  # of the picture
_SLIVER = 0.3  # seconds; less of an action than this is not left over


@dataclass(frozen=True)
class Question:
    clip: str
    start: float
    end: float
    label: str
    """Empty for an alarm, and for a clip that a camera saved although it reported nothing."""
    region: str = ""
    confidence: float | None = None
    detail: str = ""
    date: float = 0
    """For what a live camera reported: when it began, in Unix time."""
    point: Sequence[float] = ()
    """On the person whom it is about."""
    kind: Kind = "proposal"
    camera: str = ""
    action: str = ""
    """The daemon's id for it."""
    alarm: str = ""
    """Its name, if the question is about one."""
    alarms: Sequence[str] = ()
    """The ids of the alarms that are false if the answer is no."""
    rival: str = ""
    """The label that this time has now, if the model cannot report both at once."""
    detected: Span | None = None
    """For loose times: the model's."""
    id: str = ""
    """Within its clip. Screens that ask the same thing give it the same id."""
    answer: Answer | None = None

    def __post_init__(self) -> None:
        if not self.id:
            times = [float(time) for time in (self.start, self.end, *(self.detected or ()))]
            about = name_key(self.label), self.region, [*map(float, self.point)], self.alarm
            object.__setattr__(self, "id", repr((*times, *about)))

    @property
    def span(self) -> Span:
        return self.start, self.end

    def is_labelled_by(self, mark: Mark) -> bool:
        has_points = self.point and mark.point
        return (
            mark.start < self.end
            and self.start < mark.end
            and (name_key(mark.label), mark.step) == (name_key(self.label), "")
            and (mark.region in ("", self.region))
            and not (has_points and math.dist(self.point, mark.point) > _SAME_PERSON)
        )

    def implied_answer(self, labels: ClipLabels | None) -> Answer | None:
        """What the labels say already."""
        if labels is None:
            return None
        if any(map(self.is_labelled_by, labels.marks)):
            return "no" if self.answer == "no" and not _meant(self, labels.marks) else "yes"
        if self.kind == "disagreement":  # this counts against a model, so there must be no doubt
            unsure = [mark[:2] for mark in labels.marks if name_key(mark.label) == AMBIGUOUS]
            is_watched = seconds_within(self.span, [*labels.unwatched, *unsure]) < 0.01
        else:
            is_watched = seconds_within(self.span, labels.unwatched) <= (self.end - self.start) / 2
        return "no" if is_watched else None


def most_informative_first(proposals: Iterable[Question]) -> list[Question]:
    """An answer teaches most where the model is least able to tell."""
    return sorted(proposals, key=lambda proposal: abs((proposal.confidence or 0) - 0.5))


def changes_for(question: Question, answer: Answer, marks: Sequence[Mark]) -> list[MarkEdit]:
    """Empty, if the labels say so already."""
    labelled = _meant(question, marks)
    if question.kind == "loose times":
        if answer == "yes" or not (labelled and question.detected):
            return []
        return [*_retimed(labelled[0], question.detected, marks)]
    if answer == "no":
        if question.kind in ("false alert", "extra"):  # a label near it is of another action
            return []
        return [change for mark in labelled for change in _without(mark, question.span, marks)]
    if not question.label or any(map(question.is_labelled_by, marks)):
        return []
    point = (question.point[0], question.point[1]) if len(question.point) == 2 else ()
    added = MarkEdit(None, Mark(*question.span, question.label, "", question.region, point))
    rivals = _meant(replace(question, label=question.rival), marks)
    if rivals and not _left_of(rivals[0], question.span):
        renamed = [rivals[0], *_steps_of(rivals[0], marks)]
        return [MarkEdit(mark, mark._replace(label=question.label)) for mark in renamed]
    return [*(change for mark in rivals for change in _without(mark, question.span, marks)), added]


def _meant(question: Question, marks: Sequence[Mark]) -> list[Mark]:
    """The actions of its label that it is about, and does not merely touch; the likeliest first."""

    def shared(mark: Mark) -> float:
        return seconds_within(question.span, [mark[:2]])

    half = (question.end - question.start) / 2
    near = sorted(filter(question.is_labelled_by, marks), key=shared, reverse=True)
    return [mark for mark in near if shared(mark) >= min(half, (mark.end - mark.start) / 2)]


def _left_of(action: Mark, span: Span) -> list[Span]:
    """Nothing, if the two are much the same stretch."""
    if seconds_within(span, [action[:2]]) >= 0.7 * (action.end - action.start):
        return []
    return [part for part in exactly_without([action[:2]], [span]) if part[1] - part[0] > _SLIVER]


def _without(action: Mark, span: Span, marks: Sequence[Mark]) -> Iterator[MarkEdit]:
    left = _left_of(action, span)
    for mark in (action, *_steps_of(action, marks)):
        parts = [(max(start, mark.start), min(end, mark.end)) for start, end in left]
        pieces = [mark._replace(start=start, end=end) for start, end in parts if start < end]
        yield MarkEdit(mark, next(iter(pieces), None))
        yield from (MarkEdit(None, piece) for piece in pieces[1:])


def _retimed(action: Mark, span: Span, marks: Sequence[Mark]) -> Iterator[MarkEdit]:
    """Its steps keep their times, as far as those still lie within it."""
    edges = dict(zip(action[:2], span, strict=True))
    for mark in (action, *_steps_of(action, marks)):
        start, end = (min(max(edges.get(time, time), span[0]), span[1]) for time in mark[:2])
        yield MarkEdit(mark, mark._replace(start=start, end=end) if end - start > 0.02 else None)


def _steps_of(action: Mark, marks: Sequence[Mark]) -> list[Mark]:
    return [
        mark
        for mark in marks
        if mark.step
        and (name_key(mark.label), mark.region) == (name_key(action.label), action.region)
        and action.start <= (mark.start + mark.end) / 2 < action.end
    ]
