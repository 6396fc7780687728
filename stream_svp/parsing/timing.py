"""Judge how long a cycle's steps take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from stream_svp.events import DeviationKind
from stream_svp.parsing.grammar import Durations
from stream_svp.parsing.tree import Part


@dataclass(slots=True)
class Visit:
    """The latest step, with all its pieces if it was paused."""

    unit: int
    usual: Durations
    start: int
    piece_start: int
    end: int
    earlier_ticks: int = 0
    cut: bool = False
    """Some of it may not have been seen."""
    judged: bool = False

    @property
    def ticks(self) -> int:
        return self.earlier_ticks + self.end - self.piece_start

    def resume(self, start: int) -> None:
        self.earlier_ticks, self.piece_start, self.end = self.ticks, start, start

    def judge(self, over: bool) -> DeviationKind | None:
        """Its deviation, the first time that there is one. It may go on unless it is `over`."""
        usual = self.usual
        kind: DeviationKind | None = None
        if self.judged:
            return None
        if self.earlier_ticks >= usual.shortest_seen > 0 and usual.too_long < math.inf:
            latest = self.end - self.piece_start
            if latest >= usual.shortest_seen or self.ticks > usual.too_long:
                kind = "repeated"  # done in full before a pause, and again after it
        elif self.ticks > usual.too_long:
            kind = "too_long"
        elif over and self.ticks < usual.too_short and not self.cut:
            kind = "too_short"
        self.judged = kind is not None
        return kind


def is_rest_of_step(parts: Sequence[Part], start: int, usual: Durations) -> bool:
    """Whether the part at `start` only finishes a step that one other step broke into."""
    for first, _, second in zip(parts, parts[1:], parts[2:], strict=False):
        if second.start == start and first.unit == second.unit:
            lengths = (first.end - first.start, second.end - second.start)
            return min(lengths) < usual.shortest_seen and sum(lengths) <= usual.too_long
    return False
