"""The features of a model that follows people."""

import itertools
import math
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from stream_svp.features.change_detector import ChangeDetector
from stream_svp.features.kinds import OfPictures
from stream_svp.features.observations import ActorTicks, Census
from stream_svp.features.people import description, foreground
from stream_svp.features.people.body import PoseFinder
from stream_svp.features.people.description import PersonDescriber
from stream_svp.features.people.following import LEAST_BLOB
from stream_svp.features.people.pose import BlazePose
from stream_svp.features.people.tracker import Tracker
from stream_svp.features.steadying.landmarks import HEIGHT, WIDTH
from stream_svp.features.steadying.steadier import Steadier
from stream_svp.features.view import View
from stream_svp.frames import AnyFrame, Frame, as_picture
from stream_svp.networks.catalogue import FOR_PEOPLE
from stream_svp.numeric import Bytes, Doubles

TICK_SECONDS = 0.16
LONGEST_BRIDGED_GAP = 300.0
"""Seconds. After a longer gap, the light has changed too much for the empty room to be known."""


@dataclass(frozen=True)
class Measuring:
    """What turns pictures into descriptions. A model knows only the numbers that one gave."""

    description: int
    """Its version, which covers the tracker too."""
    networks: tuple[str, ...]
    """Their ids."""

    def __str__(self) -> str:
        return f"description {self.description} of people, with {' and '.join(self.networks)}"


MEASURING = Measuring(description.VERSION, tuple(network.id for network in FOR_PEOPLE))
"""This program's."""


@dataclass(frozen=True)
class PeopleFeatures(OfPictures):
    fitted_to: Measuring | None = field(default=MEASURING, compare=False, repr=False)
    """Only a record, since `MEASURING` is what runs. Models of 0.2.0 do not say."""
    kind: ClassVar[str] = "people"
    follows_actors: ClassVar[bool] = True
    needs_networks: ClassVar[bool] = True
    rate: ClassVar[float] = 1 / TICK_SECONDS
    tick_seconds: ClassVar[float] = TICK_SECONDS
    value_width: ClassVar[int] = description.WIDTH
    channel_widths: ClassVar[tuple[int, ...]] = ()

    def describe(self) -> str:
        return f"each person's body points, silhouette and motion, {self.rate:g} times a second"

    def extractor(self, first: AnyFrame, view: View) -> "PeopleExtractor":
        return PeopleExtractor(as_picture(first), view, BlazePose())

    def steadier(self, view: View) -> Steadier:
        return Steadier(view, may_be_plain=False)  # no room is

    def change_detector(self, view: View, first: Frame) -> ChangeDetector:
        return _FaintChangeDetector(view, first)

    def longest_doze(self, briefest_visit: float) -> float:
        return math.inf  # someone who has fallen is still there at the next keyframe


class _FaintChangeDetector(ChangeDetector):
    """In a dark or flat picture, the tracker sees fainter changes than a scene's features do."""

    def __init__(self, view: View, first: Frame) -> None:
        super().__init__(view, first)
        visible = view.visible(foreground.WIDTH, foreground.HEIGHT)
        self._scene = foreground.Foreground(view.of(first).grey(WIDTH, HEIGHT), visible)

    def _differs(self, picture: Bytes) -> bool:
        self._scene.push(picture)
        if self._scene.relit or self._scene.moved.sum() >= LEAST_BLOB / 2:
            return True
        self._scene.learn()
        return super()._differs(picture)


class PeopleExtractor:
    """Real cameras and the simulator both pass through here."""

    def __init__(self, first: Frame, view: View, finder: PoseFinder) -> None:
        self._tracker = Tracker(first, view, finder, itertools.count(1))
        self._describers: dict[int, PersonDescriber] = {}
        self._latest, self._size = first.time, first.size
        self._reported: set[int] = set()
        """The actors whose stay is under way. A gap ends them all."""
        left, top, right, bottom = view.box
        self._scale = np.tile([(right - left) / self._tracker.grid.aspect, bottom - top], 2)
        self._corner = np.tile([left, top], 2)

    def push(self, frame: AnyFrame) -> list[Census]:
        present, left = [], []
        self._latest = frame.time
        for actor, sightings, metre in self._tracker.push(as_picture(frame)):
            if not sightings:
                del self._describers[actor]
                left += [actor] * (actor in self._reported)
                continue
            if actor not in self._describers:
                self._describers[actor] = PersonDescriber(self._tracker.grid.aspect)
            values = [self._describers[actor].describe(sighting, metre) for sighting in sightings]
            boxes = np.array([sighting.box for sighting in sightings]) * self._scale + self._corner
            present.append(ActorTicks(actor, np.array(values), boxes.clip(0, 1).astype(np.float32)))
        self._reported = {ticks.actor for ticks in present}
        return [Census(present, left, self._tracker.is_crowded)]

    def finish(self) -> list[Census]:
        return []

    def resume(self, first: AnyFrame) -> bool:
        """Go on after a gap, knowing the room and who is still in it. False if it cannot."""
        picture = as_picture(first)
        is_recent = picture.time - self._latest <= LONGEST_BRIDGED_GAP
        if not (is_recent and picture.size == self._size and self._tracker.resume(picture)):
            return False
        self._describers = {actor: self._describers[actor] for actor in self._tracker.actors}
        self._reported = set()
        return True

    @property
    def is_idle(self) -> bool:
        """Whether nobody is in view, and nothing may yet prove to be someone."""
        return self._tracker.is_idle

    def body_points(self) -> dict[int, Doubles]:
        """By actor: x and y from 0 to 1 over the whole picture. For drawing."""
        bodies = self._tracker.bodies.items()
        return {actor: body.points * self._scale[:2] + self._corner[:2] for actor, body in bodies}
