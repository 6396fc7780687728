"""A parse in forms that other programs and people read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from stream_svp.events import Action, Event
from stream_svp.model import Model
from stream_svp.parser import Outlook


@dataclass
class Parse:
    """Of a whole video, or of one region of it."""

    region: str | None
    model: Model
    events: list[Event] = field(default_factory=list)
    outlooks: list[Outlook] = field(default_factory=list)

    @property
    def actions(self) -> Sequence[Action]:
        """The model's. Stays in zones have later tracks."""
        tracks = len(self.model.tracks)
        return [e for e in self.events if isinstance(e, Action) and e.track < tracks]
