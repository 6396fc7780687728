"""Do what a user says: "pause", "seen it", "that was wrong", "you missed one"."""

import logging
from collections import defaultdict
from collections.abc import Collection

from stream_svp.alarms.state import AlarmEvent
from stream_svp.clips.feedback import FeedbackLimit, Missed, Wrong, mark_wrong
from stream_svp.clips.folder import ClipFolder
from stream_svp.clock import Clock
from stream_svp.daemon.alarm_keeper import AlarmKeeper
from stream_svp.daemon.plan import CameraPlan
from stream_svp.daemon.supervisor import Supervisor
from stream_svp.delivery.commands import Remark, Switch
from stream_svp.delivery.outbox import Outbox
from stream_svp.parallel import Detached

log = logging.getLogger(__name__)


class Pauses:
    """The cameras that a user has switched off. They stay so across restarts."""

    def __init__(self, outbox: Outbox, clock: Clock) -> None:
        self._outbox = outbox
        self._clock = clock
        self._enabled: dict[str, bool] = outbox.recall("enabled") or {}
        self.ends: dict[str, float] = outbox.recall("pause ends") or {}
        """Unix times, of the pauses that end by themselves."""

    def __contains__(self, camera: str) -> bool:
        return not self._enabled.get(camera, True)

    def obey(self, switch: Switch) -> None:
        camera = switch.camera
        if switch.retained and camera in self._enabled:
            return
        if self._enabled.get(camera, True) != switch.enabled:
            log.info("%s: %s", camera, "enabled" if switch.enabled else "disabled")
        self._enabled[camera] = switch.enabled
        self.ends.pop(camera, None)
        if switch.until is not None and not switch.enabled:
            self.ends[camera] = switch.until
        self._store()

    def end_those_due(self) -> None:
        for camera in [name for name, end in self.ends.items() if end <= self._clock.time()]:
            self.obey(Switch(camera, enabled=True))

    def keep_only(self, cameras: Collection[str]) -> None:
        self._enabled = {name: on for name, on in self._enabled.items() if name in cameras}
        self.ends = {name: end for name, end in self.ends.items() if name in cameras}
        self._store()

    def _store(self) -> None:
        self._outbox.note("pause ends", self.ends or None)
        self._outbox.note("enabled", self._enabled)
        self._outbox.commit()


class Remarks:
    def __init__(self, keeper: AlarmKeeper, clock: Clock) -> None:
        self._keeper = keeper
        self._clock = clock
        self._limits = defaultdict[str, FeedbackLimit](FeedbackLimit)

    def obey(
        self, remark: Remark, plan: CameraPlan | None, supervisor: Supervisor | None
    ) -> list[AlarmEvent]:
        """Returns the events that clear the alarms which it silences. Those are never limited.

        A group has no `plan`, and no clips.
        """
        view, which = remark.view, remark.which
        if remark.verb == "acknowledge":
            events = self._keeper.acknowledge(view, which, "acknowledged")
            if not events:
                log.info("%s: no alarm %r is on, so none was acknowledged", view, which[:100])
            return events
        if plan:
            self._keep_clip(remark, plan, supervisor if supervisor and supervisor.online else None)
        silences = remark.verb == "wrong" and not remark.is_label
        return self._keeper.acknowledge(view, which, "wrong") if silences else []

    def _keep_clip(self, remark: Remark, plan: CameraPlan, watcher: Supervisor | None) -> None:
        view, which, clips = remark.view, remark.which, plan.settings.clips
        limit, now = self._limits[plan.name], self._clock.monotonic()
        if not clips:
            log.warning("%s: no clip of that mistake is kept, since `clips` is not set", view)
        elif remark.verb == "wrong":
            is_alarm = not remark.is_label and self._keeper.rule(view, which) is not None
            wrong = Wrong(view, which, "alarm" if is_alarm else "action")
            if not limit.admits(wrong, now):
                return
            if watcher:  # its clip may not be on the disk yet
                watcher.ask(wrong)
            else:
                folder = ClipFolder(clips, plan.name)
                Detached().submit(mark_wrong, folder, plan.name, wrong, self._clock.time())
        elif which not in plan.models[view].labels:
            log.warning("%s: the model has no label %r, so none was missed", view, which[:100])
        elif not watcher:
            log.warning("%s: no clip of the missed %s is kept: the camera is offline", view, which)
        elif limit.admits(missed := Missed(view, which, remark.times), now):
            watcher.ask(missed)
