"""Undo and redo. Whatever changes the project returns its own exact inverse."""

import uuid
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar

from svp_trainer.studio.project import Conflict, Project

MAX_EDITS = 1000

Change = TypeVar("Change")
Undo = Callable[[], "Undo"]
"""It takes something back, and returns what does that again."""


def undoing(apply: Callable[[Change], Change], inverse: Change) -> Undo:
    """`apply` makes a change, and returns the inverse of that change."""
    return lambda: undoing(apply, apply(inverse))


def together(*undos: Undo) -> Undo:
    """All of them or none."""

    def undo() -> Undo:
        with ExitStack() as rollback:
            redos = []
            for part in undos:
                redos.append(part())
                rollback.callback(redos[-1])
            rollback.pop_all()
        return together(*redos)

    return undo


def amended(project: Project, note: str, entries: dict[str, Any]) -> Undo:
    """Amend that note now."""
    return undoing(lambda others: project.amend_note(note, others), entries)()


class History:
    """The latest edits of all tabs, each by an id that is given to the tab that made it."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._edits: dict[str, tuple[bool, Undo]] = {}

    def record(self, *undos: Undo) -> str:
        with self._project.locked():
            self._edits[edit := uuid.uuid4().hex] = False, together(*undos)
            if len(self._edits) > MAX_EDITS:
                del self._edits[next(iter(self._edits))]
        return edit

    def retrace(self, edit: str, undone: bool) -> None:
        """Asking twice does no harm, so a request whose answer was lost can be repeated."""
        with self._project.locked():
            if edit not in self._edits:
                raise Conflict("the studio no longer remembers that edit")
            is_undone, undo = self._edits[edit]
            if is_undone != undone:
                self._edits[edit] = undone, undo()

    def clear(self) -> None:
        self._edits.clear()
