"""Training windows, and their label distributions."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from stream_svp.numeric import Floats, Ints
from svp_trainer.grammar.segmentation import Piece, equal_cuts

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


def scattered_windows(steps: int, longest: int, count: int, random: np.random.Generator) -> Ints:
    """Windows of every length and place: the parser scores such, so the model must see them."""
    lengths = np.exp(random.uniform(0, np.log(min(longest, steps) + 1), count)).astype(np.int64)
    starts = random.integers(0, steps - lengths + 1)
    return np.column_stack([starts, starts + lengths])


def label_distributions(pieces: Sequence[Piece], windows: Ints, units: int) -> Floats:
    """The share of each window's steps that each unit owns, which is what Eq. 1-3 state."""
    owned = np.zeros((pieces[-1].end + 1, units), np.int32)
    for piece in pieces:
        owned[piece.start + 1 : piece.end + 1, piece.unit] = 1
    owned = owned.cumsum(axis=0, dtype=np.int32)
    starts, ends = windows.T
    shares: Floats = ((owned[ends] - owned[starts]) / (ends - starts)[:, None]).astype(np.float32)
    return shares


def no_longer_than(pieces: Iterable[Piece], longest: Sequence[int]) -> Iterator[Piece]:
    """Cut each piece into the equal repeats that the parser would need to cover it."""
    for unit, start, end in pieces:
        cuts = equal_cuts(start, end, math.ceil((end - start) / longest[unit]))
        yield from (Piece(unit, *cut) for cut in pairwise(cuts))
