"""The paper's grammar, and its fixed limits on a unit's length."""

import math
from collections.abc import Sequence
from dataclasses import replace

from stream_svp.parsing.grammar import BACKGROUND, START, Grammar, Production, Role
from svp_trainer.training.grammar.rules import UnitLimits, write_grammar
from svp_trainer.training.grammar.step_order import StepOrders, make_units

_SHORTEST = 10
"""rho_l, in frames."""
_LONGEST = {1: 300, 2: 200, 3: 150}
"""rho_u, by an action's number of steps."""
_LONGEST_BACKGROUND = 300


def paper_limits(step_orders: StepOrders) -> list[UnitLimits]:
    counts = [len(step_orders[str(unit.label)].positions) for unit in make_units(step_orders)[1:]]
    longest = [_LONGEST_BACKGROUND, *(_LONGEST[min(count, 3)] for count in counts)]
    return [UnitLimits(_SHORTEST, frames) for frames in longest]


def published_grammar(step_orders: StepOrders, limits: Sequence[UnitLimits]) -> Grammar:
    """No step repeats, an action costs nothing to begin, and background lies between actions."""
    grammar = write_grammar(step_orders, limits, dict.fromkeys(step_orders, 0.0), math.inf)
    return replace(grammar, rules=tuple(filter(_is_published, grammar.rules)))


def _is_published(rule: Production) -> bool:
    opens_after_background = rule.role == Role.OPENS and rule.source == START
    return rule.unit == BACKGROUND or rule.role == Role.FOLLOWS or opens_after_background
