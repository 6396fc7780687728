"""What has been reported of one camera, so that a new worker or daemon can carry on from it."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from stream_svp.events import CRASHED, Event, Gap, Withdrawn


class OpenAlert(NamedTuple):
    track: int
    label: str
    actor: int | None = None


@dataclass
class CameraState:
    camera: str
    seq: int = 0
    """The last that was given out."""
    removed: int = 0
    """The last `seq` that left the queue. A camera's events leave in order."""
    decided_at: float = 0.0
    live: bool = False
    """Whether its times are Unix time."""
    alerts: dict[str, OpenAlert] = field(default_factory=dict)
    """Each `started` that is still open, by id."""
    covered: list[float | None] = field(default_factory=list)
    """For each track, the end of its last segment or gap."""
    blind_reason: str | None = None
    """Why nothing has been seen since. None if the camera was being watched."""
    alarms: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each `alarm` that has not been cleared, by id."""
    dropped_alarms: list[str] = field(default_factory=list)
    """The ids of those that a full outbox dropped, while their `cleared` still waits."""
    timers: bytes | None = None
    """What its rules remember."""

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        state = cls(**stored)
        state.alerts = {key: OpenAlert(*alert) for key, alert in state.alerts.items()}
        return state

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def copy(self) -> Self:
        return replace(
            self,
            alerts=dict(self.alerts),
            covered=list(self.covered),
            alarms=dict(self.alarms),
            dropped_alarms=list(self.dropped_alarms),
        )

    def number(self, event: dict[str, Any]) -> dict[str, Any]:
        """The event as it is to be published. Only here does the daemon give out a `seq`."""
        numbered = event | {"seq": self.seq + 1}
        self.follow(numbered)
        return numbered

    def follow(self, event: dict[str, Any]) -> None:
        """Take account of a numbered event, unless that has been done."""
        if event["seq"] <= self.seq:
            return
        self.seq = event["seq"]
        if event["type"] not in ("alarm", "cleared"):  # these may be dated while nothing is parsed
            self.decided_at, self.live = event["decided_at"], event["live"]
        match event:
            case {"type": "started"}:
                self.alerts[event["id"]] = OpenAlert(
                    event["track"], event["label"], event.get("actor")
                )
            case {"type": "action" | "withdrawn"}:
                self.alerts.pop(event["id"], None)
            case {"type": "alarm"}:
                self.alarms[event["id"]] = event
            case {"type": "cleared"}:
                self.alarms.pop(event["id"], None)
            case {"type": "gap", "track": None}:
                self.covered, self.blind_reason = [event["end"]] * len(self.covered), None
            case {"type": "segment", "actor": int()}:  # these tile a stay, not the camera's time
                pass
            case {"type": "segment" | "gap", "track": track} if track < len(self.covered):
                if event["start"] < (self.covered[track] or 0):  # the clock was set back, for all
                    self.covered = [event["start"]] * len(self.covered)
                self.covered[track], self.blind_reason = event["end"], None

    @property
    def covered_until(self) -> float | None:
        return max((end for end in self.covered if end is not None), default=None)

    @property
    def has_alarms(self) -> bool:
        return bool(self.alarms or self.timers)

    def cannot_spare(self, event: dict[str, Any]) -> bool:
        """An alarm that is still on, or the end of one that has been delivered."""
        if event["type"] == "cleared":
            return event["id"] not in self.dropped_alarms
        return event["type"] == "alarm" and event["id"] in self.alarms

    def is_under_way(self, label: str) -> bool:
        return any(alert.label == label for alert in self.alerts.values())


def closing_events(state: CameraState) -> list[Event]:
    """What a parser that died could not say: withdraw its alerts, and bring its tracks level."""
    common: dict[str, Any] = {
        "camera": state.camera,
        "seq": 0,
        "decided_at": state.decided_at,
        "live": state.live,
        "reason": CRASHED,
    }
    events: list[Event] = [
        Withdrawn(**common, track=alert.track, id=key, label=alert.label, actor=alert.actor)
        for key, alert in state.alerts.items()
    ]
    until = state.covered_until
    return events + [
        Gap(**common, start=end, end=until, track=track)
        for track, end in enumerate(state.covered)
        if end is not None and until is not None and end < until
    ]
