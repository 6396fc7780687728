"""Fit the parts of an encoder that need no labels: codebooks, scaling and reductions."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from stream_svp.for_trainer.measuring import Features, Observations
from stream_svp.for_trainer.model_parts import Affine, Inputs, Scaling, Trends, Vocabulary, reduced
from stream_svp.numeric import Floats

_WORDS = 128
_TOPICS = 48
_APPEARANCE_COMPONENTS = 32
_DESCRIPTOR_SAMPLE = 20_000
_K_MEANS_ROUNDS = 10
_TREND_SECONDS = (0.5, 1.5)


def fit_vocabulary(
    stretches: Sequence[Observations],
    channel_widths: Sequence[int],
    words: int,
    sample_size: int,
    random: np.random.Generator,
) -> Vocabulary:
    share = sample_size / max(1, sum(len(stretch.descriptors) for stretch in stretches))
    sample = np.concatenate(
        [
            stretch.descriptors[random.random(len(stretch.descriptors)) < share]
            for stretch in stretches
        ]
    ).astype(np.float32)
    codebooks = []
    for end, width in zip(np.cumsum(channel_widths), channel_widths, strict=True):
        points = sample[:, end - width : end] if len(sample) else np.zeros((1, width), np.float32)
        codebooks.append(_k_means(points, words, seed=int(random.integers(2**31))))
    return Vocabulary(tuple(codebooks))


def _k_means(points: Floats, count: int, seed: int) -> Floats:
    """Lloyd's algorithm, starting from some of the points.

    SciPy's would hold every distance at once, which is 6 GB for the paper's 4,000 words. OpenCV's
    own start comes from a generator that the whole thread shares, so it is given one.
    """
    if len(points) <= count:
        return points.copy()
    chances = np.full(len(points), 1 / len(points))
    start = points[np.random.RandomState(seed).choice(len(points), count, False, chances)]
    _, nearest = cv2.batchDistance(points, start, cv2.CV_32F, normType=cv2.NORM_L2SQR, K=1)
    rounds = (cv2.TERM_CRITERIA_MAX_ITER, _K_MEANS_ROUNDS, 0.0)
    _, _, centres = cv2.kmeans(points, count, nearest, rounds, 1, cv2.KMEANS_USE_INITIAL_LABELS)
    return np.asarray(centres, np.float32)


def fit_inputs(
    stretches: Sequence[Observations],
    features: Features,
    appearance_width: int,
    random: np.random.Generator,
) -> Inputs:
    memories = tuple(max(seconds / features.tick_seconds, 2.0) for seconds in _TREND_SECONDS)
    first = features.value_width - appearance_width
    appearance = np.concatenate([stretch.values[:, first:] for stretch in stretches])
    reduction = _principal_components(appearance, _APPEARANCE_COMPONENTS)
    scaling = fit_scaling(
        stacked(stretches, lambda stretch: Trends(memories)(reduced(stretch.values, reduction)))
    )
    vocabulary = fit_vocabulary(
        stretches, features.channel_widths, _WORDS, _DESCRIPTOR_SAMPLE, random
    )
    counts = stacked(stretches, lambda stretch: np.sqrt(vocabulary.counts(stretch)))
    return Inputs(memories, reduction, scaling, vocabulary, _principal_components(counts, _TOPICS))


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
