"""Run models over labelled footage, through the streaming parser."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from stream_svp.errors import InputError
from stream_svp.events import Action, Event
from stream_svp.features.observer import Features
from stream_svp.model import Model
from stream_svp.parser import Parser
from svp_trainer.annotations import Interval
from svp_trainer.footage import Footage
from svp_trainer.metrics import Outcome
from svp_trainer.progress import map_in_parallel
from svp_trainer.training import Recipe, train

log = logging.getLogger(__name__)

_STEPS_AT_ONCE = 1024


def replay(model: Model, footage: Footage) -> list[Event]:
    """The events that `parse` gives for this video, from its cached observations."""
    parser = Parser(model, footage.clip.video)
    events = [
        event
        for stretch in footage.stretches()
        for start in range(0, len(stretch), _STEPS_AT_ONCE)
        for event in parser.observe(stretch.part(start, start + _STEPS_AT_ONCE))
    ]
    return events + parser.finish()


def judge(model: Model, footage: Footage) -> Outcome:
    actions = [event for event in replay(model, footage) if isinstance(event, Action)]
    return Outcome(
        footage.clip.intervals,
        [Interval(each.start, each.end, each.label, each.confidence) for each in actions],
        footage.seconds,
        [each.decided_at - each.end for each in actions if each.end_reason == "completed"],
    )


def make_folds(footage: Sequence[Footage], count: int) -> list[list[Footage]]:
    """Share out whole groups, evening out the actions. A video with no group is its own."""
    groups: dict[tuple[str, str], list[Footage]] = defaultdict(list)
    for each in footage:
        key = ("group", each.clip.group) if each.clip.group else ("video", each.clip.video)
        groups[key].append(each)

    def size(members: Sequence[Footage]) -> tuple[int, int]:
        return sum(len(each.clip.intervals) for each in members), len(members)

    folds: list[list[Footage]] = [[] for _ in range(min(count, len(groups)))]
    for members in sorted(groups.values(), key=size, reverse=True):
        has_actions = size(members)[0] > 0
        min(folds, key=size if has_actions else len).extend(members)
    return folds


def cross_validate(
    footage: Sequence[Footage], features: Features, recipe: Recipe, count: int
) -> list[list[Outcome]]:
    """The outcomes of each fold, under a model that was trained on the other folds alone."""
    folds = make_folds(footage, count)
    if sum(any(each.clip.intervals for each in fold) for fold in folds) < 2:
        raise InputError(
            "cross-validation needs actions in at least two videos of different groups; "
            "label another, or change the group column"
        )
    if len(folds) < count:
        log.warning("there are only %d groups or videos, so that is how many folds", len(folds))
    return map_in_parallel("Training folds", partial(_run_fold, footage, features, recipe), folds)


def _run_fold(
    footage: Sequence[Footage], features: Features, recipe: Recipe, held_out: list[Footage]
) -> list[Outcome]:
    names = {each.clip.video for each in held_out}
    model = train([each for each in footage if each.clip.video not in names], features, recipe)
    return [judge(model, each) for each in held_out]
