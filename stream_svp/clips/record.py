"""Cut a source into clips, at keyframes, without re-encoding it."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from stream_svp.clips.coding import Coding, clip_path, suffix_for, write_clip
from stream_svp.clips.packets import date_of
from stream_svp.errors import SvpError
from stream_svp.sources.failures import STOPPED
from stream_svp.sources.retiming import Coded
from stream_svp.sources.source import Source
from stream_svp.sources.stream import Stream

_ROUNDING = 0.02  # seconds
_LONGEST_KEYFRAME_WAIT = 125.0


class Recorder:
    def __init__(
        self, source: Source, should_stop: Callable[[], bool], duration: float = math.inf
    ) -> None:
        """`duration` counts from the first keyframe, since nothing before it can be saved."""
        self._source = source
        self._duration = duration
        self._should_stop = should_stop
        self._failure: SvpError | None = None
        self._next: Coded | None = None
        self._date = 0.0
        """Of the latest packet."""

    def clips(self, folder: Path, name: str, length: float) -> Iterator[Path]:
        """All but the last clip are `length` seconds or more. A fault is raised after the last."""
        with closing(Stream(self._source, since=time.monotonic())) as stream:
            packets = self._packets(stream)
            self._next = next(packets, None)
            if self._next is None:
                too_soon = "nothing was saved, because no keyframe had come yet"
                raise self._failure or stream.failure(
                    too_soon if self._should_stop() else "it sent no video"
                )
            while self._next:
                path = clip_path(folder, name, self._date, suffix_for(stream))
                write_clip(path, Coding(stream), self._clip(self._next, packets, length))
                yield path
            if self._failure:
                raise self._failure

    def _clip(self, first: Coded, packets: Iterator[Coded], length: float) -> Iterator[Coded]:
        """Leaves the keyframe that begins the next clip, if there is one, in `_next`."""
        self._next = None
        yield first
        for coded in packets:
            if coded.keyframe and coded.time - first.time > length - _ROUNDING:
                self._next = coded
                return
            yield coded

    def _packets(self, stream: Stream) -> Iterator[Coded]:
        """Packets before the first keyframe cannot be decoded, so they are left out."""
        retime, begun = stream.retimer(), False
        deadline = time.monotonic() + _LONGEST_KEYFRAME_WAIT
        try:
            for packet in stream.packets():
                if self._should_stop() or time.monotonic() > deadline:
                    return
                if packet.is_keyframe and not begun:
                    begun, deadline = True, time.monotonic() + self._duration
                    stream.decode(packet)  # which finds the size, and how it is to be shown
                    stream.drain()
                self._date = date_of(stream, packet, time.monotonic())
                if begun and packet.size:
                    yield retime(packet, time.monotonic())
            if stream.live:
                raise stream.failure(STOPPED)
        except SvpError as error:
            self._failure = error
