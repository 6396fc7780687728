"""How long to wait before trying again."""

import random


class Backoff:
    """Doubles up to a limit, with jitter so that many clients do not return at once."""

    def __init__(self, first: float = 0.5, longest: float = 15.0) -> None:
        self._first = self._next = min(first, longest)
        self._longest = longest

    def next(self) -> float:
        delay, self._next = self._next, min(2 * self._next, self._longest)
        return delay * random.uniform(0.5, 1)

    def reset(self) -> None:
        self._next = self._first
