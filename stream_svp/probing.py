"""Measure what a source really sends, and what parsing it costs."""

import statistics
import time
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from stream_svp.errors import InputError
from stream_svp.frames import ImageFrame
from stream_svp.model import Model
from stream_svp.numeric import Bytes
from stream_svp.parser import Parser
from stream_svp.sources import Source, open_feed
from stream_svp.sources.arrays import ArrayFile
from stream_svp.sources.live import Pause
from stream_svp.sources.pictures import DecodedFrame
from stream_svp.sources.poses import PoseFile
from stream_svp.warmup import rehearse

_LEAST_SECONDS = 4.0
_HEADROOM = 0.8  # of a core


@dataclass(frozen=True)
class Findings:
    source: str
    live: bool
    codec: str
    width: int
    height: int
    seconds_watched: float
    frame_rate: float | None
    keyframe_gap: float | None
    """None if no two keyframes came in that time."""
    damaged_packets: int
    cameras_per_core: float | None
    """If the whole picture moves, which costs most."""


def probe(source: Source, model: Model, longest: float) -> Findings:
    """Watch until two keyframes have come, or for `longest` seconds."""
    with closing(open_feed(source)) as feed:
        if isinstance(feed, ArrayFile | PoseFile):
            raise InputError(f"{source.name} holds numbers, not video")
        times, keyframes = [], []
        last: DecodedFrame | None = None
        deadline, began = time.monotonic() + longest, time.process_time()
        for item in feed:
            if not isinstance(item, Pause):
                last = item
                item.grey(160, 120)
                times.append(item.time)
                keyframes += [item.time] if item.decoded.key_frame else []
            watched = times[-1] - times[0] if times else 0.0
            out_of_time = time.monotonic() > deadline if feed.stream.live else watched > longest
            if out_of_time or (len(keyframes) > 1 and watched > _LEAST_SECONDS):
                break
        decoding = time.process_time() - began
        if last is None:
            raise feed.stream.failure(
                f"it sent no video that could be decoded in {longest:g} s; if its keyframes are "
                f"rare, wait longer with --seconds"
            )
        codec = feed.stream.video.codec_context.name
    gaps = [later - earlier for earlier, later in pairwise(keyframes)]
    return Findings(
        source=source.name,
        live=feed.stream.live,
        codec=codec,
        width=last.size[0],
        height=last.size[1],
        seconds_watched=round(watched, 2),
        frame_rate=round((len(times) - 1) / watched, 2) if watched else None,
        keyframe_gap=round(statistics.median(gaps), 2) if gaps else None,
        damaged_packets=feed.tally["damaged"],
        cameras_per_core=round(_HEADROOM / (decoding / watched + _busy_load(model)), 1)
        if watched
        else None,
    )


def busy_pictures(count: int = 50) -> list[Bytes]:
    """Bands of texture that slide at different speeds.

    If all slid together, the parser would take that for a moving camera, and skip most of its work.
    """
    speeds = (2, -1, 3, -2, 1, -3)  # pixels a picture
    margin = 3 * count
    coarse = np.random.default_rng(0).integers(0, 255, (6, (160 + 2 * margin) // 24), np.uint8)
    texture = cv2.resize(coarse, (160 + 2 * margin, 120)).astype(np.uint8)
    bands = list(zip(np.split(texture, len(speeds)), speeds, strict=True))
    return [
        np.vstack([band[:, margin + speed * number :][:, :160] for band, speed in bands])
        for number in range(count)
    ]


def _busy_load(model: Model) -> float:
    """The share of a core that parsing takes while every part of the picture moves."""
    rehearse(model)
    pictures, parser = busy_pictures(), Parser(model)
    began = time.process_time()
    for number, picture in enumerate(pictures):
        parser.push(ImageFrame(number / model.features.rate, picture))
    return (time.process_time() - began) * model.features.rate / len(pictures)
