"""The default preset's grammar: all that the examples say of durations and order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from stream_svp.for_trainer.model_parts import Grammar
from svp_trainer.training.grammar.cycles import learn_cycles
from svp_trainer.training.grammar.label_order import with_label_order
from svp_trainer.training.grammar.rules import observed_limits, opening_costs, write_grammar
from svp_trainer.training.grammar.segmentation import Segmentation
from svp_trainer.training.grammar.step_order import StepOrders, make_units


class Longest(NamedTuple):
    """Ticks. A unit that lasts longer is parsed as repeats."""

    step: int
    background: int


def learn_grammar(
    step_orders: StepOrders,
    segmentations: Sequence[Segmentation],
    longest: Longest,
    cut_cost: float,
    label_order: bool,
) -> Grammar:
    units = len(make_units(step_orders))
    limits = observed_limits(segmentations, units, longest.background, longest.step)
    costs = opening_costs(segmentations, step_orders)
    grammar = write_grammar(step_orders, limits, costs, cut_cost)
    grammar = replace(grammar, cycles=learn_cycles(step_orders, segmentations))
    return with_label_order(grammar, segmentations) if label_order else grammar
