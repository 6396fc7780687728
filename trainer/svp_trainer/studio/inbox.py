"""The questions of every screen, each with the answer that it has had, from whichever screen."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from svp_trainer.studio.labels import LabelStore
from svp_trainer.studio.models.comparison import Comparison
from svp_trainer.studio.names import Names
from svp_trainer.studio.project import Project
from svp_trainer.studio.questions import Answer, Question, most_informative_first
from svp_trainer.studio.reports import Reports


def answer_key(question: Question) -> str:
    return f"{question.clip} {question.id}"


class Inbox:
    def __init__(self, project: Project, store: LabelStore, names: Names, reports: Reports) -> None:
        self._project = project
        self._store = store
        self._names = names
        self._reports = reports

    def proposals(self) -> list[Question]:
        return most_informative_first(_waiting(self._settled(self._proposed())))

    def reported(self) -> list[Question]:
        return _waiting(self._settled(self._reports.all()))

    def mistakes(self, mistakes: Iterable[dict[str, Any]]) -> list[Question]:
        """From what training noted."""
        same = ("clip", "start", "end", "label", "region", "confidence", "kind", "detected")
        questions = [
            Question(
                **{key: mistake[key] for key in same},
                detail=mistake["reason"],
                rival=mistake.get("rival", ""),
            )
            for mistake in mistakes
        ]
        return self._answered(self._present(questions))

    def comparison(self) -> dict[str, Any] | None:
        if not (comparison := self._comparison()):
            return None
        denied = [q for q in self._settled(comparison.detections()) if q.answer == "no"]
        disagreements = self._settled(comparison.disagreements())
        return comparison.scored(self._store.clips(), denied) | {"disagreements": disagreements}

    def about(self, clip: str) -> list[Question]:
        """All that is asked about this clip's unwatched time, with or without an answer."""
        comparison = self._comparison()
        others = [*self._proposed(), *(comparison.disagreements() if comparison else ())]
        return self._settled([q for q in others if q.clip == clip] + self._reports.about(clip))

    def also_detected(self, question: Question) -> list[Question]:
        """What else the compared models found in its clip, that nobody has settled."""
        comparison = self._comparison() if question.kind == "disagreement" else None
        found = comparison.detections() if comparison else []
        others = [q for q in found if q.clip == question.clip and q.id != question.id]
        return _waiting(self._settled(others))

    def _settled(self, questions: list[Question]) -> list[Question]:
        """A label, or watching its time, answers one too. The labels have the last word."""
        clips, settled = self._store.clips(), []
        for question in self._answered(questions):
            implied = question.implied_answer(clips.get(question.clip))
            answer = implied or question.answer if question.label else question.answer or implied
            settled.append(replace(question, answer=answer))
        return settled

    def _answered(self, questions: list[Question]) -> list[Question]:
        answers: dict[str, Answer] = {  # release 0.2.0 noted only those that were no
            answer_key(Question(clip, start, end, label, region, point=point)): "no"
            for clip, marks in self._project.note("rejected", {}).items()
            for start, end, label, _, region, point in marks
        }
        answers |= {key: said["answer"] for key, said in self._project.note("answers", {}).items()}
        now = self._names.renamer()
        return [
            replace(q, label=now(q.label), rival=now(q.rival), answer=answers.get(answer_key(q)))
            for q in questions
        ]

    def _proposed(self) -> list[Question]:
        return self._present([Question(**noted) for noted in self._project.note("proposals", [])])

    def _present(self, questions: list[Question]) -> list[Question]:
        gone = {c for c in {q.clip for q in questions} if not (self._project.root / c).exists()}
        return [question for question in questions if question.clip not in gone]

    def _comparison(self) -> Comparison | None:
        if (record := self._project.note("comparison", None)) is None:
            return None
        moved = self._reports.moved()
        views = [view | {"clip": moved.get(view["clip"], view["clip"])} for view in record["views"]]
        views = [view for view in views if (self._project.root / view["clip"]).exists()]
        return Comparison(record | {"views": views}, self._names.renamer())


def _waiting(questions: list[Question]) -> list[Question]:
    return [question for question in questions if not question.answer]
