"""Clips as runs of JPEG pictures, each with its time on the product's clock.

The browser is never given a video file. It cannot play most of what cameras write, and where it
can, it counts time its own way and cannot step by frames.
"""

import base64
import hashlib
import threading
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from stream_svp.errors import InputError
from stream_svp.for_trainer.media import ArrayFile, PoseFile, Source, Stream
from stream_svp.numeric import Bytes
from svp_trainer.annotations.recordings import stated_length
from svp_trainer.studio.playback.frame_index import index_of
from svp_trainer.studio.playback.motion import INTERVAL, MotionScan
from svp_trainer.studio.playback.plots import ArrayPictures, PosePictures
from svp_trainer.studio.playback.video import VideoPictures
from svp_trainer.studio.project import RAW_STREAMS, Project

WIDTH, THUMBNAIL_WIDTH = 960, 160
MAX_PICTURES = 250
"""In one run."""
_ANY_RATE = 25.0
_OF_THE_SOUND = 0.8  # a container's length is that of its longest track

Pictures = VideoPictures | PosePictures | ArrayPictures


class _Opened(NamedTuple):
    """Thumbnails have a reader of their own, so that they never make the player seek."""

    player: tuple[Pictures, threading.Lock]
    thumbnails: tuple[Pictures, threading.Lock]
    seconds: float


class Playback:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._open_cached = lru_cache(maxsize=8)(_open)
        self._opening = [threading.Lock() for _ in range(16)]
        self._scans: dict[str, MotionScan] = {}
        self._scanning = threading.Lock()

    def needs_rate(self, clip: str) -> bool:
        source = self._source(clip)[0]
        return lacks_times(source.location) and source.rate is None

    def seconds(self, clip: str) -> float:
        return self._opened(clip).seconds

    def frames(self, clip: str, start: float, end: float, spacing: float) -> dict[str, Any]:
        """From the frame that shows at `start`, and about `spacing` seconds apart at least."""
        pictures, lock = self._opened(clip).player
        times = pictures.times
        first = max(int(np.searchsorted(times, start, "right")) - 1, 0)
        stop = max(int(np.searchsorted(times, end)), first + 1)
        numbers = np.arange(first, stop)
        if spacing := max(spacing, (end - start) / MAX_PICTURES * (len(numbers) > MAX_PICTURES)):
            numbers = numbers[np.unique(times[numbers] // spacing, return_index=True)[1]]
        with lock:
            jpegs = [
                jpeg(pictures.picture(number, WIDTH)) for number in numbers[: MAX_PICTURES + 2]
            ]
        following = float(times[stop]) if stop < len(times) else None
        return {
            "times": times[numbers[: len(jpegs)]].tolist(),
            "pictures": jpegs,
            "next": following,
        }

    def thumbnail(self, clip: str, time: float) -> str:
        pictures, lock = self._opened(clip).thumbnails
        number = max(int(np.searchsorted(pictures.times, time, "right")) - 1, 0)
        with lock:
            return jpeg(pictures.picture(number, THUMBNAIL_WIDTH))

    def motion(self, clip: str) -> dict[str, Any]:
        """As much as is known so far. Only the two latest clips go on being measured."""
        source, version = self._source(clip)
        with self._scanning:
            scan = self._scans.pop(version, None) or MotionScan(self._project, source, version)
            self._scans[version] = scan
            for old in list(self._scans)[:-2]:
                self._scans.pop(old).is_stopped = True
        return {"isDone": scan.is_done, "interval": INTERVAL, "levels": list(scan.levels)}

    def _opened(self, clip: str) -> _Opened:
        source, version = self._source(clip)
        with self._opening[hash(version) % len(self._opening)]:  # so that it is indexed only once
            return self._open_cached(source, version)

    def _source(self, clip: str) -> tuple[Source, str]:
        path = self._project.clip(clip)
        facts, rate = path.stat(), self._project.rate if lacks_times(str(path)) else None
        identity = repr((path, facts.st_size, facts.st_mtime_ns, rate)).encode()
        return Source(str(path), rate), hashlib.sha256(identity).hexdigest()[:24]


def jpeg(picture: Bytes) -> str:
    """In Base64, from RGB."""
    colours = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    data = cv2.imencode(".jpg", colours, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return base64.b64encode(data.tobytes()).decode()


def rate_for(project: Project, clips: list[str]) -> float | None:
    """What `--rate` would be for these clips."""
    return project.rate if any(map(lacks_times, clips)) else None


def check_whole(path: Path) -> None:
    """Raises `InputError` unless all of it can be played."""
    source = Source(str(path), _ANY_RATE if lacks_times(str(path)) else None)
    seconds = _open(source, "").seconds
    if not lacks_times(str(path)):
        with closing(Stream(source)) as stream:
            stated = stream.stated_length or stated_length(path) * _OF_THE_SOUND
        if seconds < 0.95 * stated - 0.5:
            raise InputError(f"it ends after {seconds:.0f} s, so it seems to have been cut off")


def lacks_times(location: str) -> bool:
    return Source(location).is_array or location.lower().endswith(RAW_STREAMS)


def _open(source: Source, version: str) -> _Opened:
    readers: list[Pictures]
    if source.is_pose_file:
        readers = [PosePictures(PoseFile(source.location, source.rate))] * 2
    elif source.is_array:
        readers = [ArrayPictures(ArrayFile(source.location, source.rate))] * 2
    else:
        index = index_of(source)
        readers = [VideoPictures(source, index), VideoPictures(source, index)]
    times = readers[0].times
    if len(times) < 2:
        raise InputError(f"{source.name} has only one frame")
    player, thumbnails = ((reader, threading.Lock()) for reader in readers)
    return _Opened(player, thumbnails, round(float(2 * times[-1] - times[-2]), 3))
