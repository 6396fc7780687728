"""Turn one parser's events into moments, in which the time of each action comes once it is sure.

An alert comes early but may be withdrawn, and stays open for some seconds after its action has
ended. An `action` is right, but a long one comes far too late. So an alert's time is held back
until the parse has settled on it, and from then on runs only as far as the latest ticks support it.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import cast

from stream_svp.alarms.motion import MotionMeter
from stream_svp.alarms.sightings import ActionTime, Moment, OpenAction, Sighting, Unseen
from stream_svp.events import Action, Event, Gap, Segment, Started, Withdrawn
from stream_svp.features.scene import HEIGHT, WIDTH
from stream_svp.features.view import Point
from stream_svp.frames import Box
from stream_svp.model import Model
from stream_svp.parser import Parser

_INTERVAL = 0.45  # seconds between moments, at least
_SUPPORTED = 0.5


@dataclass
class _Alert:
    started: Started
    given_until: float | None = None
    """The end of its latest span."""
    is_sure: bool = False


class MomentMaker:
    def __init__(self, model: Model, parser: Parser) -> None:
        self._model = model
        self._parser = parser
        self._lag = model.longest_wait + model.features.tick_seconds
        self._watching_since: float | None = None
        self._reported_until = self._watched_until = 0.0
        self._live = False
        self._alerts: dict[str, _Alert] = {}
        self._spans: list[ActionTime] = []
        self._trails: dict[int, deque[tuple[float, Box, Point | None]]] = {}
        self._meter: MotionMeter | None = None
        self._boxes: dict[int, Box] = {}
        self._places: dict[int, Point] = {}
        self._expected: tuple[int, ...] = ()
        self._can_look = True

    def follow(self, events: Iterable[Event]) -> list[Sighting]:
        """Call this after each call of the parser, with what that returned."""
        gaps = []
        for event in events:
            if not isinstance(event, Gap):
                self._note(event)
            elif event.reason != "clock_set":  # no time was missed
                gaps.append(Unseen(event.start, event.end, event.live))
        watched, sightings = self._parser.watched, list[Sighting]()
        if self._watching_since not in (None, watched and watched[0]):
            sightings.append(self._last_moment())
        sightings += gaps
        if watched:
            if self._watching_since is None:
                self._watching_since = self._reported_until = watched[0]
            if census := self._parser.census:
                self._boxes = self._parser.boxes
                self._expected, self._can_look = census.expected, census.can_look
            self._watched_until, self._live = watched[1], self._parser.live
            if self._watched_until - self._reported_until >= _INTERVAL:
                sightings.append(self._next_moment())
        return sightings

    def _note(self, event: Event) -> None:
        match event:
            case Started():
                self._alerts[event.id] = _Alert(event)
            case Withdrawn():
                del self._alerts[event.id]
            case Action():
                self._watched_until = max(self._watched_until, event.end)  # if the stream ends
                self._give(self._alerts.pop(event.id), event.start, event.end)
            case Segment(label=str()):
                for alert in self._alerts.values():
                    started = alert.started
                    if (started.actor, started.label) == (event.actor, event.label):
                        alert.is_sure |= event.start < started.decided_at and (
                            started.start < event.end
                        )

    def _next_moment(self) -> Moment:
        now, boxes, support = self._watched_until, self._boxes, self._parser.support()
        self._places = self._parser.places()
        for actor, box in boxes.items():
            length = round(2 * self._lag / _INTERVAL) + 32
            trail = self._trails.setdefault(actor, deque(maxlen=length))
            trail.append((now, box, self._places.get(actor)))
        for alert in self._alerts.values():
            started = alert.started
            judged_at, degrees = support.get(started.actor, (now, {}))
            is_supported = degrees.get(started.label, 0) > _SUPPORTED
            # What leads for max_lag is final. And a mistaken alert never stays open for long.
            alert.is_sure |= is_supported and now - started.start > self._lag
            alert.is_sure |= now - started.decided_at > 2 * self._lag
            if alert.is_sure:  # had it ended a whole lag ago, its `action` would have come
                self._give(alert, started.start, judged_at if is_supported else now - self._lag)
        self._trails = {actor: self._trails[actor] for actor in boxes}
        best = {
            label: max((degrees[label] for _, degrees in support.values()), default=0.0)
            for label in self._model.labels
        }
        likely = [
            OpenAction("", label, actor)
            for actor, (_, degrees) in support.items()
            for label in degrees
            if degrees[label] > _SUPPORTED
        ]
        return self._moment(support=best, likely=likely, **self._measure())

    def _last_moment(self) -> Moment:
        """Those who were in view have not left. They only cannot be seen any more."""
        sees_motion = self._model.features.reads_pictures
        moment = self._moment(cut_by=self._parser.pause_reason, sees_motion=sees_motion)
        self._watching_since, self._meter, self._trails, self._places = None, None, {}, {}
        return moment

    def _moment(self, **seen: object) -> Moment:
        spans, self._spans = self._spans, []
        since, self._reported_until = self._reported_until, self._watched_until
        alerts = [alert.started for alert in self._alerts.values()]
        return Moment(
            time=self._watched_until,
            seconds=self._watched_until - since,
            live=self._live,
            is_first=since == self._watching_since,
            boxes=self._boxes,
            places={actor: self._places[actor] for actor in self._boxes if actor in self._places},
            expected=self._expected,
            can_look=self._can_look,
            spans=sorted(spans, key=lambda span: span.end),
            open_actions=[OpenAction(alert.id, alert.label, alert.actor) for alert in alerts],
            deviations=self._parser.take_deviations(),
            delay=self._lag - self._model.max_lag,
            view=self._model.view.box,
            **seen,  # type: ignore[arg-type]
        )

    def _measure(self) -> dict[str, object]:
        frame = self._parser.steady_frame
        if frame is None:
            return {}
        picture, moved = frame.grey(WIDTH, HEIGHT), None
        if self._meter:
            moved = self._meter.push(picture)
        else:
            self._meter = MotionMeter(picture, self._model.view.visible(WIDTH, HEIGHT))
        return {"sees_motion": True, "moved": moved}

    def _give(self, alert: _Alert, start: float, end: float) -> None:
        """The rest of this time, beyond what has been given out."""
        start = start if alert.given_until is None else alert.given_until
        if start < end:
            self._spans += self._placed(alert.started, start, end)
            alert.given_until = end

    def _placed(self, started: Started, start: float, end: float) -> Iterator[ActionTime]:
        """Cut at each moment, since the actor may have gone from one zone to another."""
        box, place = cast(Box | None, started.box), None
        for time, box, place in self._trails.get(started.actor or 0, ()):
            if start < (cut := min(time, end)):
                yield ActionTime(started.id, started.label, started.actor, start, cut, box, place)
                start = cut
        if start < end:
            yield ActionTime(started.id, started.label, started.actor, start, end, box, place)
