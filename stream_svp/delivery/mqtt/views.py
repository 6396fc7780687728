"""What a camera, or one region of it, has topics and entities for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ViewOutline:
    labels: Sequence[str]
    alarms: Sequence[str] = ()
    pictured: Sequence[str] = ()
    """The alarms that carry a picture."""
    sees_motion: bool = False
    counts_people: bool = False
    saves_clips: bool = False


Outlines = Mapping[str, ViewOutline]
"""Those of one camera, by the name that their events carry."""
