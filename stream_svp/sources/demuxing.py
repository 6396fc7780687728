"""Take video packets out of a file or a connection."""

import math
import time
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from typing import Any, Protocol, TypeAlias, cast

import av
from av.container import InputContainer

from stream_svp.sources.failures import NO_VIDEO, READ_ERRORS
from stream_svp.sources.source import Source
from stream_svp.sources.timeline import Backlog

Packet: TypeAlias = "av.Packet[av.VideoStream]"

LONGEST_SILENCE = 20.0
"""Seconds for which a session may send no video, whatever else it sends."""

TIME_BASE = Fraction(1, 90_000)

LIVE_OPTIONS = {
    "allowed_media_types": "video",
    # Frames that wait while FFmpeg studies the stream would be dated late.
    "fpsprobesize": "0",
    "analyzeduration": "500000",
}

# PyAV 18 refuses a file whose title is not UTF-8, unless told not to. PyAV 19 has no such option.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}

# One set of options serves every protocol. PyAV 19 would warn of those that do not apply.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)

# Seconds.
_SETTLED_AFTER = 0.5
_LONGEST_BACKLOG = 60.0
_LEAST_BURST = 1.5  # less is what FFmpeg held while it studied the stream
_LONGEST_BURST = 10.0
_MAX_BACKLOG_BYTES = 32 * 2**20


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Pipe:
    """Hands FFmpeg the bytes of a connection that Python holds.

    An exception cannot pass cleanly through FFmpeg, so it is kept here and ends the bytes.
    """

    def __init__(self, connection: Readable, source: Source) -> None:
        self.deadline = time.monotonic() + LONGEST_SILENCE
        self._connection = connection
        self._source = source
        self._error: Exception | None = None

    def read(self, size: int) -> bytes:
        try:
            if time.monotonic() > self.deadline:
                raise self._source.failure(NO_VIDEO)
            return b"" if self._error else self._connection.read(size)
        except READ_ERRORS as error:
            self._error = error
            return b""

    def check(self) -> None:
        if self._error:
            raise self._error


def open_container(file: Any, **options: Any) -> InputContainer:
    try:
        return cast(InputContainer, av.open(file, "r", **(options | _ANY_METADATA)))
    except av.FFmpegError:
        if isinstance(file, Pipe):
            file.check()
        raise


def new_packet(data: bytes, decoded_at: float, shown_at: float, keyframe: bool) -> Packet:
    packet = cast(Packet, av.Packet(data))
    packet.time_base, packet.is_keyframe = TIME_BASE, keyframe
    packet.dts, packet.pts = round(decoded_at / TIME_BASE), round(shown_at / TIME_BASE)
    return packet


def video_in(container: InputContainer, source: Source) -> av.VideoStream:
    video = container.streams.best("video")
    if not isinstance(video, av.VideoStream) or video.codec_context is None:
        raise source.failure("it has no video that can be decoded")
    return video


class Demuxer:
    """The video in one container. Subclasses go on to further snapshots or segments."""

    dated = False
    """Whether timestamps are already times on this computer's monotonic clock."""

    def __init__(
        self, source: Source, file: Any, resources: ExitStack, live: bool, **options: Any
    ) -> None:
        self.source = source
        self.live = live
        self.container = resources.enter_context(open_container(file, **options))
        self.video = video_in(self.container, source)
        flags = av.format.Flags(self.container.format.flags)
        made_up = live and self.container.format.name.endswith("_pipe")  # FFmpeg counts at 25 fps
        self.stamped = av.format.Flags.no_timestamps not in flags and not made_up
        self.clock_resets = av.format.Flags.ts_discont in flags
        self.burst = 0.0
        """Seconds of video that a live source may hold back, and then send at once."""
        self.kept = 0.0
        """Seconds of video that the server keeps, so that an outage of that length loses none."""
        self.backlog = Backlog()
        self._pipe = file if isinstance(file, Pipe) else None
        self._incoming = self._demux()
        self._read_ahead: deque[Packet] = deque()
        self._error: Exception | None = None

    def packets(self) -> Iterator[Packet]:
        """The last is empty, and flushes the decoder."""
        while self._read_ahead:
            yield self._read_ahead.popleft()
        if self._error:
            raise self._error
        yield from self._incoming

    def measure_backlog(self, asked_at: float) -> bool:
        """Read until video comes no faster than it plays. Return True if it outran any camera.

        Many servers begin with all since the last keyframe, which must not be dated as new.
        """
        backlog, size, ended = self.backlog, 0, False
        gained_at, lead = time.monotonic(), -math.inf
        while backlog.seconds < _LONGEST_BACKLOG and size < _MAX_BACKLOG_BYTES:
            try:
                packet = next(self._incoming, None)
            except READ_ERRORS as error:
                self._error = error
                break
            if packet is None:
                ended = True
                break
            self._read_ahead.append(packet)
            size, now = size + packet.size, time.monotonic()
            stamp = None if packet.pts is None else float(packet.pts * packet.time_base)
            if packet.size:
                backlog.add(stamp, now)
            if backlog.lead > lead + _SETTLED_AFTER / 2:
                gained_at, lead = now, backlog.lead
            elif now - gained_at > _SETTLED_AFTER:
                break
        self.burst = min(backlog.lead, _LONGEST_BURST) if backlog.lead > _LEAST_BURST else 0.0
        too_much = backlog.seconds >= _LONGEST_BACKLOG or size >= _MAX_BACKLOG_BYTES
        too_fast = backlog.seconds > max(1, 4 * (time.monotonic() - asked_at))
        return too_fast and (ended or too_much)

    def _demux(self) -> Iterator[Packet]:
        if not self.source.remote:
            yield from self.container.demux(self.video)
            return
        deadline = self._new_deadline()
        try:
            # Sound is read too, or a session that sent nothing else would never time out.
            for packet in self.container.demux():
                if packet.stream.index == self.video.index:
                    yield cast(Packet, packet)
                    deadline = self._new_deadline()
                elif time.monotonic() > deadline:
                    raise self.source.failure(NO_VIDEO)
        except av.FFmpegError:
            if self._pipe:
                self._pipe.check()
            raise
        if self._pipe:
            self._pipe.check()

    def _new_deadline(self) -> float:
        deadline = time.monotonic() + LONGEST_SILENCE
        if self._pipe:
            self._pipe.deadline = deadline
        return deadline
