"""Tell a worker that is short of the processor from one that a whole core would not satisfy."""

import math
import time

from stream_svp.daemon.triage import Load
from stream_svp.sources.live import LiveCamera

# Seconds.
_WINDOW = 2.0
_OCCUPIED_FOR = 30.0  # someone who is lost for a moment is still there

_WHOLE_CORE = 0.8


class LoadMeter:
    def __init__(self) -> None:
        self._since, self._used = time.monotonic(), time.process_time()
        self._share, self._occupied_at = 0.0, -math.inf

    def read(self, camera: LiveCamera, is_occupied: bool) -> Load:
        now, used = time.monotonic(), time.process_time()
        if now - self._since > _WINDOW:
            self._share = (used - self._used) / (now - self._since)
            self._since, self._used = now, used
        if is_occupied:
            self._occupied_at = now
        is_occupied = now - self._occupied_at < _OCCUPIED_FOR
        is_behind = now - camera.behind_at < _WINDOW
        is_starved = is_behind and self._share < _WHOLE_CORE
        return Load(is_occupied, camera.is_dozing, is_behind, is_starved, self._share)
