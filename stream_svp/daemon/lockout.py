"""Wait long after a refused password. Many cameras lock an account after five wrong logins."""

import hashlib
import json
from contextlib import suppress

from stream_svp.clock import SYSTEM, Clock
from stream_svp.daemon.plan import CameraPlan
from stream_svp.files import replacing

WAITS = (300.0, 600.0, 1200.0, 1800.0)
"""Seconds, after the first refusal in a row, the second, and so on."""


class LockoutGuard:
    """Keeps a file, so that a worker which replaces a dead one goes on waiting.

    The file counts only for the plan that wrote it: new settings, or a new daemon, try at once.
    """

    def __init__(self, plan: CameraPlan, clock: Clock = SYSTEM) -> None:
        self._clock = clock
        name = hashlib.sha256(plan.name.encode()).hexdigest()[:16]
        self._path = plan.state_dir / f"refused-{name}.json"
        self._identity = plan.identity
        self._refusals = 0
        self.retry_at = 0.0
        """On the monotonic clock."""
        self.problem: str | None = None
        with suppress(OSError, ValueError, TypeError):
            identity, *state = json.loads(self._path.read_bytes())
            if identity == self._identity:
                self._refusals, self.retry_at, self.problem = state

    def note_refusal(self, cause: str) -> None:
        wait = WAITS[min(self._refusals, len(WAITS) - 1)]
        self._refusals += 1
        self.retry_at = self._clock.monotonic() + wait
        self.problem = f"{cause}; waiting {wait / 60:g} minutes, so as not to lock the account"
        state = [self._identity, self._refusals, self.retry_at, self.problem]
        with suppress(OSError), replacing(self._path) as file:  # this worker waits in any case
            file.write(json.dumps(state).encode())

    def note_login(self) -> None:
        self._refusals, self.problem = 0, None
        with suppress(OSError):
            self._path.unlink()
