"""Span arithmetic gives what sets of whole seconds give."""

from itertools import pairwise
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from svp_trainer.spans import (
    as_spans,
    exactly_without,
    overlapping,
    overlaps_any,
    seconds_within,
    without,
)

TIMES = st.integers(0, 30).map(float)
SPANS = st.lists(st.tuples(TIMES, TIMES), max_size=6)
FORWARD = st.lists(st.lists(TIMES, min_size=2, max_size=2, unique=True).map(sorted), max_size=8)


def seconds(spans):
    return {second for start, end in spans for second in range(int(start), int(end))}


@given(SPANS, SPANS)
def test_what_is_left_is_apart_and_in_order(spans, others):
    left = exactly_without(spans, others)
    assert seconds(left) == seconds(spans) - seconds(others)
    assert all(one < other for one, other in pairwise(time for span in left for time in span))
    assert without(as_spans(spans), as_spans(others)).tolist() == list(map(list, left))


@given(st.tuples(TIMES, TIMES).map(sorted), SPANS)
def test_the_seconds_within_a_span(span, spans):
    apart = exactly_without(spans, [])
    assert seconds_within(span, apart) == len(seconds([span]) & seconds(spans))


@given(FORWARD, FORWARD, st.integers(1, 20))
def test_the_pairs_that_overlap_in_batches_of_any_size(spans, others, size):
    expected = [
        (row, other_row)
        for row, span in enumerate(spans)
        for other_row, other in enumerate(others)
        if seconds([span]) & seconds([other])
    ]
    spans, others = as_spans(spans), as_spans(others)
    with patch("svp_trainer.spans._PAIRS_AT_ONCE", size):
        batches = [sorted(zip(*batch, strict=True)) for batch in overlapping(spans, others)]
    assert [pair for batch in batches for pair in batch] == expected
    assert {*overlaps_any(spans, others).nonzero()[0]} == {row for row, _ in expected}


def test_only_the_exact_difference_keeps_a_sliver():
    spans, others = [(0.0, 1.0)], [(0.0005, 1.0)]
    assert exactly_without(spans, others) == [(0.0, 0.0005)]
    assert not len(without(as_spans(spans), as_spans(others)))
