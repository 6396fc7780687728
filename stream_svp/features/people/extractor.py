"""The features of a model that follows people."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, cast

import numpy as np

from stream_svp.features.kinds import OfPictures
from stream_svp.features.observations import ActorTicks, Census, Roll
from stream_svp.features.people import description
from stream_svp.features.people.body import PoseFinder
from stream_svp.features.people.description import PersonDescriber
from stream_svp.features.people.findings import Looker
from stream_svp.features.people.footing import footing
from stream_svp.features.people.pose import BlazePose
from stream_svp.features.people.siglip import Ask, Siglip, ask_here
from stream_svp.features.people.tracker import Tracker
from stream_svp.features.steadying.steadier import Steadier
from stream_svp.features.view import Point, View
from stream_svp.frames import AnyFrame, Box, Frame, as_picture
from stream_svp.networks.catalogue import FOR_PEOPLE
from stream_svp.numeric import Doubles

TICK_SECONDS = 0.16

_INSET = 0.02  # of the picture, since a zone is seldom drawn to its very edge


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
    reads_looks: bool = True
    """Whether its values include what second looks have shown. Those of 0.2.0's do not."""
    is_sparing: bool = False
    """Whether each action moves the whole body and leaves it elsewhere, as a wave does not. Limbs
    then need fewer looks, and a camera may doze while those in view keep still."""
    ask: Ask = field(default=ask_here, compare=False, repr=False)
    """Who takes the second looks. It is not stored."""
    kind: ClassVar[str] = "people"
    follows_actors: ClassVar[bool] = True
    needs_networks: ClassVar[bool] = True
    rate: ClassVar[float] = 1 / TICK_SECONDS
    tick_seconds: ClassVar[float] = TICK_SECONDS
    channel_widths: ClassVar[tuple[int, ...]] = ()

    @property
    def value_width(self) -> int:
        return description.WIDTH if self.reads_looks else description.OF_BODY

    def describe(self) -> str:
        return f"each person's body points, silhouette and motion, {self.rate:g} times a second"

    def extractor(self, first: AnyFrame, view: View) -> "PeopleExtractor":
        networks = BlazePose(), Siglip(self.ask)
        return PeopleExtractor(as_picture(first), view, *networks, self)

    def steadier(self, view: View) -> Steadier:
        return Steadier(view, may_be_plain=False)  # no room is

    def longest_doze(self, briefest_visit: float) -> float:
        return math.inf  # someone who has fallen is still there at the next keyframe


class PeopleExtractor:
    """Real cameras and the simulator both pass through here."""

    def __init__(
        self,
        first: Frame,
        view: View,
        finder: PoseFinder,
        looker: Looker,
        features: PeopleFeatures,
    ) -> None:
        self._view = view
        self._tracker = Tracker(first, view, finder, looker, features.is_sparing)
        self._describers: dict[int, PersonDescriber] = {}
        self._size, self._width = first.size, features.value_width
        self._reported: set[int] = set()
        """The actors whose stay is under way. A gap ends them all."""
        left, top, right, bottom = view.box
        self._scale = np.tile([(right - left) / self._tracker.grid.aspect, bottom - top], 2)
        self._corner = np.tile([left, top], 2)

    def push(self, frame: AnyFrame) -> list[Census]:
        tracker, present, left = self._tracker, [], []
        for actor, sightings, metre in tracker.push(as_picture(frame)):
            if not sightings:
                del self._describers[actor]
                left += [actor] * (actor in self._reported)
                continue
            if actor not in self._describers:
                self._describers[actor] = PersonDescriber(tracker.grid.aspect)
            values = [self._describers[actor].describe(sighting, metre) for sighting in sightings]
            boxes = np.array([sighting.box for sighting in sightings]) * self._scale + self._corner
            described = np.array(values)[:, : self._width]
            present.append(ActorTicks(actor, described, boxes.clip(0, 1).astype(np.float32)))
        self._reported = {ticks.actor for ticks in present}
        expected = tuple(tracker.expected)
        return [Census(present, left, tracker.is_crowded, expected, tracker.can_look)]

    def finish(self) -> list[Census]:
        return []

    def resume(self, first: AnyFrame) -> bool:
        picture = as_picture(first)
        if picture.size != self._size:
            return False
        self._tracker.resume(picture)
        self._describers = {actor: self._describers[actor] for actor in self._tracker.actors}
        self._reported = set()
        return True

    @property
    def roll(self) -> Roll:
        boxes = {
            actor: cast(Box, tuple((box * self._scale + self._corner).tolist()))
            for actor, box in self._tracker.boxes.items()
        }
        return Roll(boxes, self._tracker.last_number)

    def expect(self, roll: Roll) -> None:
        boxes = {
            actor: np.clip((box - self._corner) / self._scale, 0, self._tracker.grid.whole[2:] * 2)
            for actor, box in roll.boxes.items()
        }
        in_view = {
            actor: cast(Box, tuple(box.tolist()))
            for actor, box in boxes.items()
            if (box[:2] < box[2:]).all()
        }
        self._tracker.expect(in_view, roll.last_number)

    @property
    def is_idle(self) -> bool:
        return self._tracker.is_idle

    def change_detector(self, first: Frame) -> Callable[[Frame], bool]:
        """Gives a function that says of each later frame whether it would end being idle."""
        notices = self._tracker.change_detector(self._view.of(first))
        return lambda frame: notices(self._view.of(frame))

    def body_points(self) -> dict[int, Doubles]:
        """By actor: x and y from 0 to 1 over the whole picture. For drawing."""
        bodies = self._tracker.bodies.items()
        return {actor: body.points * self._scale[:2] + self._corner[:2] for actor, body in bodies}

    def places(self) -> dict[int, Point]:
        """Each actor's `footing`, from 0 to 1 over the whole picture, and within the view."""
        size, places = np.array([self._tracker.grid.aspect, 1]), {}
        for actor, person in self._tracker.people.items():
            within = footing(person).clip(_INSET * size, (1 - _INSET) * size)
            x, y = (within * self._scale[:2] + self._corner[:2]).tolist()
            places[actor] = x, y
        return places
