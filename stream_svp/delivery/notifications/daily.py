"""The daily report. That it comes at all shows that the daemon and the service work."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, time, timedelta, tzinfo
from typing import NamedTuple

from stream_svp.clock import Clock
from stream_svp.delivery.history import Row
from stream_svp.delivery.notifications.recipients import Message, Recipient
from stream_svp.delivery.notifications.times import Dates, duration
from stream_svp.delivery.outbox import Outbox

DAY = 86400.0
UP = ("standup", "walk")

_MORNING = time(4)  # whoever is up before this is still up, or is going back to bed
_LONG_BLIND = 300.0  # seconds in a day; a restart or a reconnection is no cause for worry
_CONNECTED_WITHIN = 60.0  # of a start; a report before then would call every camera blind
_MAX_LINES = 20


class Room(NamedTuple):
    view: str
    title: str
    sees_people: bool
    blind_since: float | None
    """If it is not being watched now."""


class Schedule:
    """One that falls due while the daemon is down is sent late, but only the latest."""

    def __init__(self, outbox: Outbox, clock: Clock) -> None:
        self._outbox = outbox
        self._clock = clock
        self._sent: dict[str, float] = outbox.recall("daily") or {}
        """By name, the time at which the last was due."""
        self._settled_at = clock.monotonic() + _CONNECTED_WITHIN

    def use_recipients(self, recipients: Mapping[str, Recipient]) -> None:
        now = self._clock.time()
        self._sent = {name: self._sent.get(name, now) for name, r in recipients.items() if r.daily}
        self._outbox.note("daily", self._sent or None)

    def due(self, recipient: Recipient) -> float | None:
        if recipient.daily is None or self._clock.monotonic() < self._settled_at:
            return None
        due_at = latest(recipient.daily, self._clock.time(), recipient.zone)
        sent = self._sent[recipient.name]
        # One that was sent on a day yet to come was sent by a wrong clock.
        return due_at if due_at > sent or sent > self._clock.time() + DAY else None

    def note_sent(self, recipient: Recipient, due_at: float) -> None:
        self._sent[recipient.name] = due_at
        self._outbox.note("daily", self._sent)


def latest(time_of_day: time, now: float, zone: tzinfo | None) -> float:
    today = datetime.fromtimestamp(now, zone).date()
    times = (datetime.combine(today - timedelta(n), time_of_day, zone).timestamp() for n in (0, 1))
    return next(moment for moment in times if moment <= now)


def report(
    rooms: Sequence[Room], rows: Iterable[Row], problems: Sequence[str], dates: Dates, due_at: float
) -> Message:
    """`rows` are the history of the last 24 hours, in order."""
    now, morning = dates.now, latest(_MORNING, dates.now, dates.zone)
    ups: dict[str, list[Row]] = {room.view: [] for room in rooms}
    blind = {r.view: min(max(now - (r.blind_since or now), 0), DAY) for r in rooms}
    titles, alarms = {room.view: room.title for room in rooms}, []
    for row in rows:
        if row.kind == "alarm":
            state = "is over" if row.end else "is not over"
            room = titles.get(row.camera, row.camera)
            alarms.append(f"{room}: the alarm {row.name}, from {dates(row.start)}, {state}.")
        elif row.kind == "gap" and row.camera in blind and row.name != "clock_set":
            blind[row.camera] += min(row.start + row.seconds, now) - max(row.start, now - DAY)
        elif row.name in UP and row.camera in ups and row.start >= morning:
            ups[row.camera].append(row)

    activity = [
        f"{room.title}: someone was first seen up at {dates(seen[0].start)}, "
        f"and last at {dates(seen[-1].start + seen[-1].seconds)}."
        if (seen := ups[room.view])
        else f"{room.title}: nobody has been seen up since {dates(morning)}."
        for room in sorted(rooms, key=lambda room: bool(ups[room.view]))
        if room.sees_people
    ]
    blindness = [
        f"{room.title}: the camera was blind for {duration(blind[room.view])} in the last 24 hours"
        + (", and still is." if room.blind_since else ".")
        for room in sorted(rooms, key=lambda room: -blind[room.view])
        if room.blind_since or blind[room.view] >= 1
    ]
    is_nobody_up = activity and not any(ups.values())
    was_blind = any(room.blind_since or blind[room.view] >= _LONG_BLIND for room in rooms)
    lines = [
        *_few(activity),
        *_few(blindness or ["No camera was blind in the last 24 hours."]),
        *_few(alarms[::-1] or ["No alarm rang."]),
        *_few([f"A problem: {problem}." for problem in problems]),
        *dates.lateness(due_at),
    ]
    if is_nobody_up or was_blind or alarms or problems:
        return Message("Daily report: please check", "\n".join(lines), "warning")
    return Message("Daily report: all is well", "\n".join(lines), "success")


def _few(lines: list[str]) -> list[str]:
    more = len(lines) - _MAX_LINES
    return lines[:_MAX_LINES] + [f"And {more} more."] * (more > 0)
