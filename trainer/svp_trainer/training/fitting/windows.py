"""Training windows, and their label distributions."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from stream_svp.numeric import Floats, Ints
from svp_trainer.training.grammar.segmentation import Piece

SLIDES = 10
"""The paper's p."""


def sliding_windows(pieces: Sequence[Piece], ambiguity: float = 1.0) -> Ints:
    """Eq. 1-3: each unit where it is, and slid `p - 1` times toward each neighbour.

    `ambiguity` is the paper's lambda. Rows are `(start, end)`.
    """
    windows = [(piece.start, piece.end) for piece in pieces]
    for left, right in pairwise(pieces):
        for slide in range(1, SLIDES):
            shift = round(slide * ambiguity * min(left.length, right.length) / SLIDES)
            windows.append((left.start + shift, left.end + shift))
            windows.append((right.start - shift, right.end - shift))
    return np.array(windows, np.int64)


def scattered_windows(ticks: int, longest: int, count: int, random: np.random.Generator) -> Ints:
    """Windows of every length and place: the parser scores such, so the model must see them."""
    lengths = np.exp(random.uniform(0, np.log(min(longest, ticks) + 1), count)).astype(np.int64)
    starts = random.integers(0, ticks - lengths + 1)
    return np.column_stack([starts, starts + lengths])


def label_distributions(pieces: Sequence[Piece], windows: Ints, units: int) -> Floats:
    """The share of each window's ticks that each unit covers, which is what Eq. 1-3 state."""
    covered = np.zeros((pieces[-1].end + 1, units), np.int32)
    for piece in pieces:
        covered[piece.start + 1 : piece.end + 1, piece.unit] = 1
    covered = covered.cumsum(axis=0, dtype=np.int32)
    starts, ends = windows.T
    shares: Floats = ((covered[ends] - covered[starts]) / (ends - starts)[:, None]).astype(
        np.float32
    )
    return shares
