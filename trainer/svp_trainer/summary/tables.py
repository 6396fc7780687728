"""Count and time the bouts of timelines, bin by bin.

Time is split at a bin's edges, so the bins add up to the whole. A bout is never split: it is
counted and timed, with its steps and deviations, in the bin where it begins.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Literal, TypeVar

import numpy as np

from stream_svp.errors import InputError
from stream_svp.numeric import Doubles
from svp_trainer.spans import joined, seconds_in_bins
from svp_trainer.summary.bins import Bins
from svp_trainer.summary.rows import (
    BlindRow,
    BudgetRow,
    CycleRow,
    RowKey,
    StepRow,
    Summary,
)
from svp_trainer.summary.timeline import (
    DEVIATION_KINDS,
    BoutEnding,
    Bouts,
    Timeline,
    cycle_labels,
    natural_order,
    step_names,
)

MAX_ROWS = 500_000
NO_GROUP = "(no group)"

By = Literal["source", "group", "all"]
_Row = TypeVar("_Row", BudgetRow, CycleRow, StepRow, BlindRow)
_Spread = tuple[float | None, float | None, float | None, float | None, float | None]


def tabulate(timelines: Sequence[Timeline], bins: Bins | None = None, by: By = "source") -> Summary:
    bins = bins or Bins()
    edges = bins.edges(timelines)
    pools = [
        pool
        for name, members in _members(timelines, by).items()
        if (pool := _Pool(name, members, edges, bins.seconds is None, by)).places
    ]
    if sum(pool.row_count for pool in pools) > MAX_ROWS:
        raise InputError(
            f"the summary would have over {MAX_ROWS:,} rows, the limit; make the bins longer, or "
            f"choose with --only, --label, --from and --to"
        )
    summary, timed = Summary([], [], [], []), cycle_labels(timelines)
    for pool in pools:
        cycles = [label for label in pool.labels if label in timed]
        summary.budget.extend(_by_time(row for label in pool.labels for row in pool.budget(label)))
        summary.cycles.extend(_by_time(row for label in cycles for row in pool.cycles(label)))
        summary.steps.extend(_by_time(row for label in cycles for row in pool.steps(label)))
        summary.blind.extend(_by_time(pool.blind()))
    return summary


def _members(timelines: Sequence[Timeline], by: By) -> dict[str, list[Timeline]]:
    if by == "source":
        return {timeline.name: [timeline] for timeline in timelines}
    if by == "all":
        return {"all": list(timelines)}
    groups = defaultdict(list)
    for timeline in timelines:
        groups[timeline.group or NO_GROUP].append(timeline)
    if list(groups) == [NO_GROUP]:
        raise InputError("nothing has a group; give each one with --group NAME=PATTERN")
    return {name: groups[name] for name in sorted(groups, key=natural_order)}


class _Pool:
    """The timelines that share rows: one alone, or a group's."""

    def __init__(
        self, name: str, members: list[Timeline], edges: Doubles, is_one_bin: bool, by: By
    ) -> None:
        start, end = min(line.start for line in members), max(line.end for line in members)
        low = max(int(np.searchsorted(edges, start, "right")) - 1, 0)
        edges = edges[low : max(int(np.searchsorted(edges, end)), low + 1) + 1]
        self._edges = edges.clip(start, end) if is_one_bin else edges
        self._members = members
        group = members[0].group if by == "source" else None
        # A video of unknown length in which nothing happens still needs its rows of zeros.
        is_outside = len(edges) < 2 or (end <= edges[0] and start < end) or start >= edges[-1] > 0
        bins = [] if is_outside else pairwise(self._edges.tolist())
        self.places = [RowKey(name, group, begins, ends) for begins, ends in bins]
        self.labels = sorted({label for line in members for label in line.bouts}, key=natural_order)

    @property
    def row_count(self) -> int:
        steps = (step_names(bouts for _, bouts in self._having(label)) for label in self.labels)
        return len(self.places) * sum(1 + len(names) for names in steps)

    def budget(self, label: str) -> Iterator[BudgetRow]:
        having = self._having(label)
        lines, many = [line for line, _ in having], [bouts for _, bouts in having]
        totals = self._seconds(bouts.spans for bouts in many)
        lengths = self._binned((bouts.starts, bouts.lengths) for bouts in many)
        cut_short = self._endings(many, BoutEnding.CUT_SHORT)
        firsts = [(line, self._first_starts(bouts)) for line, bouts in having]
        with_bout = self._counts(starts for _, starts in firsts)
        latencies = self._binned(self._latencies(line, starts) for line, starts in firsts)
        watched = self._seconds(line.watched for line in lines if line.watched is not None)
        blind = self._seconds(spans for line in lines for spans in line.blind.values())
        knows_watched = all(line.watched is not None for line in lines)
        knows_blind = all(line.watched is not None or line.blind for line in lines)
        for index, place in enumerate(self.places):
            yield BudgetRow(
                place,
                label,
                bouts=len(lengths[index]),
                total=totals[index],
                share=totals[index] / watched[index] if knows_watched and watched[index] else None,
                mean_bout=_mean(lengths[index]),
                latency=_mean(latencies[index]),
                cut_short=cut_short[index],
                watched=watched[index] if knows_watched else None,
                blind=blind[index] if knows_blind else None,
                members=sum(_may_cover(line, place) for line in lines),
                members_with_bout=with_bout[index],
            )

    def cycles(self, label: str) -> Iterator[CycleRow]:
        having = self._having(label)
        many = [bouts for _, bouts in having]
        whole = [(bouts, bouts.endings == BoutEnding.WHOLE) for bouts in many]
        lengths = self._binned((bouts.starts[kept], bouts.lengths[kept]) for bouts, kept in whole)
        intervals = self._binned(_start_to_start(line, bouts) for line, bouts in having)
        cut_short, abandoned = (
            self._endings(many, e) for e in (BoutEnding.CUT_SHORT, BoutEnding.ABANDONED)
        )
        deviated = self._counts(bouts.starts[bouts.deviated] for bouts in many)
        is_judged = any(bouts.deviations is not None for bouts in many)
        for index, place in enumerate(self.places):
            yield CycleRow(
                place,
                label,
                len(lengths[index]),
                *_spread(lengths[index]),
                start_to_start=_spread(intervals[index])[1],
                cut_short=cut_short[index],
                abandoned=abandoned[index],
                deviated=deviated[index] if is_judged else None,
            )

    def steps(self, label: str) -> Iterator[StepRow]:
        many = [bouts for _, bouts in self._having(label)]
        is_judged = any(bouts.deviations is not None for bouts in many)
        for step in step_names(many):
            having = [bouts for bouts in many if step in bouts.step_names]
            lengths = self._binned(_step_lengths(bouts, step) for bouts in having)
            deviations = {
                kind: self._counts(_deviating(bouts, step, kind) for bouts in having)
                for kind in (DEVIATION_KINDS if is_judged else ())
            }
            for index, place in enumerate(self.places):
                counts = {kind: by_bin[index] for kind, by_bin in deviations.items()}
                times = lengths[index]
                yield StepRow(place, label, step, len(times), *_spread(times), **counts)

    def blind(self) -> Iterator[BlindRow]:
        for reason in sorted({reason for line in self._members for reason in line.blind}):
            spans = joined(line.blind[reason] for line in self._members if reason in line.blind)
            rows = zip(
                self.places, self._counts([spans[:, 0]]), self._seconds([spans]), strict=True
            )
            yield from (
                BlindRow(place, reason, gaps, total) for place, gaps, total in rows if total
            )

    def _having(self, label: str) -> list[tuple[Timeline, Bouts]]:
        return [(line, line.bouts[label]) for line in self._members if label in line.bouts]

    def _seconds(self, many: Iterable[Doubles]) -> list[float]:
        return list(seconds_in_bins(joined(many), self._edges).round(6).tolist())

    def _binned(self, pairs: Iterable[tuple[Doubles, Doubles]]) -> list[Doubles]:
        """From pairs of times and values, the values whose times are in each bin."""
        times, values = np.concatenate([np.empty((2, 0)), *map(np.array, pairs)], axis=1)
        order = np.argsort(times)
        return np.split(values[order], np.searchsorted(times[order], self._edges))[1:-1]

    def _counts(self, many: Iterable[Doubles]) -> list[int]:
        times = np.sort(np.concatenate([np.empty(0), *many]))
        return list(np.diff(np.searchsorted(times, self._edges)).tolist())

    def _endings(self, many: Iterable[Bouts], ending: BoutEnding) -> list[int]:
        return self._counts(bouts.starts[bouts.endings == ending] for bouts in many)

    def _first_starts(self, bouts: Bouts) -> Doubles:
        """The start of the first bout in each bin that has one."""
        starts = np.sort(bouts.starts)
        places = np.searchsorted(starts, self._edges)
        return starts[places[:-1][np.diff(places) > 0]]

    def _latencies(self, line: Timeline, firsts: Doubles) -> tuple[Doubles, Doubles]:
        if line.live and line.watched is None:  # nothing says when watching began
            firsts = firsts[firsts > line.start]
        bin_starts = self._edges[np.searchsorted(self._edges, firsts, "right") - 1]
        return firsts, firsts - np.maximum(bin_starts, line.start)


