"""Decode and date the frames of a live camera, and drop some if the reader falls behind."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from stream_svp.clock import EventClock
from stream_svp.errors import SvpError
from stream_svp.frames import LONGEST_INTERVAL
from stream_svp.sources.demuxing import LONGEST_SILENCE, Packet
from stream_svp.sources.dozing import Decoded, Dozer, Watcher
from stream_svp.sources.failures import NO_VIDEO
from stream_svp.sources.freeze import FreezeDetector
from stream_svp.sources.pictures import DecodedFrame, Scalers
from stream_svp.sources.receiver import Arrival, Receiver
from stream_svp.sources.stream import Stream
from stream_svp.sources.timeline import LiveTimeline

# Seconds for which a packet has waited.
THIN_OUT_BEYOND = 1.0
SKIP_BEYOND = 3.0

_THINNED_INTERVAL = 0.2
_LONGEST_KEYFRAME_WAIT = 125.0
_IDLE_WAIT = 0.25
_LONGEST_DOZING_SILENCE = 1.5
_LEAST_STEP = 1e-3


class Pause(StrEnum):
    """Given in place of a frame. After any but the first two, parsing must start afresh."""

    WAITING = "waiting"
    DELAYED = "delayed"
    """Frames are overdue, but the server keeps its video, so they may all still come."""
    NO_FRAMES = "no_frames"
    OVERLOAD = "overload"
    FROZEN = "frozen"
    CLOCK_SET = "clock_set"
    """The system clock has stepped, so the next frame may be earlier than the last."""


@dataclass(frozen=True)
class LiveOptions:
    """What carries over from one session with a camera to the next."""

    clock: EventClock = field(default_factory=EventClock)
    freeze: FreezeDetector = field(default_factory=lambda: FreezeDetector(0))
    since: float | None = None
    """On the monotonic clock. Earlier frames have been seen already, or are not wanted."""


class LiveCamera:
    """A reader that lags is first given fewer frames, and then none until a fresh keyframe."""

    def __init__(
        self, stream: Stream, options: LiveOptions, watcher: Watcher | None = None
    ) -> None:
        self.stream = stream
        self.tally = stream.tally
        self.lag = 0.0
        """Seconds for which the latest packet was overdue when its turn came."""
        self.behind_at = -math.inf
        """When it last had frames to drop, on the monotonic clock."""
        self.on_packet: Callable[[Packet, float], None] = lambda packet, arrival: None
        """Called with every packet and its arrival time, even one that is not decoded."""
        self.is_resting = False
        """While this is set, nothing is decoded, as if the reader were far behind."""
        self._dozer = Dozer(stream, watcher)
        self._timeline = LiveTimeline(1 / stream.rate, stream.demuxer.backlog)
        self._clock, self._stepped = options.clock, options.clock.stepped
        self._since = -math.inf if options.since is None else options.since
        self._freeze = options.freeze
        self._freeze.begin_session(stream.video.codec_context.name)
        self._longest_wait = LONGEST_INTERVAL + 3 * stream.demuxer.burst
        self._scalers = Scalers()
        self._skipping = False
        self._decoded_at = self._heard_at = time.monotonic()
        self._given = self._moment = -math.inf
        self._receiver = Receiver(stream)

    def __iter__(self) -> Iterator[DecodedFrame | Pause]:
        """Yields at least four times a second, and ends only by raising `SourceError`."""
        while True:
            try:
                arrival = self._receiver.next(_IDLE_WAIT)
            except SvpError:
                yield from self.wake()
                raise
            self._clock.check()
            if self._clock.stepped != self._stepped:
                self._stepped = self._clock.stepped
                yield Pause.CLOCK_SET
            if arrival and self._must_skip(arrival):
                self.tally["shed"] += 1 + arrival.missed
                yield from self.wake()
                yield Pause.OVERLOAD
            elif arrival:
                frames = self._frames(self._dozer.decode(arrival.packet, arrival.time))
                yield next(frames, None) or self._why_none(arrival)
                yield from frames
            else:
                if time.monotonic() - self._heard_at > _LONGEST_DOZING_SILENCE:
                    yield from self.wake()
                yield self._why_none(None)

    @property
    def is_dozing(self) -> bool:
        return self._dozer.is_dozing

    def wake(self) -> Iterator[DecodedFrame | Pause]:
        """The frames that dozing has held back."""
        return self._frames(self._dozer.wake())

    def close(self) -> None:
        self._receiver.close()

    def _must_skip(self, arrival: Arrival) -> bool:
        self.on_packet(arrival.packet, arrival.time)
        self._heard_at = arrival.time
        self.lag = max(time.monotonic() - arrival.due, 0)
        if self.lag > THIN_OUT_BEYOND:
            self.behind_at = time.monotonic()
        if self.lag > SKIP_BEYOND or arrival.missed or self.is_resting:
            self._skipping = True
            self._decoded_at = arrival.time
        elif self._skipping and arrival.packet.is_keyframe and self.lag < THIN_OUT_BEYOND:
            self._skipping = False
            self._dozer.forget()
        elif self._skipping:
            self._check_patience(arrival.time)
        return self._skipping

    def _frames(self, decoded: Iterable[Decoded]) -> Iterator[DecodedFrame | Pause]:
        for frame, arrival in decoded:
            display = self.stream.display
            self._decoded_at = arrival
            self.tally["frames"] += 1
            moment = self._place(self.stream.stamp(frame), arrival)
            if moment < self._since:
                continue
            if self._freeze.is_frozen(frame, moment, display.turns):
                yield Pause.FROZEN
            elif self.lag > THIN_OUT_BEYOND and moment - self._given < _THINNED_INTERVAL:
                self.tally["shed"] += 1
            else:
                self._clock.slew(min(moment - self._given, LONGEST_INTERVAL))
                self._given = moment
                date = moment + self._clock.epoch
                yield DecodedFrame(date, frame, display, self._scalers, live=True)

    def _place(self, stamp: float | None, arrival: float) -> float:
        """When a frame was taken, on the monotonic clock."""
        if self.stream.demuxer.dated:
            self._moment = max(stamp or -math.inf, self._moment + _LEAST_STEP)
        else:
            self._moment = self._timeline.place(stamp, arrival)
        return self._moment

    def _why_none(self, arrival: Arrival | None) -> Pause:
        now = arrival.time if arrival else time.monotonic()
        self._check_patience(now)
        lost_after = self._longest_wait + self.stream.demuxer.kept
        if now - self._heard_at > lost_after + LONGEST_SILENCE:  # a read that is stuck
            raise self.stream.failure(NO_VIDEO)
        if now - self._decoded_at <= self._longest_wait:
            return Pause.WAITING
        return Pause.NO_FRAMES if now - self._decoded_at > lost_after else Pause.DELAYED

    def _check_patience(self, now: float) -> None:
        if now - self._decoded_at > _LONGEST_KEYFRAME_WAIT + self._longest_wait:
            raise self.stream.failure("it sends nothing that can be decoded")
