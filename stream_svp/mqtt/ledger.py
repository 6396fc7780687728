"""What has been said of one camera, so that a new worker or daemon can carry on from it."""

from dataclasses import dataclass, field
from typing import Any

from stream_svp.events import Action, Event, Gap, Segment, Started, Withdrawn

CRASHED = "crashed"


@dataclass
class Ledger:
    camera: str
    seq: int = 0
    decided_at: float = 0.0
    live: bool = False
    """Whether its times are Unix time."""
    alerts: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The track and label of each `started` that is still open, by id."""
    covered: list[float | None] = field(default_factory=list)
    """For each track, the end of its last segment or gap."""
    blind_reason: str | None = None
    """Why nothing has been seen since. None if the camera was being watched."""

    def enter(self, event: Event) -> dict[str, Any]:
        """Give the event its number, and return it as it is to be published."""
        self.seq += 1
        self.decided_at, self.live = event.decided_at, event.live
        match event:
            case Started():
                self.alerts[event.id] = (event.track, event.label)
            case Action() | Withdrawn():
                self.alerts.pop(event.id, None)
            case Gap(track=None):
                self.covered, self.blind_reason = [event.end] * len(self.covered), None
            case Segment(track=int(track)) | Gap(track=int(track)) if track < len(self.covered):
                self.covered[track], self.blind_reason = event.end, None
        return event.to_dict() | {"seq": self.seq}

    def loose_ends(self) -> list[Event]:
        """What a parser that died could not say: close its alerts, and bring its tracks level."""
        stamp: dict[str, Any] = {
            "camera": self.camera,
            "seq": 0,
            "decided_at": self.decided_at,
            "live": self.live,
        }
        events: list[Event] = [
            Withdrawn(**stamp, track=track, id=alert, label=label, reason=CRASHED)
            for alert, (track, label) in self.alerts.items()
        ]
        until = self.covered_until
        return events + [
            Gap(**stamp, start=end, end=until, reason=CRASHED, track=track)
            for track, end in enumerate(self.covered)
            if end is not None and until is not None and end < until
        ]

    @property
    def covered_until(self) -> float | None:
        return max((end for end in self.covered if end is not None), default=None)

    def is_under_way(self, label: str) -> bool:
        return any(own == label for _, own in self.alerts.values())
