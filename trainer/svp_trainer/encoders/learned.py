"""Fit the encoder to the training footage."""

import warnings
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from stream_svp.encoders.layers import Affine, Scaling
from stream_svp.encoders.learned import Inputs, LearnedEncoder, Trends, reduced
from stream_svp.encoders.vocabulary import Vocabulary
from stream_svp.features import Features
from stream_svp.features.observations import Observations
from stream_svp.features.scene import SceneFeatures
from stream_svp.features.scene.shape import SHAPE_WIDTH
from stream_svp.numeric import Floats, Ints
from stream_svp.paper.encoders import ScaledEncoder, WordEncoder
from svp_trainer.data.examples import EncodedSet, Example
from svp_trainer.encoders.network import learn_layer
from svp_trainer.grammar.segmentation import Layout, lay_out
from svp_trainer.grammar.step_order import Course
from svp_trainer.training.recipe import Recipe

_WORDS = 128
_TOPICS = 48
_LOOKS = 32
_DESCRIPTOR_SAMPLE = 20_000
_TREND_SECONDS = (0.5, 1.5)
_HINDSIGHT_SECONDS = 1.0

# For a plain bag of words: the customary size, unless there are too few points to fill it.
_MOST_WORDS = 4000
_POINTS_PER_WORD = 100


def fit_vocabulary(
    stretches: Sequence[Observations],
    channel_widths: Sequence[int],
    words: int,
    sample_size: int,
    random: np.random.Generator,
) -> Vocabulary:
    share = sample_size / max(1, sum(len(each.descriptors) for each in stretches))
    sample = np.concatenate(
        [each.descriptors[random.random(len(each.descriptors)) < share] for each in stretches]
    ).astype(np.float32)
    codebooks = []
    for end, width in zip(np.cumsum(channel_widths), channel_widths, strict=True):
        points = sample[:, end - width : end] if len(sample) else np.zeros((1, width), np.float32)
        seed = int(random.integers(2**31))
        means = KMeans(min(words, len(points)), init="random", n_init=1, max_iter=10)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            codebooks.append(means.set_params(random_state=seed).fit(points).cluster_centers_)
    return Vocabulary(tuple(codebooks))


def fit_inputs(
    stretches: Sequence[Observations], features: Features, random: np.random.Generator
) -> Inputs:
    memories = tuple(max(seconds / features.tick_seconds, 2.0) for seconds in _TREND_SECONDS)
    has_looks = isinstance(features, SceneFeatures) and features.appearance is not None
    first_look = SHAPE_WIDTH if has_looks else features.value_width
    looks = np.concatenate([each.values[:, first_look:] for each in stretches])
    reduction = _principal_components(looks, _LOOKS)
    scaling = fit_scaling(
        _stacked(stretches, lambda each: Trends(memories)(reduced(each.values, reduction)))
    )
    vocabulary = fit_vocabulary(
        stretches, features.channel_widths, _WORDS, _DESCRIPTOR_SAMPLE, random
    )
    words = _stacked(stretches, lambda each: np.sqrt(vocabulary.counts(each)))
    return Inputs(memories, reduction, scaling, vocabulary, _principal_components(words, _TOPICS))


def fit_scaling(rows: Floats) -> Scaling:
    parts = np.array_split(rows, min(rows.shape[1], 16), axis=1)  # `std` makes a copy, in doubles
    deviation = np.hstack([part.std(axis=0, dtype=np.float64) for part in parts], dtype=np.float32)
    deviation[deviation < 1e-12] = 1  # a value that never varies
    return Scaling(rows.mean(axis=0, dtype=np.float64).astype(np.float32), deviation)


def fit_encoder(
    examples: Sequence[Example],
    tracks: Sequence[Mapping[str, Course]],
    features: Features,
    recipe: Recipe,
) -> EncodedSet:
    random = np.random.default_rng(recipe.seed)
    stretches = [each.steps for each in examples]
    if recipe.learned_encoder:
        layouts = [[lay_out(e.steps.times, e.clip, track) for e in examples] for track in tracks]
        encoder, vectors = _learn_encoder(stretches, layouts, features, recipe.balance, random)
        return EncodedSet(encoder, examples, vectors)
    if not features.channel_widths:
        scaling = fit_scaling(np.concatenate([each.values for each in stretches]))
        return EncodedSet.of(ScaledEncoder(scaling), examples)
    points = sum(len(each.descriptors) for each in stretches)
    words = min(max(points // _POINTS_PER_WORD, _WORDS), _MOST_WORDS)
    sample = words * _POINTS_PER_WORD
    vocabulary = fit_vocabulary(stretches, features.channel_widths, words, sample, random)
    return EncodedSet.of(WordEncoder(vocabulary), examples)


def _learn_encoder(
    stretches: Sequence[Observations],
    tracks: Sequence[Sequence[Layout]],
    features: Features,
    balance: float,
    random: np.random.Generator,
) -> tuple[LearnedEncoder, list[Floats]]:
    """The encoder, and what it makes of each stretch."""
    inputs = fit_inputs(stretches, features, random)
    rows = _stacked(stretches, lambda each: inputs.stream()(each))
    # Naming the unit of a moment ago too makes the layer useful as a window's later context.
    delays = (0, max(1, round(_HINDSIGHT_SECONDS / features.tick_seconds)))
    tasks = [_delayed_units(layouts, delay) for layouts in tracks for delay in delays]
    layer = learn_layer(rows, tasks, balance, random)

    hidden = np.maximum(layer(rows), 0)
    scale = np.float32(1 / max(hidden.std(axis=0).mean(), 1e-6))
    scaled = Affine(layer.weights * scale, layer.bias * scale)
    encoder = LearnedEncoder(inputs, scaled, hidden.mean(axis=0) * scale)
    edges = np.cumsum([len(each) for each in stretches])[:-1]
    return encoder, np.split(encoder.activate(rows), edges)


def _stacked(
    stretches: Sequence[Observations], rows_of: Callable[[Observations], Floats]
) -> Floats:
    """As `np.concatenate`, but without holding every part beside the whole."""
    first = rows_of(stretches[0])
    edges = np.cumsum([0, *map(len, stretches)])
    rows = np.empty((edges[-1], first.shape[1]), np.float32)
    for number, each in enumerate(stretches):
        rows[edges[number] : edges[number + 1]] = rows_of(each) if number else first
    return rows


def _delayed_units(layouts: Sequence[Layout], delay: int) -> Ints:
    units = (np.pad(each.unit_by_step(), (delay, 0), "edge")[: each.steps] for each in layouts)
    return np.concatenate(list(units))


def _principal_components(rows: Floats, count: int) -> Affine:
    """Half whitened, and scaled to a variance of 1 overall."""
    mean = rows.mean(axis=0)
    centred = rows - mean
    variances, axes = np.linalg.eigh(centred.T @ centred / len(rows))
    variances = np.maximum(variances[-count:], 1e-6)
    size = np.sqrt(np.sqrt(variances).sum() / max(len(variances), 1))
    weights = (axes[:, -count:] / variances**0.25 / size).astype(np.float32)
    return Affine(weights, -mean @ weights)
