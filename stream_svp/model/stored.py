"""What a model file holds: one record for each part of a model.

These field names are the file format. To rename an attribute of a class, rename the field here too
and keep the stored name as its `alias`. Any other change needs a migration.
"""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Discriminator

from stream_svp.actors import people
from stream_svp.encoders import layers, learned, vocabulary
from stream_svp.features import appearance, familiarity, scene, signal, vectors, view
from stream_svp.frames import Box
from stream_svp.model import training
from stream_svp.model.migrations import Body
from stream_svp.numeric import Floats
from stream_svp.paper import chi_squared, encoders, running_mean, stip
from stream_svp.parsing import evidence, grammar, track
from stream_svp.scoring import pooled


class Record(BaseModel):
    model_config = ConfigDict(
        arbitrary_types_allowed=True, extra="forbid", from_attributes=True, defer_build=True
    )
    builds: ClassVar[Callable[..., object]]
    """The class that it is the stored form of."""

    def __init_subclass__(cls, builds: Callable[..., object] = dict, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.builds = staticmethod(builds)


class Appearance(Record, builds=appearance.Appearance):
    name: str
    network: bytes


class SceneFeatures(Record, builds=scene.SceneFeatures):
    kind: Literal["scene"]
    rate: float
    appearance: Appearance | None


class StipFeatures(Record, builds=stip.StipFeatures):
    kind: Literal["stip"]
    rate: float


class VectorFeatures(Record, builds=vectors.VectorFeatures):
    kind: Literal["vectors"]
    rate: float
    width: int
    per_tick: int


class PeopleFeatures(Record, builds=people.PeopleFeatures):
    kind: Literal["people"]


class SignalLimits(Record, builds=signal.SignalLimits):
    middle: Floats
    span: Floats
    least_change: float
    least_size: float
    patience: int
    margin: int


class Scaling(Record, builds=layers.Scaling):
    mean: Floats
    deviation: Floats


class Affine(Record, builds=layers.Affine):
    weights: Floats
    bias: Floats


class Vocabulary(Record, builds=vocabulary.Vocabulary):
    codebooks: tuple[Floats, ...]


class Inputs(Record, builds=learned.Inputs):
    memories: tuple[float, ...]
    reduction: Affine
    scaling: Scaling
    vocabulary: Vocabulary
    topics: Affine


class LearnedEncoder(Record, builds=learned.LearnedEncoder):
    kind: Literal["learned"]
    inputs: Inputs
    layer: Affine
    centre: Floats


class WordEncoder(Record, builds=encoders.WordEncoder):
    kind: Literal["words"]
    vocabulary: Vocabulary


class ScaledEncoder(Record, builds=encoders.ScaledEncoder):
    kind: Literal["scaled"]
    scaling: Scaling


class PooledHead(Record, builds=pooled.PooledHead):
    kind: Literal["pooled"]
    weights: Floats
    length_prior: Floats
    before: int
    after: int


class ChiSquaredHead(Record, builds=chi_squared.ChiSquaredHead):
    kind: Literal["chi_squared"]
    weights: Floats
    length_prior: Floats


class Unit(Record, builds=grammar.Unit):
    label: str | None
    step: str | None


class Rule(Record, builds=grammar.Rule):
    target: int
    source: int
    unit: int
    shortest: int
    longest: int
    role: grammar.Role
    weight: float


class Grammar(Record, builds=grammar.Grammar):
    units: tuple[Unit, ...]
    states: tuple[str, ...]
    rules: tuple[Rule, ...]
    accepting: tuple[int, ...]
    cut_cost: float


class Calibration(Record, builds=evidence.Calibration):
    intercept: float
    by_log_odds: float
    by_log_length: float
    longest: float


class Profile(Record, builds=familiarity.Profile):
    centre: Floats
    deviation: Floats
    farthest: float
    least_change: float
    most_change: float


class Tuning(Record, builds=track.Tuning):
    sensitivity: float
    action_calibration: Calibration
    alert_calibration: Calibration
    profile: Profile | None


class WeightedSum(Record, builds=track.WeightedSum):
    kind: Literal["weighted_sum"]


class RunningMean(Record, builds=running_mean.RunningMean):
    kind: Literal["running_mean"]


class Track(Record, builds=track.Track):
    grammar: Grammar
    head: Annotated[PooledHead | ChiSquaredHead, Discriminator("kind")]
    tunings: dict[str, Tuning]
    objective: Annotated[WeightedSum | RunningMean, Discriminator("kind")]


class LabelRecord(Record, builds=training.LabelRecord):
    examples: int
    ambiguity: float
    penalty: float
    found: int
    missed: int
    false_alarms: int
    noticed: int | None
    false_alerts: int | None


class Training(Record, builds=training.Training):
    version: str
    preset: str
    seed: int
    videos: int
    seconds: float
    mirrored: bool
    labels: dict[str, LabelRecord]


class View(Record, builds=view.View):
    box: Box
    masks: tuple[view.Polygon, ...]


class Model(Record):
    features: Annotated[
        SceneFeatures | PeopleFeatures | StipFeatures | VectorFeatures, Discriminator("kind")
    ]
    encoder: Annotated[LearnedEncoder | WordEncoder | ScaledEncoder, Discriminator("kind")]
    tracks: tuple[Track, ...]
    beam: float
    max_lag: float
    training: Training
    view: View
    signal_limits: SignalLimits | None


def body_of(model: object) -> Body:
    return Model.model_validate(model, by_alias=False, by_name=True).model_dump(by_alias=True)


def parts(body: Body) -> dict[str, Any]:
    """The arguments that make the model."""
    return _arguments(Model.model_validate(body))


def _arguments(record: Record) -> dict[str, Any]:
    return {name: _built(value) for name, value in record if name != "kind"}


def _built(value: object) -> object:
    match value:
        case Record():
            return type(value).builds(**_arguments(value))
        case tuple():
            return tuple(map(_built, value))
        case dict():
            return {key: _built(item) for key, item in value.items()}
    return value
