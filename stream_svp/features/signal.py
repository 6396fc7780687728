"""Keep a dead or mis-scaled input from the parser, which would make a confident action of it.

A short spell may be real, so doubtful ticks are held back. They are let through if the input
recovers in time. If it does not, none of them is parsed, and the whole spell is blind.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from stream_svp.errors import InputError
from stream_svp.features.observations import END, SEEN_AT, START, Blind, Observations
from stream_svp.numeric import Doubles, Floats

NO_SIGNAL = "no_signal"

_WILD = 3.0  # spans beyond the training range, as a root mean square over the values
_WILDEST = 100.0  # so that one value among thousands cannot do that alone
_WILD_SECONDS, _WILD_TICKS = 0.5, 3
_LONGEST_PATIENCE = 1000  # ticks


@dataclass(frozen=True, eq=False)
class SignalLimits:
    """What a working input looked like in training."""

    middle: Floats
    span: Floats
    """The centre and the width of each value's range."""
    least_change: float
    """From one tick to the next, in spans. It is 0 if the training data could keep quite still."""
    least_size: float
    """Of the values themselves, in spans."""
    patience: int
    """Ticks under either of those, after which the input is dead."""
    margin: int
    """Ticks before a dead spell that already hold some of it."""

    def __post_init__(self) -> None:
        if self.middle.ndim != 1 or self.middle.shape != self.span.shape or self.span.min() <= 0:
            raise InputError("the signal's limits need a middle and a span for each value")
        if not 1 <= self.margin <= self.patience <= _LONGEST_PATIENCE:
            raise InputError("the signal's patience is impossible")


def mean_size(values: Floats, span: Floats) -> Doubles:
    """For each row, in spans."""
    return np.asarray(np.abs(values / span).mean(axis=1, dtype=np.float64))


class SignalCheck:
    """For one stream."""

    def __init__(self, limits: SignalLimits, tick_seconds: float) -> None:
        self._limits = limits
        self._wild_patience = max(_WILD_TICKS, math.ceil(_WILD_SECONDS / tick_seconds))
        self._held: list[Observations] = []
        self._last: Observations | None = None
        self._dead_for = self._wild_for = self._blind_for = 0
        self.problem: str | None = None
        """What is wrong, while the input is blind."""

    def push(self, ticks: Observations) -> list[Observations | Blind]:
        follows = self._last is not None and self._last.times[-1, END] == ticks.times[0, START]
        items = [] if follows else self.finish()
        for index, (dead, wild) in enumerate(self._judge(ticks)):
            items += self._take(ticks.part(index, index + 1), dead, wild)
        self._last = ticks.part(len(ticks) - 1, len(ticks))
        return items

    def finish(self) -> list[Observations | Blind]:
        items = self._release(keep=0)
        self._dead_for = self._wild_for = self._blind_for = 0
        self._last = self.problem = None
        return items

    def _judge(self, ticks: Observations) -> list[tuple[bool, bool]]:
        limits, values = self._limits, ticks.values
        before = values[:1] if self._last is None else self._last.values
        change = mean_size(np.diff(values, axis=0, prepend=before), limits.span)
        dead = (change < limits.least_change) | (mean_size(values, limits.span) < limits.least_size)
        beyond = np.clip(np.abs(values - limits.middle) / limits.span - 0.5, 0, _WILDEST)
        wild = np.square(beyond).mean(axis=1) > _WILD**2
        return list(zip(dead.tolist(), wild.tolist(), strict=True))

    def _take(self, tick: Observations, dead: bool, wild: bool) -> list[Observations | Blind]:
        margin = self._limits.margin
        self._dead_for = self._dead_for + 1 if dead else 0
        self._wild_for = self._wild_for + 1 if wild else 0
        self._held.append(tick)
        too_wild = self._wild_for >= self._wild_patience
        if too_wild or self._dead_for >= self._limits.patience or (self.problem and (dead or wild)):
            self._blind_for = margin
            if not self.problem:
                state = (
                    "far beyond the values that it had"
                    if too_wild
                    else "stuck, or far fainter than"
                )
                self.problem = f"the input is {state} in training"
        if self._blind_for:
            self._blind_for -= 1
            held, self._held = self._held, []
            return [Blind(float(held[0].times[0, START]), float(tick.times[0, END]), NO_SIGNAL)]
        self.problem = None
        return self._release(keep=max(self._dead_for, self._wild_for) + margin)

    def _release(self, keep: int) -> list[Observations | Blind]:
        count = len(self._held) - keep
        if count <= 0:
            return []
        now = self._held[-1].times[0, SEEN_AT]
        ticks = self._held[0] if count == 1 else Observations.joined(self._held[:count])
        del self._held[:count]
        times = np.array(ticks.times)
        times[:, SEEN_AT] = now
        return [replace(ticks, times=times)]
