"""Made-up sightings for the rules, half a second at a time."""

import itertools

import numpy as np

from stream_svp.alarms.limits import Area
from stream_svp.alarms.sightings import COLUMNS, ROWS, ActionTime, Moment, OpenAction, Unseen
from stream_svp.alarms.state import Alarms

TICK = 0.5
FLOOR, FAR_FLOOR, BED = (0.1, 0.7, 0.4, 0.9), (0.1, 0.1, 0.4, 0.3), (0.6, 0.4, 0.9, 0.6)
NOT_IN_BED = Area(outside=(((0.5, 0), (1, 0), (1, 1), (0.5, 1)),))


def middle(box):
    return box and ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)


def motion_in(box):
    moved = np.zeros((ROWS, COLUMNS), np.uint8)
    left, top, right, bottom = (np.array(box) * [COLUMNS, ROWS, COLUMNS, ROWS]).astype(int)
    moved[top:bottom, left:right] = 1
    return moved


class Script:
    """Gives sightings to `take`, which by default is that of `Alarms` with these rules."""

    def __init__(self, *rules, time=0.0, live=False, take=None):
        self.rules, self.time, self.live = rules, time, live
        self.alarms = Alarms("ward", rules)
        self.events = []
        self._take = take or (lambda sighting: self.alarms.take(sighting))
        self._is_first = True
        self._actions, self._numbers = {}, itertools.count(1)

    def watch(self, seconds, doing=None, **seen):
        """`doing` gives each actor's label and box. The scene's actor and box are None."""
        for _ in range(round(seconds / TICK)):
            self.time += TICK
            busy = {(actor, label): box for actor, (label, box) in (doing or {}).items() if label}
            self._actions = {
                key: self._actions.get(key) or str(next(self._numbers)) for key in busy
            }
            times = self.time - TICK, self.time
            boxes = {actor: box for actor, (_, box) in (doing or {}).items() if actor}
            spans = [
                ActionTime(self._actions[actor, label], label, actor, *times, box, middle(box))
                for (actor, label), box in busy.items()
            ]
            fields = {
                "boxes": boxes,
                "places": {actor: middle(box) for actor, box in boxes.items()},
                "spans": spans,
                "open_actions": [OpenAction(span.id, span.label, span.actor) for span in spans],
            }
            moment = Moment(self.time, TICK, self.live, self._is_first, **fields | seen)
            self.events += self._take(moment)
            self._is_first = False
        return self

    def miss(self, seconds):
        self.time += seconds
        self.events += self._take(Unseen(self.time - seconds, self.time, self.live))
        self._is_first, self._actions = True, {}
        return self

    def restart(self, *rules):
        self.alarms = Alarms("ward", rules or self.rules, self.alarms.saved())
        self.events += self.alarms.reconcile(self.alarms_on)
        return self

    def acknowledge(self, which):
        self.events += self.alarms.acknowledge(which)
        return self

    @property
    def alarms_on(self):
        cleared = {event.id for event in self.events if event.type == "cleared"}
        return {event.id: event.name for event in self.events if event.id not in cleared}

    @property
    def story(self):
        return [(getattr(event, "reason", "alarm"), event.decided_at) for event in self.events]
