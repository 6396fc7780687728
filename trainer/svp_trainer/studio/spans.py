"""Sets of time, as sorted lists of spans that do not touch."""

from collections.abc import Iterable

Span = tuple[float, float]


def union(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(joined[-1][1], end))
        elif start < end:
            joined.append((start, end))
    return joined


def without(spans: Iterable[Span], holes: Iterable[Span]) -> list[Span]:
    left, cuts = [], union(holes)
    for start, end in union(spans):
        for cut_start, cut_end in cuts:
            if cut_start < end and start < cut_end:
                left.append((start, cut_start))
                start = cut_end
        left.append((start, end))
    return union(left)


def shared_seconds(span: Span, spans: Iterable[Span]) -> float:
    return sum(max(min(span[1], end) - max(span[0], start), 0) for start, end in spans)
