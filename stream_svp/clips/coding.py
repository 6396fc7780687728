"""Save what a camera sends, without decoding it."""

import io
import re
from collections.abc import Callable, Iterable
from datetime import datetime
from fractions import Fraction
from itertools import chain, count, filterfalse
from pathlib import Path

import av

from stream_svp.errors import SvpError
from stream_svp.files import replacing
from stream_svp.sources.demuxing import TIME_BASE, new_packet
from stream_svp.sources.retiming import Coded
from stream_svp.sources.stream import ROTATED, Stream

_SUFFIXES = {"h264": ".mp4", "hevc": ".mp4", "mpeg4": ".mp4", "png": ".mov", "rawvideo": ".mov"}
# PyAV cannot write the shape of a pixel to Matroska.
_SQUEEZED_SUFFIXES = {"mjpeg": ".mov", "vp9": ".mp4", "av1": ".mp4", "mpeg2video": ".mp4"}
_LARGEST_TERM = 10_000  # of a ratio


def clip_stem(name: str, time: float) -> str:
    """One that any file system accepts."""
    plain = re.sub(r"\W+", "_", name)[:50]
    return f"{plain}-{datetime.fromtimestamp(time):%Y%m%d-%H%M%S}"


def unused_name(name: str, time: float, suffix: str, is_taken: Callable[[str], bool]) -> str:
    stem = clip_stem(name, time)
    names = chain([f"{stem}{suffix}"], (f"{stem}-{number}{suffix}" for number in count(2)))
    return next(filterfalse(is_taken, names))


def clip_path(folder: Path, name: str, time: float, suffix: str) -> Path:
    return folder / unused_name(name, time, suffix, lambda clip: (folder / clip).exists())


def suffix_for(stream: Stream) -> str:
    """MP4 where it can hold the codec, since browsers and labelling tools play it."""
    suffixes = _SUFFIXES | _SQUEEZED_SUFFIXES if _is_stretched(stream) else _SUFFIXES
    return suffixes.get(stream.video.codec_context.name, ".mkv")


def _is_stretched(stream: Stream) -> bool:
    """Whether its pixels have a shape that its packets do not tell."""
    return bool(stream.source.aspect or stream.container_shape)


class Coding:
    """How a stream's packets are coded. It outlives the stream, and any thread may use it."""

    def __init__(self, stream: Stream) -> None:
        self.codec = stream.video.codec_context.name
        self._holder = av.open(io.BytesIO(), "w", "null")  # it owns the template's memory
        self.template = self._holder.add_stream_from_template(stream.video, opaque=True)
        # The stream has no size if its first keyframe came after FFmpeg had looked.
        self.size = stream.video.codec_context.width, stream.video.codec_context.height
        self.display, self.rotate = stream.display, stream.rotate
        self.is_stretched = _is_stretched(stream)


def write_clip(path: Path, coding: Coding, packets: Iterable[Coded]) -> None:
    """The first packet must be a keyframe. The file appears only once it is whole."""
    muxer = "matroska" if path.suffix == ".mkv" else path.suffix[1:]
    try:
        with replacing(path) as file, av.open(file, "w", muxer) as container:
            if coding.codec not in container.supported_codecs:
                raise SvpError(f"cannot write {path}: it cannot hold {coding.codec} video")
            track = container.add_stream_from_template(coding.template, opaque=True)
            track.time_base = TIME_BASE
            track.codec_context.width, track.codec_context.height = coding.size
            if coding.rotate:
                track.set_display_rotation(90 * coding.display.turns)
                container.metadata["comment"] = f"{ROTATED}{coding.rotate}"
            if coding.is_stretched:
                shape = Fraction(coding.display.pixel_shape).limit_denominator(_LARGEST_TERM)
                track.codec_context.sample_aspect_ratio = shape
            origin = None
            for coded in packets:
                origin = coded.time + coded.delay if origin is None else origin
                decoded_at = coded.time - origin
                packet = new_packet(
                    coded.data, decoded_at, decoded_at + coded.delay, coded.keyframe
                )
                packet.stream = track
                container.mux(packet)
    except (av.FFmpegError, OSError) as error:
        raise SvpError(f"cannot write {path}: {error.strerror}") from None
