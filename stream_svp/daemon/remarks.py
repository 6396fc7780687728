"""Do what a user says of an alarm or an action: "seen it", "that was wrong", "you missed one"."""

import logging
import time
from collections import defaultdict, deque

from stream_svp.alarms.state import AlarmEvent
from stream_svp.clips.folder import ClipFolder
from stream_svp.daemon.alarm_keeper import AlarmKeeper
from stream_svp.daemon.channel import Missed, Wrong
from stream_svp.daemon.corrections import mark_wrong
from stream_svp.daemon.plan import CameraPlan
from stream_svp.daemon.supervisor import Supervisor
from stream_svp.delivery.mqtt.commands import Remark, Verb
from stream_svp.parallel import Detached

log = logging.getLogger(__name__)


# Seconds.
_SAME_WITHIN = {"wrong": 5.0, "missed": 30.0}
_PERIOD = 600.0

_MOST_IN_PERIOD = {"wrong": 200, "missed": 10}
"""For each camera. Each costs work on the disk, and a miss a long clip that is never deleted."""


class Remarks:
    def __init__(self, keeper: AlarmKeeper) -> None:
        self._keeper = keeper
        self._latest: dict[tuple[str, Verb], dict[Remark, float]] = defaultdict(dict)
        """When each was last said, by camera and verb."""
        self._obeyed_at: dict[tuple[str, Verb], deque[float]] = defaultdict(deque)

    def obey(
        self, remark: Remark, plan: CameraPlan, supervisor: Supervisor | None
    ) -> list[AlarmEvent]:
        """Returns the events that clear the alarms which it silences. Those are never limited."""
        view, which = remark.view, remark.which
        if remark.verb == "acknowledge":
            events = self._keeper.acknowledge(view, which, "acknowledged")
            if not events:
                log.info("%s: no alarm %r is on, so none was acknowledged", view, which[:100])
            return events
        self._keep_clip(remark, plan, supervisor if supervisor and supervisor.online else None)
        silences = remark.verb == "wrong" and not remark.is_label
        return self._keeper.acknowledge(view, which, "wrong") if silences else []

    def _keep_clip(self, remark: Remark, plan: CameraPlan, watcher: Supervisor | None) -> None:
        view, which, clips = remark.view, remark.which, plan.settings.clips
        if not clips:
            log.warning("%s: no clip of that mistake is kept, since `clips` is not set", view)
        elif remark.verb == "wrong":
            is_alarm = not remark.is_label and self._keeper.rule(view, which) is not None
            request = Wrong(view, which, "alarm" if is_alarm else "action")
            if not self._admits(remark, plan.name):
                return
            if watcher:  # its clip may not be on the disk yet
                watcher.ask(request)
            else:
                folder = ClipFolder(clips, plan.name)
                Detached().submit(mark_wrong, folder, plan.name, request, time.time())
        elif which not in plan.models[view].labels:
            log.warning("%s: the model has no label %r, so none was missed", view, which[:100])
        elif not watcher:
            log.warning("%s: no clip of the missed %s is kept: the camera is offline", view, which)
        elif self._admits(remark, plan.name):
            watcher.ask(Missed(view, which, remark.times))

    def _admits(self, remark: Remark, camera: str) -> bool:
        """Not if it repeats one just said, as a stuck button does, or is one too many."""
        verb, now = remark.verb, time.monotonic()
        latest, obeyed_at = self._latest[camera, verb], self._obeyed_at[camera, verb]
        for old in [old for old, said_at in latest.items() if now - said_at > _SAME_WITHIN[verb]]:
            del latest[old]
        while obeyed_at and now - obeyed_at[0] > _PERIOD:
            obeyed_at.popleft()
        if remark in latest:
            latest[remark] = now
            return False
        if len(obeyed_at) >= _MOST_IN_PERIOD[verb]:
            most = _MOST_IN_PERIOD[verb]
            log.warning("%s: ignored a `%s`, after %d in ten minutes", camera, verb, most)
            return False
        latest[remark] = now
        obeyed_at.append(now)
        return True
