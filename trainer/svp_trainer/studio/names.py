"""The labels and their steps, with the number that gives each label its key and its colour."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

from stream_svp.errors import InputError
from stream_svp.for_trainer.media import Palette
from svp_trainer.annotations.editing import Mark
from svp_trainer.annotations.records import AMBIGUOUS, MAX_LABELS, name_key
from svp_trainer.evaluation.report.timeline import css_colour
from svp_trainer.studio.history import History, Undo, amended, together, undoing
from svp_trainer.studio.labels import LabelStore, tidy_name
from svp_trainer.studio.project import Project


@dataclass
class Name:
    label: str
    steps: list[str]
    number: int = 0
    """From 1. It never changes, so a key never comes to mean another label."""
    count: int = 0


class Names:
    def __init__(self, project: Project, store: LabelStore, history: History) -> None:
        self._project = project
        self._store = store
        self._history = history

    def listed(self) -> list[dict[str, Any]]:
        names = sorted(self._all().values(), key=lambda name: name.number)
        palette = _palette(names, ())
        return [vars(name) | {"colour": css_colour(palette.of_label(name.label))} for name in names]

    def palette(self, others: Iterable[str]) -> Palette:
        return _palette(list(self._all().values()), others)

    def respelled(self, marks: list[Mark]) -> list[Mark]:
        """With one spelling for each name, as training has."""
        spellings = {(AMBIGUOUS, ""): (AMBIGUOUS, "")}
        for name in self._all().values():
            for step in ("", *name.steps):
                spellings[name_key(name.label), name_key(step)] = name.label, step
        changes = {}
        for old in {mark[2:4] for mark in marks}:
            if (usual := spellings.get((name_key(old[0]), name_key(old[1])), old)) != old:
                changes[old] = usual
        return [
            mark._replace(label=new[0], step=new[1]) if (new := changes.get(mark[2:4])) else mark
            for mark in marks
        ]

    def renamer(self) -> Callable[[str], str]:
        """From a label as a model knows it, to what it is called now."""
        renamed = self._project.note("renamed", {})
        return lambda label: str(renamed.get(name_key(label), label))

    def add(self, label: str, step: str = "") -> None:
        with self._project.locked():
            names, label = self._all(), _checked(label)
            name = names.setdefault(name_key(label), Name(label, []))
            if len(names) > MAX_LABELS:
                raise InputError(f"there may be {MAX_LABELS} labels")
            steps = _distinct([*name.steps, *([tidy_name(step)] if step else [])])
            self._project.amend_note("names", {name.label: steps})
            self._project.amend_note("renamed", {name_key(label): None})

    def forget_unused(self) -> str:
        with self._project.locked():
            unused = dict.fromkeys(name.label for name in self._all().values() if not name.count)
            return self._history.record(self._amended(unused))

    def rename(self, label: str, to: str, step: str = "") -> str:
        """The label or, if one is given, its step. To a name that is in use, it joins the two."""
        with self._project.locked():
            names = self._all()
            if (name := names.get(name_key(label))) is None:
                raise InputError(f"there is no label “{label}”")
            to = tidy_name(to) if step else _checked(to)

            def renamed(_: str, mark: Mark, __: bool) -> Mark:
                if name_key(mark.label) != name_key(label):
                    return mark
                if not step:
                    return mark._replace(label=to)
                return mark._replace(step=to) if name_key(mark.step) == name_key(step) else mark

            rows = undoing(self._store.swap, self._store.rewrite(renamed))
            if step:
                steps = [to if name_key(old) == name_key(step) else old for old in name.steps]
                new = Name(name.label, _distinct(steps), name.number)
                return self._history.record(rows, self._amended({name.label: new}))
            heir = names.get(name_key(to), name)
            new = Name(to, _distinct([*heir.steps, *name.steps]), heir.number)
            earlier = self._project.note("renamed", {})
            olds = [name_key(label), *(old for old in earlier if earlier[old] == name.label)]
            return self._history.record(
                rows,
                self._amended({name.label: None, heir.label: None} | {to: new}),
                amended(self._project, "renamed", {name_key(to): None} | dict.fromkeys(olds, to)),
            )

    def _amended(self, names: dict[str, Name | None]) -> Undo:
        steps = {label: name and name.steps for label, name in names.items()}
        numbers = {label: name and name.number for label, name in names.items()}
        return together(
            amended(self._project, "names", steps), amended(self._project, "numbers", numbers)
        )

    def _all(self) -> dict[str, Name]:
        """By `name_key`. Those that are new in the table are noted."""
        project = self._project
        with project.locked():
            noted, numbers = project.note("names", {}), project.note("numbers", {})
            names = {name_key(label): Name(label, list(steps)) for label, steps in noted.items()}
            counts, wholes = self._store.counts(), Counter[str]()
            for (label, step), times in counts.items():
                wholes[label] += 0 if step else times
            for label in sorted(wholes, key=lambda label: (name_key(label), -wholes[label])):
                if name_key(label) != AMBIGUOUS:
                    names.setdefault(name_key(label), Name(label, [])).count += wholes[label]
            for label, step in counts:
                if step and (name := names.get(name_key(label))):
                    name.steps = _distinct([*name.steps, step])
            _number(list(names.values()), numbers)
            if (steps := {name.label: name.steps for name in names.values()}) != noted:
                project.save_note("names", steps)
            if (given := {name.label: name.number for name in names.values()}) != numbers:
                project.save_note("numbers", given)
        return names


def _number(names: list[Name], numbers: dict[str, int]) -> None:
    """Each keeps the one that it has. The others take the lowest that are free."""
    owners = {numbers[name.label]: name for name in reversed(names) if name.label in numbers}
    free = (number for number in count(1) if number not in owners)
    for name in names:
        number = numbers.get(name.label, 0)
        name.number = number if owners.get(number) is name else next(free)


def _palette(names: list[Name], others: Iterable[str]) -> Palette:
    owners = {name.number: name.label for name in names}
    # No label has a control code, so these hold the places that are free.
    labels = [owners.get(number, f"\0{number}") for number in range(1, max([0, *owners]) + 1)]
    return Palette(_distinct([*labels, *others]), keep_order=True)


def _distinct(names: Iterable[str]) -> list[str]:
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(name_key(name), name)
    return list(spellings.values())


def _checked(label: str) -> str:
    if name_key(label := tidy_name(label)) == AMBIGUOUS:
        raise InputError(f"{AMBIGUOUS} marks time that training skips; use “Unsure” for it")
    return label
