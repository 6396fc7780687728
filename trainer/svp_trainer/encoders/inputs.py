"""Fit the parts of an encoder that need no labels: scaling and reductions."""

from collections.abc import Callable, Sequence

import numpy as np

from stream_svp.encoders.inputs import Inputs, Trends, reduced
from stream_svp.encoders.layers import Affine, Scaling
from stream_svp.encoders.vocabulary import Vocabulary
from stream_svp.features import Features
from stream_svp.features.observations import Observations
from stream_svp.numeric import Floats

_APPEARANCE_COMPONENTS = 32
_TREND_SECONDS = (0.5, 1.5)


def fit_inputs(
    stretches: Sequence[Observations],
    features: Features,
    appearance_width: int,
) -> Inputs:
    memories = tuple(max(seconds / features.tick_seconds, 2.0) for seconds in _TREND_SECONDS)
    first = features.value_width - appearance_width
    appearance = np.concatenate([stretch.values[:, first:] for stretch in stretches])
    reduction = _principal_components(appearance, _APPEARANCE_COMPONENTS)
    scaling = fit_scaling(
        stacked(stretches, lambda stretch: Trends(memories)(reduced(stretch.values, reduction)))
    )
    no_topics = Affine(np.zeros((0, 0), np.float32), np.zeros(0, np.float32))
    return Inputs(memories, reduction, scaling, Vocabulary(()), no_topics)


def fit_scaling(rows: Floats) -> Scaling:
    parts = np.array_split(rows, min(rows.shape[1], 16), axis=1)  # `std` makes a copy, in doubles
    deviation = np.hstack([part.std(axis=0, dtype=np.float64) for part in parts], dtype=np.float32)
    deviation[deviation < 1e-12] = 1  # a value that never varies
    return Scaling(rows.mean(axis=0, dtype=np.float64).astype(np.float32), deviation)


def stacked(stretches: Sequence[Observations], rows_of: Callable[[Observations], Floats]) -> Floats:
    """As `np.concatenate`, but without holding every part beside the whole."""
    first = rows_of(stretches[0])
    edges = np.cumsum([0, *map(len, stretches)])
    rows = np.empty((edges[-1], first.shape[1]), np.float32)
    for number, stretch in enumerate(stretches):
        rows[edges[number] : edges[number + 1]] = rows_of(stretch) if number else first
    return rows


def _principal_components(rows: Floats, count: int) -> Affine:
    """Half whitened, and scaled to a variance of 1 overall."""
    mean = rows.mean(axis=0)
    centred = rows - mean
    variances, axes = np.linalg.eigh(centred.T @ centred / len(rows))
    variances = np.maximum(variances[-count:], 1e-6)
    size = np.sqrt(np.sqrt(variances).sum() / max(len(variances), 1))
    weights = (axes[:, -count:] / variances**0.25 / size).astype(np.float32)
    return Affine(weights, -mean @ weights)
