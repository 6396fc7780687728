"""Tell a moment in which every value is missing from a spell that is too long to bridge."""

import math

from stream_svp.frames import AnyFrame, VectorFrame

_LONGEST_SECONDS, _LONGEST_SAMPLES = 3.0, 3


def longest_dropout(rate: float) -> int:
    """In samples."""
    return max(_LONGEST_SAMPLES, math.ceil(_LONGEST_SECONDS * rate))


class Dropouts:
    """Holds empty samples back until it is known which kind of spell they are."""

    def __init__(self, rate: float) -> None:
        self._longest = longest_dropout(rate)
        self._held: list[AnyFrame] = []
        self._blind = True  # at first there is nothing to bridge from

    def push(self, sample: AnyFrame) -> list[AnyFrame | None]:
        """The samples that are decided, with None in place of each one of a long spell."""
        if not (isinstance(sample, VectorFrame) and sample.is_empty):
            held, self._held, self._blind = self._held, [], False
            return [*held, sample]
        self._held.append(sample)
        self._blind = self._blind or len(self._held) > self._longest
        return self.finish() if self._blind else []

    def finish(self) -> list[AnyFrame | None]:
        held, self._held = self._held, []
        return [None] * len(held) if self._blind else [*held]
