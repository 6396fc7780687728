"""Record clips from the connection that gives the live picture.

A second connection would have nothing to save until it had opened and a keyframe had come, which
can take many seconds. And a webcam, like some cameras, allows only one.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from stream_svp import urls
from stream_svp.errors import InputError, SvpError
from stream_svp.for_trainer.media import (
    MAX_BYTES,
    Coding,
    HeldVideo,
    LiveCamera,
    Packet,
    Recorder,
    Source,
    clip_path,
    suffix_for,
    write_clip,
)
from svp_trainer.studio.project import Project

CLIP_SECONDS = 60
"""Or less: a clip ends at the first keyframe past half of what may be held in memory."""

_LAST_CLIP_WITHIN = 10.0  # seconds
_TOO_SOON = "it was stopped before the camera's first picture came; record again"


@dataclass
class Capture:
    """From one press of Record until Stop."""

    folder: Path
    camera: str
    deadline: float
    began: float = field(default_factory=time.monotonic)
    clips: int = 0
    problem: str | None = None
    lost: str | None = None
    """Why the camera gives no pictures just now."""
    breaks: int = 0
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def is_on(self) -> bool:
        return not self.ended.is_set()

    def end(self, problem: Exception | None = None) -> None:
        if self.is_on:
            if problem or not self.clips:
                self.problem = urls.scrubbed(str(problem or self.lost or _TOO_SOON))
            self.ended.set()

    def end_if_overdue(self) -> None:
        """For a time with no connection, when no packet can come to end it."""
        if time.monotonic() > self.deadline:
            self.end()

    def note_loss(self, reason: str | None) -> None:
        self.breaks += bool(reason and not self.lost)
        self.lost = reason

    def copy(self, file: Source) -> None:
        """For a file that stands in for a camera."""
        recorder = Recorder(file, lambda: time.monotonic() > self.deadline)
        with self.saving():
            for _ in recorder.clips(self.folder, self.camera, CLIP_SECONDS):
                self.clips += 1
        self.end()

    @contextmanager
    def saving(self) -> Iterator[None]:
        """A full disk ends the take, but not the live picture."""
        try:
            self.folder.mkdir(exist_ok=True)
            yield
        except (SvpError, OSError) as error:
            self.end(error)


class Tape:
    """Holds a camera's packets since its latest keyframe or, during a take, since the last clip."""

    def __init__(self, camera: LiveCamera, take_under_way: Callable[[], Capture | None]) -> None:
        self._camera = camera
        self._take_under_way = take_under_way
        self._video = HeldVideo(camera.stream)
        camera.on_packet = self._keep

    def end_if_due(self, now: float) -> None:
        """`now` is the time, on the monotonic clock, up to which the packets have been read."""
        if (take := self._take_under_way()) and now > take.deadline:
            self.save()
            take.end()

    def save(self) -> None:
        """The clip under way, if there is one."""
        self._save(len(self._video.groups))

    def _save(self, count: int) -> None:
        """So many groups. The latest is kept, since the next take must begin with a keyframe."""
        groups, stream = [*self._video.groups][:count], self._camera.stream
        packets = [packet for group in groups for packet in group.packets]
        if (take := self._take_under_way()) and len(packets) > 1:
            with take.saving():
                path = clip_path(take.folder, take.camera, groups[0].date, suffix_for(stream))
                write_clip(path, Coding(stream), packets)
                take.clips += 1
        self._video.drop(len(self._video.groups) - 1)

    def _keep(self, packet: Packet, arrival: float) -> None:
        self.end_if_due(arrival)
        video = self._video
        if video.bytes + packet.size > MAX_BYTES:  # it has had no keyframe for very long
            self.save()
            video.drop(len(video.groups))
        video.add(packet, arrival)
        is_complete = round(video.seconds_from(0), 1) >= CLIP_SECONDS or video.bytes > MAX_BYTES / 2
        if packet.is_keyframe and (is_complete or not self._take_under_way()):
            self._save(len(video.groups) - 1)


class Recordings:
    def __init__(self, project: Project, begin: Callable[[Capture], None]) -> None:
        self._project = project
        self._begin = begin
        self._takes: dict[str, Capture] = {}
        self._lock = threading.Lock()

    def start(self, camera: str, minutes: Annotated[float, Field(gt=0, le=24 * 60)]) -> None:
        with self._lock:
            if camera in self._takes and self._takes[camera].is_on:
                raise InputError(f"{camera} is being recorded already")
            take = Capture(self._project.inside("clips"), camera, time.monotonic() + 60 * minutes)
            self._begin(take)
            self._takes[camera] = take

    def stop(self, camera: str) -> None:
        """Returns when the clip under way has been saved."""
        if take := self._takes.get(camera):
            take.deadline = min(take.deadline, time.monotonic())
            take.ended.wait(_LAST_CLIP_WITHIN)

    def close(self) -> None:
        for camera in list(self._takes):
            self.stop(camera)

    def status(self) -> dict[str, Any]:
        return {
            camera: {
                "isOn": take.is_on,
                "seconds": time.monotonic() - take.began,
                "clips": take.clips,
                "problem": take.problem,
                "isLost": take.is_on and bool(take.lost),
                "breaks": take.breaks,
            }
            for camera, take in list(self._takes.items())
        }
