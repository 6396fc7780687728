"""Changes to the whole project: its clips, its frame rate, and how its table is read."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args

from stream_svp.errors import InputError
from stream_svp.for_trainer.measuring import check_rate
from svp_trainer.annotations.editing import EditableTable, Mark
from svp_trainer.annotations.records import name_key
from svp_trainer.studio.history import History, undoing
from svp_trainer.studio.labels import LabelStore
from svp_trainer.studio.playback import lacks_times
from svp_trainer.studio.project import Conflict, Project, save, unused_path

Guessed = Literal["step", "confidence"]
"""Columns that go by other names too, such as Phase and Score."""


class Mending:
    def __init__(self, project: Project, store: LabelStore, history: History) -> None:
        self._project = project
        self._store = store
        self._history = history

    def remove_clip(self, clip: str) -> str:
        """With its rows. The file is set aside, under a name that no row can be taken to mean."""
        with self._project.locked():
            path = self._project.clip(clip)
            videos = [video for video, name in self._store.spellings().items() if name == clip]
            aside = unused_path(self._project.private(f"removed/{path.name}.removed"))
            back = _move((path, aside))
            try:
                rows = self._store.reassign(videos, None)
            except (InputError, OSError):
                _move(back)
                raise
            return self._history.record(undoing(_move, back), undoing(self._store.swap, rows))

    def missing(self) -> list[dict[str, Any]]:
        return [{"video": v, "rows": len(rows)} for v, rows in self._store.missing().items()]

    def reassign(self, video: str, clip: str | None) -> str:
        """Give a missing video's rows to a clip that has none, or remove them."""
        with self._project.locked():
            if video not in self._store.missing():
                raise Conflict(f"{video} is no longer missing")
            name = clip and self._project.name_of(self._project.clip(clip))
            if name in self._store.clips():
                raise InputError(f"{clip} has labels of its own")
            rows = self._store.reassign([video], name or None)
            return self._history.record(undoing(self._store.swap, rows))

    def set_rate(self, rate: float, moves_labels: bool = False) -> None:
        """It is frames that were watched, so unwatched time always moves with them."""
        check_rate(rate)
        with self._project.locked():
            factor = (self._project.rate or rate) / rate

            def moved(clip: str, mark: Mark, is_unwatched: bool) -> Mark:
                if not (lacks_times(clip) and (is_unwatched or moves_labels)):
                    return mark
                start, end = (round(time * factor, 3) for time in mark[:2])
                return mark._replace(start=start, end=max(end, round(start + 0.001, 3)))

            if factor != 1:
                self._store.rewrite(moved)
                # These hold times at the old rate.
                self._history.clear()
                proposals = self._project.note("proposals", [])
                kept = [proposal for proposal in proposals if not lacks_times(proposal["clip"])]
                self._project.save_note("proposals", kept)
            self._project.save_note("rate", rate)

    def columns(self) -> dict[str, Any]:
        """Those that may have been taken for what they are not."""
        with suppress(InputError):  # listing the clips says why
            headings = self._store.headings()
            guessed = {
                column: heading
                for column, heading in headings.of.items()
                if column in get_args(Guessed) and name_key(heading) != column
            }
            kept = self._project.note("columns", {})
            guessed = {column: text for column, text in guessed.items() if kept.get(column) != text}
            return {"guessed": guessed, "mayCountFrames": headings.may_count_frames()}
        return {"guessed": {}, "mayCountFrames": False}

    def restate_columns(self, notes: list[Guessed], rate: float | None) -> None:
        if rate is not None:
            check_rate(rate)
        with self._project.locked():
            headings = self._store.headings()
            if rate and not headings.may_count_frames():
                raise Conflict("labels.csv already says what its times are in")
            data = headings.restated(notes, rate)
            EditableTable(self._project.labels, data)
            save(self._project.labels, data)
            self._project.save_note(
                "columns", {c: x for c, x in headings.of.items() if c not in notes}
            )
            if "step" in notes:  # they were not steps
                self._project.amend_note("names", {x: [] for x in self._project.note("names", {})})


def _move(paths: tuple[Path, Path]) -> tuple[Path, Path]:
    source, target = paths
    if target.exists():
        raise Conflict(f"there is another {target.name} now")
    shutil.move(source, target)
    return target, source
