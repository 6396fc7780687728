"""All that the rules are told of a view."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stream_svp.features.view import Point
from stream_svp.frames import WHOLE, Box
from stream_svp.numeric import Bytes
from stream_svp.stretch_parser import CertainDeviation

COLUMNS, ROWS = 40, 30
"""Of a moment's map of motion."""

_LONGEST_DOUBT = 10.0  # seconds


class ActionTime(NamedTuple):
    """Some of the time of an action that is sure. No time of one action is given twice."""

    id: str
    label: str
    actor: int | None
    start: float
    end: float
    box: Box | None = None
    place: Point | None = None
    """Where the actor was then, and the point on which they rested."""


class OpenAction(NamedTuple):
    """A `started` that has not been answered, so more spans of it may come."""

    id: str
    label: str
    actor: int | None


@dataclass(frozen=True, eq=False)
class Moment:
    time: float
    seconds: float
    """How long the view has been watched since the last moment."""
    live: bool = False
    is_first: bool = False
    """Since the start or a gap."""
    cut_by: str = ""
    """Why watching stopped, if this is the last before a gap or the end."""
    boxes: Mapping[int, Box] = field(default_factory=dict)
    """Everyone in view, by actor."""
    places: Mapping[int, Point] = field(default_factory=dict)
    """The point on which each of them rests, which is what a zone is about."""
    expected: Sequence[int] = ()
    """Actors from before a gap, who have been neither found again nor seen to be gone."""
    can_look: bool = True
    """False if a model of people has to do without its second look."""
    spans: Sequence[ActionTime] = ()
    """In order of their ends."""
    open_actions: Sequence[OpenAction] = ()
    likely: Sequence[OpenAction] = ()
    """Labels that fit an actor's latest ticks. Their alerts, if any come, can be seconds late."""
    deviations: Sequence[CertainDeviation] = ()
    support: Mapping[str, float] = field(default_factory=dict)
    """How well each label describes the latest ticks, for the actor whom it fits best."""
    delay: float = 0.0
    """Seconds by which `likely`, `support` and the latest spans are behind `time`."""
    view: Box = WHOLE
    """The part of the whole picture that `moved` covers."""
    sees_motion: bool = False
    moved: Bytes | None = None
    """Not zero where something moves. None if nothing does."""

    def is_still(self, box: Box | None) -> bool:
        """Whether it is known that nothing moves in this box or, with None, anywhere."""
        if self.moved is None or box is None:
            return self.sees_motion and self.moved is None
        low, high = np.reshape(self.view, (2, 2))
        corners = (np.reshape(box, (2, 2)) - low) / (high - low) * (COLUMNS, ROWS)
        (left, top), (right, bottom) = corners.clip(0).astype(int).tolist()
        return not self.moved[top : bottom + 1, left : right + 1].any()

    def unsettled(self, overdue: float) -> Sequence[OpenAction]:
        """What a rule should wait for, when it has been due to act for so many seconds."""
        return [*self.open_actions, *(self.likely if overdue < _LONGEST_DOUBT else ())]


class Unseen(NamedTuple):
    """A gap that has ended."""

    start: float
    end: float
    live: bool


Sighting = Moment | Unseen
