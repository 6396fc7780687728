"""What a camera, one region of it, or a group of cameras has topics and entities for."""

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
    stays: Sequence[str] = ()
    """Those of its `labels` that are stays in a zone, and not the model's."""
    is_group: bool = False
    """If so, it has only alarms: no status, and no switch."""


Outlines = Mapping[str, ViewOutline]
"""Those of one camera, by the name that their events carry."""
