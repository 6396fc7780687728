"""What a view's sensors show of the present: motion, when there last was any, and who is there."""

import math
from collections import defaultdict
from collections.abc import Iterable

from stream_svp.alarms.sightings import Moment
from stream_svp.daemon.channel import Report
from stream_svp.delivery.mqtt.retained_topics import RetainedTopics

STILL_AFTER = 10.0  # seconds
_DATE_EVERY = 60.0  # while motion goes on


class Activity:
    def __init__(self) -> None:
        self.people: int | None = None
        self.last_motion: float | None = None
        """Unix time. It is exact once the motion has stopped."""
        self._moved_at: float | None = None
        self._still_for = math.inf

    @property
    def is_moving(self) -> bool:
        return self._still_for < STILL_AFTER

    def see(self, moment: Moment) -> None:
        was_moving, self.people = self.is_moving, len(moment.boxes)
        self._still_for += moment.seconds
        if moment.moved is not None:
            self._still_for, self._moved_at = 0.0, moment.time if moment.live else None
        is_old = abs((self._moved_at or 0) - (self.last_motion or 0)) > _DATE_EVERY
        if self.is_moving != was_moving or is_old:
            self.last_motion = self._moved_at

    def go_blind(self) -> None:
        self._still_for, self.last_motion = math.inf, self._moved_at


class Activities:
    def __init__(self) -> None:
        self._by_view = defaultdict[str, Activity](Activity)

    def show(self, report: Report, views: Iterable[str], retained: RetainedTopics) -> None:
        for view, sighting in report.sightings:
            if isinstance(sighting, Moment):
                self._by_view[view].see(sighting)
        for view in views:
            activity = self._by_view[view]
            if not report.online:
                activity.go_blind()
            retained.show_activity(view, activity.is_moving, activity.last_motion, activity.people)
