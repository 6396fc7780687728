"""What training makes of the rows that name steps. The work is done by its own reader."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from svp_trainer.annotations.editing import Mark
from svp_trainer.annotations.records import Interval, name_key
from svp_trainer.annotations.steps import assemble, usual_first_steps


def first_steps(videos: Iterable[Sequence[Mark]]) -> dict[str, str]:
    """The step with which each action usually begins, by the keys of their names."""
    return usual_first_steps(
        {label: _intervals(steps)}
        for marks in videos
        for (label, _), steps in _by_action(mark for mark in marks if mark.step).items()
    )


def implied_actions(marks: Sequence[Mark], first: Mapping[str, str]) -> list[Mark]:
    """Those that have steps and no row of their own. Raises `InputError` as training would."""
    if not (steps := _by_action(mark for mark in marks if mark.step)):
        return []
    wholes = _by_action(mark for mark in marks if not mark.step)
    implied = []
    for (key, region), parts in steps.items():
        own = _intervals(wholes[key, region])
        actions = [*assemble(parts[0].label, own, _intervals(parts), first.get(key, ""))]
        implied += [
            Mark(action.start, action.end, action.label, "", region, action.point or ())
            for action in actions[len(own) :]
        ]
    return implied


def _by_action(marks: Iterable[Mark]) -> dict[tuple[str, str], list[Mark]]:
    grouped = defaultdict(list)
    for mark in sorted(set(marks)):
        grouped[name_key(mark.label), mark.region].append(mark)
    return grouped


def _intervals(marks: Iterable[Mark]) -> list[Interval]:
    return [
        Interval(
            mark.start,
            mark.end,
            name_key(mark.step or mark.label) or mark.label,
            where=f"at {mark.start // 60:.0f}:{mark.start % 60:05.2f}",
            point=mark.point or None,
        )
        for mark in marks
    ]
