"""What each room shows, and since when, from its worker's reports."""

from collections import defaultdict
from typing import Literal, NamedTuple, get_args

from stream_svp.alarms.limits import Area
from stream_svp.alarms.rules import FALLEN
from stream_svp.alarms.sightings import Moment
from stream_svp.clock import Clock
from stream_svp.daemon.channel import Report
from stream_svp.daemon.plan import Plan
from stream_svp.parser import DISPLACED

State = Literal["on_floor", "blind", "lying", "up", "in_bed", "busy", "unknown", "empty", "quiet"]
"""`busy` and `quiet` are for a model that is not of people."""
MOST_PRESSING_FIRST: tuple[State, ...] = get_args(State)

# Seconds.
_SETTLES_IN = 3.0
_BLIND_AFTER = 20.0  # a region can be covered while its camera is online
_FORGOTTEN_AFTER = 60.0  # unseen; a hiccup must not restart "in bed for 6 h"


class Sight(NamedTuple):
    state: State = "unknown"
    labels: tuple[str, ...] = ()
    """What is under way, if it is `busy`."""


class Shown(NamedTuple):
    state: State
    labels: tuple[str, ...]
    since: float
    """Unix time."""
    people: int | None


class _View:
    """A camera's, or a region's. Its times are on the monotonic clock."""

    def __init__(self, now: float) -> None:
        self.sight = Sight()
        self.since = now
        self.people: int | None = None
        self.seen_at = now
        self._differs_since: float | None = None

    def see(self, sight: Sight, now: float) -> None:
        """A change is shown once it has lasted, so that a tile does not flicker."""
        if self.sight.state == "unknown" or now - self.seen_at > _FORGOTTEN_AFTER:
            self.sight, self.since = sight, now
        self.seen_at = now
        if sight == self.sight or sight.state == "unknown":
            self._differs_since = None
        elif self._differs_since is None:
            self._differs_since = now
        elif now - self._differs_since >= _SETTLES_IN:
            self.sight, self.since, self._differs_since = sight, self._differs_since, None


class Rooms:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._views = defaultdict[str, _View](lambda: _View(clock.monotonic()))
        self.turned: set[str] = set()
        """The cameras that no longer show the view that they began with."""

    def shown(self, view: str) -> Shown:
        """It means nothing while the camera is not watched."""
        one, epoch = self._views[view], self._clock.epoch()
        if self._clock.monotonic() - one.seen_at > _BLIND_AFTER:
            return Shown("blind", (), one.seen_at + epoch, None)
        return Shown(*one.sight, one.since + epoch, one.people)

    def see(self, camera: str, report: Report, plan: Plan) -> None:
        self.turned.discard(camera)
        if any(problem.endswith(DISPLACED) for problem in report.problems):
            self.turned.add(camera)
        models = plan.cameras[camera].models
        latest = {view: seen for view, seen in report.sightings if isinstance(seen, Moment)}
        for view in latest.keys() & models.keys():  # a reload may have taken a region away
            moment, one = latest[view], self._views[view]
            if models[view].features.follows_actors:
                floor = next((r.area for r in plan.rules[view] if r.name == FALLEN), Area())
                sight, one.people = _of_people(moment, floor), len(moment.boxes)
            else:
                sight, one.people = _of_scene(moment), None
            one.see(sight, self._clock.monotonic())

    def keep_only(self, plan: Plan) -> None:
        for view in self._views.keys() - plan.rules.keys():
            del self._views[view]


def _of_people(moment: Moment, floor: Area) -> Sight:
    """Of several people, the one who matters most. `floor` leaves out the zone `bed`."""
    doing = {(action.actor, action.label) for action in (*moment.open_actions, *moment.likely)}

    def state_of(actor: int) -> State:
        if (actor, "on_floor") in doing:
            return "on_floor" if floor.holds(moment.places.get(actor)) else "in_bed"
        if (actor, "in_bed") in doing:
            return "in_bed"
        return "lying" if (actor, "lying") in doing else "up"

    nobody: State = "unknown" if moment.expected else "empty"
    return Sight(min(map(state_of, moment.boxes), key=MOST_PRESSING_FIRST.index, default=nobody))


def _of_scene(moment: Moment) -> Sight:
    labels = tuple(sorted({action.label for action in moment.open_actions}))
    return Sight("busy" if labels else "quiet", labels)
