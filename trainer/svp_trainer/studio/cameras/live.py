"""The studio's one connection to each camera. It lasts while a page looks, or a take is on."""

import logging
import math
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from stream_svp import urls
from stream_svp.errors import InputError, SourceError, SvpError
from stream_svp.for_trainer.media import (
    Backoff,
    DecodedFrame,
    Feed,
    LiveCamera,
    LiveOptions,
    LoginRefused,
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
_RETRY_WITHIN = 5.0
_SILENCE = 2.0
"""Seconds after Stop at which a take ends, if no later packet has come to end it."""


class LiveViews:
    def __init__(self, project: Project, config: ConfigFile) -> None:
        self._project = project
        self._config = config
        self._views: dict[str, _LiveView] = {}
        self._lock = threading.Lock()
        """A view ends only while it holds this, so none ends just as it is asked for."""

    def next_picture(self, camera: str, after: float = 0, page: str = "") -> dict[str, Any]:
        """Waits up to a second for a picture later than `after`. A page shows one at a time."""
        page = page[:100] or camera
        with self._lock:
            others = [view for name, view in self._views.items() if name != camera]
            for other in others:
                other.leave(page)
            if sum(other.is_watched for other in others) >= MAX_VIEWS:
                raise InputError(f"{MAX_VIEWS} cameras are being watched; close a tab")
            view = self._views.get(camera)
            if not (view and view.failure and view.is_watched):  # else the page must hear of it
                view = self._open(camera)
                view.look(page)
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
        self.take: Capture | None = None
        self.has_ended = False
        self.failure: SvpError | None = None
        self._wanted_until: dict[str, float] = {}
        """By page. It is replaced and never changed, since it is read with no lock."""
        self._lost: str | None = None
        """Why a camera that gave pictures gives none now."""
        self._source = source
        self._project = project
        self._lock = lock
        self._clock = EventClock()
        self._changed = threading.Condition()
        self._latest: dict[str, Any] = {"time": 0}
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def is_watched(self) -> bool:
        return time.monotonic() < max(self._wanted_until.values(), default=0)

    def look(self, page: str) -> None:
        self.leave(page)
        self._wanted_until = self._wanted_until | {page: time.monotonic() + _UNWANTED_AFTER}

    def leave(self, page: str) -> None:
        now, pages = time.monotonic(), self._wanted_until.items()
        self._wanted_until = {one: until for one, until in pages if one != page and until > now}

    def reconfigure(self, source: Source, table: Any) -> None:
        with self._changed:  # what the old settings saw must not be shown as the new ones'
            self._source, self.table, self._latest = source, table, {"time": 0}

    def next_picture(self, after: float) -> dict[str, Any]:
        with self._changed:
            self._changed.wait_for(lambda: self._latest["time"] > after or self.failure, 1)
        if self.failure:
            self._wanted_until = {}  # only the user tries again: a camera may lock its account
            raise self.failure
        return self._latest | {"lost": self._lost}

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
                    if table is self.table:
                        self._latest = {"time": frame.time, "picture": picture, **parse.state()}
                    self._changed.notify_all()

    def _frames(self) -> Iterator[DecodedFrame | Pause | None]:
        """None where parsing must start afresh. A camera that has worked is tried for ever."""
        backoff, working = Backoff(longest=_RETRY_WITHIN), None
        while self._goes_on():
            source = self._source
            try:
                for item in self._session(source):
                    if isinstance(item, DecodedFrame):
                        working = source
                        self._note_loss(None)
                    elif item in (Pause.DELAYED, Pause.NO_FRAMES):
                        self._note_loss("no pictures are coming")
                    yield item
            except SourceError as error:
                if source != working or isinstance(error, LoginRefused):
                    raise
                self._note_loss(urls.scrubbed(str(error)))
                if take := self._take_under_way():
                    take.end_if_overdue()
                time.sleep(backoff.next())
            yield None

    def _session(self, source: Source) -> Iterator[DecodedFrame | Pause]:
        with closing(open_feed(source, live=LiveOptions(self._clock))) as feed:
            items = self._taped(feed) if isinstance(feed, LiveCamera) else self._paced(feed)
            with closing(items):
                for item in items:
                    if not self._goes_on() or source != self._source:
                        break
                    yield item

    def _note_loss(self, reason: str | None) -> None:
        self._lost = reason
        if take := self._take_under_way():
            take.note_loss(reason)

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
