"""Labels that overlap: by a slip of the hand, or because two things really happen at once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from svp_trainer.annotations import Clip, Interval

_SLIP_SECONDS = 0.5
_SLIP_SHARE = 0.25


def is_slip(one: Interval, other: Interval) -> bool:
    """Whether the ends of two intervals overlap no more than typed labels do."""
    shorter = min(one.duration, other.duration)
    return one.overlap(other) <= min(max(_SLIP_SECONDS, _SLIP_SHARE * shorter), shorter / 2)


def overlapping(intervals: Sequence[Interval]) -> Iterator[tuple[Interval, Interval]]:
    """The pairs that share time, among intervals sorted by start."""
    under_way: list[Interval] = []
    for interval in intervals:
        under_way = [earlier for earlier in under_way if earlier.end > interval.start]
        yield from ((earlier, interval) for earlier in under_way)
        under_way.append(interval)


def assign_tracks(clips: Sequence[Clip]) -> list[tuple[str, ...]]:
    """Share the labels among few tracks, so that those that really overlap are apart."""
    clashes = {
        frozenset((one.label, other.label))
        for clip in clips
        for one, other in overlapping(clip.intervals)
        if not is_slip(one, other)
    }
    tracks: list[tuple[str, ...]] = []
    for label in sorted({interval.label for clip in clips for interval in clip.intervals}):
        for number, track in enumerate(tracks):
            if not any(frozenset((label, other)) in clashes for other in track):
                tracks[number] = (*track, label)
                break
        else:
            tracks.append((label,))
    return tracks


def one_at_a_time(intervals: Iterable[Interval]) -> list[Interval]:
    """Make one track's intervals disjoint: slips meet halfway, and a label twice over is one."""
    tidy: list[Interval] = []
    for interval in intervals:
        if not tidy or interval.start >= tidy[-1].end:
            tidy.append(interval)
        elif interval.label == tidy[-1].label and not is_slip(tidy[-1], interval):
            tidy[-1] = replace(tidy[-1], end=max(tidy[-1].end, interval.end))
        elif interval.end > tidy[-1].end:
            middle = (max(interval.start, tidy[-1].start) + tidy[-1].end) / 2
            tidy[-1:] = [replace(tidy[-1], end=middle), replace(interval, start=middle)]
    return tidy
