"""What the outbox holds, whichever of its files that is in."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import msgpack

from stream_svp.delivery.camera_state import CameraState
from stream_svp.delivery.records import seal


class Waiting(NamedTuple):
    id: int
    event: dict[str, Any]

    def sealed(self) -> bytes:
        return seal(["event", self.id, self.event["camera"], self.event])

    @staticmethod
    def heading(row: int, camera: str) -> bytes:
        """How the body of its record begins. Comparing this is quicker than unpacking that."""
        return bytes(msgpack.packb(["event", row, camera, None])[:-1])


@dataclass
class Contents:
    """All that the outbox holds, apart from the events."""

    revision: int = 0
    """Counts changes. An event's id is the revision that added it."""
    last_id: int = 0
    """Of the newest event that has reached the database."""
    seq_floor: int = 0
    """Where a camera with no state starts counting. Above 0 only if states were lost."""
    cameras: dict[str, CameraState] = field(default_factory=dict)
    facts: dict[str, bytes] = field(default_factory=dict)
    stored: dict[str, CameraState] = field(default_factory=dict)
    """The cameras as the disk has them. `cameras` also counts events that are only in memory."""

    @classmethod
    def from_summary(cls, summary: dict[str, Any], facts: dict[str, bytes]) -> Self:
        cameras = {state["camera"]: CameraState.from_dict(state) for state in summary["cameras"]}
        return cls(summary["revision"], summary["last_id"], summary["seq_floor"], cameras, facts)

    def camera(self, name: str) -> CameraState:
        if name not in self.cameras:
            self.cameras[name] = CameraState(name, seq=self.seq_floor, removed=self.seq_floor)
            self.note_stored([name])
        return self.cameras[name]

    def note_stored(self, cameras: Iterable[str]) -> None:
        self.stored |= {name: self.cameras[name].copy() for name in cameras}

    def states_to_store(self, events: Iterable[Waiting]) -> dict[str, CameraState]:
        """To go with these events. None may count one that a crash could still lose."""
        states = {name: self.stored.get(name, now).copy() for name, now in self.cameras.items()}
        for waiting in events:
            states[waiting.event["camera"]].follow(waiting.event)
        for name, now in self.cameras.items():
            if states[name].seq == now.seq:
                states[name] = now.copy()
            else:
                states[name].removed = now.removed
                states[name].dropped_alarms = list(now.dropped_alarms)
        return states

    def next_revision(self) -> int:
        self.revision += 1
        return self.revision

    def has_left(self, event: dict[str, Any]) -> bool:
        state = self.cameras.get(event["camera"])
        return state is not None and event["seq"] <= state.removed
