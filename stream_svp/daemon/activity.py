"""What a view's sensors show of the present: motion, when there last was any, and who is there."""

import math

from stream_svp.alarms.sightings import Moment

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
