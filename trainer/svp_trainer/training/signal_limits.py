"""Learn what a working input looks like, so that the parser can tell a dead or mis-scaled one."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stream_svp.features import Features
from stream_svp.features.observations import START
from stream_svp.features.signal import SignalLimits, mean_size
from stream_svp.numeric import Doubles, Ints
from svp_trainer.data.examples import Example

_PATIENCE_SECONDS, _PATIENCE_TICKS = 2.0, 8
_QUIET_SHARE = 0.2  # of a label's time; a dropout here and there does not make stillness normal
_FAINTER = 50.0  # how many times under the quietest label an input must be, to be dead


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
