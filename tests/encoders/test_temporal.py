from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_svp import InputError
from stream_svp.encoders import RowStream
from stream_svp.encoders.inputs import Inputs
from stream_svp.encoders.layers import Affine, Scaling
from stream_svp.encoders.temporal import Convolution, TemporalEncoder
from stream_svp.encoders.vocabulary import Vocabulary
from stream_svp.features.observations import Observations
from svp_trainer.data.examples import all_rows

VALUES, NETWORKS, WIDTH = 3, 2, 4
NOTHING = Affine(np.zeros((0, 0), "f4"), np.zeros(0, "f4"))
PLAIN_INPUTS = Inputs(
    (), NOTHING, Scaling(np.zeros(VALUES, "f4"), np.ones(VALUES, "f4")), Vocabulary(()), NOTHING
)


def random_encoder(spacings):
    random = np.random.default_rng(0)

    def normal(*shape):
        return random.normal(0, 0.5, shape).astype("f4")

    convolutions = tuple(
        Convolution(normal(3, NETWORKS, WIDTH, WIDTH), normal(NETWORKS, WIDTH) + 1, *spacing)
        for spacing in spacings
    )
    layer = Affine(normal(VALUES, NETWORKS * WIDTH), normal(NETWORKS * WIDTH) + 1)
    return TemporalEncoder(PLAIN_INPUTS, layer, convolutions, normal(NETWORKS * WIDTH))


def ticks_of(values):
    return Observations.of_values(np.zeros((len(values), 3)), values.astype("f4"))


def by_definition(encoder, values):
    """Each row from the formula, on an input whose first and last ticks go on for ever."""

    def hidden(depth, network, tick):
        if depth == 0:
            value = values[min(max(tick, 0), len(values) - 1)]
            row = np.arcsinh(2 * value) / np.arcsinh(2) @ encoder.layer.weights + encoder.layer.bias
            return np.maximum(row, 0)[network * WIDTH :][:WIDTH]
        layer = encoder.convolutions[depth - 1]
        offsets = (-1, 0, 1) if layer.centred else (-2, -1, 0)
        taps = [hidden(depth - 1, network, tick + offset * layer.dilation) for offset in offsets]
        sums = sum(tap @ layer.weights[number, network] for number, tap in enumerate(taps))
        return taps[offsets.index(0)] + np.maximum(sums + layer.bias[network], 0)

    depth = len(encoder.convolutions)
    rows = [
        np.concatenate([hidden(depth, network, tick) for network in range(NETWORKS)])
        for tick in range(len(values))
    ]
    return np.array(rows) - encoder.centre


@given(
    spacings=st.lists(st.tuples(st.integers(1, 4), st.booleans()), min_size=1, max_size=2),
    length=st.integers(1, 14),
    cuts=st.sets(st.integers(1, 13)),
)
def test_any_way_of_cutting_the_ticks_gives_the_rows_of_the_definition(spacings, length, cuts):
    encoder = random_encoder(spacings)
    values = np.random.default_rng(length).normal(size=(length, VALUES))
    stream, edges = RowStream(encoder), [0, *sorted(cut for cut in cuts if cut < length), length]

    rows = []
    for start, end in pairwise(edges):
        rows += list(stream.push(ticks_of(values[start:end])))
        assert len(rows) == max(end - encoder.look_ahead, 0)
    rows += list(stream.finish())

    assert np.array(rows) == pytest.approx(by_definition(encoder, values), rel=1e-4, abs=1e-4)


def test_a_row_depends_on_a_bounded_span_of_ticks():
    encoder = random_encoder([(1, True), (2, False), (4, True)])
    values = np.random.default_rng(1).normal(size=(40, VALUES))
    changed = values.copy()
    changed[20] += 1

    differs = all_rows(ticks_of(values), encoder) != all_rows(ticks_of(changed), encoder)

    rows = np.flatnonzero(differs.any(axis=1))
    assert (encoder.look_ahead, rows.min(), rows.max()) == (5, 20 - 5, 20 + 9)


@pytest.mark.parametrize("spacings", [[(0, True)], [(10**9, False)], [(1, True)] * 17])
def test_an_impossible_network_is_refused(spacings):
    with pytest.raises(InputError, match="convolution"):
        random_encoder(spacings)
