"""How a model measures frames, as its file holds it."""

from typing import Annotated, Literal

from pydantic import Discriminator

from stream_svp.features import animals, appearance, scene, signal, vectors, view
from stream_svp.features.animals import bodies
from stream_svp.features.people import extractor
from stream_svp.frames import Box
from stream_svp.model.stored.record import Record
from stream_svp.numeric import Floats
from stream_svp.paper import stip


class Appearance(Record, builds=appearance.Appearance):
    name: str
    network: bytes


class SceneFeatures(Record, builds=scene.SceneFeatures):
    kind: Literal["scene"]
    rate: float
    appearance: Appearance | None
    words: bool = True


class StipFeatures(Record, builds=stip.StipFeatures):
    kind: Literal["stip"]
    rate: float


class VectorFeatures(Record, builds=vectors.VectorFeatures):
    kind: Literal["vectors"]
    rate: float
    width: int
    per_tick: int
    usual: tuple[float, ...] = ()
    incomplete: tuple[int, ...] = ()


class Skeleton(Record, builds=bodies.Skeleton):
    parts: tuple[str, ...]
    x: tuple[float, ...]
    y: tuple[float, ...]
    weights: tuple[float, ...]
    length: float


class PoseFeatures(Record, builds=animals.PoseFeatures):
    kind: Literal["poses"]
    rate: float
    per_tick: int
    skeleton: Skeleton
    animals: int
    names: tuple[str, ...]


class Measuring(Record, builds=extractor.Measuring):
    description: int
    networks: tuple[str, ...]


class PeopleFeatures(Record, builds=extractor.PeopleFeatures):
    kind: Literal["people"]
    fitted_to: Measuring | None = None
    reads_looks: bool = False
    is_sparing: bool = False


AnyFeatures = Annotated[
    SceneFeatures | PeopleFeatures | StipFeatures | VectorFeatures | PoseFeatures,
    Discriminator("kind"),
]


class SignalLimits(Record, builds=signal.SignalLimits):
    middle: Floats
    span: Floats
    least_change: float
    least_size: float
    patience: int
    margin: int


class View(Record, builds=view.View):
    box: Box
    masks: tuple[view.Polygon, ...]
