"""The walk test: someone lies down in a few places, to learn where the camera would find them."""

import hashlib
import math
from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from stream_svp.for_trainer.configuring import Watching
from stream_svp.for_trainer.running import ANKLES, HIPS, SHOULDERS, Moment
from stream_svp.model import Model
from stream_svp.numeric import Doubles
from svp_trainer.studio.cameras.config_file import ConfigFile, camera_in, get
from svp_trainer.studio.project import Project

MAX_PLACES = 30

_DOWN_FOR = 3.0  # seconds
_STRIDE = 0.15  # of their height, from one moment to the next
_STRIDES_KEPT, _FEWEST_STRIDES, _MOST = 24, 4, 0.75
_WHAT_IS_SEEN = ("source", "model", "rotate", "aspect", "masks", "regions")

Share = Annotated[float, Field(ge=0, le=1)]


class Postures:
    """Who is down, by the moments that alarms go by; and which way up people walk."""

    def __init__(self, watching: Watching, models: Mapping[str | None, Model]) -> None:
        self._floor = watching.out_of_bed
        self._knows_floor = {name or "": "on_floor" in one.labels for name, one in models.items()}
        self._can_look = True
        self._lasted: dict[str, dict[str, float]] = {}
        """Seconds, by region, and then by action."""
        self._down: dict[str, list[dict[str, Any]]] = {}
        self._hips: dict[str, dict[int, Doubles]] = {}
        self._turns: deque[int] = deque(maxlen=_STRIDES_KEPT)

    def see(
        self, region: str, moment: Moment, bodies: Mapping[int, Doubles], size: tuple[int, int]
    ) -> None:
        self._note_lying(region, moment)
        self._note_walking(region, {actor: points * size for actor, points in bodies.items()})

    def state(self) -> dict[str, Any]:
        turn, count = max(Counter(self._turns).items(), key=lambda one: one[1], default=(0, 0))
        turn = turn if count >= max(_FEWEST_STRIDES, _MOST * len(self._turns)) else 0
        # In a sideways picture, whoever stands would pass the test.
        down = [] if turn else [one for region in self._down.values() for one in region]
        return {"down": down, "needsFall": not self._can_look, "turnBy": turn}

    def _note_lying(self, region: str, moment: Moment) -> None:
        self._can_look = moment.can_look and self._knows_floor[region]
        on_floor = "on_floor" if self._can_look else "lying"
        earlier = self._lasted.get(region, {})
        lasted = self._lasted[region] = {a.id: earlier.get(a.id, 0) for a in moment.open_actions}
        down = self._down[region] = []
        for span in moment.spans:
            lasted[span.id] = lasted.get(span.id, 0) + span.end - span.start
            if span.box and span.label in (on_floor, "in_bed") and lasted[span.id] >= _DOWN_FOR:
                is_seen = span.label == on_floor and self._floor.holds(span.place)
                down.append({"box": span.box, "outcome": "seen" if is_seen else "bed"})

    def _note_walking(self, region: str, bodies: Mapping[int, Doubles]) -> None:
        """Whoever crosses the room with a straight body is upright, whatever the picture shows."""
        earlier, self._hips[region] = self._hips.get(region, {}), {}
        for actor, points in bodies.items():
            top, hips, feet = (points[pair].mean(axis=0) for pair in (SHOULDERS, HIPS, ANKLES))
            self._hips[region][actor] = hips
            height = math.dist(top, feet)
            is_straight = height > 0.9 * (math.dist(top, hips) + math.dist(hips, feet))
            if is_straight and math.dist(hips, earlier.get(actor, hips)) > _STRIDE * height:
                right, down = top - feet
                self._turns.append(round(math.atan2(-right, -down) / (math.pi / 2)) % 4 * 90)


@dataclass
class Place:
    x: Share
    y: Share
    outcome: Literal["seen", "bed", "unseen"]


class WalkTests:
    """A result is kept for as long as the camera's picture and model stay as they were."""

    def __init__(self, project: Project, config: ConfigFile) -> None:
        self._project = project
        self._config = config

    def all(self) -> dict[str, Any]:
        saved = self._project.note("walk-tests", {})
        return {
            name: saved[name]["places"]
            for name, camera in self._config.cameras().items()
            if saved.get(name, {}).get("of") == _digest(camera)
        }

    def save(
        self, camera: str, places: Annotated[list[Place], Field(max_length=MAX_PLACES)]
    ) -> None:
        digest = _digest(camera_in(self._config.values(), camera))
        result = {camera: {"of": digest, "places": [asdict(place) for place in places]}}
        with self._project.locked():
            self._project.save_note("walk-tests", self._project.note("walk-tests", {}) | result)


def _digest(camera: Any) -> str:
    return hashlib.sha256(repr([get(camera, key) for key in _WHAT_IS_SEEN]).encode()).hexdigest()
