"""Arithmetic on stretches of time. *Spans* are rows of a start and an end, and may overlap."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from stream_svp.numeric import Doubles

SLIVER = 1e-3
"""Seconds. A shorter span is only what rounding has left."""


def as_spans(pairs: ArrayLike) -> Doubles:
    return np.asarray(pairs, dtype=float).reshape(-1, 2)


def joined(many: Iterable[Doubles]) -> Doubles:
    return np.concatenate([as_spans([]), *many])


def without(spans: Doubles, others: Doubles) -> Doubles:
    """The time in `spans` and not in `others`, as spans that are apart and in order."""
    times = np.unique(joined([spans, others]))
    kept = (_depth(spans, times) > 0) & (_depth(others, times) == 0)
    left = as_spans(times[np.diff(kept, prepend=False)])
    return as_spans(left[left[:, 1] - left[:, 0] > SLIVER])


def union(spans: Doubles) -> Doubles:
    return without(spans, as_spans([]))


def seconds_in_bins(spans: Doubles, edges: Doubles) -> Doubles:
    """Time that two spans share counts twice."""
    times = np.union1d(spans, edges)
    so_far = np.append(0, np.cumsum(_depth(spans, times[:-1]) * np.diff(times)))
    return np.diff(so_far[np.searchsorted(times, edges)])


def _depth(spans: Doubles, times: Doubles) -> Doubles:
    """How many spans are under way just after each time."""
    begun, ended = (np.searchsorted(np.sort(column), times, "right") for column in spans.T)
    return np.subtract(begun, ended, dtype=float)
