"""A camera's settings, applied to a model: for `parse --config`, and for Python."""

import logging
import os
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import Any

from stream_svp.errors import InputError
from stream_svp.events import Event, view_name
from stream_svp.exports.running import Models, Rulebook, run_through
from stream_svp.frames import AnyFrame
from stream_svp.model import Model
from stream_svp.pipeline import Pipeline
from stream_svp.settings.alarms import Watching
from stream_svp.sources import Source

log = logging.getLogger(__name__)


class AlarmParser:
    """Like a `Parser`, but it also gives a camera's alarms, and the stays in its zones."""

    def __init__(
        self,
        model: Model,
        /,
        camera: str = "camera",
        *,
        recorded_at: datetime | None = None,
        **keys: Any,
    ) -> None:
        """`keys` are those of a camera in the configuration, such as `zones` and `alarms`.

        `recorded_at` is when a recording began, for rules that have `hours`.
        """
        # Here, because it loads what `parse` has no use for.
        from stream_svp.settings.schema import CameraSettings

        for_daemon = CameraSettings.model_fields.keys() - Watching.model_fields.keys()
        self._settings = Watching.checked({k: v for k, v in keys.items() if k not in for_daemon})
        self._camera, self._recorded_at = camera, recorded_at
        self._models, self._book = configured(model, camera, self._settings)
        self._pipeline: Pipeline | None = None

    def parse(
        self, source: str | os.PathLike[str], rate: float | None = None, *, doze: bool = True
    ) -> Iterator[Event]:
        """The events of a whole file, or of a camera until `SourceError` ends them."""
        settings = self._settings
        opened = Source(os.fspath(source), rate, doze=doze).shown(settings.rotate, settings.aspect)
        return chain.from_iterable(run_through(self._start(is_live=opened.remote), opened))

    def push(self, frame: AnyFrame) -> list[Event]:
        """Take the next frame, and return the events that it decides; usually there are none."""
        if self._settings.rotate or self._settings.aspect:
            raise InputError("push takes upright frames; give rotate and aspect to read_frames")
        return (self._pipeline or self._start(frame.live)).push(frame)

    def acknowledge(self, which: str) -> list[Event]:
        """Clear the alarm with this id, or all of this name."""
        return self._pipeline.acknowledge(which) if self._pipeline else []

    def finish(self, reason: str = "stream_end") -> list[Event]:
        """Decide all that is left of the frames that were pushed, and clear their alarms."""
        return self._pipeline.close(reason) if self._pipeline else []

    def _start(self, is_live: bool) -> Pipeline:
        book = self._book.dated(self._recorded_at, is_recording=not is_live)
        self._pipeline = book.pipeline(self._camera, self._models)
        return self._pipeline


def configured(
    model: Model, camera: str, settings: Watching, **tuning: Any
) -> tuple[Models, Rulebook]:
    """Alarms and stays must be the daemon's, so a camera that has any is tuned as it is there.

    `tuning`, as for `Model.tuned`, takes the place of the settings' values.
    """
    views = settings.views()
    models = {region: model.tuned(view=view, **tuning) for region, view in views.items()}
    rules = settings.rules(camera, models)
    for region, why in settings.without_fallen(models).items():
        if why.is_surprising:
            log.warning("%s: %s", view_name(camera, region), why)
    if any(rules.values()) or (settings.zones and model.features.follows_actors):
        settings = settings.overridden(**tuning) if tuning else settings
        models = settings.tuned(dict.fromkeys(views, model))
    return models, Rulebook(rules, settings.zones)
