"""Arithmetic on stretches of time. *Spans* are rows of a start and an end, and may overlap."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stream_svp.numeric import Doubles, Ints

Span = tuple[float, float]

SLIVER = 1e-3
"""Seconds. A shorter span is only what rounding has left."""

_PAIRS_AT_ONCE = 1_000_000  # if every span overlaps every other, all would not fit in memory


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


def overlaps_any(spans: Doubles, others: Doubles) -> NDArray[np.bool_]:
    """For each span, whether it shares time with one of the others, or is a moment inside one."""
    begun = np.searchsorted(np.sort(others[:, 0]), spans[:, 1])
    return begun > np.searchsorted(np.sort(others[:, 1]), spans[:, 0], "right")


def overlapping(spans: Doubles, others: Doubles) -> Iterator[tuple[Ints, Ints]]:
    """The rows of every such pair, in the order of `spans`, and in batches of whole spans."""
    order = np.argsort(others[:, 0], kind="stable")
    starts, ends = others[order].T
    first = np.searchsorted(np.maximum.accumulate(ends), spans[:, 0], "right")
    counts = np.maximum(np.searchsorted(starts, spans[:, 1]) - first, 0)
    cuts = np.flatnonzero(np.diff(np.cumsum(counts) // _PAIRS_AT_ONCE)) + 1
    for batch in np.split(np.arange(len(spans)), cuts):
        rows = np.repeat(batch, counts[batch])
        places = first[rows] + np.arange(len(rows)) - np.searchsorted(rows, rows)
        shares_time = ends[places] > spans[rows, 0]
        yield rows[shares_time], order[places[shares_time]]


def paired_in_turn(batches: Iterable[tuple[Ints, Ints]]) -> dict[int, int]:
    """Take each of these pairs of rows, unless either has been taken."""
    pairs: dict[int, int] = {}
    taken = set()
    for rows, other_rows in batches:
        for row, other in zip(rows.tolist(), other_rows.tolist(), strict=True):
            if row not in pairs and other not in taken:
                pairs[row] = other
                taken.add(other)
    return pairs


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
