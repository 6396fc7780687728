"""What every stage of training learns from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from stream_svp.for_trainer.measuring import END, START, Observations
from stream_svp.for_trainer.model_parts import Encoder, Rows, RowStream
from svp_trainer.annotations import Interval


@dataclass(frozen=True, eq=False)
class Example:
    """One unbroken run of ticks, and the actions in it. The rest of it is background.

    Examples of one video may overlap in time, as those of its regions do.
    """

    observations: Observations
    intervals: tuple[Interval, ...]
    """Sorted by start, on the same clock as the observations."""
    video: str
    """The name of the recording that it is from. There need be no such file."""
    group: str | None = None
    ambiguous: tuple[Interval, ...] = ()
    """Neither action nor background."""
    rows: Rows = ()
    """What an encoder made of the ticks. Empty until the example is encoded."""
    is_copy: bool = False
    """A shuffled copy teaches what steps look like, but not their order or lengths."""

    @property
    def start(self) -> float:
        return float(self.observations.times[0, START])

    @property
    def end(self) -> float:
        return float(self.observations.times[-1, END])


def encoded(examples: Iterable[Example], encoder: Encoder) -> list[Example]:
    return [replace(example, rows=all_rows(example.observations, encoder)) for example in examples]


def all_rows(ticks: Observations, encoder: Encoder) -> Rows:
    """The rows that a parser would get, one for each tick."""
    stream = RowStream(encoder)
    rows, late_rows = stream.push(ticks), stream.finish()
    return np.vstack([np.asarray(rows), np.asarray(late_rows)]) if len(late_rows) else rows


def distinct_intervals(examples: Iterable[Example]) -> list[Interval]:
    """Every labelled action once, however many examples of its video it reaches into."""
    distinct = {
        (example.video, interval.where, interval): interval
        for example in examples
        for interval in example.intervals
    }
    return list(distinct.values())
