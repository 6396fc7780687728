"""The time of every frame of a video, on the product's clock, found without decoding it all."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_svp.for_trainer.media import Source, Stream, timeline_of
from stream_svp.numeric import Doubles, Ints


class Keyframe(NamedTuple):
    packet: int
    """Its number, among the packets that hold data."""
    position: int | None
    stamp: int | None


@dataclass(frozen=True)
class FrameIndex:
    times: Doubles
    """Of the frames, in the order in which they are shown."""
    frame_of: Ints
    """By packet. It is -1 for one that shows nothing."""
    keyframes: list[Keyframe]
    is_stamped: bool
    """If not, `frame_of` is right only about how many frames come before each keyframe."""


def index_of(source: Source) -> FrameIndex:
    stamps: list[float] = []
    keyframes, hidden = [], set()
    with closing(Stream(source)) as stream:
        unit = float(stream.video.time_base or 1)
        for number, packet in enumerate(packet for packet in stream.packets() if packet.size):
            stamps.append(math.nan if packet.pts is None else packet.pts * unit)
            if packet.is_keyframe or not number:
                seek_to = packet.pts if packet.dts is None else packet.dts
                keyframes.append(Keyframe(number, packet.pos, seek_to))
            if packet.is_discard:
                hidden.add(number)
        timeline, values = timeline_of(stream), np.array(stamps)
        is_stamped = stream.demuxer.stamped and not np.isnan(values).any()
        reorders = stream.video.codec_context.has_b_frames
        is_avi = stream.demuxer.container.format.name == "avi"

    with closing(Stream(source)) as stream:
        decoded = _decoded_packets(stream)
        # A recording may begin with packets that cannot be decoded.
        if (first := next(decoded, None)) is None:
            raise stream.failure("it has no frame that can be decoded")
        if is_avi and reorders and (np.diff(values) > 0).all():  # only a decoder knows the order
            shown = [first, *decoded]
        else:
            order = _by_stamp(values, keyframes) if is_stamped else list(range(len(stamps)))
            shown = [packet for packet in order[order.index(first) :] if packet not in hidden]

    ordered = [stamps[packet] if is_stamped else None for packet in shown]
    times = [timeline.place(stamp, following) for stamp, following in pairwise([*ordered, None])]
    frame_of = np.full(len(stamps), -1)
    frame_of[shown] = np.arange(len(shown))
    return FrameIndex(np.round(times, 6), frame_of, keyframes, is_stamped)


def _decoded_packets(stream: Stream) -> Iterator[int]:
    """Their numbers, in the order in which their frames come out."""
    number = 0
    for packet in stream.packets():
        packet.pts = number
        number += bool(packet.size)
        yield from (frame.pts for frame in stream.decode(packet) if frame.pts is not None)


def _by_stamp(stamps: Doubles, keyframes: list[Keyframe]) -> list[int]:
    """Stamps can jump back, so packets are sorted only from one keyframe to the next."""
    edges = [*(keyframe.packet for keyframe in keyframes), len(stamps)]
    groups = (
        start + np.argsort(stamps[start:end], kind="stable") for start, end in pairwise(edges)
    )
    order: list[int] = np.concatenate(list(groups)).tolist()
    return order
