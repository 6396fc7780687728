"""What a camera's model makes of the live picture. It is the daemon's pipeline, unpublished."""

import threading
from collections import deque
from collections.abc import Mapping
from typing import Any

from stream_svp import urls
from stream_svp.errors import SvpError
from stream_svp.events import Action, Event, Started, Withdrawn
from stream_svp.for_trainer.media import DecodedFrame, Pause
from stream_svp.for_trainer.running import (
    EventClock,
    Feeder,
    Moment,
    Pipeline,
    fetch_networks,
    rehearse,
)
from stream_svp.model import Model
from svp_trainer.studio.cameras.walk_test import Postures
from svp_trainer.studio.cameras.watching import models_of, watching_in
from svp_trainer.studio.project import Project

_HISTORY = 60.0  # seconds
_REHEARSING, _FETCHING = threading.Lock(), threading.Lock()
_REHEARSED: set[str] = set()


class LiveParse:
    """A model that fails leaves the picture, with a sentence that says why."""

    def __init__(self, project: Project, table: Mapping[str, Any], clock: EventClock) -> None:
        self._clock = clock
        self._project, self._table = project, table
        self._models: dict[str, Model] = {}
        self._feeder: Feeder | None = None
        self._problem: str | None = None
        self._postures: Postures | None = None
        """Once all the networks of a model of people are here, or cannot be had."""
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
                    if model.id not in _REHEARSED:
                        rehearse(model)
                        _REHEARSED.add(model.id)
            self._feeder = Feeder(Pipeline(self._models, in_daemon=True), self._clock)
            if any(model.features.follows_actors for model in self._models.values()):
                with _FETCHING:
                    fetch_networks()
                self._postures = Postures(watching_in(self._project, self._table), models)
        except SvpError as error:
            self._problem = urls.scrubbed(str(error))

    def push(self, item: DecodedFrame | Pause) -> None:
        try:
            for _, events in self._feeder.feed([item]) if self._feeder else ():
                for event in events:
                    self._note(event)
        except SvpError as error:
            self._feeder, self._problem = None, urls.scrubbed(str(error))
        sightings = self._feeder.pipeline.take_sightings() if self._feeder else []
        if isinstance(item, DecodedFrame):
            for region, moment in sightings:
                if self._postures and self._feeder and isinstance(moment, Moment):
                    bodies = self._feeder.pipeline.body_points(region)
                    self._postures.see(region, moment, bodies, item.size)
            while self._actions and abs(item.time - self._actions[0]["end"]) > _HISTORY:
                self._actions.popleft()

    def state(self) -> dict[str, Any]:
        pipeline = self._feeder.pipeline if self._feeder else None
        problems = [text.removeprefix(": ") for text in pipeline.problems] if pipeline else []
        return {
            "actions": [*self._actions, *self._alerts.values()],
            "views": [self._view(pipeline, region) for region in self._models] if pipeline else [],
            "postures": self._postures and self._postures.state(),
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
