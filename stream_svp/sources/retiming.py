"""Give packets times that always rise. Cameras' timestamps go missing, and jump."""

from typing import NamedTuple

from stream_svp.frames import LONGEST_INTERVAL
from stream_svp.sources.demuxing import Packet

_LEAST_INTERVAL = 2e-3
_LONGEST_DELAY = 2.0


class Coded(NamedTuple):
    data: bytes
    time: float
    """When it is decoded, in seconds that always rise."""
    delay: float
    """From then until it is shown."""
    keyframe: bool


class Retimer:
    def __init__(self, interval: float, stamped: bool = True, live: bool = False) -> None:
        self.interval = interval
        """Seconds between the latest two packets."""
        self.jumped = False
        """Whether the latest timestamp was too far from the one before to be believed."""
        self._stamped = stamped
        self._by_arrival = live and not stamped
        self._time = 0.0
        self._last: float | None = None

    def __call__(self, packet: Packet, arrival: float) -> Coded:
        shown, decoded = (
            None if stamp is None or not self._stamped else float(stamp * packet.time_base)
            for stamp in (packet.pts, packet.pts if packet.dts is None else packet.dts)
        )
        stamp = arrival if self._by_arrival else decoded
        step = 0 if stamp is None or self._last is None else stamp - self._last
        if 0 < step <= LONGEST_INTERVAL:
            self.interval = max(step, _LEAST_INTERVAL)
        self.jumped = not -_LONGEST_DELAY < step <= LONGEST_INTERVAL
        self._time, self._last = self._time + self.interval, stamp
        delay = 0 if shown is None or decoded is None else shown - decoded
        delay = delay if 0 < delay < _LONGEST_DELAY else 0
        return Coded(bytes(packet), self._time, delay, packet.is_keyframe)
