"""Record clips from cameras, as `stream-svp record` does."""

import threading
import time
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from stream_svp import urls
from stream_svp.errors import InputError, SvpError
from stream_svp.video import Source
from stream_svp.video.recorder import Recorder
from svp_trainer.studio.cameras.config_file import ConfigFile
from svp_trainer.studio.cameras.connections import source_of
from svp_trainer.studio.project import Project

_CLIP_SECONDS = 60
_LAST_CLIP_WITHIN = 10.0  # seconds


@dataclass
class _Session:
    deadline: float
    began: float = field(default_factory=time.monotonic)
    clips: int = 0
    problem: str | None = None
    ended: threading.Event = field(default_factory=threading.Event)


class Recordings:
    def __init__(self, project: Project, config: ConfigFile) -> None:
        self._project = project
        self._config = config
        self._sessions: dict[str, _Session] = {}

    def start(self, camera: str, minutes: Annotated[float, Field(gt=0, le=24 * 60)]) -> None:
        source = source_of(self._project, self._config.camera(camera))
        with self._project.locked():
            if camera in self._sessions and not self._sessions[camera].ended.is_set():
                raise InputError(f"{camera} is being recorded already")
            session = self._sessions[camera] = _Session(time.monotonic() + 60 * minutes)
        threading.Thread(target=self._run, args=(camera, source, session), daemon=True).start()

    def stop(self, camera: str) -> None:
        """Returns when the clip under way has been saved."""
        if session := self._sessions.get(camera):
            session.deadline = 0
            session.ended.wait(_LAST_CLIP_WITHIN)

    def close(self) -> None:
        for camera in list(self._sessions):
            self.stop(camera)

    def status(self) -> dict[str, Any]:
        return {
            camera: {
                "isOn": not session.ended.is_set(),
                "seconds": time.monotonic() - session.began,
                "clips": session.clips,
                "problem": session.problem,
            }
            for camera, session in list(self._sessions.items())
        }

    def _run(self, camera: str, source: Source, session: _Session) -> None:
        recorder = Recorder(source, lambda: time.monotonic() > session.deadline)
        try:
            (folder := self._project.inside("clips")).mkdir(exist_ok=True)
            for _ in recorder.clips(folder, camera, _CLIP_SECONDS):
                session.clips += 1
        except (SvpError, OSError) as error:
            session.problem = urls.scrubbed(str(error))
        finally:
            session.ended.set()
