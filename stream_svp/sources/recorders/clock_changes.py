"""Turn the dates in files' names into Unix times, also when the clocks change.

When they go back, an hour's names come twice, and a name does not say which pass it is of. The
file's own date does, unless a copy has lost it. Then the files' lengths do: each pass is a run of
files that follow one another, from the file before that hour or up to the one after it.
"""

import logging
import math
import os
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import tzinfo
from itertools import groupby, pairwise
from typing import NamedTuple

from stream_svp.errors import InputError
from stream_svp.sources.recorders.joining import SHORTEST_HOLE
from stream_svp.sources.recorders.names import NamedFile
from stream_svp.sources.source import Source
from stream_svp.sources.stream import Stream

log = logging.getLogger(__name__)

_WRITTEN_WITHIN = 600.0  # seconds from a file's last frame


class _Placed(NamedTuple):
    """A file, as if it were of the first pass."""

    path: str
    start: float
    end: float


def unix_times(named: Sequence[NamedFile], zone: tzinfo | None) -> list[float]:
    """`named` is in the order of its dates. A `zone` of None is the computer's."""
    dates = [file.date.replace(tzinfo=file.date.tzinfo or zone) for file in named]
    times = [date.timestamp() for date in dates]
    for (file, time), (_, following) in pairwise(zip(named, times, strict=True)):
        if following < time:
            raise InputError(
                f"{file.path}: the clocks went forward, so there was no {file.date:%H:%M} that "
                f"day. If the recorder ignores daylight saving, give its zone with --time-zone, "
                f"such as Etc/GMT-1 for an hour ahead of UTC"
            )
    shifts = [date.replace(fold=1).timestamp() - date.timestamp() for date in dates]
    for shift, group in groupby(range(len(named)), shifts.__getitem__):
        if shift > 0:
            numbers = list(group)
            before, after = numbers[0] - 1, numbers[-1] + 1
            late = _second_pass(
                [_placed(named[number].path, times[number]) for number in numbers],
                shift,
                _placed(named[before].path, times[before]).end if before >= 0 else -math.inf,
                times[after] if after < len(times) else math.inf,
            )
            for number in numbers:
                times[number] += shift * (named[number].path in late)
    return times


def _second_pass(files: list[_Placed], shift: float, since: float, until: float) -> set[str]:
    """`since` is the end of the file before the hour, and `until` the start of the one after it."""
    runs, late, guessed = _runs(files), set[str](), 0
    first_until = since
    for run in runs:
        start, end = run[0].start, run[-1].end
        goes_on = _meet(first_until, start)
        is_late = not goes_on and (
            start < first_until
            or _meet(end + shift, until)
            or any(_meet(other[-1].end, start + shift) for other in runs if other is not run)
        )
        leads_on = any(_meet(end, other[0].start + shift) for other in runs)
        first_until = first_until if is_late else end
        for file in run:
            written = os.path.getmtime(file.path) - file.end
            is_dated = min(abs(written), abs(written - shift)) < _WRITTEN_WITHIN
            if written > shift / 2 if is_dated else is_late:
                late.add(file.path)
            guessed += not (is_dated or goes_on or is_late or leads_on)
    if guessed:
        log.warning(
            "the clocks went back at about %s, and nothing says in which of the two hours %d of "
            "the files began; they are dated in the first",
            files[0].path,
            guessed,
        )
    return late


def _runs(files: list[_Placed]) -> list[list[_Placed]]:
    runs: list[list[_Placed]] = []
    for file in files:
        nearest = min(runs, key=lambda run: abs(run[-1].end - file.start), default=None)
        if nearest and _meet(nearest[-1].end, file.start):
            nearest.append(file)
        else:
            runs.append([file])
    return runs


def _meet(end: float, start: float) -> bool:
    return abs(end - start) < SHORTEST_HOLE


def _placed(path: str, start: float) -> _Placed:
    """Its length is that of its packets, since a file that was cut off states none."""
    length = 0.0
    with suppress(InputError), closing(Stream(Source(path))) as stream:  # it is reported when read
        retime = stream.retimer()
        for packet in stream.packets():
            length = retime(packet, 0).time if packet.size else length
    return _Placed(path, start, start + length)
