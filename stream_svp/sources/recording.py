"""Read a video that has an end: as fast as the reader takes its frames."""

import logging
import math
from collections.abc import Iterator
from itertools import chain

import av

from stream_svp.sources.dozing import Dozer, Watcher
from stream_svp.sources.pictures import DecodedFrame, Scalers
from stream_svp.sources.stream import Stream
from stream_svp.sources.timeline import FileTimeline

log = logging.getLogger(__name__)

# MPEG-TS clocks wrap and reset, which reads as a jump of many hours.
_LONGEST_BROADCAST_HOLE = 3600.0


def timeline_of(stream: Stream) -> FileTimeline:
    """What gives a file's frames their times."""
    longest_hole = _LONGEST_BROADCAST_HOLE if stream.demuxer.clock_resets else math.inf
    return FileTimeline(1 / stream.rate, longest_hole)


class Recording:
    def __init__(self, stream: Stream, watcher: Watcher | None = None) -> None:
        self.stream = stream
        self._dozer = Dozer(stream, watcher)
        self.tally = stream.tally
        if not (stream.demuxer.stamped or stream.source.rate):
            log.warning(
                "%s has no timestamps; taking %g frames a second (--rate sets another)",
                stream.source.name,
                stream.rate,
            )

    def __iter__(self) -> Iterator[DecodedFrame]:
        stream, scalers = self.stream, Scalers()
        timeline = timeline_of(stream)
        held = held_stamp = None
        for frame in chain(self._frames(), [None]):  # the next frame's stamp is needed to place one
            stamp = stream.stamp(frame)
            if held:
                time = round(timeline.place(held_stamp, stamp), 6)
                yield DecodedFrame(time, held, stream.display, scalers)
            held, held_stamp = frame, stamp

    def close(self) -> None:
        self.stream.close()

    def _frames(self) -> Iterator[av.VideoFrame]:
        stream, empty = self.stream, True
        for packet in stream.packets():
            for frame, _ in self._dozer.decode(packet):
                empty = False
                self.tally["frames"] += 1
                yield frame
        if empty:
            raise stream.failure("it has no frame that can be decoded")
        if damaged := self.tally["damaged"]:
            log.warning("%s: skipped %d damaged packets", stream.source.name, damaged)
