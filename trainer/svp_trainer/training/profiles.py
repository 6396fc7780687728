"""Learn how far each label's examples range, so that confidence can fall outside that."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from stream_svp.features import Features
from stream_svp.features.familiarity import Profile, sizes
from stream_svp.features.observations import START
from stream_svp.numeric import Floats
from stream_svp.parsing.track import Track
from svp_trainer.data.examples import Example
from svp_trainer.training.encoders.inputs import fit_scaling

_TAIL = 0.02
# A few examples do not show all that is normal for a label.
_FARTHER, _LIVELIER, _CALMER = 1.25, 1.5, 3.0
_NEAR = 1.0  # deviations; a very steady state may differ this much from its examples
_LEAST_TICKS = 20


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
