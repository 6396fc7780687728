"""Learn what the input is usually like, which a model keeps beside its tracks.

- *Signal limits* let the parser tell a working input from a dead or mis-scaled one.
- A label's *profile* says how far its examples range, so that confidence can fall outside that.
- The *briefest visit* says how long a scene model can look away from an empty scene, and miss no
  action.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stream_svp.for_trainer.measuring import (
    END,
    FOREGROUND_MASS,
    START,
    Features,
    Profile,
    SceneFeatures,
    SignalLimits,
    mean_size,
    sizes,
)
from stream_svp.for_trainer.model_parts import Track
from stream_svp.numeric import Doubles, Floats, Ints
from svp_trainer.data.examples import Example
from svp_trainer.training.encoders.inputs import fit_scaling

_PATIENCE_SECONDS, _PATIENCE_TICKS = 2.0, 8
_QUIET_SHARE = 0.2  # of a label's time; a dropout here and there does not make stillness normal
_FAINTER = 50.0  # how many times under the quietest label an input must be, to be dead

_TAIL = 0.02
# A few examples do not show all that is normal for a label.
_FARTHER, _LIVELIER, _CALMER = 1.25, 1.5, 3.0
_NEAR = 1.0  # deviations; a very steady state may differ this much from its examples
_LEAST_TICKS = 20

_LONG_STAY = 60.0  # seconds
_ODD_SHARE = 0.1  # of a label's actions, which may be out of the picture or wrongly timed


def fit_signal_limits(examples: Sequence[Example], features: Features) -> SignalLimits | None:
    """None for pictures, whose cameras are checked in other ways."""
    if features.reads_pictures:
        return None
    low = np.min([example.observations.values.min(axis=0) for example in examples], axis=0)
    high = np.max([example.observations.values.max(axis=0) for example in examples], axis=0)
    # A value that hardly varied in training must not make its first change look enormous.
    usual = np.median((high - low)[high > low]) if (high > low).any() else 1.0
    span = np.where(high > low, np.maximum(high - low, usual / 10), usual).astype(np.float32)

    patience = min(max(math.ceil(_PATIENCE_SECONDS / features.tick_seconds), _PATIENCE_TICKS), 1000)
    by_label: dict[str | None, list[Doubles]] = defaultdict(list)
    for example in examples:
        values = example.observations.values
        change = mean_size(np.diff(values, axis=0, prepend=values[:1]), span)
        levels = _recent_peaks(np.column_stack([change, mean_size(values, span)]), patience // 2)
        for label, ticks in _ticks_by_label(example):
            by_label[label].append(levels[ticks])
    quiet = [np.quantile(np.vstack(parts), _QUIET_SHARE, axis=0) for parts in by_label.values()]
    least_change, least_size = (np.min(quiet, axis=0) / _FAINTER).tolist()
    margin = 1 if features.tick_seconds * features.rate < 1.5 else 2
    return SignalLimits((low + high) / 2, span, least_change, least_size, patience, margin)


def _recent_peaks(levels: Doubles, ticks: int) -> Doubles:
    """A value that repeats for a moment is not still, so each tick takes the most of the last."""
    padded = np.pad(levels, ((ticks - 1, 0), (0, 0)), "edge")
    return np.asarray(sliding_window_view(padded, ticks, axis=0).max(axis=2))


def _ticks_by_label(example: Example) -> Iterator[tuple[str | None, Ints]]:
    """Background is None."""
    starts = example.observations.times[:, START]
    background = np.ones(len(starts), bool)
    for interval in example.intervals:
        first, last = np.searchsorted(starts, [interval.start, interval.end])
        background[first:last] = False
        if first < last:
            yield interval.label, np.arange(first, last)
    if background.any():
        yield None, np.flatnonzero(background)


def fit_profiles(examples: Sequence[Example], features: Features) -> dict[str, Profile | None]:
    """None for a label that has too little footage to tell what is usual."""
    by_label: dict[str, list[Floats]] = defaultdict(list)
    for example in examples:
        ticks = example.observations
        for interval in example.intervals:
            first, last = np.searchsorted(ticks.times[:, START], [interval.start, interval.end])
            by_label[interval.label].append(ticks.values[first:last])
    values = np.concatenate([example.observations.values for example in examples])
    deviation = fit_scaling(values).deviation
    # A codec repeats a still picture exactly, so only vectors can be too calm.
    may_be_still = features.reads_pictures
    return {
        label: _profile(actions, deviation, may_be_still) for label, actions in by_label.items()
    }


def with_profiles(track: Track, profiles: Mapping[str, Profile | None]) -> Track:
    tunings = {
        label: replace(tuning, profile=profiles.get(label))
        for label, tuning in track.tunings.items()
    }
    return replace(track, tunings=tunings)


def _profile(actions: list[Floats], deviation: Floats, may_be_still: bool) -> Profile | None:
    change = np.concatenate([sizes(np.diff(values, axis=0), deviation) for values in actions])
    if len(change) < _LEAST_TICKS:
        return None
    values = np.concatenate(actions)
    centre = values.mean(axis=0)
    far = float(np.quantile(sizes(values - centre, deviation), 1 - _TAIL))
    calm, lively = np.quantile(change, [_TAIL, 1 - _TAIL]).tolist()
    return Profile(
        centre,
        deviation,
        farthest=max(_FARTHER * far, _NEAR),
        least_change=0.0 if may_be_still else calm / _CALMER,
        most_change=max(_LIVELIER * lively, _NEAR),
    )


def briefest_visit(examples: Sequence[Example], features: Features) -> float:
    """In seconds. A *visit* is an action, with the time on both sides until the scene is empty."""
    if not isinstance(features, SceneFeatures):
        return 0.0
    by_label = defaultdict(list)
    for example in examples:
        ticks = example.observations
        empty = ticks.times[ticks.values[:, FOREGROUND_MASS] == 0]
        for action in example.intervals:
            came = empty[empty[:, END] <= action.start, END].max(initial=action.start - _LONG_STAY)
            left = empty[empty[:, START] >= action.end, START].min(initial=action.end + _LONG_STAY)
            by_label[action.label].append(left - came)
    lengths = (np.quantile(visits, _ODD_SHARE, method="lower") for visits in by_label.values())
    return round(float(min(lengths, default=0.0)), 3)
