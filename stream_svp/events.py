"""What a parser reports. The fields are the same in Python, JSON and MessagePack."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

SCHEMA_VERSION = 1
CRASHED = "crashed"
"""The `reason` of whatever a parser or a daemon left open when it died."""


def view_name(camera: str, region: str | None) -> str:
    """What a region's events give as their `camera`."""
    return camera if region is None else f"{camera}.{region}"


def region_in(view: str, camera: str) -> str:
    """Undo `view_name`. Empty for a camera that has no regions."""
    return view[len(camera) + 1 :]


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    v: int = field(default=SCHEMA_VERSION, init=False)
    type: str = field(init=False)
    camera: str
    seq: int
    decided_at: float
    """The time of the newest frame when this was decided."""
    live: bool = False
    """Whether times are Unix time, from a live source, or seconds from a file's first frame."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True, kw_only=True)
class Segment(Event):
    """A finalised semantic unit. With the gaps, the segments of one track tile the stream."""

    type: Literal["segment"] = field(default="segment", init=False)
    track: int
    label: str | None
    step: str | None
    start: float
    end: float
    distribution: dict[str, float]
    actor: int | None = None
    """A number for one person's stay in view, which their segments tile. None for a whole scene."""


@dataclass(frozen=True, slots=True)
class Step:
    step: str
    start: float
    end: float
    duration: float
    confidence: float | None = None
    """How sure it is that this step was done. None unless the steps have names."""


DeviationKind = Literal["skipped", "out_of_order", "repeated", "too_long", "too_short"]


@dataclass(frozen=True, slots=True)
class Deviation:
    """One way in which an action departed from its usual steps."""

    kind: DeviationKind
    step: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Action(Event):
    """A finalised action, complete in itself."""

    type: Literal["action"] = field(default="action", init=False)
    track: int
    id: str
    label: str
    start: float
    end: float
    confidence: float
    steps: tuple[Step, ...]
    end_reason: str
    """`completed`, `step_limit`, or why the stream stopped while the action was under way."""
    model: str
    actor: int | None = None
    box: tuple[float, ...] | None = None
    """Where the actor was at its end: left, top, right and bottom, from 0 to 1."""
    deviations: tuple[Deviation, ...] = ()
    clip: str | None = None
    """The name of the file in which the daemon saves its video."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Started(Event):
    """An action is probably under way. One `Action` or `Withdrawn` with this `id` follows."""

    type: Literal["started"] = field(default="started", init=False)
    track: int
    id: str
    label: str
    start: float
    confidence: float
    actor: int | None = None
    box: tuple[float, ...] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Withdrawn(Event):
    """No `Action` comes of that `Started`."""

    type: Literal["withdrawn"] = field(default="withdrawn", init=False)
    track: int
    id: str
    label: str
    reason: str = "mistaken"
    """Or `crashed`: the parser died before it could decide."""
    actor: int | None = None
    clip: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Gap(Event):
    """The camera was not seen, which is not the same as nothing happening."""

    type: Literal["gap"] = field(default="gap", init=False)
    start: float
    end: float
    reason: str
    track: int | None = None
    """None for all tracks. After a crash, one that had decided less than others gets its own."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Alarm(Event):
    """A rule has come true. One `Cleared` with this `id` follows."""

    type: Literal["alarm"] = field(default="alarm", init=False)
    id: str
    name: str
    since: float
    """When its cause began. It came true at `decided_at`."""
    actor: int | None = None
    box: tuple[float, ...] | None = None
    actions: tuple[str, ...] = ()
    """The ids of the actions that it rests on."""
    clip: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Cleared(Event):
    type: Literal["cleared"] = field(default="cleared", init=False)
    id: str
    name: str
    reason: str
