"""Labels that overlap: by a slip of the hand, or because two things really happen at once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from svp_trainer.annotations import Interval

_SLIP_SECONDS = 0.5
_SLIP_SHARE = 0.25


def is_slip(one: Interval, other: Interval) -> bool:
    """Whether two intervals overlap so little that imprecise times explain it."""
    shorter = min(one.duration, other.duration)
    return one.overlap(other) <= min(max(_SLIP_SECONDS, _SLIP_SHARE * shorter), shorter / 2)


def overlapping(intervals: Sequence[Interval]) -> Iterator[tuple[Interval, Interval]]:
    """The pairs that share time, among intervals sorted by start."""
    under_way: list[Interval] = []
    for interval in intervals:
        under_way = [earlier for earlier in under_way if earlier.end > interval.start]
        yield from ((earlier, interval) for earlier in under_way)
        under_way.append(interval)


def assign_tracks(timelines: Sequence[Sequence[Interval]]) -> list[tuple[str, ...]]:
    """Put the labels on few tracks, such that labels that really overlap never share one."""
    clashes = {
        frozenset((one.label, other.label))
        for intervals in timelines
        for one, other in overlapping(intervals)
        if not is_slip(one, other)
    }
    tracks: list[tuple[str, ...]] = []
    for label in sorted({interval.label for intervals in timelines for interval in intervals}):
        for number, track in enumerate(tracks):
            if not any(frozenset((label, other)) in clashes for other in track):
                tracks[number] = (*track, label)
                break
        else:
            tracks.append((label,))
    return tracks


def one_at_a_time(intervals: Iterable[Interval]) -> list[Interval]:
    """Remove the overlaps from one track's intervals, which are sorted by start.

    A slight overlap is split in the middle. Intervals of one label that overlap more are joined.
    """
    disjoint: list[Interval] = []
    for interval in intervals:
        if not disjoint or interval.start >= disjoint[-1].end:
            disjoint.append(interval)
        elif interval.label == disjoint[-1].label and not is_slip(disjoint[-1], interval):
            disjoint[-1] = replace(disjoint[-1], end=max(disjoint[-1].end, interval.end))
        elif interval.end > disjoint[-1].end:
            middle = (max(interval.start, disjoint[-1].start) + disjoint[-1].end) / 2
            disjoint[-1:] = [replace(disjoint[-1], end=middle), replace(interval, start=middle)]
    return disjoint
