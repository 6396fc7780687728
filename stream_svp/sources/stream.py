"""One open file or camera: its packets, and the decoder for them."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import av

from stream_svp.errors import SvpError
from stream_svp.features.resampling import MAX_RATE
from stream_svp.sources.demuxing import Demuxer, Packet
from stream_svp.sources.display import Display, display_of
from stream_svp.sources.failures import READ_ERRORS, explained
from stream_svp.sources.opening import open_source
from stream_svp.sources.retiming import Retimer
from stream_svp.sources.source import Source

MAX_PIXELS = 8192 * 8192

ROTATED = "stream-svp rotate="
"""With the degrees, a saved clip's comment. So its camera's `rotate` does not turn it twice."""

_USUAL_RATE = 25.0


class Stream:
    """`close` must not run while another thread is in `packets`: that crashes FFmpeg."""

    def __init__(self, source: Source, since: float | None = None) -> None:
        """A server that keeps recent video is asked for it from `since`, on the monotonic clock."""
        source.check()
        self.source = source
        self.tally = Counter[str]()
        self._resources = ExitStack()
        self.demuxer = self._open(since)
        self.live = self.demuxer.live
        self.video = self.demuxer.video
        self._decoder = self.video.codec_context
        self._decoder.thread_count = 1  # the cores are for other cameras
        self._decoder.options = {"max_pixels": str(MAX_PIXELS)}
        stated = float(self.video.guessed_rate or 0)
        self.rate = source.rate or (stated if 0 < stated <= MAX_RATE else _USUAL_RATE)
        """Used only where timestamps fail."""
        self.display = Display()
        """Known once a keyframe has been decoded."""
        comment = self.demuxer.container.metadata.get("comment", "")
        saved = re.fullmatch(f"{ROTATED}(90|180|270)", comment)
        self._rotated = int(saved[1]) if saved else 0
        self.rotate = source.rotate or self._rotated
        """The source's, or else the one that this clip was saved with."""
        self._has_decoded = False
        shape = self.video.sample_aspect_ratio
        self.container_shape = shape if shape != (self._decoder.sample_aspect_ratio or 1) else None
        """The shape of a pixel, if the container overrules the codec."""

    @property
    def reorders(self) -> bool:
        return self._decoder.has_b_frames

    @property
    def stated_length(self) -> float:
        """In seconds. 0 if the file does not say, or its clock may have jumped."""
        length = (self.video.duration or 0) * (self.video.time_base or 0)
        return 0.0 if self.demuxer.clock_resets else float(length)

    def packets(self) -> Iterator[Packet]:
        """The last is empty, and flushes the decoder."""
        try:
            yield from self.demuxer.packets()
            return
        except READ_ERRORS as error:
            failure = explained(error, self.source)
        raise failure

    def decode(self, packet: "Packet | None") -> list[av.VideoFrame]:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            self.tally["damaged"] += 1  # decoding recovers by the next keyframe
            return []
        if frames and (frames[0].key_frame or not self._has_decoded):
            first, self._has_decoded = frames[0], True
            self.display = self._display_for(first.width, first.height, first.rotation)
        elif not self._has_decoded and self._decoder.height:  # as in an intra refresh
            self.display = self._display_for(self._decoder.width, self._decoder.height)
        return frames

    def drain(self) -> list[av.VideoFrame]:
        """The frames that the decoder holds back. It must then be given a keyframe."""
        frames = self.decode(None)
        self.forget_frames()
        return frames

    def forget_frames(self) -> None:
        """Packets are being skipped, so the frames that the decoder holds back are out of date."""
        self._decoder.flush_buffers()

    def stamp(self, frame: av.VideoFrame | None) -> float | None:
        return frame.time if frame and self.demuxer.stamped and frame.pts is not None else None

    def retimer(self) -> Retimer:
        return Retimer(1 / self.rate, self.demuxer.stamped, self.live)

    def failure(self, reason: str) -> SvpError:
        return self.source.failure(reason)

    def close(self) -> None:
        with suppress(av.FFmpegError):  # a broken connection cannot be closed politely
            self._resources.close()

    def _display_for(self, width: int, height: int, rotation: int = 0) -> Display:
        """`rotation` is anticlockwise. Phones record that angle, and not turned pixels."""
        clockwise = self.rotate - self._rotated - rotation
        declared = self.container_shape or self._decoder.sample_aspect_ratio
        return display_of((width, height), clockwise, declared, self.source.aspect)

    def _open(self, since: float | None) -> Demuxer:
        try:
            return open_source(self.source, self._resources, since)
        except READ_ERRORS as error:
            failure = explained(error, self.source)
        self.close()
        raise failure
