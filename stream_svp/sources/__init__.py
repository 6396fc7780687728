"""Files and cameras in, timed frames out."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import closing

from stream_svp.clock import EventClock
from stream_svp.frames import LONGEST_INTERVAL, VectorFrame
from stream_svp.sources.arrays import ArrayFile
from stream_svp.sources.dozing import Watcher
from stream_svp.sources.live import LiveCamera, LiveOptions, Pause
from stream_svp.sources.pictures import DecodedFrame
from stream_svp.sources.poses import PoseFile
from stream_svp.sources.recorders.joining import JoinedRecording
from stream_svp.sources.recording import Recording
from stream_svp.sources.source import Source
from stream_svp.sources.stream import Stream

__all__ = ["Feed", "Opener", "Source", "frames_of", "open_feed", "read_frames"]

Feed = ArrayFile | PoseFile | Recording | JoinedRecording | LiveCamera
Opener = Callable[[Source, float | None, LiveOptions, Watcher], Feed]


def open_feed(
    source: Source,
    array_rate: float | None = None,
    live: LiveOptions | None = None,
    watcher: Watcher | None = None,
) -> Feed:
    """`array_rate` is the rate of a `.npy` array or a pose file whose source gives none.

    With a `watcher`, a video gives only its keyframes while the scene is empty.
    """
    if source.files:
        return JoinedRecording(source, watcher)
    if source.is_array:
        kind = PoseFile if source.is_pose_file else ArrayFile
        return kind(source.location, array_rate if source.rate is None else source.rate)
    live = live or LiveOptions()
    stream = Stream(source, live.since)
    return LiveCamera(stream, live, watcher) if stream.live else Recording(stream, watcher)


def frames_of(
    source: Source, array_rate: float | None = None
) -> Iterator[DecodedFrame | VectorFrame]:
    """Times always rise, and a step of the clock is either slewed or leaves a hole."""
    clock, last = EventClock(largest_correction=LONGEST_INTERVAL), -math.inf
    with closing(open_feed(source, array_rate, LiveOptions(clock))) as feed:
        for frame in (item for item in feed if not isinstance(item, Pause)):
            if frame.time <= last:
                raise source.failure("this computer's clock was set back; open the source again")
            last = frame.time
            yield frame


def read_frames(
    source: str | os.PathLike[str],
    rate: float | None = None,
    *,
    rotate: int = 0,
    aspect: str | float | None = None,
) -> Iterator[DecodedFrame | VectorFrame]:
    """Yield the frames of a file, or of a camera until `SourceError` ends them.

    Times are seconds from the first frame for a file, and Unix time for a live source, whose
    frames are dropped if you fall behind. `rate` is that of a raw stream, a `.npy` array or a
    pose file, or how often to poll a snapshot. Timestamps in the video always win over it.

    `rotate` is the degrees clockwise that make the picture upright. `aspect`, such as "16:9", is
    the shape of the upright picture, which a frame gives as its `image`, if the video is squeezed.
    """
    return frames_of(Source(os.fspath(source), rate).shown(rotate, aspect))
