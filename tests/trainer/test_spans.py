"""Span arithmetic gives what sets of whole seconds give."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from svp_trainer.spans import as_spans, exactly_without, seconds_within, without

TIMES = st.integers(0, 30).map(float)
SPANS = st.lists(st.tuples(TIMES, TIMES), max_size=6)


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


def test_only_the_exact_difference_keeps_a_sliver():
    spans, others = [(0.0, 1.0)], [(0.0005, 1.0)]
    assert exactly_without(spans, others) == [(0.0, 0.0005)]
    assert not len(without(as_spans(spans), as_spans(others)))
