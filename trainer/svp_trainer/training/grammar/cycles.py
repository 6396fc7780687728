"""Learn what is usual for each label that has named steps: how long they take."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
from scipy.special import stdtrit

from stream_svp.for_trainer.model_parts import Cycle, Durations, Unit
from svp_trainer.training.grammar.segmentation import Segmentation
from svp_trainer.training.grammar.step_order import StepOrders, make_units

_FEWEST_EXAMPLES = 3
_WRONGLY_ACCUSED = 0.005  # the share of ordinary steps that fall beyond each limit
_LEAST_RATIO = 1.5  # however steady the examples, no less than this is too long or too short
_BLUR = 2  # ticks by which the parser may misplace a step's two ends
_BORROWED = 4  # examples' worth of the other steps' spread, for a step that has few
_TRIMMED_SHARE = 0.8


def learn_cycles(
    step_orders: StepOrders, segmentations: Sequence[Segmentation]
) -> tuple[Cycle, ...]:
    units = make_units(step_orders)
    lengths: dict[str | None, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for pieces, _ in (action for segmentation in segmentations for action in segmentation.actions):
        for unit, same in groupby(pieces, key=lambda piece: units[piece.unit]):
            lengths[unit.label][str(unit.step)].append(sum(piece.length for piece in same))
    return tuple(
        Cycle(
            label,
            usual_durations(lengths[label], step_order.unbounded),
            trimmed=_is_trimmed(label, segmentations, units),
        )
        for label, step_order in step_orders.items()
        if step_order.named
    )


def usual_durations(
    lengths: Mapping[str, Sequence[int]], unbounded: frozenset[str] = frozenset()
) -> dict[str, Durations]:
    """A prediction interval for each step, whose length is taken to be log-normal.

    It is wider when the examples are few, and it always holds them all.
    """
    logs = {step: np.log(ticks) for step, ticks in lengths.items()}
    squares = {step: len(values) * values.var() for step, values in logs.items()}
    pooled = sum(squares.values()) / max(sum(len(values) - 1 for values in logs.values()), 1)
    borrowed = _BORROWED * (len(logs) > 1)
    durations = {}
    for step, values in logs.items():
        if len(values) < _FEWEST_EXAMPLES:
            continue
        freedom = len(values) - 1 + borrowed
        variance = (squares[step] + borrowed * pooled) / freedom * (1 + 1 / len(values))
        reach = stdtrit(freedom, 1 - _WRONGLY_ACCUSED) * np.sqrt(variance)
        typical, ratio = np.exp(values.mean()), max(np.exp(reach), _LEAST_RATIO)
        least, most = min(lengths[step]), max(lengths[step])
        durations[step] = Durations(
            too_short=float(max(min(typical / ratio, least) - _BLUR, 0)),
            shortest_seen=float(least),
            too_long=np.inf if step in unbounded else float(max(typical * ratio, most) + _BLUR),
        )
    return durations


def _is_trimmed(label: str, segmentations: Sequence[Segmentation], units: Sequence[Unit]) -> bool:
    """Whether the recordings that show this label were cut to begin and end with it."""
    trimmed = []
    for segmentation in segmentations:
        actions = [
            pieces for pieces, _ in segmentation.actions if units[pieces[0].unit].label == label
        ]
        if actions:
            margins = actions[0][0].start, segmentation.ticks - actions[-1][-1].end
            trimmed.append(max(margins) <= _BLUR)
    return len(trimmed) >= _FEWEST_EXAMPLES and sum(trimmed) >= _TRIMMED_SHARE * len(trimmed)
