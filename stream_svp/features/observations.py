"""What is measured at each tick, before anything fitted sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from stream_svp.numeric import Bytes, Doubles, Floats, Ints

START, END, SEEN_AT = range(3)


class Measurement(NamedTuple):
    """One tick."""

    values: Floats
    descriptors: Bytes
    """One row for each local patch; there may be none."""


class Blind(NamedTuple):
    """Time in which frames came, but could not be measured or believed."""

    start: float
    end: float
    reason: str


@dataclass(frozen=True, eq=False, slots=True)
class Observations:
    """Consecutive ticks: one from a live camera, a whole clip from the trainer's cache."""

    times: Doubles
    """For each tick: its START, its END, and the frame time (SEEN_AT) at which it was known."""
    values: Floats
    descriptors: Bytes
    offsets: Ints
    """Tick `i` owns `descriptors[offsets[i]:offsets[i + 1]]`."""

    @classmethod
    def of(cls, times: tuple[float, float, float], tick: Measurement) -> Self:
        values, descriptors = tick
        return cls(np.array([times]), values[None], descriptors, np.array([0, len(descriptors)]))

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        counts = np.concatenate([np.diff(block.offsets) for block in blocks])
        return cls(
            np.concatenate([block.times for block in blocks]),
            np.concatenate([block.values for block in blocks]),
            np.concatenate([block.descriptors for block in blocks]),
            np.cumulative_sum(counts, include_initial=True),
        )

    def __len__(self) -> int:
        return len(self.times)

    def part(self, start: int, end: int) -> "Observations":
        offsets = self.offsets[start : end + 1]
        descriptors = self.descriptors[offsets[0] : offsets[-1]]
        return Observations(
            self.times[start:end], self.values[start:end], descriptors, offsets - offsets[0]
        )
