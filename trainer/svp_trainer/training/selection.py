"""Choose a track's settings by cross-validation within the training set.

One label has too few examples to choose by. So each setting is chosen for all the labels together,
and then a label may take one small step away from the shared sensitivity.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from svp_trainer.evaluation.metrics import USUAL_IOU, Outcome, summarise
from svp_trainer.training.fitting.track import Choices
from svp_trainer.training.planning import TrackPlan, first_step_orders, step_order_turns

EIGHTHS = tuple(eighths / 8 for eighths in range(8, -1, -1))
"""The levels of ambiguity that a search tries."""

Trial = Callable[[Choices], list[Outcome]]
"""Tells how some choices do on held-out examples."""

_SHARED_CAUTION = 0.5  # of a label's, as the trials share most of their luck
# What each step from a setting's usual level must gain: in merit, and in examples.
_COST_OF_A_LEVEL = 0.003
_EXAMPLES_FOR_A_LEVEL = 0.3


class Criterion(NamedTuple):
    f1_weight: float
    """A trial is judged by AP and, in this share, by F1 times the mean IoU of what it finds."""
    caution: float
    """To win for one label, a trial must beat the first by this many standard errors."""
    miscount_weight: float = 0.0
    """Users count actions, and F1 hardly minds if a fifth too few or too many are reported."""

    def merit(self, scores: dict[str, Any]) -> float:
        reported = scores["found"] + scores["false_alarms"]
        miscount = math.log((reported + 1) / (scores["found"] + scores["missed"] + 1))
        return float(
            (1 - self.f1_weight) * scores["map"][str(USUAL_IOU)]
            + self.f1_weight * scores["f1"] * scores["mean_iou"]
            - self.miscount_weight * min(miscount**2, 0.1)
        )

    def winner(self, trials: Sequence[Sequence[Outcome]], caution: float = _SHARED_CAUTION) -> int:
        """The first, unless another is better by more than so few examples could be by luck."""
        summaries = list(map(summarise, trials))
        merits = list(map(self.merit, summaries))
        first = summaries[0]
        variance = first["f1"] * (1 - first["f1"]) / max(first["found"] + first["missed"], 1)
        merits[0] += caution * self.caution * variance**0.5
        return int(np.argmax(merits))

    def best_level(self, levels: Sequence[float], trial: Callable[[float], list[Outcome]]) -> float:
        """The first level is the usual one. Merit is smoothed, so that no lucky level wins.

        A few easy examples are found at any level, and cannot show how near a miss it comes.
        So the fewer there are, the more it takes to leave the usual level.
        """
        ordered = sorted(levels)
        summaries = [summarise(trial(level)) for level in ordered]
        examples = max(summaries[0]["found"] + summaries[0]["missed"], 1)
        cost = max(_COST_OF_A_LEVEL, _EXAMPLES_FOR_A_LEVEL / examples)
        merits = np.pad(list(map(self.merit, summaries)), 1, "edge")
        distances = np.abs(np.arange(len(ordered)) - ordered.index(levels[0]))
        smoothed = np.convolve(merits, [0.25, 0.5, 0.25], "valid")
        return ordered[int(np.argmax(smoothed - cost * distances))]


@dataclass(frozen=True, kw_only=True)
class Options:
    """The values to try. Of each setting's, the first stands unless another wins."""

    ambiguities: tuple[float, ...] = (1.0,)
    penalties: tuple[float, ...]
    sensitivities: tuple[float, ...] = (0.0,)
    grammar_weights: tuple[float, ...] = (1.0,)
    windows: tuple[float, ...] = (2.0,)
    label_steps: tuple[float, ...] = (0.0,)
    """By how much a label's sensitivity may differ from the shared one."""
    criterion: Criterion
    rounds: int
    """In place of `Fitting.rounds`, for the many fits that only compare settings."""

    def first(self, plan: TrackPlan) -> Choices:
        return Choices(
            step_orders=first_step_orders(plan),
            ambiguity=self.ambiguities[0],
            penalty=self.penalties[0],
            sensitivity=dict.fromkeys(plan, self.sensitivities[0]),
            grammar_weight=self.grammar_weights[0],
            window=self.windows[0],
        )


def select(plan: TrackPlan, options: Options, trial: Trial) -> Choices:
    """Try one setting at a time, keeping its best value before going on to the next."""
    criterion, choices = options.criterion, options.first(plan)

    def best(candidates: Sequence[Choices]) -> Choices:
        return candidates[criterion.winner(list(map(trial, candidates)))]

    def at_sensitivity(level: float) -> Choices:
        return replace(choices, sensitivity=dict.fromkeys(plan, level))

    def best_sensitivity() -> float:
        return criterion.best_level(
            options.sensitivities, lambda level: trial(at_sensitivity(level))
        )

    def best_grammar_weight() -> float:
        return criterion.best_level(
            options.grammar_weights, lambda level: trial(replace(choices, grammar_weight=level))
        )

    # These two need no new fit, and the other settings are best compared when they are about right.
    choices = at_sensitivity(best_sensitivity())
    choices = replace(choices, grammar_weight=best_grammar_weight())
    choices = best([replace(choices, step_orders=orders) for orders in step_order_turns(plan)])
    choices = best([replace(choices, ambiguity=level) for level in options.ambiguities])
    choices = best([replace(choices, window=window) for window in options.windows])
    choices = best([replace(choices, penalty=penalty) for penalty in options.penalties])
    choices = replace(choices, grammar_weight=best_grammar_weight())

    shared = best_sensitivity()
    trials = [trial(at_sensitivity(shared + step)) for step in options.label_steps]
    sensitivity = {}
    for label in plan:
        of_label = [[outcome.only(label) for outcome in tried] for tried in trials]
        sensitivity[label] = shared + options.label_steps[criterion.winner(of_label, caution=1)]
    return replace(choices, sensitivity=sensitivity)
