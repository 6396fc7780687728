"""Open a file or camera, and decode it."""

import logging
import math
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Self, cast

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from stream_svp import urls
from stream_svp.errors import InputError, SourceError, SvpError
from stream_svp.features.resampling import MAX_RATE, check_rate
from stream_svp.frames import Frame
from stream_svp.numeric import Bytes
from stream_svp.video.timeline import FileTimeline, LiveTimeline

log = logging.getLogger(__name__)

SCHEMES = ("rtsp", "rtsps", "http", "https")
MAX_PIXELS = 8192 * 8192
OPEN_TIMEOUT = 10.0
READ_TIMEOUT = 5.0

_USUAL_RATE = 25.0
# MPEG-TS clocks wrap and reset, which reads as a jump of many hours.
_LONGEST_BROADCAST_HOLE = 3600.0
_NETWORK_OPTIONS = {
    "rtsp_transport": "tcp",  # UDP loses packets, and the smears look like motion
    "allowed_media_types": "video",
    "tls_verify": "1",  # FFmpeg accepts any certificate otherwise
    # Frames that wait while FFmpeg studies the stream would be dated late.
    "fpsprobesize": "0",
    "analyzeduration": "500000",
}


@dataclass(frozen=True, slots=True)
class DecodedFrame:
    time: float
    _frame: av.VideoFrame
    _scalers: defaultdict[str, VideoReformatter]
    """One for each pixel format: setting one up costs more than using it."""

    def grey(self, width: int, height: int) -> Bytes:
        return self._picture(width, height, "gray")

    def rgb(self, width: int, height: int) -> Bytes:
        return self._picture(width, height, "rgb24")

    def _picture(self, width: int, height: int, pixel_format: str) -> Bytes:
        turns = round(self._frame.rotation / 90) % 4  # phones record the angle, not turned pixels
        if turns % 2:
            width, height = height, width
        small = self._scalers[pixel_format].reformat(
            self._frame, width, height, pixel_format, interpolation="AREA", threads=1
        )
        return cast(Bytes, np.ascontiguousarray(np.rot90(small.to_ndarray(), turns)))


class Video:
    """An open file or camera. Use it from one thread: closing from another crashes FFmpeg."""

    def __init__(self, source: str | os.PathLike[str], rate: float | None = None) -> None:
        source = os.fspath(source)
        if rate is not None:
            check_rate(rate)
        self.name = urls.public_name(source)
        self._remote = urls.is_url(source)
        self._container = self._open(source)
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self._container.close()
            raise self._failure("it has no video that can be decoded")
        self._stream = stream
        stream.codec_context.thread_count = 1  # the cores are for other cameras
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}

        self.live = self._remote and not self._container.duration
        self._stamped = not self._has(av.format.Flags.no_timestamps)
        stated = float(stream.guessed_rate or 0)
        self._rate = rate or (stated if 0 < stated <= MAX_RATE else _USUAL_RATE)
        if not (self._stamped or self.live or rate):
            log.warning(
                "%s has no timestamps; taking %g frames a second (--rate sets another)",
                self.name,
                self._rate,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def __iter__(self) -> Iterator[Frame]:
        scalers = defaultdict[str, VideoReformatter](VideoReformatter)
        for moment, frame in self._live_times() if self.live else self._file_times():
            yield DecodedFrame(moment, frame, scalers)

    def _open(self, source: str) -> InputContainer:
        check_source(source)
        try:
            if self._remote:
                return av.open(
                    urls.normalised(source),
                    container_options=_NETWORK_OPTIONS,
                    timeout=(OPEN_TIMEOUT, READ_TIMEOUT),
                    metadata_errors="replace",
                )
            # An absolute path keeps a name such as "12:30.mp4" from being read as a protocol.
            return av.open(os.path.abspath(source), metadata_errors="replace")
        except av.FFmpegError as error:
            reason = _reason(error)
        # Raised out here, because PyAV's error holds the password and would ride along as context.
        raise self._failure(reason)

    def _file_times(self) -> Iterator[tuple[float, av.VideoFrame]]:
        resets = self._has(av.format.Flags.ts_discont)
        timeline = FileTimeline(1 / self._rate, _LONGEST_BROADCAST_HOLE if resets else math.inf)
        for frame, following in pairwise(chain(self._decode(), [None])):
            assert frame is not None
            yield round(timeline.place(self._stamp(frame), self._stamp(following)), 6), frame

    def _live_times(self) -> Iterator[tuple[float, av.VideoFrame]]:
        timeline = LiveTimeline(1 / self._rate)
        for frame in self._decode():
            yield timeline.place(self._stamp(frame), time.time()), frame

    def _stamp(self, frame: av.VideoFrame | None) -> float | None:
        if frame is None or frame.pts is None or not self._stamped:
            return None
        return frame.time

    def _decode(self) -> Iterator[av.VideoFrame]:
        reason: str | None = "it has no frame that can be decoded"
        damaged = 0
        try:
            for packet in self._container.demux(self._stream):
                try:
                    frames = self._stream.decode(packet)
                except av.FFmpegError:
                    damaged += 1  # decoding recovers by the next keyframe
                    continue
                for frame in frames:
                    reason = None
                    yield frame
        except av.FFmpegError as error:
            reason = _reason(error)
        if reason:
            raise self._failure(reason)
        if damaged:
            log.warning("%s: skipped %d damaged packets", self.name, damaged)

    def _has(self, flag: av.format.Flags) -> bool:
        return flag in av.format.Flags(self._container.format.flags)

    def _failure(self, reason: str) -> SvpError:
        kind = SourceError if self._remote else InputError
        return kind(f"cannot read {self.name}: {reason}")


def check_source(source: str) -> None:
    """Refuse what can never open: a missing file, or a kind of URL that is not a camera's."""
    name = urls.public_name(source)
    if urls.is_url(source):
        if name.partition(":")[0] not in SCHEMES:
            raise InputError(f"cannot read {name}: a URL must begin with {', '.join(SCHEMES)}")
    elif os.path.isdir(source):
        raise InputError(f"cannot read {name}: it is a folder; name the videos in it")
    elif not os.path.exists(source):
        raise InputError(f"cannot read {name}: no such file")


def _reason(error: av.FFmpegError) -> str:
    match error:
        case av.error.ExitError():
            return "it did not answer in time"
        case av.error.InvalidDataError() | av.error.EOFError():
            return "it is not a video, or it is damaged"
        case av.error.HTTPUnauthorizedError():
            return "the user name or password was refused"
    return str(error.strerror)