def _may_cover(line: Timeline, place: RowKey) -> bool:
    return line.watched is None or (line.start < place.end and line.end > place.start)


def _start_to_start(line: Timeline, bouts: Bouts) -> tuple[Doubles, Doubles]:
    """From each start to the next, unless blind time lies between, which may hide a cycle."""
    starts = np.sort(bouts.starts)
    if len(starts) < 2:
        return np.empty(0), np.empty(0)
    blind = joined(line.blind.values())
    is_seen = (seconds_in_bins(blind, starts) == 0) & ~np.isin(starts[:-1], blind[:, 1])
    return starts[:-1][is_seen], np.diff(starts)[is_seen]


def _step_lengths(bouts: Bouts, step: str) -> tuple[Doubles, Doubles]:
    """A cycle that was cut short may have lost part of a step, so it gives none."""
    rows = bouts.steps[bouts.steps["step"] == bouts.step_names.index(step)]
    rows = rows[bouts.endings[rows["bout"]] != BoutEnding.CUT_SHORT]
    return bouts.starts[rows["bout"]], rows["seconds"]


def _deviating(bouts: Bouts, step: str, kind: str) -> Doubles:
    if (rows := bouts.deviations) is None:
        return np.empty(0)
    rows = rows[rows["step"] == bouts.step_names.index(step)]
    rows = rows[rows["kind"] == DEVIATION_KINDS.index(kind)]
    return np.asarray(bouts.starts[rows["bout"]])


def _mean(values: Doubles) -> float | None:
    return float(values.mean()) if len(values) else None


def _spread(values: Doubles) -> _Spread:
    """The mean, the median, the sample standard deviation, the least and the most."""
    if not len(values):
        return None, None, None, None, None
    sd = float(values.std(ddof=1)) if len(values) > 1 else None
    return _mean(values), float(np.median(values)), sd, float(values.min()), float(values.max())


def _by_time(rows: Iterable[_Row]) -> list[_Row]:
    return sorted(rows, key=lambda row: row.place.start)
