"""All that the page can ask for. Each call takes a JSON object of its function's arguments."""

from collections.abc import Callable
from typing import Any

from pydantic import ConfigDict, validate_call

from svp_trainer.studio.answering import Answering
from svp_trainer.studio.cameras.config_file import ConfigFile
from svp_trainer.studio.cameras.connections import Connections
from svp_trainer.studio.cameras.daemon import Daemon
from svp_trainer.studio.cameras.daemon_client import DaemonClient
from svp_trainer.studio.cameras.live import LiveViews
from svp_trainer.studio.cameras.recipients import Recipients
from svp_trainer.studio.cameras.recording import Recordings
from svp_trainer.studio.cameras.walk_test import WalkTests
from svp_trainer.studio.cameras.watching_edits import WatchingEdits
from svp_trainer.studio.labelling import Labelling
from svp_trainer.studio.mending import Mending
from svp_trainer.studio.models.choices import TrainingMenu
from svp_trainer.studio.models.going_live import GoingLive
from svp_trainer.studio.models.shelf import Shelf
from svp_trainer.studio.models.tasks import Tasks
from svp_trainer.studio.playback import Playback
from svp_trainer.studio.project import Project
from svp_trainer.studio.questions import Question

_CHECKS = ConfigDict(allow_inf_nan=False, hide_input_in_errors=True)


class Api:
    def __init__(self, project: Project) -> None:
        config, playback, tasks = ConfigFile(project), Playback(project), Tasks(project)
        labelling = Labelling(project, config, playback)
        names, inbox = labelling.names, labelling.inbox
        answering = Answering(project, labelling, DaemonClient(project, config))
        mending = Mending(project, labelling.store, labelling.history)
        choices = TrainingMenu(project, config, labelling.store)
        shelf = Shelf(project, tasks, choices)
        connections, edits = Connections(project, config), WatchingEdits(project)
        recipients, walk_tests = Recipients(project, config), WalkTests(project, config)
        views, daemon = LiveViews(project, config), Daemon(project, config)
        live = GoingLive(project, config, tasks, daemon)
        recordings = Recordings(project, views.record)
        self._tasks, self._recordings = tasks, recordings

        def remove_camera(name: str) -> None:
            connections.remove(name)
            recordings.stop(name)

        def activity() -> dict[str, Any]:
            return {
                "folder": project.root.name,
                "task": tasks.status(),
                "recordings": recordings.status(),
            }

        # A page may still know a clip by the name that it had before its first verdict.
        def frames(clip: str, start: float, end: float, spacing: float) -> dict[str, Any]:
            return playback.frames(labelling.reports.present_name(clip), start, end, spacing)

        def thumbnail(clip: str, time: float) -> str:
            return playback.thumbnail(labelling.reports.present_name(clip), time)

        def motion(clip: str) -> dict[str, Any]:
            return playback.motion(labelling.reports.present_name(clip))

        def mistakes(model: str) -> list[Question]:
            return inbox.mistakes(shelf.mistakes(model))

        functions: dict[str, Callable[..., Any]] = {
            "activity": activity,
            "cameras": connections.cameras,
            "camera/check": connections.check,
            "camera/add": connections.add,
            "camera/reconnect": connections.reconnect,
            "camera/password": connections.set_password,
            "camera/password/check": connections.check_password,
            "camera/remove": remove_camera,
            "camera/turn": edits.turn,
            "camera/shape": edits.set_shape,
            "camera/alarm": edits.set_alarm,
            "camera/picture": views.next_picture,
            "walks": walk_tests.all,
            "walk/save": walk_tests.save,
            "recipients": recipients.all,
            "recipient/add": recipients.add,
            "recipient/remove": recipients.remove,
            "recipient/test": recipients.send_test,
            "recipient/confirm": recipients.confirm,
            "daemon": daemon.status,
            "daemon/start": daemon.start,
            "daemon/stop": daemon.stop,
            "daemon/apply": daemon.apply,
            "daemon/acknowledge": daemon.acknowledge,
            "daemon/rang": daemon.rang,
            "record/start": recordings.start,
            "record/stop": recordings.stop,
            "clips": labelling.clips,
            "clip": labelling.clip,
            "clip/edit": labelling.edit,
            "clip/finish": labelling.finish,
            "clip/played": labelling.note_played,
            "clip/remove": mending.remove_clip,
            "clip/frames": frames,
            "clip/thumbnail": thumbnail,
            "clip/motion": motion,
            "answer": answering.answer,
            "retrace": labelling.history.retrace,
            "rate": mending.set_rate,
            "missing": mending.missing,
            "missing/reassign": mending.reassign,
            "columns": mending.columns,
            "columns/restate": mending.restate_columns,
            "names": names.listed,
            "names/add": names.add,
            "names/rename": names.rename,
            "names/tidy": names.forget_unused,
            "proposals": inbox.proposals,
            "reported": inbox.reported,
            "train": shelf.train,
            "train/choices": choices.offered,
            "cancel": tasks.cancel,
            "models": shelf.models,
            "model/mistakes": mistakes,
            "model/lanes": shelf.lanes,
            "broker": connections.broker,
            "broker/set": connections.set_broker,
            "live": live.status,
            "live/compare": live.compare,
            "live/comparison": inbox.comparison,
            "live/put": live.put_live,
            "live/back": live.go_back,
        }
        self.calls = {name: validate_call(config=_CHECKS)(f) for name, f in functions.items()}

    def close(self) -> None:
        self._tasks.cancel()
        self._recordings.close()
