"""Arithmetic on stretches of time. *Spans* are rows of a start and an end, and may overlap."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from stream_svp.numeric import Doubles

Span = tuple[float, float]

SLIVER = 1e-3
"""Seconds. A shorter span is only what rounding has left."""


def as_spans(pairs: ArrayLike) -> Doubles:
    return np.asarray(pairs, dtype=float).reshape(-1, 2)


def joined(many: Iterable[Doubles]) -> Doubles:
    return np.concatenate([as_spans([]), *many])


def without(spans: Doubles, others: Doubles) -> Doubles:
    """The time in `spans` and not in `others`, as spans that are apart, in order and no slivers."""
    left = _difference(spans, others)
    return as_spans(left[left[:, 1] - left[:, 0] > SLIVER])


def union(spans: Doubles) -> Doubles:
    return without(spans, as_spans([]))


def exactly_without(spans: Sequence[Span], others: Sequence[Span]) -> list[Span]:
    """As `without`, for plain pairs. Slivers stay, so that an edit can be undone exactly."""
    return [(start, end) for start, end in _difference(as_spans(spans), as_spans(others)).tolist()]


def seconds_within(span: Span, spans: Sequence[Span]) -> float:
    return float(seconds_in_bins(as_spans(spans), np.array(span))[0])


def seconds_in_bins(spans: Doubles, edges: Doubles) -> Doubles:
    """Time that two spans share counts twice."""
    times = np.union1d(spans, edges)
    so_far = np.append(0, np.cumsum(_depth(spans, times[:-1]) * np.diff(times)))
    return np.diff(so_far[np.searchsorted(times, edges)])


def _difference(spans: Doubles, others: Doubles) -> Doubles:
    """A span that ends before it starts holds no time."""
    spans, others = (rows[rows[:, 0] < rows[:, 1]] for rows in (spans, others))
    times = np.unique(joined([spans, others]))
    kept = (_depth(spans, times) > 0) & (_depth(others, times) == 0)
    return as_spans(times[np.diff(kept, prepend=False)])


def _depth(spans: Doubles, times: Doubles) -> Doubles:
    """How many spans are under way just after each time."""
    begun, ended = (np.searchsorted(np.sort(column), times, "right") for column in spans.T)
    return np.subtract(begun, ended, dtype=float)
