"""Any frame of a video, by its number.

Each packet is given its own number as its timestamp, which the decoder hands on to its frame. So a
frame is known for certain after a seek, whatever the container makes of time.
"""

from bisect import bisect_right
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import chain, islice

import av

from stream_svp.for_trainer.media import DecodedFrame, Packet, Scalers, Source, Stream, even_size
from stream_svp.numeric import Bytes
from svp_trainer.studio.playback.frame_index import FrameIndex, Keyframe


class VideoPictures:
    """Reading on from the last frame is cheap. Only one thread may use it at a time."""

    def __init__(self, source: Source, index: FrameIndex) -> None:
        self.times = index.times
        self._source = source
        self._index = index
        self._entries = [max(int(index.frame_of[key.packet]), 0) for key in index.keyframes]
        self._scalers = Scalers()
        self._frames: Generator[tuple[int, DecodedFrame]] | None = None
        self._asked = self._reached = -1
        self._frame: DecodedFrame | None = None

    def picture(self, number: int, width: int) -> Bytes:
        """A frame that is damaged gives way to the next."""
        key = max(bisect_right(self._entries, number) - 1, 0)
        if not self._frames or number < self._asked or self._entries[key] > self._reached + 1:
            self._frames, self._reached = self._decode_from(key), -1
        self._asked = number
        while self._reached < number and (found := next(self._frames, None)):
            self._reached, self._frame = found
        if self._frame is None:
            raise self._source.failure("this part of it cannot be decoded")
        return self._frame.rgb(*even_size(self._frame.size, 16, width))

    def _decode_from(self, key: int) -> Generator[tuple[int, DecodedFrame]]:
        index = self._index
        # With no stamps, frames are counted. Some that follow a keyframe need the group before it.
        start = index.keyframes[key if index.is_stamped else max(key - 1, 0)]
        counted_from, count = index.keyframes[key].packet, self._entries[key]
        for stream, number, packet in self._packets_from(start):
            packet.pts = number
            for frame in stream.decode(packet):
                if frame.pts is None or frame.pts >= len(index.frame_of):
                    continue
                shown = DecodedFrame(0, frame, stream.display, self._scalers)
                if index.is_stamped:
                    yield int(index.frame_of[frame.pts]), shown
                elif frame.pts >= counted_from:
                    yield count, shown
                    count += 1

    def _packets_from(self, start: Keyframe) -> Iterator[tuple[Stream, int, Packet]]:
        for find in (_by_seeking, _by_reading):
            with closing(Stream(self._source)) as stream:
                if packets := find(stream, start):
                    number = start.packet
                    for packet in packets:
                        yield stream, number, packet
                        number += bool(packet.size)
                    return


def _by_seeking(stream: Stream, start: Keyframe) -> Iterator[Packet] | None:
    """None if the container cannot seek, or lands beyond the keyframe."""
    if not (start.packet and stream.demuxer.stamped) or None in (start.stamp, start.position):
        return None
    assert start.stamp is not None
    assert start.position is not None
    with suppress(av.FFmpegError):
        stream.demuxer.container.seek(start.stamp, stream=stream.video)
        packets = stream.packets()
        for packet in packets:
            if packet.pos == start.position:
                return chain([packet], packets)
            if (packet.pos or 0) > start.position:
                break
    return None


def _by_reading(stream: Stream, start: Keyframe) -> Iterator[Packet]:
    packets = stream.packets()
    for _ in islice((packet for packet in packets if packet.size), start.packet):
        pass
    return packets
