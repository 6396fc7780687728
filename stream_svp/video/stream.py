"""One open file or camera: its packets, and the decoder for them."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

import av
from av.container import InputContainer

from stream_svp import urls
from stream_svp.errors import InputError, SourceError, SvpError
from stream_svp.features.resampling import MAX_RATE
from stream_svp.video.source import Source

MAX_PIXELS = 8192 * 8192
OPEN_TIMEOUT = 10.0
READ_TIMEOUT = 5.0

Packet: TypeAlias = "av.Packet[av.VideoStream]"

_USUAL_RATE = 25.0
_NETWORK_OPTIONS = {
    "allowed_media_types": "video",
    # Frames that wait while FFmpeg studies the stream would be dated late.
    "fpsprobesize": "0",
    "analyzeduration": "500000",
}


class Stream:
    """`close` must not run while another thread is in `packets`: that crashes FFmpeg."""

    def __init__(self, source: Source) -> None:
        source.check()
        self.source = source
        self.tally = Counter[str]()
        self._container = self._open()
        video = self._container.streams.best("video")
        if not isinstance(video, av.VideoStream) or video.codec_context is None:
            self.close()
            raise self.failure("it has no video that can be decoded")
        self.video = video
        self._decoder = video.codec_context
        self._decoder.thread_count = 1  # the cores are for other cameras
        self._decoder.options = {"max_pixels": str(MAX_PIXELS)}

        flags = av.format.Flags(self._container.format.flags)
        self.live = source.remote and not self._container.duration
        self.stamped = av.format.Flags.no_timestamps not in flags
        self.clock_resets = av.format.Flags.ts_discont in flags
        stated = float(video.guessed_rate or 0)
        self.rate = source.rate or (stated if 0 < stated <= MAX_RATE else _USUAL_RATE)
        """Used only where timestamps fail."""

    def packets(self) -> Iterator[Packet]:
        """The last is empty, and flushes the decoder."""
        try:
            yield from self._container.demux(self.video)
            return
        except av.FFmpegError as error:
            reason = self._explain(error)
        # Raised out here, because PyAV's error holds the password and would ride along as context.
        raise self.failure(reason)

    def decode(self, packet: Packet) -> list[av.VideoFrame]:
        try:
            return self._decoder.decode(packet)
        except av.FFmpegError:
            self.tally["damaged"] += 1  # decoding recovers by the next keyframe
            return []

    def forget_frames(self) -> None:
        """Packets are being skipped, so the frames that the decoder holds back are out of date."""
        self._decoder.flush_buffers()

    def stamp(self, frame: av.VideoFrame | None) -> float | None:
        return frame.time if frame and self.stamped and frame.pts is not None else None

    def failure(self, reason: str) -> SvpError:
        kind = SourceError if self.source.remote else InputError
        return kind(f"cannot read {self.source.name}: {reason}")

    def close(self) -> None:
        self._container.close()

    def _open(self) -> InputContainer:
        source = self.source
        try:
            if not source.remote:
                # An absolute path keeps a name such as "12:30.mp4" from being read as a protocol.
                return av.open(os.path.abspath(source.location))
            options = _NETWORK_OPTIONS | {
                "rtsp_transport": source.transport,
                "tls_verify": str(int(source.tls_verify)),  # FFmpeg's default is not to
                **({"ca_file": str(source.ca_file)} if source.ca_file else {}),
            }
            return av.open(
                urls.normalised(source.location),
                container_options=options,
                timeout=(OPEN_TIMEOUT, READ_TIMEOUT),
            )
        except av.FFmpegError as error:
            reason = self._explain(error)
        raise self.failure(reason)

    def _explain(self, error: av.FFmpegError) -> str:
        match error:
            case av.error.ExitError() | av.error.TimeoutError():
                return "it did not answer in time"
            case av.error.InvalidDataError() | av.error.EOFError() if self.source.remote:
                return "what it sends is not video; check the port and the path"
            case av.error.InvalidDataError() | av.error.EOFError():
                return "it is not a video, or it is damaged"
            case av.error.HTTPUnauthorizedError() | av.error.HTTPForbiddenError():
                return "the user name or password was refused"
            case av.error.HTTPNotFoundError() | av.error.HTTPBadRequestError():
                return "it has no stream at that path; check what follows the address"
            case av.error.ConnectionRefusedError():
                return "the connection was refused; check the address and the port"
            case av.error.OSError(errno=5) if self.source.remote:  # all that FFmpeg says of these
                secure = self.source.name.startswith(("rtsps", "https"))
                also = ", or its certificate is not trusted (see ca_file)" if secure else ""
                return f"its name is unknown, or the connection broke{also}"
        return str(error.strerror)
