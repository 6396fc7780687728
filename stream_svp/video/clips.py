"""Save what a camera sends, without decoding it."""

import re
from collections.abc import Iterable
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av

from stream_svp.errors import SvpError
from stream_svp.files import replacing
from stream_svp.frames import LONGEST_INTERVAL
from stream_svp.video.stream import Packet, Stream

_TICK = Fraction(1, 90_000)


class Coded(NamedTuple):
    data: bytes
    time: float
    """When it is decoded, in seconds that always rise."""
    delay: float
    """From then until it is shown."""
    keyframe: bool


class Retimer:
    """A file cannot hold the timestamps that cameras send, which go missing and jump."""

    def __init__(self, stream: Stream) -> None:
        self._stamped = stream.stamped
        self._by_arrival = stream.live and not stream.stamped
        self._interval = 1 / stream.rate
        self._time = 0.0
        self._last: float | None = None

    def __call__(self, packet: Packet, arrival: float) -> Coded:
        shown, decoded = (
            None if ticks is None or not self._stamped else float(ticks * packet.time_base)
            for ticks in (packet.pts, packet.pts if packet.dts is None else packet.dts)
        )
        stamp = arrival if self._by_arrival else decoded
        step = 0 if stamp is None or self._last is None else stamp - self._last
        if 0 < step <= LONGEST_INTERVAL:
            self._interval = max(step, 2e-3)
        self._time, self._last = self._time + self._interval, stamp
        delay = 0 if shown is None or decoded is None else shown - decoded
        return Coded(bytes(packet), self._time, delay if 0 < delay < 2 else 0, packet.is_keyframe)


def clip_path(folder: Path, name: str, time: float, suffix: str) -> Path:
    """A name that is safe on any disk, and free."""
    plain = re.sub(r"\W+", "_", name)[:50]
    stem = f"{plain}-{datetime.fromtimestamp(time):%Y%m%d-%H%M%S}"
    path, number = folder / f"{stem}{suffix}", 1
    while path.exists():
        number += 1
        path = folder / f"{stem}-{number}{suffix}"
    return path


def suffix_for(stream: Stream) -> str:
    """MP4 where it can hold the codec, since browsers and labelling tools play it."""
    return ".mp4" if stream.video.codec_context.name in ("h264", "hevc", "mpeg4") else ".mkv"


def write_clip(path: Path, stream: Stream, packets: Iterable[Coded]) -> None:
    """The first packet must be a keyframe. The file appears only once it is whole."""
    muxer = "mp4" if path.suffix == ".mp4" else "matroska"
    try:
        with replacing(path) as file, av.open(file, "w", muxer) as container:
            track = container.add_stream_from_template(stream.video, opaque=True)
            track.time_base = _TICK
            # The template has no size if the first keyframe came after FFmpeg had looked.
            decoder = stream.video.codec_context
            track.codec_context.width, track.codec_context.height = decoder.width, decoder.height
            origin = None
            for coded in packets:
                origin = coded.time + coded.delay if origin is None else origin
                packet = av.Packet(coded.data)
                packet.stream, packet.time_base, packet.is_keyframe = track, _TICK, coded.keyframe
                packet.dts = round((coded.time - origin) / _TICK)
                packet.pts = round((coded.time + coded.delay - origin) / _TICK)
                container.mux(packet)
    except (av.FFmpegError, OSError) as error:
        raise SvpError(f"cannot write {path}: {error.strerror}") from None
