"""Save what a camera sends, without decoding it."""

import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import av

from stream_svp.errors import SvpError
from stream_svp.files import replacing
from stream_svp.video.demuxing import TIME_BASE, new_packet
from stream_svp.video.retiming import Coded
from stream_svp.video.stream import Stream

_SUFFIXES = {"h264": ".mp4", "hevc": ".mp4", "mpeg4": ".mp4", "png": ".mov", "rawvideo": ".mov"}


def clip_stem(name: str, time: float) -> str:
    """One that any file system accepts."""
    plain = re.sub(r"\W+", "_", name)[:50]
    return f"{plain}-{datetime.fromtimestamp(time):%Y%m%d-%H%M%S}"


def clip_path(
    folder: Path, name: str, time: float, suffix: str, also_in: Path | None = None
) -> Path:
    """With a name that is not yet taken, in either folder."""
    stem = clip_stem(name, time)
    path, number = folder / f"{stem}{suffix}", 1
    while path.exists() or (also_in and (also_in / path.name).exists()):
        number += 1
        path = folder / f"{stem}-{number}{suffix}"
    return path


def suffix_for(stream: Stream) -> str:
    """MP4 where it can hold the codec, since browsers and labelling tools play it."""
    return _SUFFIXES.get(stream.video.codec_context.name, ".mkv")


def write_clip(path: Path, stream: Stream, packets: Iterable[Coded]) -> None:
    """The first packet must be a keyframe. The file appears only once it is whole."""
    muxer = "matroska" if path.suffix == ".mkv" else path.suffix[1:]
    try:
        with replacing(path) as file, av.open(file, "w", muxer) as container:
            if (codec := stream.video.codec_context.name) not in container.supported_codecs:
                raise SvpError(f"cannot write {path}: it cannot hold {codec} video")
            track = container.add_stream_from_template(stream.video, opaque=True)
            track.time_base = TIME_BASE
            # The template has no size if the first keyframe came after FFmpeg had looked.
            decoder = stream.video.codec_context
            track.codec_context.width, track.codec_context.height = decoder.width, decoder.height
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
