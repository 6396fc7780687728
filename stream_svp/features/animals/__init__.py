"""Animals' body points, as numbers that do not depend on place, direction or the camera's zoom."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from stream_svp.errors import InputError
from stream_svp.features.animals import description
from stream_svp.features.animals.bodies import MISSING, Bodies, Points, Skeleton
from stream_svp.features.kinds import OfArrays
from stream_svp.features.observations import Measurement
from stream_svp.features.resampling import check_rate
from stream_svp.features.view import View
from stream_svp.frames import (
    MAX_ANIMALS,
    AnyFrame,
    PoseFrame,
    PoseLayout,
    as_vector,
    is_placeholder,
)
from stream_svp.numeric import Ints

MAX_NAMED = 4

_NUMBERING = re.compile(r"[\W_]*\d+$|(^|[\W_]+)[A-Da-d]$|(?<=[a-z])[A-D]$")


@dataclass(frozen=True)
class PoseFeatures(OfArrays):
    rate: float
    per_tick: int
    skeleton: Skeleton
    animals: int
    names: tuple[str, ...] = ()
    """If the animals are told apart. Otherwise it makes no difference which is which."""
    kind: ClassVar[str] = "poses"

    def __post_init__(self) -> None:
        check_rate(self.rate)
        named = len(set(self.names)) == len(self.names) == self.animals <= MAX_NAMED
        if not (1 <= self.animals <= MAX_ANIMALS and (named or not self.names)):
            raise InputError("the number of animals, or their names, are impossible")
        if not 1 <= self.per_tick <= 1000:
            raise InputError("the number of frames in a tick is impossible")

    @property
    def tick_seconds(self) -> float:
        return self.per_tick / self.rate

    @property
    def vector_width(self) -> int:
        return self.animals * len(self.skeleton.parts) * 2

    @property
    def value_width(self) -> int:
        return description.width(self.skeleton, self.animals, bool(self.names))

    def describe(self) -> str:
        who = " and ".join(self.names) or _counted(self.animals)
        return f"poses of {who} ({', '.join(self.skeleton.parts)}), {self.rate:g} a second"

    def extractor(self, first: AnyFrame, view: View) -> "PoseExtractor":
        return PoseExtractor(self)

    def check(self, frame: AnyFrame) -> None:
        if isinstance(frame, PoseFrame):
            self.places_in(frame.layout)
        else:
            self._check_vector(frame, "pose files")

    def places_in(self, layout: PoseLayout) -> tuple[Ints, Ints]:
        """Where the model's animals and parts are in a frame. Refuses one that has others."""
        return _places(self.skeleton.parts, self.animals, self.names, layout)


@lru_cache(maxsize=64)
def _places(
    parts: tuple[str, ...], animals: int, names: tuple[str, ...], layout: PoseLayout
) -> tuple[Ints, Ints]:
    if set(parts) != set(layout.parts):
        raise InputError(
            f"{layout.source} has other body parts than the model: "
            f"{parts_difference(layout.parts, parts)}; track every video with the same parts"
        )
    usual = len(layout.animals) if layout.usual is None else layout.usual
    if usual and not usual <= animals <= len(layout.animals):
        raise InputError(
            f"{layout.source} has {_counted(usual)}, but the model is for {_counted(animals)}"
        )
    if not set(names) <= set(layout.animals):
        if are_identities(names) or len(layout.animals) != animals:
            raise InputError(
                f"{layout.source} has the animals {', '.join(layout.animals)}, but the model tells "
                f"{' and '.join(names)} apart; give them those names"
            )
        names = ()  # a model of 0.2.0 may have kept names that mean nothing
    rows = [layout.animals.index(name) for name in names or sorted(layout.animals)]
    return np.array(rows)[:, None], np.array([layout.parts.index(part) for part in parts])


def are_identities(animals: tuple[str, ...]) -> bool:
    """Whether the names say who is who. A tracker deals out mouse1 and mouse2 by chance."""
    stems = {_NUMBERING.sub("", animal).casefold() for animal in animals}
    return len(stems) == len(animals) and not any(map(is_placeholder, animals))


def parts_difference(given: tuple[str, ...], wanted: tuple[str, ...]) -> str:
    differences = {"it lacks": set(wanted) - set(given), "it adds": set(given) - set(wanted)}
    return ", and ".join(
        f"{verb} {', '.join(sorted(names))}" for verb, names in differences.items() if names
    )


def _counted(animals: int) -> str:
    return f"{animals} animal{'s' * (animals != 1)}"


class PoseExtractor:
    def __init__(self, features: PoseFeatures) -> None:
        self._features = features
        parts = len(features.skeleton.parts)
        self._follower = None if features.names else Follower(features.animals, parts)
        self._bodies = Bodies(features.skeleton, features.animals, features.tick_seconds)
        self._describer = description.AnimalDescriber(
            features.skeleton, bool(features.names), features.tick_seconds
        )
        self._frames: list[Points] = []

    def push(self, frame: AnyFrame) -> list[Measurement]:
        points = as_vector(frame).view(np.complex64).astype(np.complex128)
        if isinstance(frame, PoseFrame):
            points = points.reshape(len(frame.layout.animals), -1)
            points = points[self._features.places_in(frame.layout)]
        points = points.reshape(-1, len(self._features.skeleton.parts))
        self._frames.append(self._follower.ordered(points) if self._follower else points)
        return self.finish() if len(self._frames) == self._features.per_tick else []

    def finish(self) -> list[Measurement]:
        if not self._frames:
            return []
        frames, self._frames = np.array(self._frames), []
        values = self._describer.describe(self._bodies.update(frames))
        return [Measurement(values, np.zeros((0, 0), np.uint8))]


class Follower:
    def __init__(self, animals: int, parts: int) -> None:
        self._last = np.full((animals, parts), MISSING)

    def ordered(self, found: Points) -> Points:
        """One row for each animal. Of too many instances, those with the fewest parts go."""
        animals = len(self._last)
        if animals == len(found) == 1:
            return found
        counts = (found == found).sum(axis=1)
        found = found[np.argsort(-counts, kind="stable")[: min(animals, np.count_nonzero(counts))]]
        apart = np.abs(found[:, None] - self._last)
        shared = (apart == apart).sum(axis=2)
        costs = np.fmax(apart, 0).sum(axis=2) / np.maximum(shared, 1)
        if not shared.all():  # NaN, which sorts last, is left only for a row that was never filled
            between_any = np.abs(found[:, None, :, None] - self._last[:, None])
            costs = np.where(shared, costs, np.fmin.reduce(between_any, axis=(2, 3)))
        ordered = np.full_like(self._last, MISSING)
        instances, rows = set(range(len(found))), set(range(animals))
        for pair in np.argsort(costs, axis=None, kind="stable").tolist():
            instance, row = divmod(pair, animals)
            if instance in instances and row in rows:
                instances.remove(instance)
                rows.remove(row)
                ordered[row] = self._last[row] = found[instance]
        return ordered
