"""What a model file holds: one record for each part of a model.

These field names are the file format. To rename an attribute of a class, rename its field too
and keep the stored name as its `alias`. Any other change needs a migration.
"""

import math
from typing import Any

from stream_svp.model import training
from stream_svp.model.migrations import StoredModel
from stream_svp.model.stored.encoders import AnyEncoder
from stream_svp.model.stored.features import AnyFeatures, SignalLimits, View
from stream_svp.model.stored.record import Record
from stream_svp.model.stored.tracks import Track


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
    recordings: tuple[str, ...] | None = None
    simulation: tuple[float, ...] | None = None


class Model(Record):
    features: AnyFeatures
    encoder: AnyEncoder
    tracks: tuple[Track, ...]
    beam: float
    max_lag: float
    training: Training
    view: View
    signal_limits: SignalLimits | None
    briefest_visit: float = 0.0
    usual_lag: float = math.inf


def body_of(model: object) -> StoredModel:
    return Model.model_validate(model, by_alias=False, by_name=True).model_dump(by_alias=True)


def parts(body: StoredModel) -> dict[str, Any]:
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
