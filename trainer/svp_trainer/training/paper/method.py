"""Fit a track as the paper does."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from stream_svp.encoders import Encoder, Rows
from stream_svp.numeric import Ints
from stream_svp.paper.running_mean import RunningMean
from stream_svp.parsing.grammar import Grammar
from stream_svp.parsing.track import Objective
from svp_trainer.training.fitting.alignment import Bounds
from svp_trainer.training.fitting.design_matrices import ContentMatrix, PooledMatrix, WindowMatrix
from svp_trainer.training.grammar.segmentation import Piece, Segmentation
from svp_trainer.training.grammar.step_order import StepOrders
from svp_trainer.training.paper.chi_squared import ChiSquaredMatrix
from svp_trainer.training.paper.rules import paper_limits, published_grammar


class PaperMethod:
    """Only the windows of Eq. 1-3, with a length prior and no context."""

    objective: ClassVar[Objective] = RunningMean()

    def suited_to(self, segmentations: Sequence[Segmentation], window: float) -> "PaperMethod":
        return self

    def sliding_pieces(self, segmentation: Segmentation) -> list[Piece]:
        """A unit slides whole, however long it is."""
        return list(segmentation.pieces())

    def extra_windows(self, ticks: int, all_ticks: int, random: np.random.Generator) -> Ints:
        return np.empty((0, 2), np.int64)

    def design_matrix(
        self, encoder: Encoder, rows: Sequence[Rows], windows: Sequence[Ints]
    ) -> WindowMatrix:
        content: ContentMatrix
        if encoder.gives == "words":
            content = ChiSquaredMatrix(rows, windows, encoder.width)
        else:
            content = PooledMatrix(rows, windows, before=0, after=0)
        mean_length = np.mean(list(map(len, rows)))
        return WindowMatrix(content, windows, length_scale=float(1 / mean_length**2))

    def bounds(self, step_orders: StepOrders) -> Bounds:
        limits = paper_limits(step_orders)[-1]
        return Bounds(limits.shortest, limits.longest)

    def grammar(self, step_orders: StepOrders, segmentations: Sequence[Segmentation]) -> Grammar:
        return published_grammar(step_orders, paper_limits(step_orders))
