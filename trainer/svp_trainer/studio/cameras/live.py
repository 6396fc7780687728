"""The studio's one connection to each camera. It lasts while a page looks, or a take is on."""

import logging
import math
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from stream_svp.errors import InputError, SvpError
from stream_svp.for_trainer.media import (
    DecodedFrame,
    Feed,
    LiveCamera,
    LiveOptions,
    Pause,
    Source,
    even_size,
    open_feed,
)
from stream_svp.for_trainer.running import EventClock
from svp_trainer.studio.cameras.config_file import ConfigFile
from svp_trainer.studio.cameras.connections import source_of
from svp_trainer.studio.cameras.live_parse import LiveParse
from svp_trainer.studio.cameras.recording import Capture, Tape
from svp_trainer.studio.playback import WIDTH, jpeg
from svp_trainer.studio.project import Project

log = logging.getLogger(__name__)

MAX_VIEWS = 4
_PICTURE_EVERY, _UNWANTED_AFTER = 0.1, 8.0  # seconds
_SILENCE = 2.0
"""Seconds after Stop at which a take ends, if no later packet has come to end it."""


class LiveViews:
    def __init__(self, project: Project, config: ConfigFile) -> None:
        self._project = project
        self._config = config
        self._views: dict[str, _LiveView] = {}
        self._lock = threading.Lock()
        """A view ends only while it holds this, so none ends just as it is asked for."""

    def next_picture(self, camera: str, after: float = 0) -> dict[str, Any]:
        """Waits up to a second for a picture that is later than `after`."""
        with self._lock:
            watched = {name for name, view in self._views.items() if view.is_watched}
            if len(watched - {camera}) >= MAX_VIEWS:
                raise InputError(f"{MAX_VIEWS} cameras are being watched; close a tab")
            view = self._views.get(camera)
            if not (view and view.failure and view.is_watched):  # else the page must hear of it
                view = self._open(camera)
                view.asked_at = time.monotonic()
        return view.next_picture(after)

    def record(self, take: Capture) -> None:
        with self._lock:
            self._open(take.camera).take = take

    def _open(self, camera: str) -> "_LiveView":
        table, view = self._config.cameras().get(camera), self._views.get(camera)
        if view is None or view.has_ended:
            source = source_of(self._project, self._config.camera(camera))
            view = self._views[camera] = _LiveView(source, self._project, table, self._lock)
        elif view.table != table:
            view.reconfigure(source_of(self._project, self._config.camera(camera)), table)
        return view


class _LiveView:
    def __init__(self, source: Source, project: Project, table: Any, lock: threading.Lock) -> None:
        self.table = table
        self.asked_at = -math.inf
        self.take: Capture | None = None
        self.has_ended = False
        self.failure: SvpError | None = None
        self._source = source
        self._project = project
        self._lock = lock
        self._clock = EventClock()
        self._changed = threading.Condition()
        self._latest: dict[str, Any] = {"time": 0}
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def is_watched(self) -> bool:
        return time.monotonic() < self.asked_at + _UNWANTED_AFTER

    def reconfigure(self, source: Source, table: Any) -> None:
        self._source, self.table = source, table

    def next_picture(self, after: float) -> dict[str, Any]:
        with self._changed:
            self._changed.wait_for(lambda: self._latest["time"] > after or self.failure, 1)
        if self.failure:
            self.asked_at = -math.inf  # only the user tries again: a camera may lock its account
            raise self.failure
        return self._latest

    def _take_under_way(self) -> Capture | None:
        return self.take if self.take and self.take.is_on else None

    def _goes_on(self) -> bool:
        with self._lock:
            self.has_ended |= not (self.is_watched or self._take_under_way())
            return not self.has_ended

    def _run(self) -> None:
        try:
            self._show_frames()
        except SvpError as error:
            self._fail(error)
        except Exception:
            log.exception("watching a camera failed")
            self._fail(SvpError("watching it failed; see the log"))

    def _fail(self, failure: SvpError) -> None:
        with self._lock, self._changed:
            self.has_ended, self.failure = True, SvpError(str(failure))
            if self.take:
                self.take.end(failure)
            self._changed.notify_all()

    def _show_frames(self) -> None:
        table, parse, shown_at = None, None, -math.inf
        for frame in self._frames():
            if frame is None or not self.is_watched:
                parse = None
                continue
            if parse is None or table is not self.table:
                table, parse = self.table, LiveParse(self._project, self.table, self._clock)
            parse.push(frame)
            if (
                isinstance(frame, DecodedFrame)
                and not shown_at <= frame.time < shown_at + _PICTURE_EVERY
            ):
                shown_at = frame.time
                picture = jpeg(frame.rgb(*even_size(frame.size, 16, WIDTH)))
                with self._changed:
                    self._latest = {"time": frame.time, "picture": picture, **parse.state()}
                    self._changed.notify_all()

    def _frames(self) -> Iterator[DecodedFrame | Pause | None]:
        """None where parsing must start afresh."""
        while self._goes_on():
            source = self._source
            with closing(open_feed(source, live=LiveOptions(self._clock))) as feed:
                items = self._taped(feed) if isinstance(feed, LiveCamera) else self._paced(feed)
                with closing(items):
                    for item in items:
                        if not self._goes_on() or source != self._source:
                            break
                        yield item
            yield None

    def _taped(self, camera: LiveCamera) -> Generator[DecodedFrame | Pause]:
        tape = Tape(camera, self._take_under_way)
        try:
            for item in camera:
                tape.end_if_due(time.monotonic() - camera.lag - _SILENCE)
                yield item
        finally:
            tape.save()

    def _paced(self, file: Feed) -> Generator[DecodedFrame]:
        """A file plays in real time, over and over."""
        began = time.time()
        for frame in file:
            assert isinstance(frame, DecodedFrame)
            if take := self._take_under_way():
                take.copy(self._source)
            time.sleep(min(max(began + frame.time - time.time(), 0), 1))
            yield replace(frame, time=began + frame.time)
