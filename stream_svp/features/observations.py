"""What is measured at each tick, before anything fitted sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from stream_svp.frames import Box
from stream_svp.numeric import Bytes, Doubles, Floats, Ints

START, END, SEEN_AT = range(3)


class Measurement(NamedTuple):
    """One tick."""

    values: Floats
    descriptors: Bytes
    """One row for each local patch; there may be none."""


class ActorTicks(NamedTuple):
    """The latest ticks of one actor: one, or for a newcomer all since they were first noticed."""

    actor: int
    values: Floats
    boxes: Floats


class Census(NamedTuple):
    """One tick of a model that follows actors."""

    present: list[ActorTicks]
    left: list[int]
    crowded: bool
    """Whether someone is not being followed, because too many are."""
    expected: tuple[int, ...] = ()
    """Actors from before a gap, who have been neither found again nor seen to be gone."""
    can_look: bool = True
    """Whether second looks are being taken."""


class Roll(NamedTuple):
    """Who was in view, so that a later extractor can look for them and keep their numbers."""

    boxes: Mapping[int, Box]
    last_number: int
    """No actor has had a higher one."""


class Watched(NamedTuple):
    """Time in which actors were looked for, whether or not there were any."""

    start: float
    end: float
    crowded: bool = False
    expected: tuple[int, ...] = ()
    can_look: bool = True
    """These three are the `Census`'s."""


class Left(NamedTuple):
    actor: int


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
    actor: int | None = None
    """None for the whole scene."""
    boxes: Floats | None = None
    """Where an actor is at each tick, from 0 to 1 over the whole picture."""

    @classmethod
    def of(cls, times: tuple[float, float, float], tick: Measurement) -> Self:
        values, descriptors = tick
        return cls(np.array([times]), values[None], descriptors, np.array([0, len(descriptors)]))

    @classmethod
    def of_values(
        cls, times: Doubles, values: Floats, actor: int | None = None, boxes: Floats | None = None
    ) -> Self:
        """Ticks that have no descriptors."""
        no_descriptors, offsets = np.zeros((0, 0), np.uint8), np.zeros(len(times) + 1, np.int64)
        return cls(times, values, no_descriptors, offsets, actor, boxes)

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        boxes = [block.boxes for block in blocks if block.boxes is not None]
        counts = np.concatenate([np.diff(block.offsets) for block in blocks])
        return cls(
            np.concatenate([block.times for block in blocks]),
            np.concatenate([block.values for block in blocks]),
            np.concatenate([block.descriptors for block in blocks]),
            np.cumulative_sum(counts, include_initial=True),
            blocks[0].actor,
            np.concatenate(boxes) if boxes else None,
        )

    def __len__(self) -> int:
        return len(self.times)

    def part(self, start: int, end: int) -> "Observations":
        offsets = self.offsets[start : end + 1]
        descriptors = self.descriptors[offsets[0] : offsets[-1]]
        return Observations(
            self.times[start:end],
            self.values[start:end],
            descriptors,
            offsets - offsets[0],
            self.actor,
            None if self.boxes is None else self.boxes[start:end],
        )


Measured = Observations | Blind | Watched | Left
"""What an `Observer` gives a parser."""
