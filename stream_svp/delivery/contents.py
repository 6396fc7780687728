"""What the outbox holds, whichever of its files that is in."""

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

    @classmethod
    def from_summary(cls, summary: dict[str, Any], facts: dict[str, bytes]) -> Self:
        cameras = {state["camera"]: CameraState.from_dict(state) for state in summary["cameras"]}
        return cls(summary["revision"], summary["last_id"], summary["seq_floor"], cameras, facts)

    def camera(self, name: str) -> CameraState:
        if name not in self.cameras:
            self.cameras[name] = CameraState(name, seq=self.seq_floor, removed=self.seq_floor)
        return self.cameras[name]

    def next_revision(self) -> int:
        self.revision += 1
        return self.revision

    def has_left(self, event: dict[str, Any]) -> bool:
        state = self.cameras.get(event["camera"])
        return state is not None and event["seq"] <= state.removed
