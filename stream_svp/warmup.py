"""Compile or load the kernels before any frame has to wait for them.

`python -m stream_svp.warmup` fills their cache, for a container image.
"""

import numpy as np

from stream_svp.encoders.inputs import Inputs
from stream_svp.encoders.layers import Affine, Scaling
from stream_svp.encoders.temporal import TAPS, Convolution, TemporalEncoder
from stream_svp.encoders.vocabulary import Vocabulary
from stream_svp.features.people.siglip import ask_nobody
from stream_svp.features.scene import SceneFeatures
from stream_svp.model import Model, Training
from stream_svp.numeric import Floats
from stream_svp.parser import Parser
from stream_svp.parsing.grammar import BACKGROUND, START, Grammar, Production, Role, Unit
from stream_svp.parsing.track import Track
from stream_svp.scoring.pooled import PooledHead
from stream_svp.sources.shrinking import shrink

_FRAMES = 16


def rehearse(model: Model) -> None:
    parser, features = Parser(model.asking(ask_nobody)), model.features
    for frame in features.sample_frames([number / features.rate for number in range(_FRAMES)]):
        parser.push(frame)
    parser.finish()


def warm_kernels() -> None:
    rehearse(blank_model())
    rehearse(blank_model(words=False))
    shrink(np.zeros(9 * 9, np.uint8), 9, (0, 0, 9, 9), False, 2, 2)


def blank_model(words: bool = True) -> Model:
    """It has the default features, and knows only background."""

    def ones(*shape: int) -> Floats:
        array = np.ones(shape, np.float32)
        array.flags.writeable = False  # as a file's are; Numba compiles for each kind
        return array

    features = SceneFeatures(words=words)
    width, channels = 2 * features.value_width, features.channel_widths
    inputs = Inputs(
        memories=(2.0,),
        reduction=Affine(ones(0, 0), ones(0)),
        scaling=Scaling(ones(width), ones(width)),
        vocabulary=Vocabulary(tuple(ones(2, size) for size in channels)),
        topics=Affine(ones(2 * len(channels), 2), ones(2)),
    )
    layer = Affine(ones(inputs.width, 2), ones(2))
    convolution = Convolution(ones(TAPS, 1, 2, 2), ones(1, 2), dilation=1, centred=False)
    encoder = TemporalEncoder(inputs, layer, (convolution,), ones(2))
    rule = Production(START, START, BACKGROUND, 1, 2, Role.REPEATS)
    grammar = Grammar((Unit(),), ("start",), (rule,), (START,), 1.0)
    track = Track(grammar, PooledHead(ones(2, 3, 1), ones(3, 1), before=1, after=1), {})
    return Model(features, encoder, (track,), 1.0, 1.0, Training("", "", 0, 0, 0, False, {}))


if __name__ == "__main__":
    warm_kernels()
