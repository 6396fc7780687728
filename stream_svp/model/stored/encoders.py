"""A model's encoder, as its file holds it."""

from typing import Annotated, Literal

from pydantic import Discriminator

from stream_svp.encoders import inputs, layers, temporal, vocabulary
from stream_svp.model.stored.record import Record
from stream_svp.numeric import Floats
from stream_svp.paper import encoders


class Scaling(Record, builds=layers.Scaling):
    mean: Floats
    deviation: Floats


class Affine(Record, builds=layers.Affine):
    weights: Floats
    bias: Floats


class Vocabulary(Record, builds=vocabulary.Vocabulary):
    codebooks: tuple[Floats, ...]


class Inputs(Record, builds=inputs.Inputs):
    memories: tuple[float, ...]
    reduction: Affine
    scaling: Scaling
    vocabulary: Vocabulary
    topics: Affine


class Convolution(Record, builds=temporal.Convolution):
    weights: Floats
    bias: Floats
    dilation: int
    centred: bool


class TemporalEncoder(Record, builds=temporal.TemporalEncoder):
    kind: Literal["temporal"]
    inputs: Inputs
    layer: Affine
    convolutions: tuple[Convolution, ...]
    centre: Floats
    compresses: bool


class WordEncoder(Record, builds=encoders.WordEncoder):
    kind: Literal["words"]
    vocabulary: Vocabulary


class ScaledEncoder(Record, builds=encoders.ScaledEncoder):
    kind: Literal["scaled"]
    scaling: Scaling


AnyEncoder = Annotated[TemporalEncoder | WordEncoder | ScaledEncoder, Discriminator("kind")]
