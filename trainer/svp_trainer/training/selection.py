"""Choose a track's settings by cross-validation within the training set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from svp_trainer.evaluation.metrics import USUAL_IOU, Outcome, summarise
from svp_trainer.fitting.track import Choices
from svp_trainer.training.planning import TrackPlan, first_step_orders

EIGHTHS = tuple(eighths / 8 for eighths in range(8, -1, -1))
"""The levels of ambiguity that a search tries."""

Trial = Callable[[Choices], list[Outcome]]
"""Tells how some choices do on held-out examples."""

_Value = TypeVar("_Value")


class Criterion(NamedTuple):
    f1_weight: float
    """A trial is judged by AP and, in this share, by F1 times the mean IoU of what it finds."""
    caution: float
    """A trial must beat the first by this many standard errors."""

    def winner(self, trials: Sequence[Sequence[Outcome]]) -> int:
        """The first, unless another is better by more than so few examples could be by luck."""
        summaries = list(map(summarise, trials))
        merits = [
            (1 - self.f1_weight) * scores["map"][str(USUAL_IOU)]
            + self.f1_weight * scores["f1"] * scores["mean_iou"]
            for scores in summaries
        ]
        first = summaries[0]
        variance = first["f1"] * (1 - first["f1"]) / max(first["found"] + first["missed"], 1)
        merits[0] += self.caution * variance**0.5
        return int(np.argmax(merits))


@dataclass(frozen=True, kw_only=True)
class Options:
    """The values to try. Of each setting's, the first stands unless another wins."""

    ambiguities: tuple[float, ...] = (1.0,)
    penalties: tuple[float, ...]
    sensitivities: tuple[float, ...]
    criterion: Criterion
    rounds: int
    """In place of `Fitting.rounds`, for the many fits that only compare settings."""

    def first(self, plan: TrackPlan) -> Choices:
        return Choices(
            step_orders=first_step_orders(plan),
            ambiguity=self.ambiguities[0],
            penalty=self.penalties[0],
            sensitivity=dict.fromkeys(plan, self.sensitivities[0]),
        )


def select(plan: TrackPlan, options: Options, trial: Trial) -> Choices:
    """Try one setting at a time, keeping its best value before going on to the next."""
    criterion, choices = options.criterion, options.first(plan)

    def best(candidates: Sequence[Choices]) -> Choices:
        return candidates[criterion.winner(list(map(trial, candidates)))]

    step_orders = _best_by_label(
        plan, lambda values: trial(replace(choices, step_orders=values)), criterion
    )
    choices = replace(choices, step_orders=step_orders)
    choices = best([replace(choices, ambiguity=level) for level in options.ambiguities])
    choices = best([replace(choices, penalty=penalty) for penalty in options.penalties])
    sensitivity = _best_by_label(
        dict.fromkeys(plan, options.sensitivities),
        lambda values: trial(replace(choices, sensitivity=values)),
        criterion,
    )
    return replace(choices, sensitivity=sensitivity)


def _best_by_label(
    options: Mapping[str, Sequence[_Value]],
    trial: Callable[[dict[str, _Value]], list[Outcome]],
    criterion: Criterion,
) -> dict[str, _Value]:
    """All labels try their n-th value together, so the cost does not grow with the labels."""
    trials = [
        trial(
            {label: values[turn if turn < len(values) else 0] for label, values in options.items()}
        )
        for turn in range(max(map(len, options.values())))
    ]
    best = {}
    for label, values in options.items():
        of_label = [[outcome.only(label) for outcome in tried] for tried in trials[: len(values)]]
        best[label] = values[criterion.winner(of_label)]
    return best
