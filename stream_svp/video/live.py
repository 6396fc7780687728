"""Read a live camera, keeping up with it whatever that costs."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from stream_svp.frames import LONGEST_INTERVAL
from stream_svp.video.freeze import FreezeDetector
from stream_svp.video.pictures import DecodedFrame, Scalers
from stream_svp.video.receiver import Arrival, Receiver
from stream_svp.video.stream import Packet, Stream
from stream_svp.video.timeline import LiveTimeline

# Seconds for which a packet has waited.
THIN_OUT_BEYOND = 1.0
SKIP_BEYOND = 3.0

_THINNED_INTERVAL = 0.2
_LONGEST_KEYFRAME_WAIT = 130.0
_IDLE_TICK = 0.25


class Pause(StrEnum):
    """Given in place of a frame. All but `WAITING` mean that the camera is not being seen."""

    WAITING = "waiting"
    NO_FRAMES = "no_frames"
    OVERLOAD = "overload"
    FROZEN = "frozen"


@dataclass(frozen=True)
class LiveOptions:
    not_before: float = -math.inf
    """Unix time that has been reported already."""
    frozen_after: float = 0.0
    """Seconds of one picture after which the camera counts as frozen; 0 for never."""


class LiveCamera:
    """A reader that lags is first given fewer frames, and then none until a fresh keyframe."""

    def __init__(self, stream: Stream, options: LiveOptions) -> None:
        self.stream = stream
        self.tally = stream.tally
        self.lag = 0.0
        """Seconds between the latest packet's arrival and its turn."""
        self.timeline = LiveTimeline(1 / stream.rate, options.not_before)
        self.on_packet: Callable[[Packet, float], None] = lambda packet, arrival: None
        """Hears of each packet, decoded or not."""
        self._freeze = FreezeDetector(options.frozen_after)
        self._scalers = Scalers()
        self._skipping = False
        self._decoded_at = time.monotonic()
        self._given = -math.inf
        self._receiver = Receiver(stream)

    def __iter__(self) -> Iterator[DecodedFrame | Pause]:
        """Yields at least four times a second, and ends only by raising `SourceError`."""
        while True:
            arrival = self._receiver.next(_IDLE_TICK)
            if arrival and self._must_skip(arrival):
                self.tally["shed"] += 1 + arrival.missed
                yield Pause.OVERLOAD
            else:
                yield from (arrival and self._frames(arrival)) or [self._why_none(arrival)]

    def close(self) -> None:
        self._receiver.close()

    def _must_skip(self, arrival: Arrival) -> bool:
        self.on_packet(arrival.packet, arrival.time)
        self.lag = time.monotonic() - arrival.time
        if self.lag > SKIP_BEYOND or arrival.missed:
            self._skipping = True
            self._decoded_at = arrival.time
        elif self._skipping and arrival.packet.is_keyframe and self.lag < THIN_OUT_BEYOND:
            self._skipping = False
            self.stream.forget_frames()
        elif self._skipping:
            self._check_patience(arrival.time)
        return self._skipping

    def _frames(self, arrival: Arrival) -> list[DecodedFrame | Pause]:
        items: list[DecodedFrame | Pause] = []
        for frame in self.stream.decode(arrival.packet):
            self._decoded_at = arrival.time
            self.tally["frames"] += 1
            epoch = time.time() - time.monotonic()
            moment = self.timeline.place(self.stream.stamp(frame), arrival.time, epoch)
            if self._freeze.is_frozen(frame, moment):
                items.append(Pause.FROZEN)
            elif self.lag > THIN_OUT_BEYOND and moment - self._given < _THINNED_INTERVAL:
                self.tally["shed"] += 1
            else:
                self._given = moment
                items.append(DecodedFrame(moment, frame, self._scalers, live=True))
        return items

    def _why_none(self, arrival: Arrival | None) -> Pause:
        now = arrival.time if arrival else time.monotonic()
        self._check_patience(now)
        return Pause.NO_FRAMES if now - self._decoded_at > LONGEST_INTERVAL else Pause.WAITING

    def _check_patience(self, now: float) -> None:
        if now - self._decoded_at > _LONGEST_KEYFRAME_WAIT:
            raise self.stream.failure("it sends nothing that can be decoded")
