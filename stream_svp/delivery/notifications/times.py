"""Dates and durations, in the words of a message."""

from dataclasses import dataclass
from datetime import datetime, tzinfo

LATE_AFTER = 60.0  # seconds


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 120:
        return f"{max(seconds, 0):.0f} s"
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes // 60} h {minutes % 60} min" if minutes < 2880 else f"{minutes // 1440} days"


@dataclass(frozen=True)
class Dates:
    now: float
    zone: tzinfo | None

    def local(self, time: float) -> datetime:
        return datetime.fromtimestamp(time, self.zone).astimezone(self.zone)

    def __call__(self, time: float) -> str:
        """With its zone, since a container's is often not the reader's."""
        moment = self.local(time)
        is_today = moment.date() == self.local(self.now).date()
        return f"{moment:%H:%M %Z}" + ("" if is_today else f" on {moment.day} {moment:%B}")

    def lateness(self, due_at: float) -> list[str]:
        late = self.now - due_at
        return [f"This message is {duration(late)} late."] if late > LATE_AFTER else []
