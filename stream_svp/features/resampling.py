"""Bring a camera of any rate, steady or not, to a model's own rate."""

import math
from typing import Generic, Protocol, TypeVar

from stream_svp.errors import InputError

MIN_RATE, MAX_RATE = 0.01, 1000.0


def check_rate(rate: float) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"a rate must be {MIN_RATE:g} to {MAX_RATE:g} a second, not {rate:g}")


class Timed(Protocol):
    @property
    def time(self) -> float: ...


_Item = TypeVar("_Item", bound=Timed)
_TOLERANCE = 1e-3  # of a sample; timestamps are rounded


class Resampler(Generic[_Item]):
    """Gives each sample, `origin + n / rate`, the frame that is nearest in time."""

    def __init__(self, rate: float, first: _Item) -> None:
        self.origin = first.time
        self.latest = first
        self._rate = rate
        self._interval = 1 / rate
        self._samples = 0

    @property
    def end(self) -> float:
        """When the latest frame stops being shown."""
        return self.latest.time + self._interval

    def push(self, frame: _Item) -> list[_Item]:
        previous, self.latest = self.latest, frame
        self._interval = frame.time - previous.time
        return self._repeat(previous, until=previous.time + self._interval / 2)

    def finish(self) -> list[_Item]:
        return self._repeat(self.latest, until=self.end)

    def _repeat(self, frame: _Item, until: float) -> list[_Item]:
        due = math.ceil((until - self.origin) * self._rate - _TOLERANCE)
        count, self._samples = due - self._samples, max(due, self._samples)
        return [frame] * count
