"""Mistakes to plant in the product. A checker that missed one of them would prove little."""

import inspect
import sys
import textwrap
from typing import NamedTuple
from unittest.mock import patch

from stream_svp.daemon.alarm_keeper import AlarmKeeper
from stream_svp.daemon.supervisor import Supervisor
from stream_svp.delivery.camera_state import CameraState
from stream_svp.delivery.database import Database
from stream_svp.delivery.history import History
from stream_svp.delivery.incidents import Incidents
from stream_svp.delivery.mqtt.publisher import Publisher
from stream_svp.delivery.mqtt.retained_topics import RetainedTopics
from stream_svp.delivery.notifications.notifier import Notifier
from stream_svp.delivery.outbox import Outbox
from stream_svp.delivery.queue import Queue

from .scenarios import DEADLY


class Bug(NamedTuple):
    owner: type
    method: str
    right: str
    wrong: str
    deadly: float = DEADLY
    needs_every_write: bool = False
    """It shows only after a death at a few of the writes, which a storm can miss for long."""


BUGS = {
    "no-sync": Bug(Database, "write", "if sync else", "if False else"),
    "state-ahead-of-events": Bug(
        Queue, "states_to_store", ".seq == now.seq", ".seq <= now.seq", needs_every_write=True
    ),
    "acknowledged-early": Bug(
        Publisher, "_send_events", "try:", "try:\n            self._outbox.acknowledge(waiting)"
    ),
    "refused-is-overtaken": Bug(Publisher, "_send_events", "return", "continue"),
    "started-forgotten": Bug(CameraState, "from_dict", "state.alerts.items()", "()"),
    "cleared-forgotten": Bug(
        AlarmKeeper, "use_rules", "events += alarms.reconcile", "alarms.reconcile"
    ),
    "no-gap-after-a-crash": Bug(Supervisor, "_resumptions", "live or not first", "not first"),
    "retained-not-resent": Bug(RetainedTopics, "send_again", "self._unsent = ", "", deadly=0),
    "rows-never-deleted": Bug(Queue, "save", "remove=rows, ", ""),
    "news-never-forgotten": Bug(Outbox, "commit", "self._forget_old_news()", "pass", deadly=0),
    "incidents-not-stored": Bug(Incidents, "_store", "asdict(incident)", "None"),
    "failure-taken-for-sent": Bug(Notifier, "_attempt", "return False", "return True"),
    "sent-not-stored": Bug(Incidents, "note_sent", "= stage, True", "= hearer.stage, True"),
    "renamed-is-a-stranger": Bug(
        Incidents, "_hearers", " or renamed.get(recipient.address)", "", deadly=0
    ),
    "forgotten-unrecorded": Bug(History, "_write", "return False", "return True"),
}


def planted(name):
    """A context in which one method of the product has been compiled again, with the mistake."""
    owner, method, right, wrong, *_ = BUGS[name]
    source = textwrap.dedent(inspect.getsource(getattr(owner, method)))
    assert source.count(right) == 1, f"{owner.__name__}.{method} has changed; plant {name} anew"
    defined = {}
    exec(source.replace(right, wrong), vars(sys.modules[owner.__module__]), defined)
    return patch.object(owner, method, defined[method])
