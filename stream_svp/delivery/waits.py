"""How long events have been waiting, without a time for each of a million."""

import time
from collections import deque
from collections.abc import Iterable

from stream_svp.delivery.camera_state import CameraState

_FINEST = 1.0  # seconds
_COARSENESS = 0.01  # of the longest wait


class Waits:
    """Events that come close together share a mark: the first one's time, the last one's `seq`."""

    def __init__(self, states: Iterable[CameraState]) -> None:
        """Events of an earlier run count from now."""
        self._marks = {state.camera: deque([(time.monotonic(), state.seq)]) for state in states}

    def note_added(self, state: CameraState) -> None:
        marks, now = self._waiting(state), time.monotonic()
        if marks and now - marks[-1][0] < max(_FINEST, _COARSENESS * (now - marks[0][0])):
            now = marks.pop()[0]
        marks.append((now, state.seq))

    def longest(self, states: Iterable[CameraState]) -> float:
        now = time.monotonic()
        return now - min(
            (marks[0][0] for marks in map(self._waiting, states) if marks), default=now
        )

    def _waiting(self, state: CameraState) -> deque[tuple[float, int]]:
        marks = self._marks.setdefault(state.camera, deque())
        while marks and marks[0][1] <= state.removed:
            marks.popleft()
        return marks
