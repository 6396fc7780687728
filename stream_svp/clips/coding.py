"""Save what a camera sends, without decoding it."""

import io
import re
from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import chain, count, filterfalse
from pathlib import Path

import av

from stream_svp.errors import SvpError
from stream_svp.files import replacing
from stream_svp.sources.demuxing import TIME_BASE, new_packet
from stream_svp.sources.retiming import Coded
from stream_svp.sources.stream import Stream

_SUFFIXES = {"h264": ".mp4", "hevc": ".mp4", "mpeg4": ".mp4", "png": ".mov", "rawvideo": ".mov"}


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
    return _SUFFIXES.get(stream.video.codec_context.name, ".mkv")


class Coding:
    """How a stream's packets are coded. It outlives the stream, and any thread may use it."""

    def __init__(self, stream: Stream) -> None:
        self.codec = stream.video.codec_context.name
        self._holder = av.open(io.BytesIO(), "w", "null")  # it owns the template's memory
        self.template = self._holder.add_stream_from_template(stream.video, opaque=True)
        # The stream has no size if its first keyframe came after FFmpeg had looked.
        self.size = stream.video.codec_context.width, stream.video.codec_context.height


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
