"""The computer's two clocks, and event times that follow them while the date may be set."""

import time
from concurrent.futures import Future, wait
from typing import Any

EARLIEST_TRUE_TIME = 1_735_689_600.0
"""The start of 2025. This program is younger, so a clock that says less is certainly wrong."""

_MAX_SLEW = 0.005
_LARGEST_CORRECTION = 2.0  # seconds


class Clock:
    """The daemon reads the time only through one of these, so that a test can give it another."""

    def monotonic(self) -> float:
        return time.monotonic()

    def time(self) -> float:
        return time.time()

    def wait(self, future: Future[Any], seconds: float) -> None:
        """Until it is done, or for so long."""
        wait([future], seconds)

    def epoch(self) -> float:
        """The Unix time at which the monotonic clock read zero."""
        while True:
            before, now, after = self.monotonic(), self.time(), self.monotonic()
            if after - before < 0.01:  # or this process was paused between the readings
                return now - after


SYSTEM = Clock()


class EventClock:
    """Follows a small correction of the system clock slowly, and a large step at once."""

    def __init__(
        self, system: Clock = SYSTEM, largest_correction: float = _LARGEST_CORRECTION
    ) -> None:
        self.system = system
        self.epoch = system.epoch()
        """Add this to a monotonic time to get Unix time."""
        self.error = 0.0
        """Seconds by which the times given are still ahead of the system clock."""
        self.stepped = 0.0
        """The sum of all steps so far, in seconds."""
        self._largest_correction = largest_correction

    def now(self) -> float:
        return self.system.monotonic() + self.epoch

    def check(self) -> None:
        """Read the system clock, and follow it if it has stepped."""
        self.error = self.epoch - self.system.epoch()
        if abs(self.error) > self._largest_correction:
            self._shift(-self.error, is_step=True)

    def slew(self, seconds: float) -> None:
        """Close on the system clock, by so little that `seconds` of video keep their length."""
        limit = _MAX_SLEW * seconds
        self._shift(min(max(-self.error, -limit), limit), is_step=False)

    def _shift(self, seconds: float, is_step: bool) -> None:
        self.epoch += seconds
        self.error += seconds
        self.stepped += seconds if is_step else 0
