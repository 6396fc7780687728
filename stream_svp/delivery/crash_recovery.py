"""Say what a parser that died could not."""

from typing import Any

from stream_svp.delivery.camera_state import CameraState
from stream_svp.events import Event, Gap, Withdrawn

CRASHED = "crashed"


def closing_events(state: CameraState) -> list[Event]:
    """Withdraw the camera's open alerts, and bring its tracks level."""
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
