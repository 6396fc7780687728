"""Watch a camera through its model, on a connection of the studio's own.

It runs the daemon's pipeline, but publishes nothing, and stops when no page is looking.
"""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from stream_svp import urls
from stream_svp.errors import InputError, SvpError
from stream_svp.events import Action, Event, Started, Withdrawn
from stream_svp.model import Model
from stream_svp.pipeline import Pipeline
from stream_svp.video import Source, open_feed
from stream_svp.video.drawing import even_size
from stream_svp.video.live import Pause
from stream_svp.video.pictures import DecodedFrame
from stream_svp.warmup import rehearse
from svp_trainer.studio.cameras.config_file import ConfigFile
from svp_trainer.studio.cameras.connections import source_of
from svp_trainer.studio.cameras.watching import models_of
from svp_trainer.studio.playback import WIDTH, jpeg
from svp_trainer.studio.project import Project

log = logging.getLogger(__name__)

MAX_VIEWS = 4
_PICTURE_EVERY, _UNWANTED_AFTER, _HISTORY = 0.1, 8.0, 60.0  # seconds
_REHEARSING = threading.Lock()


class LiveViews:
    def __init__(self, project: Project, config: ConfigFile) -> None:
        self._project = project
        self._config = config
        self._views: dict[str, _LiveView] = {}
        self._lock = threading.Lock()

    def next_picture(self, camera: str, after: float = 0) -> dict[str, Any]:
        """Waits up to a second for a picture that is later than `after`."""
        table = self._config.cameras().get(camera)
        with self._lock:
            self._views = {name: view for name, view in self._views.items() if view.is_wanted}
            view = self._views.get(camera)
            if view is None:
                if len(self._views) >= MAX_VIEWS:
                    raise InputError(f"{MAX_VIEWS} cameras are being watched; close a tab")
                source = source_of(self._project, self._config.camera(camera))
                view = self._views[camera] = _LiveView(source, self._project, table)
            elif view.table != table:
                view.reconfigure(source_of(self._project, self._config.camera(camera)), table)
        return view.next_picture(after)


class _LiveView:
    def __init__(self, source: Source, project: Project, table: Any) -> None:
        self.table = table
        self._source = source
        self._project = project
        self._asked_at = time.monotonic()
        self._changed = threading.Condition()
        self._latest: dict[str, Any] = {"time": 0}
        self._failure: SvpError | None = None
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def is_wanted(self) -> bool:
        return time.monotonic() < self._asked_at + _UNWANTED_AFTER

    def reconfigure(self, source: Source, table: Any) -> None:
        self._source, self.table = source, table

    def next_picture(self, after: float) -> dict[str, Any]:
        self._asked_at = time.monotonic()
        with self._changed:
            self._changed.wait_for(lambda: self._latest["time"] > after or self._failure, 1)
        if self._failure:
            self._asked_at = -math.inf  # only the user tries again: a camera may lock its account
            raise self._failure
        return self._latest

    def _run(self) -> None:
        try:
            table, parse, shown_at = None, None, -math.inf
            for frame in self._frames():
                if parse is None or table is not self.table or frame is None:
                    table, parse = self.table, _Parse(self._project, self.table)
                if frame:
                    parse.push(frame)
                    if not shown_at <= frame.time < shown_at + _PICTURE_EVERY:
                        shown_at = frame.time
                        picture = jpeg(frame.rgb(*even_size(frame.size, 16, WIDTH)))
                        self._show({"time": frame.time, "picture": picture, **parse.state()})
        except Exception as error:
            if not isinstance(error, SvpError):
                log.exception("watching a camera failed")
            with self._changed:
                known = isinstance(error, SvpError)
                self._failure = SvpError(str(error) if known else "watching it failed; see the log")
                self._changed.notify_all()

    def _show(self, latest: dict[str, Any]) -> None:
        with self._changed:
            self._latest = latest
            self._changed.notify_all()

    def _frames(self) -> Iterator[DecodedFrame | None]:
        """None where parsing must start afresh. A file plays in real time, over and over."""
        while self.is_wanted:
            source, began = self._source, time.time()
            with closing(open_feed(source)) as feed:
                for item in feed:
                    if not self.is_wanted or source != self._source:
                        break
                    if isinstance(item, DecodedFrame) and not item.live:
                        time.sleep(min(max(began + item.time - time.time(), 0), 1))
                        yield replace(item, time=began + item.time)
                    elif isinstance(item, DecodedFrame):
                        yield item
                    elif item is Pause.CLOCK_SET:
                        yield None
            yield None


class _Parse:
    """A model that fails leaves the picture, with a sentence that says why."""

    def __init__(self, project: Project, table: Mapping[str, Any]) -> None:
        self._project, self._table = project, table
        self._models: dict[str, Model] = {}
        self._pipeline: Pipeline | None = None
        self._problem: str | None = None
        self._actions: deque[dict[str, Any]] = deque(maxlen=200)
        self._alerts: dict[str, dict[str, Any]] = {}
        # Loading can take seconds, or fetch the pose networks, and the picture should not wait.
        threading.Thread(target=self._load, daemon=True).start()

    def _load(self) -> None:
        try:
            models = models_of(self._project, self._table)
            self._models = {region or "": model for region, model in models.items()}
            with _REHEARSING:  # so that the pose networks are fetched only once
                for model in self._models.values():
                    rehearse(model)
            self._pipeline = Pipeline(self._models)
        except SvpError as error:
            self._problem = urls.scrubbed(str(error))

    def push(self, frame: DecodedFrame) -> None:
        try:
            for event in self._pipeline.push(frame) if self._pipeline else ():
                self._note(event)
        except SvpError as error:
            self._pipeline, self._problem = None, urls.scrubbed(str(error))
        while self._actions and self._actions[0]["end"] < frame.time - _HISTORY:
            self._actions.popleft()

    def state(self) -> dict[str, Any]:
        pipeline = self._pipeline
        problems = [text.removeprefix(": ") for text in pipeline.problems] if pipeline else []
        return {
            "actions": [*self._actions, *self._alerts.values()],
            "views": [self._view(pipeline, region) for region in self._models] if pipeline else [],
            "problems": [self._problem] if self._problem else problems,
        }

    def _view(self, pipeline: Pipeline, region: str) -> dict[str, Any]:
        model, outlook = self._models[region], pipeline.outlook(region)
        degrees = dict.fromkeys(model.labels, 0.0)
        for track, shares in zip(model.tracks, outlook.degrees if outlook else (), strict=False):
            for unit, share in zip(track.grammar.units, shares.tolist(), strict=False):
                if unit.label:
                    degrees[unit.label] += share
        actors = [{"actor": actor, "box": box} for actor, box in pipeline.boxes(region).items()]
        return {"region": region, "degrees": degrees, "actors": actors}

    def _note(self, event: Event) -> None:
        if isinstance(event, Action | Withdrawn):
            self._alerts.pop(event.id, None)
        if isinstance(event, Action | Started):
            shown = {"label": event.label, "region": event.camera, "actor": event.actor}
            if isinstance(event, Action):
                self._actions.append(shown | {"start": event.start, "end": event.end})
            else:
                self._alerts[event.id] = shown | {"start": event.start, "end": None}
