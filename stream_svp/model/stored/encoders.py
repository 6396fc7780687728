"""A model's encoder, as its file holds it."""

from typing import Annotated, Literal

from pydantic import Discriminator

from stream_svp.encoders import layers, learned, vocabulary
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


AnyEncoder = Annotated[LearnedEncoder | WordEncoder | ScaledEncoder, Discriminator("kind")]
