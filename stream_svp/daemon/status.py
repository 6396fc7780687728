"""What a running daemon shows of itself, and lets the board ask of it."""

from typing import Any, Literal, NamedTuple, Protocol

from stream_svp.daemon.plan import Plan
from stream_svp.daemon.rooms import Rooms
from stream_svp.delivery.commands import Command, Outcome
from stream_svp.delivery.history import Query, Row

Status = Literal["online", "offline", "disabled"]


class CameraStatus(NamedTuple):
    status: Status
    since: float
    """Unix time."""
    reason: str | None = None
    """Why it is offline, as a gap would say. None until that is known."""
    paused_until: float | None = None


class Daemon(Protocol):
    rooms: Rooms
    login_key: bytes
    """Random, and the same for as long as the state directory is kept."""

    @property
    def needs_restart(self) -> list[str]:
        """The keys that a reload has changed, but that take effect only at the next start."""

    @property
    def plan(self) -> Plan:
        """The one that runs, whatever the file says now."""

    @property
    def is_reloading(self) -> bool: ...

    @property
    def reload_problem(self) -> str | None:
        """Why the last reload was refused, if it was."""

    def health(self) -> dict[str, Any]: ...

    def cameras(self) -> dict[str, CameraStatus]: ...

    def alarms(self) -> list[dict[str, Any]]:
        """The `alarm` events that have not been cleared."""

    def incidents(self) -> list[Row]:
        """Those that are not over."""

    def obey(self, command: Command) -> Outcome: ...

    async def reload(self) -> str | None:
        """Why the settings were refused, or None once they run."""

    async def next_plan(self) -> Plan:
        """What a reload would run. Raises `SvpError` if it would be refused."""

    async def history(self, query: Query) -> list[Row]:
        """Raises `SvpError` if it cannot be read."""
