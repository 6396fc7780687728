"""Take a camera's packets as they arrive, however busy the reader is.

Left in the socket, they would be dated late, and nobody could tell how far behind the reader was.
"""

import threading
import time
from collections import deque
from typing import NamedTuple

from stream_svp.sources.demuxing import Packet
from stream_svp.sources.failures import NO_VIDEO, STOPPED
from stream_svp.sources.stream import Stream

MAX_BYTES = 64 * 2**20
MAX_PACKETS = 5000

_LONGEST_GRACE = 30.0  # seconds


class Arrival(NamedTuple):
    packet: Packet
    time: float
    """On the monotonic clock."""
    due: float
    """When a reader that keeps up has taken it. It has half a burst's length to read a burst."""
    missed: int
    """How many packets just before this one were dropped for want of room."""


class Receiver:
    """Reads the stream in a thread, which also closes it: FFmpeg crashes if another does."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._queue: deque[Arrival] = deque()
        self._bytes = 0
        self._due = 0.0
        self._stamp: float | None = None
        self._failure: Exception | None = None
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._receive, name="receiver", daemon=True)
        self._thread.start()

    def next(self, timeout: float) -> Arrival | None:
        """None if nothing came in time. After the last packet, raises why there are no more."""
        with self._changed:
            if not self._queue and not self._failure:
                self._changed.wait(timeout)
            if self._queue:
                self._bytes -= self._queue[0].packet.size
                return self._queue.popleft()
        if self._failure:
            raise self._failure
        return None

    def close(self) -> None:
        """A silent camera is left to its thread, which ends with the read's timeout."""
        self._closing.set()
        self._thread.join(0.5)

    def _arrival(self, packet: Packet, missed: int) -> Arrival:
        now, last = time.monotonic(), self._stamp
        if packet.dts is not None and self._stream.demuxer.stamped:
            self._stamp = float(packet.dts * packet.time_base)
        step = 0 if last is None or self._stamp is None else self._stamp - last
        grace = step / 2 if 0 < step <= 1 else 0
        self._due = min(max(now, self._due + grace), now + _LONGEST_GRACE)
        return Arrival(packet, now, self._due, missed)

    def _receive(self) -> None:
        failure: Exception = self._stream.failure(STOPPED)
        missed, silent = 0, True
        try:
            for packet in self._stream.packets():
                if self._closing.is_set():
                    break
                silent = silent and not packet.size
                with self._changed:
                    if self._bytes > MAX_BYTES or len(self._queue) >= MAX_PACKETS:
                        missed += 1
                        continue
                    self._queue.append(self._arrival(packet, missed))
                    self._bytes += packet.size
                    missed = 0
                    self._changed.notify()
        except Exception as error:  # raised again in the reader's thread
            failure = error
        if silent:
            failure = self._stream.failure(NO_VIDEO)
        with self._changed:
            self._failure = failure
            self._changed.notify()
        self._closing.wait()  # until then, the reader may still need the stream's parameters
        self._stream.close()
