"""Files and cameras in, timed frames out. The only part of the runtime that uses PyAV."""

import os
from collections.abc import Iterator
from contextlib import closing

from stream_svp.frames import AnyFrame
from stream_svp.video.arrays import ArrayFile
from stream_svp.video.live import LiveCamera, LiveOptions, Pause
from stream_svp.video.recording import Recording
from stream_svp.video.source import Source
from stream_svp.video.stream import Stream

__all__ = ["Feed", "Source", "frames_of", "open_feed", "read_frames"]

Feed = ArrayFile | Recording | LiveCamera


def open_feed(
    source: Source, array_rate: float | None = None, live: LiveOptions | None = None
) -> Feed:
    """`array_rate` stands in for the source's own rate, for arrays only."""
    if source.is_array:
        return ArrayFile(source.location, array_rate if source.rate is None else source.rate)
    stream = Stream(source)
    return LiveCamera(stream, live or LiveOptions()) if stream.live else Recording(stream)


def frames_of(source: Source, array_rate: float | None = None) -> Iterator[AnyFrame]:
    with closing(open_feed(source, array_rate)) as feed:
        if isinstance(feed, LiveCamera):
            yield from (item for item in feed if not isinstance(item, Pause))
        else:
            yield from feed


def read_frames(source: str | os.PathLike[str], rate: float | None = None) -> Iterator[AnyFrame]:
    """Yield the frames of a file, or of an RTSP or HTTP camera until `SourceError` ends them.

    Times are seconds from the first frame for a file, and Unix time for a live source, whose
    frames are dropped if you fall behind. `rate` is that of a raw stream or a `.npy` array; a
    file's own timestamps always win over it.
    """
    return frames_of(Source(os.fspath(source), rate))
