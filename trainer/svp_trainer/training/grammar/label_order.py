"""Learn which label follows which, and weight the rules that begin an action by it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from stream_svp.for_trainer.model_parts import BACKGROUND, START, Grammar, Production, Role
from stream_svp.numeric import Doubles
from svp_trainer.training.grammar.segmentation import Segmentation

_SMOOTHINGS = (0.5, 1, 2, 4, 8, 16, 32, 64)
_LEAST_GAIN = 3.0  # in log likelihood, about 20 to 1, for an order to be believed
_MOST_WEIGHT = 3.0  # so that a clear action is found after any other
_LEAST_OPENING_COST = 0.5
# The scores of neighbouring ticks say much the same, so their sum overstates the evidence. Speech
# recognisers scale their language model for the same reason.
_SCALE = 2.5
_MOST_REMEMBERED = 30
"""Labels. With more, a pause forgets the last one, since each costs a state and a rule a label."""


def with_label_order(grammar: Grammar, segmentations: Sequence[Segmentation]) -> Grammar:
    labels = grammar.labels
    label_of = [labels.index(unit.label) if unit.label else -1 for unit in grammar.units]
    counts = np.zeros((len(labels), len(labels)))
    # Whatever the examples show, two cycles of named steps may come back to back.
    seamless = {labels.index(cycle.label) for cycle in grammar.cycles}
    for segmentation in segmentations:
        for (earlier, _), (later, _) in pairwise(segmentation.actions):
            before, after = label_of[earlier[0].unit], label_of[later[0].unit]
            counts[before, after] += 1
            if before == after and later[0].start - earlier[-1].end <= 1:
                seamless.add(before)

    weights = _SCALE * succession_weights(counts)
    last_label = {rule.target: label_of[rule.unit] for rule in grammar.rules}

    def weighted(rule: Production, before: int) -> Production:
        weight = rule.weight + float(weights[before, label_of[rule.unit]])
        return replace(rule, weight=min(weight, max(rule.weight, -_LEAST_OPENING_COST)))

    states, rules = list(grammar.states), []
    pauses: dict[int, int] = {}
    if len(labels) <= _MOST_REMEMBERED:
        for before in np.flatnonzero(weights.any(axis=1)).tolist():
            pauses[before] = len(states)
            states.append(f"<pause after {labels[before]}>")
    for rule in grammar.rules:
        before, after = last_label[rule.source], label_of[rule.unit]
        if rule.source == START:
            rules.append(rule)
            rules += [
                replace(rule, source=pause, target=pause)
                if rule.unit == BACKGROUND
                else replace(weighted(rule, label), source=pause)
                for label, pause in pauses.items()
            ]
        elif rule.unit == BACKGROUND:
            rules.append(replace(rule, target=pauses.get(before, START)))
        elif rule.role is not Role.OPENS:
            rules.append(rule)
        elif before != after or before in seamless:
            rules.append(weighted(rule, before))
    accepting = (*grammar.accepting, *pauses.values())
    return replace(grammar, states=tuple(states), rules=tuple(rules), accepting=accepting)


def succession_weights(counts: Doubles) -> Doubles:
    """`log p(after | before) / p(after)`, from `counts[before, after]`.

    Each row is smoothed toward `p(after)`, by as much as best predicts each succession from all
    the others. If that is hardly better than `p(after)` itself, the weights are all 0.
    """
    by_after, by_before = counts.sum(axis=0) + 1, counts.sum(axis=1, keepdims=True)
    seen = counts > 0
    others = np.broadcast_to((by_after - 1) / max(by_after.sum() - 1, 1), counts.shape)[seen]
    totals = np.broadcast_to(by_before, counts.shape)[seen]

    def gain(smoothing: float) -> float:
        chances = (counts[seen] - 1 + smoothing * others) / (totals - 1 + smoothing)
        return float(counts[seen] @ np.log(chances / others))

    smoothing = max(_SMOOTHINGS, key=gain)
    if gain(smoothing) < _LEAST_GAIN:
        return np.zeros_like(counts)
    overall = by_after / by_after.sum()
    ratios = (counts / overall + smoothing) / (by_before + smoothing)
    return np.asarray(np.log(ratios).clip(-_MOST_WEIGHT, _MOST_WEIGHT))
