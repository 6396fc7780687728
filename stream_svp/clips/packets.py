"""A live camera's last two minutes, as it sent them."""

from collections import deque
from dataclasses import dataclass, field

from stream_svp.sources.demuxing import Packet
from stream_svp.sources.live import LiveCamera
from stream_svp.sources.pictures import DecodedFrame
from stream_svp.sources.retiming import Coded

LONGEST_CLIP = 120.0  # seconds
MAX_BYTES = 128 * 2**20


@dataclass
class _Group:
    """A keyframe and the packets that depend on it."""

    stamp: int | None
    time: float | None = None
    """Of the keyframe, once it has been decoded."""
    packets: list[Coded] = field(default_factory=list)


class RecentVideo:
    def __init__(self, camera: LiveCamera) -> None:
        self._retime = camera.stream.retimer()
        self._groups: deque[_Group] = deque()
        self._bytes = 0
        camera.on_packet = self._keep

    def date(self, frame: DecodedFrame) -> None:
        for group in reversed(self._groups) if frame.decoded.key_frame else ():
            if group.stamp == frame.decoded.pts:
                group.time = frame.time
                break

    def between(self, start: float, end: float) -> tuple[float, list[Coded]]:
        """The packets from the keyframe before `start`, or the oldest; and when those begin."""
        groups = list(self._groups)
        dated = [
            (index, group.time) for index, group in enumerate(groups) if group.time is not None
        ]
        if not dated:
            return start, []
        early_enough = [(index, time) for index, time in dated if time <= start]
        first, start = early_enough[-1] if early_enough else dated[0]
        until = groups[first].packets[0].time + end - start
        packets = [packet for group in groups[first:] for packet in group.packets]
        return start, [packet for packet in packets if packet.time <= until]

    def forget(self) -> None:
        self._groups.clear()
        self._bytes = 0

    def _keep(self, packet: Packet, arrival: float) -> None:
        groups, coded = self._groups, self._retime(packet, arrival)
        if coded.keyframe:
            groups.append(_Group(packet.pts))
        if groups and coded.data:
            groups[-1].packets.append(coded)
            self._bytes += len(coded.data)
        while self._bytes > MAX_BYTES or (
            len(groups) > 1 and groups[1].packets[0].time < coded.time - LONGEST_CLIP
        ):
            self._bytes -= sum(len(old.data) for old in groups.popleft().packets)
