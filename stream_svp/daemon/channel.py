"""What a supervisor and its worker tell each other, over a private socket pair.

The supervisor sends an `Assignment`, any `WorkerRequest`s or `Rest`s, and at the end the reason for
stopping. The worker sends `Report`s and `LogLine`s. Both ends are this program, so pickle is safe.
"""

import asyncio
import pickle
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Literal, NamedTuple

from stream_svp.alarms.rules import PictureStyle
from stream_svp.alarms.sightings import Sighting
from stream_svp.daemon.plan import CameraPlan
from stream_svp.daemon.triage import Load
from stream_svp.events import Alarm, Event
from stream_svp.frames import Box
from stream_svp.numeric import Bytes

_HEADER = 8  # bytes, giving the length of what follows


class Resumption(NamedTuple):
    """A new worker's first event is a gap from `since`, with this reason."""

    since: float
    reason: str
    live: bool
    """Whether `since` is Unix time."""


class Assignment(NamedTuple):
    plan: CameraPlan
    resumptions: dict[str, Resumption]
    """Where each view's last parser left off."""
    waits_for_rules: bool = False
    """In a recording, so that an alarm's picture is of its moment and not of a much later one."""
    niceness: int = 0
    first_view: Bytes | None = None
    """What the camera showed in earlier runs."""


class AlarmPicture(NamedTuple):
    view: str
    name: str
    alarm: str
    style: PictureStyle
    box: Box | None
    most_bytes: int


class AlarmClip(NamedTuple):
    alarm: Alarm
    rests_on: tuple[str, ...]
    """The ids of the actions that did not happen, if the alarm is wrong."""


class Wrong(NamedTuple):
    view: str
    which: str
    """An id, or the name of the latest of this `kind`."""
    kind: Literal["alarm", "action"]


class Missed(NamedTuple):
    view: str
    label: str
    times: tuple[float, float] | None


class AcceptView(NamedTuple):
    """What the camera shows now is its proper view."""


class CarryOn(NamedTuple):
    """The answer to a report that `is_waiting`."""


class Rest(NamedTuple):
    """Stop decoding, or start again."""

    is_wanted: bool


WorkerRequest = AlarmPicture | AlarmClip | Wrong | Missed | AcceptView | CarryOn


class Watermark(NamedTuple):
    """All that a view with a model of people saw before this time has been reported."""

    view: str
    time: float
    live: bool


@dataclass(frozen=True)
class Report:
    """Sent at least once a second, unless a connection is being opened."""

    online: bool
    events: Sequence[Event] = ()
    blind_reason: str | None = None
    """Given when the camera has just stopped being seen."""
    tally: Counter[str] = field(default_factory=Counter)
    """What has been counted since the last report."""
    lag: float = 0.0
    """Seconds for which packets wait to be decoded."""
    load: Load | None = None
    """Given while a live camera is connected."""
    clock_error: float = 0.0
    """Seconds by which event times are ahead of the system clock, while they slew towards it."""
    watched: Sequence[Watermark] = ()
    problems: Sequence[str] = ()
    """All that is wrong just now, for `/health`. Each is plain words, and names its camera."""
    sightings: Sequence[tuple[str, Sighting]] = ()
    """For the rules, each with its view."""
    is_waiting: bool = False
    clip_suffix: str | None = None
    """Given while clips are being saved."""
    pictures: Sequence[tuple[AlarmPicture, bytes]] = ()
    first_view: Bytes | None = None
    """Given when a live camera's has changed, to be remembered for later runs."""


class LogLine(NamedTuple):
    """A line for the log."""

    level: int
    text: str


class Finished(NamedTuple):
    """The worker is done: its file has ended, it was told to stop, or it met this failure."""

    failure: Exception | None


def framed(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(_HEADER) + body


def receive(file: BinaryIO) -> Any:
    """Raises `EOFError` when the other end has gone."""
    length = int.from_bytes(file.read(_HEADER))
    body = file.read(length)
    if not 0 < length == len(body):
        raise EOFError
    return pickle.loads(body)


async def receive_async(reader: asyncio.StreamReader) -> Any:
    """Raises `EOFError` when the other end has gone."""
    return pickle.loads(await reader.readexactly(int.from_bytes(await reader.readexactly(_HEADER))))
