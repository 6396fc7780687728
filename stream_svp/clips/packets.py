"""A live camera's latest video, as it sent it."""

import time
from collections import deque
from dataclasses import dataclass, field

from stream_svp.sources.demuxing import Packet
from stream_svp.sources.pictures import DecodedFrame
from stream_svp.sources.retiming import Coded
from stream_svp.sources.stream import Stream

MAX_BYTES = 128 * 2**20


@dataclass
class Group:
    """A keyframe and the packets that depend on it."""

    stamp: int | None
    date: float
    """Of the keyframe, in Unix time. It is near enough for a file's name."""
    time: float | None = None
    """Of the keyframe, exactly as events have it, once it has been decoded."""
    packets: list[Coded] = field(default_factory=list)


class HeldVideo:
    """It begins with a keyframe. Past `MAX_BYTES`, the oldest goes."""

    def __init__(self, stream: Stream) -> None:
        self.groups: deque[Group] = deque()
        self.bytes = 0
        self._stream = stream
        self._retime = stream.retimer()

    def add(self, packet: Packet, arrival: float) -> None:
        coded = self._retime(packet, arrival)
        if coded.keyframe and coded.data:
            self.groups.append(Group(packet.pts, date_of(self._stream, packet, arrival)))
        if self.groups and coded.data:
            self.groups[-1].packets.append(coded)
            self.bytes += len(coded.data)
        while self.bytes > MAX_BYTES:
            self.drop(1)

    def seconds_from(self, group: int) -> float:
        """From the keyframe of this group to the latest packet. 0 if there is no such group."""
        groups = self.groups
        return (
            groups[-1].packets[-1].time - groups[group].packets[0].time
            if group < len(groups)
            else 0
        )

    def drop(self, count: int) -> None:
        """So many of the oldest groups."""
        for _ in range(count):
            self.bytes -= sum(len(packet.data) for packet in self.groups.popleft().packets)

    def note_decoded(self, frame: DecodedFrame) -> None:
        for group in reversed(self.groups) if frame.decoded.key_frame else ():
            if group.stamp == frame.decoded.pts:
                group.time = frame.time
                break

    def between(self, start: float, end: float) -> tuple[float, list[Coded]]:
        """The packets from the keyframe before `start`, or the oldest; and when those begin."""
        groups = list(self.groups)
        dated = [
            (index, group.time) for index, group in enumerate(groups) if group.time is not None
        ]
        if not dated:
            return start, []
        early_enough = [(index, began) for index, began in dated if began <= start]
        first, start = early_enough[-1] if early_enough else dated[0]
        until = groups[first].packets[0].time + end - start
        packets = [packet for group in groups[first:] for packet in group.packets]
        return start, [packet for packet in packets if packet.time <= until]


def date_of(stream: Stream, packet: Packet, arrival: float) -> float:
    """When its picture was taken, in Unix time. A server may have kept it for a while."""
    if stream.demuxer.dated and packet.pts is not None:
        arrival = float(packet.pts * packet.time_base)
    return time.time() - (time.monotonic() - arrival)
