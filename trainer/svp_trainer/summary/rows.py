"""The tables of a summary. Times are in seconds, and a figure that cannot be known is None."""

from typing import NamedTuple


class RowKey(NamedTuple):
    """What a row is about: a video, a camera or a group, in one bin of time."""

    name: str
    group: str | None
    start: float
    end: float


class BudgetRow(NamedTuple):
    place: RowKey
    label: str
    bouts: int
    """Those that begin in the bin."""
    total: float
    """Of any bout, the part that lies in the bin."""
    share: float | None
    mean_bout: float | None
    latency: float | None
    """To the first bout. For a group, the mean over the members that had one."""
    cut_short: int
    watched: float | None
    blind: float | None
    members: int
    members_with_bout: int


class CycleRow(NamedTuple):
    place: RowKey
    label: str
    cycles: int
    """The whole ones, which alone are timed."""
    mean: float | None
    median: float | None
    sd: float | None
    shortest: float | None
    longest: float | None
    start_to_start: float | None
    cut_short: int
    abandoned: int
    deviated: int | None


class StepRow(NamedTuple):
    place: RowKey
    label: str
    step: str
    done: int
    mean: float | None
    median: float | None
    sd: float | None
    shortest: float | None
    longest: float | None
    skipped: int | None = None
    out_of_order: int | None = None
    repeated: int | None = None
    too_long: int | None = None
    too_short: int | None = None


class BlindRow(NamedTuple):
    place: RowKey
    reason: str
    gaps: int
    total: float


class Summary(NamedTuple):
    budget: list[BudgetRow]
    cycles: list[CycleRow]
    steps: list[StepRow]
    blind: list[BlindRow]
