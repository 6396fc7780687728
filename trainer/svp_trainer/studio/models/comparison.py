"""What `compare` found, scored by the labels and the answers as they are now."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from svp_trainer.annotations import Interval
from svp_trainer.annotations.records import AMBIGUOUS, name_key
from svp_trainer.evaluation import noticing
from svp_trainer.evaluation.metrics import Outcome, labels_in
from svp_trainer.evaluation.plain_words import verdicts
from svp_trainer.spans import exactly_without
from svp_trainer.studio.labels import ClipLabels
from svp_trainer.studio.questions import Question

SIDES = ("running", "candidate")

_ONLY = {"running": "Only the running model saw it", "candidate": "Only the new model saw it"}

View = Mapping[str, Any]
"""What both models made of one region of one clip."""


class Comparison:
    def __init__(self, record: Mapping[str, Any], renamer: Callable[[str], str]) -> None:
        self._record = record
        self._views: list[View] = record["views"]
        self._now = renamer

    def detections(self) -> list[Question]:
        return [
            _question(view, found)
            for view in self._views
            for side in SIDES
            for found in _detected(view, side)
        ]

    def disagreements(self) -> list[Question]:
        """What one model reports and the other does not, among the labels that both know."""
        return [question for view in self._views for question in self._disagreements(view)]

    def scored(self, clips: Mapping[str, ClipLabels], denied: Sequence[Question]) -> dict[str, Any]:
        """`denied` are the detections of which a person has said that they did not happen."""
        known = {*clips, *(question.clip for question in denied)}
        views = [view for view in self._views if view["clip"] in known]
        return {
            **{key: self._record[key] for key in ("camera", *SIDES)},
            "shared": [self._now(label) for label in self._record["shared"]],
            "clips": len({view["clip"] for view in self._views}),
            "labelled": len({view["clip"] for view in views}),
            "verdicts": {side: [*self._verdicts(views, side, clips, denied)] for side in SIDES},
            "detections": [
                {"clip": view["clip"], "region": view["region"]}
                | {side: view[side]["detected"] for side in SIDES}
                for view in self._views
            ],
        }

    def _disagreements(self, view: View) -> Iterator[Question]:
        for side, other in (SIDES, SIDES[::-1]):
            rivals = _detected(view, other)
            for found in _detected(view, side):
                key = name_key(found.label)
                same = [rival for rival in rivals if name_key(rival.label) == key]
                if key in self._record["shared"] and not noticing.near(found, same):
                    yield replace(_question(view, found), detail=_ONLY[side])

    def _verdicts(
        self,
        views: Sequence[View],
        side: str,
        clips: Mapping[str, ClipLabels],
        denied: Sequence[Question],
    ) -> Iterator[dict[str, Any]]:
        outcomes = [self._outcome(view, side, clips.get(view["clip"])) for view in views]
        for label in labels_in(outcomes):
            judged = [
                _judged(outcome.only(label), view, denied)
                for outcome, view in zip(outcomes, views, strict=True)
            ]
            yield from map(asdict, verdicts(judged))

    def _outcome(self, view: View, side: str, labels: ClipLabels | None) -> Outcome:
        found = view[side]
        labels = labels or ClipLabels([], [(0, found["seconds"] + 1)])
        marks = [mark for mark in labels.marks if mark.region in ("", view["region"])]
        wholes = [Interval(*mark[:3]) for mark in marks if not mark.step]
        unsure = [Interval(start, end, AMBIGUOUS) for start, end in labels.unwatched]
        unsure += [whole for whole in wholes if name_key(whole.label) == AMBIGUOUS]
        return Outcome(
            [whole for whole in wholes if name_key(whole.label) != AMBIGUOUS],
            [Interval(start, end, self._now(label)) for start, end, label in found["detected"]],
            found["seconds"],
            unsure,
            [noticing.RaisedAlert(self._now(label), *rest) for label, *rest in found["alerts"]],
        )


def _judged(outcome: Outcome, view: View, denied: Sequence[Question]) -> Outcome:
    """One label's outcome, in which an alert for something that was denied is false.

    It would otherwise be excused by any unwatched time that it touches. It is raised after its
    action has begun, and often after that has ended, so it usually touches some.
    """
    here = [q for q in denied if (q.clip, q.region) == (view["clip"], view["region"])]
    false = [
        (alert.start, alert.raised_at)
        for alert in outcome.raised
        for question in here
        if name_key(question.label) == name_key(alert.label)
        if question.start < alert.raised_at and alert.start < question.end
    ]
    unsure = exactly_without([(part.start, part.end) for part in outcome.ambiguous], false)
    return replace(outcome, ambiguous=[Interval(*span, AMBIGUOUS) for span in unsure])


def _detected(view: View, side: str) -> list[Interval]:
    return [Interval(*found) for found in view[side]["detected"]]


def _question(view: View, found: Interval) -> Question:
    start, end = round(found.start, 3), round(found.end, 3)
    return Question(view["clip"], start, end, found.label, view["region"], kind="disagreement")
