"""Write on pictures, and encode them as a video that any player shows."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import av
import cv2

from stream_svp.errors import SvpError
from stream_svp.files import replacing
from stream_svp.numeric import Bytes
from stream_svp.sources.demuxing import TIME_BASE


def write_text(
    picture: Bytes,
    text: str,
    origin: tuple[int, int],
    size: int,
    colour: tuple[int, int, int] = (255, 255, 255),
) -> None:
    """`origin` is the left end of the baseline."""
    cv2.putText(picture, text, origin, colour, _font(), size, 500)


@cache
def _font() -> cv2.FontFace:
    return cv2.FontFace("sans")


def even_size(size: tuple[int, int], least_width: int, most_width: int) -> tuple[int, int]:
    """H.264 needs even sides."""
    width = min(max(size[0], least_width), most_width)
    return width // 2 * 2, max(round(width * size[1] / size[0] / 2), 1) * 2


def encode(path: Path, pictures: Iterable[tuple[float, Bytes]]) -> None:
    """RGB pictures of one size, with their times, to H.264 in MP4."""
    try:
        with replacing(path) as file, av.open(file, "w", "mp4") as container:
            stream = container.add_stream("libx264", 25, {"preset": "veryfast"})
            stream.time_base = stream.codec_context.time_base = TIME_BASE
            last = -1
            for time, picture in pictures:
                if last < 0:
                    stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
                frame = av.VideoFrame.from_ndarray(picture, "rgb24")
                frame.pts = last = max(round(time / TIME_BASE), last + 1)
                frame.time_base = TIME_BASE
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise SvpError(f"cannot write {path}: {error.strerror}") from None
