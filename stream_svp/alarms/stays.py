"""Each person's stay in a zone, published like an action, so that stays can be counted and timed.

A stay's label names its zone, and each zone has a track of its own after the model's. Every
`started` gets its `action`: nothing here outlives a gap, so nothing needs to be stored.
"""

import hashlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from stream_svp.alarms.limits import Area, leeway
from stream_svp.alarms.rules import PERSON
from stream_svp.alarms.sightings import Moment, Sighting
from stream_svp.events import Action, Event, Started, Step
from stream_svp.features.people.findings import overlap
from stream_svp.features.view import Polygon
from stream_svp.frames import Box
from stream_svp.model import Model
from stream_svp.stretch_parser import Stamper, rounded

# Seconds.
SHORTEST_STAY = 0.8
"""Two moments, since in one the network may have drawn a wrong body."""
LONGEST_BREAK = 5.0

_COMPLETED = "completed"


class Zone(NamedTuple):
    """One whose stays a view publishes."""

    label: str
    track: int
    area: Area
    model: str


def zones_in_view(model: Model, zones: Mapping[str, Polygon]) -> list[Zone]:
    """None, unless the model follows people. A label of its own is not taken from it."""
    found = []
    for track, (name, corners) in enumerate(zones.items(), len(model.tracks)):
        across, down = zip(*corners, strict=True)
        is_seen = overlap((min(across), min(down), max(across), max(down)), model.view.box) > 0
        label = f"{PERSON}_in_{name}"
        if is_seen and model.features.follows_actors and label not in model.labels:
            found.append(Zone(label, track, Area(inside=(corners,)), model.id))
    return found


@dataclass
class _Stay:
    zone: Zone
    actor: int
    start: float
    end: float
    box: Box
    id: str | None = None
    """Given when it is announced."""


class Stays:
    """Those of one view."""

    def __init__(self, view: str, zones: list[Zone], numbers: Iterator[int] | None = None) -> None:
        """`numbers` gives each event its `seq`. Without it, that is left for the outbox."""
        self._zones = zones
        self._stamper = Stamper(view, numbers or itertools.repeat(0))
        self._open: dict[tuple[int, str], _Stay] = {}
        self._time = 0.0

    def take(self, sighting: Sighting) -> list[Event]:
        if not isinstance(sighting, Moment):
            return []
        self._time, self._stamper.live = sighting.time, sighting.live
        events: list[Event] = []
        for zone, actor in itertools.product(self._zones, sighting.places):
            events += self._follow(zone, actor, sighting)
        for stay in [stay for stay in self._open.values() if stay.end != self._time]:
            may_return = stay.id and stay.actor in sighting.places
            if not may_return or self._time - stay.end > LONGEST_BREAK:
                events += self._end(stay, _COMPLETED)
        return events + (self.close(sighting.cut_by) if sighting.cut_by else [])

    def use_zones(self, zones: list[Zone]) -> list[Event]:
        """After a reload. A stay goes on unless its zone has been changed or removed."""
        self._zones, kept = zones, [(zone.label, zone.area) for zone in zones]
        lost = [s for s in self._open.values() if (s.zone.label, s.zone.area) not in kept]
        return [event for stay in lost for event in self._end(stay, "reloaded")]

    def close(self, reason: str) -> list[Event]:
        """The view is no longer watched."""
        return [event for stay in [*self._open.values()] for event in self._end(stay, reason)]

    def _follow(self, zone: Zone, actor: int, moment: Moment) -> list[Event]:
        stay, box = self._open.get((actor, zone.label)), moment.boxes[actor]
        if not zone.area.holds(moment.places[actor], leeway(box) if stay else 0.0):
            return []
        if stay is None:
            stay = _Stay(zone, actor, moment.time - moment.seconds, moment.time, box)
            self._open[actor, zone.label] = stay
        stay.end, stay.box = moment.time, box
        if stay.id or stay.end - stay.start < SHORTEST_STAY:
            return []
        identity = repr((self._stamper.camera, zone.label, actor, stay.start))
        stay.id = hashlib.blake2b(identity.encode(), digest_size=8).hexdigest()
        return [Started(**self._fields(stay))]

    def _end(self, stay: _Stay, reason: str) -> list[Event]:
        del self._open[stay.actor, stay.zone.label]
        if not stay.id:
            return []
        start, end = rounded(stay.start), rounded(stay.end)
        action = Action(
            **self._fields(stay),
            end=end,
            steps=(Step("1", start, end, rounded(end - start)),),
            end_reason=reason if stay.end == self._time else _COMPLETED,  # they had stepped out
            model=stay.zone.model,
        )
        return [action]

    def _fields(self, stay: _Stay) -> dict[str, Any]:
        return {
            **self._stamper.stamp(self._time),
            "track": stay.zone.track,
            "id": stay.id,
            "label": stay.zone.label,
            "start": rounded(stay.start),
            "confidence": 1.0,
            "actor": stay.actor,
            "box": stay.box,
        }
