"""Who is told, of what, and when."""

import hashlib
from dataclasses import dataclass, field
from datetime import time, tzinfo
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class Recipient:
    name: str
    url: str = field(repr=False)
    views: frozenset[str] | None = None
    alarms: frozenset[str] | None = None
    """For both, None means all."""
    after: float = 0.0
    daily: time | None = None
    zone: tzinfo | None = None
    """None is this computer's."""

    @property
    def address(self) -> str:
        """It stands for the URL on the disk."""
        return hashlib.sha256(self.url.encode()).hexdigest()[:16]

    def watches(self, view: str) -> bool:
        return self.views is None or view in self.views

    def hears(self, view: str, alarm: str) -> bool:
        return self.watches(view) and (self.alarms is None or alarm in self.alarms)


class Message(NamedTuple):
    title: str
    body: str
    tone: Literal["info", "success", "warning", "failure"] = "info"
    picture: bytes | None = None
    """A JPEG."""
