"""Do what a user says of an alarm or an action: "seen it", "that was wrong", "you missed one"."""

import asyncio
import logging
import time

from stream_svp.alarms.ringing import AlarmEvent
from stream_svp.daemon.alarm_keeper import AlarmKeeper
from stream_svp.daemon.channel import Missed, Wrong
from stream_svp.daemon.clip_folder import ClipFolder
from stream_svp.daemon.corrections import mark_wrong
from stream_svp.daemon.plan import CameraPlan
from stream_svp.daemon.supervisor import Supervisor
from stream_svp.mqtt.commands import Remark

log = logging.getLogger(__name__)


def obey(
    remark: Remark, plan: CameraPlan, supervisor: Supervisor | None, keeper: AlarmKeeper
) -> list[AlarmEvent]:
    """Returns the events that clear the alarms which it silences."""
    view, which = remark.view, remark.which
    if remark.verb == "acknowledge":
        events = keeper.acknowledge(view, which, "acknowledged")
        if not events:
            log.info("%s: no alarm %r is on, so none was acknowledged", view, which[:100])
        return events
    is_alarm = not remark.is_label and keeper.rule(view, which) is not None
    watcher = supervisor if supervisor and supervisor.online else None
    if not plan.settings.clips:
        log.warning("%s: no clip of that mistake is kept, since `clips` is not set", view)
    elif remark.verb == "wrong":
        request = Wrong(view, which, "alarm" if is_alarm else "action")
        if watcher:  # its clip may not be on the disk yet
            watcher.ask(request)
        else:
            folder = ClipFolder(plan.settings.clips, plan.name)
            loop = asyncio.get_running_loop()
            loop.run_in_executor(None, mark_wrong, folder, plan.name, request, time.time())
    elif which not in plan.models[view].labels:
        log.warning("%s: the model has no label %r, so none was missed", view, which[:100])
    elif watcher:
        watcher.ask(Missed(view, which, remark.times))
    else:
        log.warning("%s: no clip of the missed %s is kept: the camera is offline", view, which)
    silences = remark.verb == "wrong" and not remark.is_label
    return keeper.acknowledge(view, which, "wrong") if silences else []
