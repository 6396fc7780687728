"""What the page asks for while someone labels: clips, their marks, and what waits for a verdict."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from stream_svp.errors import InputError
from stream_svp.for_trainer.measuring import check_rate
from stream_svp.for_trainer.media import RECENT, Palette, Source
from svp_trainer.annotations.records import AMBIGUOUS, MAX_LABELS, name_key
from svp_trainer.evaluation.report.timeline import css_colour
from svp_trainer.spans import exactly_without
from svp_trainer.studio.cameras.config_file import ConfigFile
from svp_trainer.studio.cameras.watching import shapes_in
from svp_trainer.studio.labels import ClipLabels, Edit, LabelStore, tidy_name
from svp_trainer.studio.playback import Playback, rate_for
from svp_trainer.studio.project import Project, is_clip
from svp_trainer.studio.proposals import Proposal, most_informative_first, waiting
from svp_trainer.studio.reports import Reports


def label_names(project: Project, store: LabelStore) -> dict[str, list[str]]:
    """Each label with its steps, in an order that only grows, so that keys and colours stay."""
    with project.locked():
        noted = project.note("names", {})
        names = {label: list(steps) for label, steps in noted.items()}
        spellings = {name_key(label): label for label in names}
        for label, step in sorted(store.counts(), key=lambda name: name[0]):  # steps stay in order
            if name_key(label) != AMBIGUOUS:
                steps = names.setdefault(spellings.setdefault(name_key(label), label), [])
                steps += [step] * bool(step and step not in steps)
        if names != noted:
            project.save_note("names", names)
    return names


class Labelling:
    def __init__(self, project: Project, config: ConfigFile, playback: Playback) -> None:
        self._project = project
        self._config = config
        self._playback = playback
        self.store = LabelStore(project)
        self.reports = Reports(project, config)

    def clips(self) -> list[dict[str, Any]]:
        listed, saved, found = self.store.clips(), self.reports.folders(), []
        for path in self._project.files():
            name = path.relative_to(self._project.root).as_posix()
            if labels := listed.get(name):
                actions = sum(not mark.step and mark.label != AMBIGUOUS for mark in labels.marks)
                state = "begun" if labels.unwatched else "done"
                found.append({"name": name, "state": state, "actions": actions})
            elif not _is_the_daemons(path, saved) and is_clip(path):
                found.append({"name": name, "state": "new", "actions": 0})
        return found

    def names(self) -> list[dict[str, Any]]:
        names, wholes, by_steps = (
            label_names(self._project, self.store),
            Counter[str](),
            Counter[str](),
        )
        for (label, step), count in self.store.counts().items():
            if step:
                by_steps |= Counter({name_key(label): count})
            else:
                wholes[name_key(label)] += count
        palette = Palette(list(names), keep_order=True)
        return [
            {
                "label": label,
                "steps": steps,
                "colour": css_colour(palette.of_label(label)),
                "count": wholes[name_key(label)] or by_steps[name_key(label)],
            }
            for label, steps in names.items()
        ]

    def add_name(self, label: str, step: str = "") -> None:
        with self._project.locked():
            names, label = label_names(self._project, self.store), tidy_name(label)
            if name_key(label) == AMBIGUOUS:
                raise InputError(f"{AMBIGUOUS} marks time that training skips; use “Unsure” for it")
            label = next((name for name in names if name_key(name) == name_key(label)), label)
            steps = names.setdefault(label, [])
            if step and tidy_name(step) not in steps:
                steps.append(tidy_name(step))
            if len(names) > MAX_LABELS:
                raise InputError(f"there may be {MAX_LABELS} labels")
            self._project.save_note("names", names)

    def forget_unused_names(self) -> None:
        self._project.save_note("names", {})

    def set_rate(self, rate: float) -> None:
        check_rate(rate)
        self._project.save_note("rate", rate)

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
            "marks": labels.marks,
            "unwatched": labels.unwatched,
            "proposals": self._waiting(self._about(name)),
            "rate": rate_for(self._project, [name]),
            "hasPictures": has_pictures,
            "regions": list(dict.fromkeys(regions)),
            "outlines": [s for s in shapes[0] if s["kind"] != "zones"] if len(shapes) == 1 else [],
        }

    def edit(self, clip: str, edit: Edit) -> dict[str, Any]:
        is_listed = self.reports.present_name(clip) in self.store.clips()
        name = self.reports.present_name(clip) if is_listed else self.reports.adopt(clip)
        name = self._project.name_of(self._project.clip(name))
        seconds = self._playback.seconds(name)
        with self._project.locked():
            undo = self.store.apply(name, seconds, self._sparing_proposals(name, edit))
            self._note_rejections(name, edit)
        undo = replace(undo, reject=edit.reopen, reopen=edit.reject)
        return {"clip": self.clip(name), "undo": undo}

    def proposals(self) -> list[Proposal]:
        return most_informative_first(self._waiting(self._proposed()))

    def reported(self) -> list[Proposal]:
        return self._waiting(self.reports.all())

    def _sparing_proposals(self, clip: str, edit: Edit) -> Edit:
        """An answer about one region, person or label must not make background of another's."""
        added = [change.after for change in edit.changes if change.after]
        unanswered = [
            (proposal.start, proposal.end)
            for proposal in self._waiting(self._about(clip))
            if not (proposal.is_among(edit.reject) or any(map(proposal.is_labelled_by, added)))
        ]
        return replace(edit, watch=exactly_without(edit.watch, unanswered))

    def _note_rejections(self, clip: str, edit: Edit) -> None:
        if edit.reject or edit.reopen:
            rejected = self._project.note("rejected", {})
            reopened = [[*mark[:5], list(mark.point)] for mark in edit.reopen]
            kept = [mark for mark in rejected.get(clip, []) if mark not in reopened]
            self._project.save_note("rejected", rejected | {clip: [*kept, *edit.reject]})

    def _waiting(self, proposals: list[Proposal]) -> list[Proposal]:
        rejected = self._project.note("rejected", {})
        unsettled = waiting(proposals, self.store.clips())
        return [p for p in unsettled if not p.is_among(rejected.get(p.clip, ()))]

    def _about(self, clip: str) -> list[Proposal]:
        return [p for p in self._proposed() if p.clip == clip] + self.reports.about(clip)

    def _proposed(self) -> list[Proposal]:
        proposals = [Proposal(**proposal) for proposal in self._project.note("proposals", [])]
        gone = {c for c in {p.clip for p in proposals} if not (self._project.root / c).exists()}
        return [proposal for proposal in proposals if proposal.clip not in gone]


def _is_the_daemons(path: Path, saved: set[Path]) -> bool:
    """Such a clip belongs on the Review screen, and may be deleted at any time."""
    if path.parent in saved:
        return path.with_suffix(".csv").exists()
    return path.parent.name == RECENT and path.parent.parent in saved
