"""Read one source and parse it, reconnecting for as long as it takes."""

import logging
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stream_svp.backoff import Backoff
from stream_svp.daemon.settings import CameraSettings
from stream_svp.errors import SourceError
from stream_svp.events import Event
from stream_svp.frames import LONGEST_INTERVAL
from stream_svp.model import Model
from stream_svp.parser import Parser
from stream_svp.video import open_source

log = logging.getLogger(__name__)

_RESUME_AFTER = 1.0  # seconds; the last frame of a slow camera lasts this long


@dataclass(frozen=True)
class Report:
    camera: str
    online: bool
    events: Sequence[Event] = ()


class CameraWorker:
    def __init__(
        self, name: str, settings: CameraSettings, model: Model, send: Callable[[Report], None]
    ) -> None:
        self._name = name
        self._settings = settings
        self._parser = Parser(model, name)
        self._model_rate = model.features.rate
        self._send = send
        self._backoff = Backoff()
        self._latest = -math.inf
        self._last_problem = ""

    def run(self, stop: threading.Event) -> None:
        """Return when the source is a file that has ended, or when told to stop."""
        while not stop.is_set():
            reason = "camera_lost"
            try:
                reason = self._read(stop)
                return
            except SourceError as error:
                if str(error) != self._last_problem:
                    log.warning("%s: %s; trying again", self._name, error)
                self._last_problem = str(error)
            finally:
                self._send(Report(self._name, False, self._parser.finish(reason)))
            stop.wait(self._backoff.next())

    def _read(self, stop: threading.Event) -> str:
        source, rate = self._settings.source.get_secret_value(), self._settings.rate
        with open_source(source, rate, self._model_rate) as video:
            # Skip time that has been reported: a served file begins again, and a camera's times may
            # have run a little ahead. Further back than that, it is the clock that has been set.
            online, resume_at = False, self._latest + _RESUME_AFTER
            furthest_back = LONGEST_INTERVAL if video.live else math.inf
            for frame in video:
                if stop.is_set():
                    return "stopped"
                if not online:  # not before: a server may accept the session and send nothing
                    online = True
                    log.info("%s: online", self._name)
                    self._send(Report(self._name, True))
                    self._last_problem = ""
                    self._backoff.reset()
                if 0 <= resume_at - frame.time < furthest_back:
                    continue
                self._latest = frame.time
                if events := self._parser.push(frame):
                    self._send(Report(self._name, True, events))
            if video.live:
                raise SourceError(f"{video.name} stopped sending")
        return "stream_end"
