"""The one way in which an answer, from any screen, becomes labels."""

from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from stream_svp.errors import SvpError
from svp_trainer.annotations.editing import StaleSwap, Swap
from svp_trainer.spans import Span, exactly_without
from svp_trainer.studio.cameras.daemon_client import DaemonClient, NotRunning
from svp_trainer.studio.history import Undo, amended
from svp_trainer.studio.inbox import answer_key
from svp_trainer.studio.labelling import ALL_TIME, Labelling
from svp_trainer.studio.labels import Edit
from svp_trainer.studio.project import Project
from svp_trainer.studio.questions import Answer, Question, changes_for

_SWAPS = TypeAdapter(list[Swap])


class Answering:
    def __init__(self, project: Project, labelling: Labelling, daemon: DaemonClient) -> None:
        self._project = project
        self._labelling = labelling
        self._daemon = daemon

    def answer(
        self, question: Question, answer: Answer, played: tuple[Span, ...] = ()
    ) -> dict[str, Any]:
        """It takes the place of an earlier answer. The same one twice counts once."""
        labelling = self._labelling
        alarms = labelling.reports.alarms_of(question) if answer == "no" else set()
        question = replace(question, clip=labelling.taken_up(question.clip))
        with self._project.locked():
            try:
                undos = self._record(question, answer, played, takes_back=True)
            except StaleSwap:  # what the earlier one wrote has been edited, so it is the user's
                undos = self._record(question, answer, played, takes_back=False)
            edit = labelling.history.record(*undos)
        return {"clip": labelling.clip(question.clip), "edit": edit} | self._silence(alarms)

    def _record(
        self, question: Question, answer: Answer, played: tuple[Span, ...], takes_back: bool
    ) -> tuple[Undo, Undo]:
        labelling, clip, key = self._labelling, question.clip, answer_key(question)
        earlier = self._project.note("answers", {}).get(key, {"answer": answer, "undo": []})
        written = _SWAPS.validate_python(earlier["undo"]) if takes_back else []
        taken_back, kept = ([], written) if earlier["answer"] == answer else (written, [])

        marks = labelling.store.marks_after(clip, taken_back)
        changes = changes_for(question, answer, marks)
        # That an alarm was right does not say that its clip has every label.
        is_silent = question.kind == "alarm" and answer == "yes"
        watch = [] if is_silent else [question.span if question.label else ALL_TIME, *played]
        watch += [m[:2] for m in marks if m.start < question.end and question.start < m.end]
        # "No fall here" does not deny the walk that both models saw.
        others = [other.span for other in labelling.inbox.also_detected(question)]
        edit = Edit(changes, exactly_without(watch, others), swaps=taken_back)
        inverse, undo = labelling.apply(clip, edit, answered=question.id)

        own = inverse.swaps[: len(inverse.swaps) - len(taken_back)]
        said = {"answer": answer, "undo": _SWAPS.dump_python([*own, *kept], mode="json")}
        return undo, amended(self._project, "answers", {key: said})

    def _silence(self, alarms: set[str]) -> dict[str, Any]:
        """Tell the daemon that these are wrong, if they are still on."""
        stopped: list[str] = []
        try:
            for alarm in self._daemon.ask("state")["alarms"] if alarms else ():
                if alarm["id"] in alarms:
                    self._daemon.ask("wrong", {"camera": alarm["camera"], "id": alarm["id"]})
                    stopped.append(alarm["name"])
        except NotRunning:
            pass
        except SvpError as error:
            return {"stopped": stopped, "problem": f"its alarm may still be ringing: {error}"}
        return {"stopped": stopped}
