"""The parts of fitting a track in which presets differ, and the default's way with them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, Protocol

import numpy as np

from stream_svp.for_trainer.model_parts import (
    BACKGROUND,
    Encoder,
    Grammar,
    Objective,
    Rows,
    WeightedSum,
)
from stream_svp.numeric import Ints
from svp_trainer.training.fitting.alignment import Bounds
from svp_trainer.training.fitting.design_matrices import PooledMatrix, WindowMatrix
from svp_trainer.training.fitting.windows import scattered_windows
from svp_trainer.training.grammar.learning import Longest, learn_grammar
from svp_trainer.training.grammar.segmentation import Piece, Segmentation, equal_cuts
from svp_trainer.training.grammar.step_order import StepOrders

_MAX_SCATTERED = 100_000
_LEAST_LONGEST_STEP = 6  # ticks


class Method(Protocol):
    objective: ClassVar[Objective]

    def suited_to(self, segmentations: Sequence[Segmentation], window: float) -> "Method":
        """With the settings that depend on the training actions, and on `Choices.window`."""

    def sliding_pieces(self, segmentation: Segmentation) -> list[Piece]:
        """The pieces whose windows slide toward their neighbours."""

    def extra_windows(self, ticks: int, all_ticks: int, random: np.random.Generator) -> Ints:
        """More training windows for an example of `ticks`, in a training set of `all_ticks`."""

    def design_matrix(
        self, encoder: Encoder, rows: Sequence[Rows], windows: Sequence[Ints]
    ) -> WindowMatrix:
        """`rows` and `windows` have an entry for each example."""

    def bounds(self, step_orders: StepOrders) -> Bounds:
        """How far realignment may shrink a step."""

    def grammar(
        self, step_orders: StepOrders, segmentations: Sequence[Segmentation]
    ) -> Grammar: ...


@dataclass(frozen=True, kw_only=True)
class DefaultMethod:
    """Pooled vectors with context, and limits taken from the data. Durations are in ticks."""

    before: int
    after: int
    """The context on either side of a window."""
    longest_step: int
    longest_background: int
    """Anything longer is parsed as repeats."""
    background_share: float = math.inf
    """The most of a brief action that the parser may cover with one window of background."""
    scattered_per_tick: float = 0.5
    least_share: float = 0.5
    """Of an equal part, below which no step is shrunk."""
    cut_cost: float = 8.0
    label_order: bool = True
    """Whether to learn which label follows which."""
    objective: ClassVar[Objective] = WeightedSum()

    def suited_to(self, segmentations: Sequence[Segmentation], window: float) -> "DefaultMethod":
        """A window much longer than a brief action or step would swallow it."""
        longest = max(round(window * _brief_length(segmentations)), _LEAST_LONGEST_STEP)
        return replace(self, longest_step=min(self.longest_step, longest))

    def sliding_pieces(self, segmentation: Segmentation) -> list[Piece]:
        return [
            repeat
            for piece in segmentation.pieces()
            for repeat in repeats(
                piece, self.longest_background if piece.unit == BACKGROUND else self.longest_step
            )
        ]

    def extra_windows(self, ticks: int, all_ticks: int, random: np.random.Generator) -> Ints:
        density = min(self.scattered_per_tick, _MAX_SCATTERED / all_ticks)
        return scattered_windows(ticks, self.longest_step, round(density * ticks), random)

    def design_matrix(
        self, encoder: Encoder, rows: Sequence[Rows], windows: Sequence[Ints]
    ) -> WindowMatrix:
        content = PooledMatrix(rows, windows, self.before, self.after)
        return WindowMatrix(content, windows, length_scale=0.0)

    def bounds(self, step_orders: StepOrders) -> Bounds:
        return Bounds(least_share=self.least_share)

    def grammar(self, step_orders: StepOrders, segmentations: Sequence[Segmentation]) -> Grammar:
        background = self.background_share * _brief_length(segmentations)
        longest = Longest(self.longest_step, int(np.clip(background, 1, self.longest_background)))
        return learn_grammar(step_orders, segmentations, longest, self.cut_cost, self.label_order)


def _brief_length(segmentations: Sequence[Segmentation]) -> float:
    """Nine in ten actions last longer. One with named steps counts as those steps."""
    lengths: list[int] = []
    for pieces, named in (action for part in segmentations for action in part.actions):
        steps = [piece.length for piece in pieces]
        lengths += steps if named else [sum(steps)]
    return float(np.quantile(lengths or [1], 0.1))


def repeats(piece: Piece, longest: int) -> list[Piece]:
    """Cut a piece into the equal repeats that the parser would need to cover it."""
    cuts = equal_cuts(piece.start, piece.end, math.ceil(piece.length / longest))
    return [Piece(piece.unit, start, end) for start, end in pairwise(cuts)]
