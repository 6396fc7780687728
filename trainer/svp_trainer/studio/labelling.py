"""What the page asks for while someone labels: the clips, their marks, and edits to those.

No edit uncovers the time of a question that still waits: an answer about one region, person or
label must not make background of another's.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from stream_svp.errors import InputError
from stream_svp.for_trainer.media import RECENT, Source
from svp_trainer.spans import Span, exactly_without
from svp_trainer.studio.cameras.config_file import ConfigFile
from svp_trainer.studio.cameras.watching import shapes_in
from svp_trainer.studio.history import History, Undo, undoing
from svp_trainer.studio.inbox import Inbox
from svp_trainer.studio.labels import ClipLabels, Edit, LabelStore, MarkEdit
from svp_trainer.studio.names import Names
from svp_trainer.studio.playback import Playback, rate_for
from svp_trainer.studio.project import Project, is_clip
from svp_trainer.studio.reports import Reports

ALL_TIME = (0.0, 1e9)


class Labelling:
    def __init__(self, project: Project, config: ConfigFile, playback: Playback) -> None:
        self._project = project
        self._config = config
        self._playback = playback
        self.store = LabelStore(project)
        self.reports = Reports(project, config)
        self.history = History(project)
        self.names = Names(project, self.store, self.history)
        self.inbox = Inbox(project, self.store, self.names, self.reports)

    def clips(self) -> list[dict[str, Any]]:
        listed, saved, found = self.store.clips(), self.reports.folders(), []
        for path in self._project.files():
            name = path.relative_to(self._project.root).as_posix()
            if labels := listed.get(name):
                state = "begun" if labels.unwatched else "done"
                found.append({"name": name, "state": state, "actions": len(labels.actions)})
            elif not _is_the_daemons(path, saved) and is_clip(path):
                found.append({"name": name, "state": "new", "actions": 0})
        return found

    def clip(self, clip: str) -> dict[str, Any]:
        name = self._project.name_of(self._project.clip(self.reports.present_name(clip)))
        if self._playback.needs_rate(name):
            return {"name": name, "needsRate": True}
        listed, seconds = self.store.clips(), self._playback.seconds(name)
        labels = listed.get(name) or ClipLabels([], [(0, round(seconds, 3))])
        has_pictures, shapes = not Source(name).is_array, []
        with suppress(InputError):  # the Cameras screen says what is wrong with the file
            cameras = self._config.cameras_of(name) if has_pictures else []
            shapes = [shapes_in(self._project, camera) for camera in cameras]
        regions = (shape["name"] for shape in chain(*shapes) if shape["kind"] == "regions")
        return {
            "name": name,
            "seconds": seconds,
            "isListed": name in listed,
            "marks": self.names.respelled(labels.marks),
            "unwatched": labels.unwatched,
            "proposals": [question for question in self.inbox.about(name) if not question.answer],
            "rate": rate_for(self._project, [name]),
            "hasPictures": has_pictures,
            "regions": list(dict.fromkeys(regions)),
            "outlines": [s for s in shapes[0] if s["kind"] != "zones"] if len(shapes) == 1 else [],
        }

    def edit(
        self, clip: str, changes: tuple[MarkEdit, ...] = (), watch: tuple[Span, ...] = ()
    ) -> dict[str, Any]:
        name = self.taken_up(clip)
        with self._project.locked():
            edit = self.history.record(self.apply(name, Edit(changes, watch))[1])
        return {"clip": self.clip(name), "edit": edit}

    def finish(self, clip: str) -> dict[str, Any]:
        """Nothing else happens in it. That settles where two models disagree, too."""
        name = self.taken_up(clip)
        with self._project.locked():
            waiting = [q for q in self.inbox.about(name) if not q.answer]
            spared = [question.span for question in waiting if question.kind != "disagreement"]
            watch = exactly_without([ALL_TIME], spared)
            edit = self.history.record(self._applied(name, Edit(watch=watch))[1])
        return {"clip": self.clip(name), "edit": edit}

    def note_played(self, clip: str, played: tuple[Span, ...]) -> dict[str, Any]:
        """This cannot be undone, so it spares even the questions whose answers can be."""
        name = self.taken_up(clip)
        with self._project.locked():
            if name in self.store.clips():
                asked = [question.span for question in self.inbox.about(name)]
                self._applied(name, Edit(watch=exactly_without(played, asked)))
        return self.clip(name)

    def taken_up(self, clip: str) -> str:
        """Its name from now on, once it is the studio's. It is then open, and quick to edit."""
        is_listed = self.reports.present_name(clip) in self.store.clips()
        name = self.reports.present_name(clip) if is_listed else self.reports.adopt(clip)
        name = self._project.name_of(self._project.clip(name))
        self._playback.seconds(name)
        return name

    def apply(self, clip: str, edit: Edit, answered: str = "") -> tuple[Edit, Undo]:
        """`answered` is the id of the question that this edit answers."""
        added = [change.after for change in edit.changes if change.after]
        spared = [
            question.span
            for question in self.inbox.about(clip)
            if not (question.answer or question.id == answered)
            if not any(map(question.is_labelled_by, added))
        ]
        return self._applied(clip, replace(edit, watch=exactly_without(edit.watch, spared)))

    def _applied(self, clip: str, edit: Edit) -> tuple[Edit, Undo]:
        apply = partial(self.store.apply, clip, self._playback.seconds(clip))
        return (inverse := apply(edit)), undoing(apply, inverse)


def _is_the_daemons(path: Path, saved: set[Path]) -> bool:
    """Such a clip belongs on the Review screen, and may be deleted at any time."""
    if path.parent in saved:
        return path.with_suffix(".csv").exists()
    return path.parent.name == RECENT and path.parent.parent in saved
