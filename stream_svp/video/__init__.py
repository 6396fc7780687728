"""Files and cameras in, timed frames out. The only part of the runtime that uses PyAV."""

import os
from collections.abc import Iterator

from stream_svp import urls
from stream_svp.frames import AnyFrame
from stream_svp.video.arrays import ArrayFile
from stream_svp.video.decoding import Video, check_source

__all__ = ["check_source", "is_array", "open_source", "read_frames"]


def is_array(source: str | os.PathLike[str]) -> bool:
    return os.fspath(source).lower().endswith(".npy") and not urls.is_url(os.fspath(source))


def open_source(
    source: str | os.PathLike[str], rate: float | None = None, array_rate: float | None = None
) -> Video | ArrayFile:
    """`array_rate` stands in for a missing `rate`, for arrays only."""
    if is_array(source):
        return ArrayFile(source, array_rate if rate is None else rate)
    return Video(source, rate)


def read_frames(source: str | os.PathLike[str], rate: float | None = None) -> Iterator[AnyFrame]:
    """Yield the frames of a file, or of an RTSP or HTTP camera until its connection ends.

    Times are seconds from the first frame for a file, and Unix time for a live source. `rate` is
    that of a raw stream or a `.npy` array; a file's own timestamps always win over it.
    """
    with open_source(source, rate) as frames:
        yield from frames
