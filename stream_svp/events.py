"""What a parser reports. The fields are the same in Python, JSON and MessagePack.

The docstrings here are the descriptions in `stream-svp schema`. A field that is added needs a
default, since the daemon still delivers the events that an earlier release left waiting.
"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self

SCHEMA_VERSION = 1
CRASHED = "crashed"
"""The `reason` of whatever a parser or a daemon left open when it died."""

_TIMES = ("decided_at", "start", "end", "since")


def view_name(camera: str, region: str | None) -> str:
    """What a region's events give as their `camera`."""
    return camera if region is None else f"{camera}.{region}"


def region_in(view: str, camera: str) -> str:
    """Undo `view_name`. Empty for a camera that has no regions."""
    return view[len(camera) + 1 :]


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    v: int = field(default=SCHEMA_VERSION, init=False)
    """The version of this format."""
    type: str = field(init=False)
    camera: str
    """The camera's name, or `camera.region`."""
    seq: int
    """Counts the camera's events from 1. Drop an event whose number has come already."""
    decided_at: float
    """The time of the newest frame when this was decided."""
    live: bool = False
    """True if times are Unix time. False if they are seconds from a recording's first frame."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def in_unix_time(self, began: float) -> Self:
        """For an event of a recording whose first frame is of this Unix time."""

        def moved(item: object) -> dict[str, Any]:
            return {t: round(began + getattr(item, t), 6) for t in _TIMES if hasattr(item, t)}

        changes = moved(self)
        if isinstance(self, Action):
            changes["steps"] = tuple(replace(step, **moved(step)) for step in self.steps)
        return replace(self, live=True, **changes)


@dataclass(frozen=True, slots=True, kw_only=True)
class Segment(Event):
    """One step of an action, or background. With the gaps, a track's segments tile the stream."""

    type: Literal["segment"] = field(default="segment", init=False)
    track: int
    """Labels that can happen at once are in different tracks."""
    label: str | None
    """The action that it is part of. Null for background."""
    step: str | None
    """The step of that action. Null for background."""
    start: float
    """When it began."""
    end: float
    """When it ended."""
    distribution: dict[str, float]
    """How well `background` and each `label/step` describe it, as shares that add up to 1."""
    actor: int | None = None
    """A number for one person while they are in view. Null for a whole scene."""


@dataclass(frozen=True, slots=True)
class Step:
    """One part of an action."""

    step: str
    """Its name."""
    start: float
    """When it began."""
    end: float
    """When it ended."""
    duration: float
    """In seconds."""
    confidence: float | None = None
    """How sure it is that this step was done, from 0 to 1. Null unless the steps have names."""


DeviationKind = Literal["skipped", "out_of_order", "repeated", "too_long", "too_short"]


@dataclass(frozen=True, slots=True)
class Deviation:
    """One way in which an action departed from its usual steps."""

    kind: DeviationKind
    """What was wrong with the step."""
    step: str
    """The step's name."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Action(Event):
    """An action has happened, and its times are final."""

    type: Literal["action"] = field(default="action", init=False)
    track: int
    """As in its `started`."""
    id: str
    """As in its `started`."""
    label: str
    """Which action it is, such as `fall`."""
    start: float
    """When it began."""
    end: float
    """When it ended."""
    confidence: float
    """The chance, from 0 to 1, that the label and the times are right."""
    steps: tuple[Step, ...]
    """The parts that were seen, in order."""
    end_reason: str
    """`completed`, `abandoned`, `step_limit`, `left`, `stream_end`, or the reason of a gap."""
    model: str
    """The id of the model that found it."""
    actor: int | None = None
    """As in its `started`."""
    box: tuple[float, ...] | None = None
    """Where the actor was at its end: left, top, right and bottom, from 0 to 1."""
    deviations: tuple[Deviation, ...] = ()
    """How it departed from its named steps."""
    clip: str | None = None
    """The name of the file in which the daemon saves its video, if it does."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Started(Event):
    """An action is probably under way. One `action` or `withdrawn` follows."""

    type: Literal["started"] = field(default="started", init=False)
    track: int
    """Labels that can happen at once are in different tracks."""
    id: str
    """Shared with the `action` or `withdrawn` that follows."""
    label: str
    """Which action it seems to be, such as `fall`."""
    start: float
    """When it seems to have begun."""
    confidence: float
    """The chance, from 0 to 1, that this alert is right."""
    actor: int | None = None
    """A number for one person while they are in view. Null for a whole scene."""
    box: tuple[float, ...] | None = None
    """Where the actor is now: left, top, right and bottom, from 0 to 1."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Withdrawn(Event):
    """An earlier `started` did not become an action."""

    type: Literal["withdrawn"] = field(default="withdrawn", init=False)
    track: int
    """As in its `started`."""
    id: str
    """As in its `started`."""
    label: str
    """As in its `started`."""
    reason: str = "mistaken"
    """`mistaken`, or `crashed` if the parser died before it could decide."""
    actor: int | None = None
    """As in its `started`."""
    clip: str | None = None
    """The name of the file in which the daemon saves its video, if it does."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Gap(Event):
    """The camera was not seen, which is not the same as nothing happening."""

    type: Literal["gap"] = field(default="gap", init=False)
    start: float
    """When it began."""
    end: float
    """When it ended."""
    reason: str
    """Why, such as `camera_lost`, `no_frames`, `frozen` or `stopped`."""
    track: int | None = None
    """Null for all tracks. After a crash, one that had decided less than others gets its own."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Alarm(Event):
    """A rule has come true. One `cleared` follows."""

    type: Literal["alarm"] = field(default="alarm", init=False)
    id: str
    """Shared with its `cleared`."""
    name: str
    """The rule's name."""
    since: float
    """When its cause began. It came true at `decided_at`."""
    actor: int | None = None
    """Who it is about, if that is one person."""
    box: tuple[float, ...] | None = None
    """Where that person is: left, top, right and bottom, from 0 to 1."""
    actions: tuple[str, ...] = ()
    """The ids of the actions that it rests on."""
    clip: str | None = None
    """The name of the file in which the daemon saves its video, if it does."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Cleared(Event):
    """An earlier `alarm` is over."""

    type: Literal["cleared"] = field(default="cleared", init=False)
    id: str
    """As in its `alarm`."""
    name: str
    """The rule's name."""
    reason: str
    """Why, such as `ended`, `left`, `acknowledged` or `wrong`."""


@dataclass(frozen=True, slots=True)
class CameraStatus:
    """What `watch` prints of a camera's `status` topic. It is not numbered, stored or dated."""

    type: Literal["status"] = field(default="status", init=False)
    camera: str
    """The camera's name, or `camera.region`."""
    status: Literal["online", "offline", "disabled"]
    """`disabled` means paused. It is out of date while the camera's daemon is not `online`."""


@dataclass(frozen=True, slots=True)
class DaemonStatus:
    """What `watch` prints of a daemon's `status` topic. It is not numbered, stored or dated."""

    type: Literal["status"] = field(default="status", init=False)
    daemon: str
    """The daemon's instance name."""
    status: Literal["online", "stopped", "offline"]
    """`offline` means that it died, or lost the broker."""
