"""Decode only the keyframes of a stream while nothing goes on in it.

The packets since the last keyframe are kept. If the next keyframe shows a change, they are decoded
late, so the reader still gets every frame since the picture was last known to be unchanged.
"""

import math
from collections.abc import Callable, Iterable
from itertools import dropwhile, islice
from typing import NamedTuple, Protocol

import av
from av.video.frame import PictureType

from stream_svp.frames import Frame
from stream_svp.sources.demuxing import Packet
from stream_svp.sources.pictures import DecodedFrame, Scalers
from stream_svp.sources.stream import Stream

LONGEST_DOZE = 4.5
"""Seconds between keyframes. With more, the time between two would be a gap."""

_FEWEST_PACKETS, _MOST_PACKETS = 5, 600  # from one keyframe to the next
# At a variable bit rate, larger packets give away what came and went between two keyframes.
_SWELLING, _SWELLING_BYTES = 1.15, 20
_MOST_PATIENCE = 16  # keyframes


class Watcher(Protocol):
    """Whoever reads the frames."""

    @property
    def longest_doze(self) -> float:
        """Seconds for which it can look away just now: 0 while anything goes on."""

    def change_detector(self, frame: Frame) -> Callable[[Frame], bool]:
        """Gives a function that says of each later frame whether it must end the doze."""


class Decoded(NamedTuple):
    frame: av.VideoFrame
    arrival: float


class _Held(NamedTuple):
    packet: Packet
    arrival: float
    stamp: float
    """In seconds, or NaN."""


class Dozer:
    """It judges a keyframe at the packet after it. So waking always gives the reader one more
    frame, and the reader never takes a keyframe to have lasted until the next is due.
    """

    def __init__(self, stream: Stream, watcher: Watcher | None) -> None:
        self._stream = stream
        self._watcher = watcher if stream.source.doze and stream.demuxer.stamped else None
        self._scalers = Scalers()
        self._group: list[_Held] = []
        """From the last keyframe that was judged."""
        self._keyframe: av.VideoFrame | None = None
        """The latest that can be decoded on its own. Those of an intra refresh cannot."""
        self._notices: Callable[[Frame], bool] | None = None
        self._time_base = self._usual_size = self._bytes_left = 0.0
        self._patience = self._keyframes_to_wait = 0

    @property
    def is_dozing(self) -> bool:
        return self._notices is not None

    def decode(self, packet: Packet, arrival: float = 0.0) -> Iterable[Decoded]:
        """The frames that are due, each with the `arrival` of the packet that completed it.

        Read them all before the next packet.
        """
        if packet.is_keyframe:
            self._time_base = float(packet.time_base or math.nan)
        stamp = math.nan if packet.pts is None else packet.pts * self._time_base
        held, group = _Held(packet, arrival, stamp), self._group
        if self._watcher is None:
            return self._decode(held)
        group.append(held)
        is_soon = abs(stamp - group[0].stamp) <= LONGEST_DOZE and len(group) <= _MOST_PACKETS
        if packet.size and len(group) > 1 and group[-2].packet.is_keyframe:
            if self._notices:
                return self._look(self._watcher, self._notices)
            if len(group) > 2:
                return self._try_dozing(self._watcher)
        if self.is_dozing:
            self._bytes_left -= 0 if packet.is_keyframe else packet.size
            return [] if is_soon and self._bytes_left >= 0 else self.wake()
        if not is_soon:
            del group[: -1 if packet.is_keyframe else None]
        return self._decode(held)

    def wake(self) -> Iterable[Decoded]:
        """The frames that have been held back.

        Each is decoded as it is read, since a decoder keeps the most memory that it ever needed.
        """
        if not self.is_dozing:
            return []
        self._notices, group = None, self._group
        keyframes = [index for index, held in enumerate(group) if held.packet.is_keyframe]
        self._group = group[keyframes[-1] :]
        # A flickering scene would wake it at every keyframe, which costs more than staying awake.
        self._keyframes_to_wait = self._patience
        self._patience = min(2 * self._patience + 1, _MOST_PATIENCE)
        decoded = (item for held in group for item in self._decode(held))
        # The reader has had the first keyframe.
        return islice(dropwhile(lambda item: not item.frame.key_frame, decoded), 1, None)

    def forget(self) -> None:
        """Packets are being skipped. Call `wake` first."""
        self._group.clear()
        self._stream.forget_frames()

    def _try_dozing(self, watcher: Watcher) -> list[Decoded]:
        past, self._group = self._group[:-2], self._group[-2:]
        keyframe, latest = self._group
        self._keyframes_to_wait -= 1
        is_regular = len(past) >= _FEWEST_PACKETS and past[0].packet.is_keyframe
        is_due = self._keyframes_to_wait < 0 and _may_skip(watcher, past[0], keyframe)
        # A decoder that reorders frames has not yet given the latest keyframe.
        proofs = [keyframe, past[0]] if self._stream.reorders else [keyframe]
        earlier, stamps = self._keyframe, [held.packet.pts for held in proofs]
        if not (is_regular and is_due and earlier and earlier.pts in stamps):
            return self._decode(latest)
        decoded = self._noted(self._stream.drain(), keyframe.arrival)
        self._notices = watcher.change_detector(self._picture(self._keyframe or earlier))
        self._usual_size = _mean_size(past)
        self._bytes_left = self._swollen_size * len(past)
        return decoded

    def _look(self, watcher: Watcher, notices: Callable[[Frame], bool]) -> Iterable[Decoded]:
        past, (keyframe, _) = self._group[:-2], self._group[-2:]
        size = _mean_size(past)
        if size > self._swollen_size or not _may_skip(watcher, past[0], keyframe):
            return self.wake()
        frames = self._stream.decode(keyframe.packet) + self._stream.drain()
        if len(frames) != 1 or not _is_whole(frames[0]) or notices(self._picture(frames[0])):
            return self.wake()
        self._stream.tally.update(frames=len(past) - 1, dozed=len(past) - 1)
        self._group, self._patience = self._group[-2:], 0
        self._usual_size += (size - self._usual_size) / 4
        self._bytes_left = self._swollen_size * len(past)
        return [Decoded(frames[0], keyframe.arrival)]

    @property
    def _swollen_size(self) -> float:
        return max(_SWELLING * self._usual_size, self._usual_size + _SWELLING_BYTES)

    def _decode(self, held: _Held) -> list[Decoded]:
        return self._noted(self._stream.decode(held.packet), held.arrival)

    def _noted(self, frames: list[av.VideoFrame], arrival: float) -> list[Decoded]:
        for frame in frames:
            if frame.key_frame:
                self._keyframe = frame if _is_whole(frame) else None
        return [Decoded(frame, arrival) for frame in frames]

    def _picture(self, frame: av.VideoFrame) -> Frame:
        return DecodedFrame(0.0, frame, self._stream.display, self._scalers)


def _may_skip(watcher: Watcher, keyframe: _Held, next_keyframe: _Held) -> bool:
    return 0 < next_keyframe.stamp - keyframe.stamp <= min(watcher.longest_doze, LONGEST_DOZE)


def _mean_size(group: list[_Held]) -> float:
    """Of the packets after the keyframe."""
    return sum(held.packet.size for held in group[1:]) / max(len(group) - 1, 1)


def _is_whole(frame: av.VideoFrame) -> bool:
    return frame.key_frame and frame.pict_type == PictureType.I and not frame.is_corrupt
