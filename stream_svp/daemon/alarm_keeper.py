"""Every view's alarms and stays, in the main process.

There they outlive workers, need no frame, and take new rules and zones with no break in the video.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from stream_svp.alarms.groups import joined
from stream_svp.alarms.rules import FALLEN, Rule
from stream_svp.alarms.sightings import Moment, Sighting, Unseen
from stream_svp.alarms.state import AlarmEvent, Alarms, Cause
from stream_svp.alarms.stays import Stays, Zone
from stream_svp.clock import SYSTEM, Clock
from stream_svp.daemon.plan import Plan
from stream_svp.delivery.outbox import Outbox
from stream_svp.events import CRASHED, Event
from stream_svp.features.observations import Roll

STREAM_END = "stream_end"

_NOTICED_WITHIN = 20.0  # seconds; more than this is a step of the clock


class AlarmKeeper:
    """The caller adds the events that it returns to the outbox, and the timers go with them."""

    def __init__(self, outbox: Outbox, clock: Clock = SYSTEM) -> None:
        self._clock = clock
        self._outbox = outbox
        self._alarms: dict[str, Alarms] = {}
        self._outlines: dict[str, object] = {}
        self._stays: dict[str, Stays] = {}
        self._groups: Mapping[str, Collection[str]] = {}
        self._latest = defaultdict[str, list[Moment]](list)
        """By view: the moments that no group has been given yet."""
        self._counted_until = self._clock.monotonic()

    def rule(self, view: str, name: str) -> Rule | None:
        return self._alarms[view].rules.get(name) if view in self._alarms else None

    def causes(self, view: str) -> list[Cause]:
        return self._alarms[view].causes() if view in self._alarms else []

    def rolls(self, views: Iterable[str]) -> list[tuple[str, Roll]]:
        return [(view, self._alarms[view].roll) for view in views if view in self._alarms]

    def wants_pictures(self, view: str) -> bool:
        rules = self._alarms[view].rules.values() if view in self._alarms else ()
        return any(rule.picture for rule in rules)

    def use_plan(self, plan: Plan) -> list[Event]:
        """At the start, and after a reload."""
        groups = {name: group.views for name, group in plan.groups.items()}
        return [*self.use_zones(plan.zones), *self.use_rules(plan.rules, groups)]

    def use_zones(self, zones: Mapping[str, list[Zone]]) -> list[Event]:
        """These are now all the zones, by view."""
        events = [
            e for view, kept in self._stays.items() for e in kept.use_zones(zones.get(view, []))
        ]
        self._stays = {
            view: self._stays.get(view) or Stays(view, zones[view]) for view in zones if zones[view]
        }
        return events

    def use_rules(
        self,
        rules: Mapping[str, Sequence[Rule]],
        groups: Mapping[str, Collection[str]] | None = None,
    ) -> list[AlarmEvent]:
        """These are now all the rules, by view or by group. `groups` has each group's views."""
        self.save()
        self._groups = groups or {}
        events: list[AlarmEvent] = []
        remembered = [state.camera for state in self._outbox.camera_states if state.has_alarms]
        for view in sorted({*remembered, *(view for view in rules if rules[view])}):
            state, was_running = self._outbox.camera_state(view), view in self._alarms
            alarms = Alarms(view, rules.get(view, ()), state.timers)
            if alarms.live and alarms.time is not None and not was_running:
                now = self._clock.time()
                events += alarms.miss(now, max(now - alarms.time, 0), live=True, down=True)
            announced = {key: alarm["name"] for key, alarm in state.alarms.items()}
            announced |= {event.id: event.name for event in events if event.camera == view}
            events += alarms.reconcile(announced)
            if not (alarms.live or was_running):  # a recording is parsed from its start again
                events += alarms.close(CRASHED)
                alarms = Alarms(view, rules.get(view, ()))
            self._alarms[view] = alarms
            self._store(view)
            if not alarms.rules:
                del self._alarms[view], self._outlines[view]
        return events

    def note_lost_defaults(self, plan: Plan) -> list[str]:
        """The problems of views that had the alarm `fallen`, or were meant to, and now cannot."""
        before, now = self._outbox.recall("fallen") or {}, {}
        problems = []
        for name, camera in plan.cameras.items():
            had = before.get(name, [])
            having = [v for v in camera.models if any(r.name == FALLEN for r in plan.rules[v])]
            lost = {
                view: why
                for view in camera.models
                if (why := plan.without_fallen.get(view))
                and (why.is_surprising or view in had or (had and not having))
            }
            problems += [f"{view}: {why}" for view, why in lost.items()]
            if having or lost:
                now[name] = [*having, *lost]
        self._outbox.remember("fallen", now)
        return problems

    def follow(self, sightings: Iterable[tuple[str, Sighting]]) -> list[Event]:
        events: list[Event] = []
        for view, sighting in sightings:
            if view in self._stays:
                events += self._stays[view].take(sighting)
            if self._groups and isinstance(sighting, Moment):
                self._latest[view].append(sighting)
            is_counted = isinstance(sighting, Unseen) and sighting.live  # by `count_blind_time`
            if view in self._alarms and not is_counted:
                events += self._stored(view, self._alarms[view].take(sighting))
        return events

    def count_blind_time(
        self, offline: Collection[str], paused: Collection[str]
    ) -> list[AlarmEvent]:
        """Call this about once a second, with the views of cameras that are not being watched.

        It also moves the groups' timers.
        """
        before, self._counted_until = self._counted_until, self._clock.monotonic()
        events: list[AlarmEvent] = []
        for view in self._alarms.keys() & {*offline, *paused}:
            alarms, now, seconds = (
                self._alarms[view],
                self._clock.time(),
                self._counted_until - before,
            )
            # A loss is noticed some seconds after the last frame, and those were blind too.
            if alarms.time is not None and seconds < now - alarms.time < _NOTICED_WITHIN:
                seconds = now - alarms.time
            events += self._stored(view, alarms.miss(now, seconds, True, paused=view in paused))
        return events + self._follow_groups(self._counted_until - before, {*paused})

    def close_stays(self, views: Iterable[str], reason: str) -> list[Event]:
        """Their worker has gone, perhaps without a last word."""
        return [e for view in views if view in self._stays for e in self._stays[view].close(reason)]

    def acknowledge(self, view: str, which: str, reason: str) -> list[AlarmEvent]:
        if view not in self._alarms:
            return []
        return self._stored(view, self._alarms[view].acknowledge(which, reason))

    def close_recordings(self, views: Iterable[str], reason: str) -> list[AlarmEvent]:
        """A live camera's alarms wait for it to come back. A recording never does."""
        events: list[AlarmEvent] = []
        for view in views:
            if view in self._alarms and (reason == STREAM_END or not self._alarms[view].live):
                events += self._alarms[view].close(reason)
                self._alarms[view] = Alarms(view, [*self._alarms[view].rules.values()])
                self._store(view)
        return events

    def save(self) -> None:
        for view in self._alarms:
            self._store(view)

    def _follow_groups(self, seconds: float, paused: set[str]) -> list[AlarmEvent]:
        """A camera that is blind or paused sees nobody. Only a pause of them all stops the time."""
        events: list[AlarmEvent] = []
        now = self._clock.time()
        for group, views in self._groups.items():
            if paused.issuperset(views):
                found = self._alarms[group].miss(now, seconds, live=True, paused=True)
            else:
                moments = [moment for view in views for moment in self._latest[view]]
                found = self._alarms[group].take(joined(moments, now, seconds))
            events += self._stored(group, found)
        self._latest.clear()
        return events

    def _stored(self, view: str, events: list[AlarmEvent]) -> list[AlarmEvent]:
        if events or self._alarms[view].outline() != self._outlines[view]:
            self._store(view)
        return events

    def _store(self, view: str) -> None:
        alarms = self._alarms[view]
        self._outlines[view] = alarms.outline()
        self._outbox.note_timers(view, alarms.saved() if alarms.rules else None)
