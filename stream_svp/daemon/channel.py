"""What a supervisor and its worker tell each other, over a private socket pair.

The supervisor sends an `Assignment`, any `WorkerRequest`s or `Rest`s, and at the end the reason for
stopping. The worker sends `Report`s, `LogLine`s and `LookRequest`s, each of which gets a
`LookAnswer`. Both ends are this program, so pickle is safe.
"""

import asyncio
import pickle
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

from stream_svp.alarms.sightings import Sighting
from stream_svp.clips.clipper import AlarmClip
from stream_svp.clips.feedback import Missed, Wrong
from stream_svp.daemon.overload import Load
from stream_svp.daemon.plan import CameraPlan
from stream_svp.events import Event
from stream_svp.exports.alarm_pictures import AlarmPicture
from stream_svp.features.observations import Roll
from stream_svp.features.people.findings import Look
from stream_svp.features.people.siglip import Question
from stream_svp.numeric import Bytes
from stream_svp.sources.feeding import Resumption, Watermark

_HEADER = 8  # bytes, giving the length of what follows


class Assignment(NamedTuple):
    plan: CameraPlan
    resumptions: dict[str, Resumption]
    """Where each view's last parser left off."""
    waits_for_rules: bool = False
    """In a recording, so that an alarm's picture is of its moment and not of a much later one."""
    niceness: int = 0
    first_view: Bytes | None = None
    """What the camera showed in earlier runs."""
    rolls: Sequence[tuple[str, Roll]] = ()
    """Whom each view's rules are still counting."""


class LookRequest(NamedTuple):
    number: int
    question: Question


class LookAnswer(NamedTuple):
    number: int
    look: Look | None


class AcceptView(NamedTuple):
    """What the camera shows now is its proper view."""


class CarryOn(NamedTuple):
    """The answer to a report that `is_waiting`."""


class Rest(NamedTuple):
    """Stop decoding, or start again."""

    is_wanted: bool


WorkerRequest = AlarmPicture | AlarmClip | Wrong | Missed | AcceptView | CarryOn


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
