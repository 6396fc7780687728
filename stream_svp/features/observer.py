"""Frames of any rate in, timed observations out."""

import math

import numpy as np

from stream_svp.errors import InputError
from stream_svp.features.observations import Measurement, Observations
from stream_svp.features.resampling import Resampler
from stream_svp.features.scene import SceneFeatures
from stream_svp.frames import LONGEST_INTERVAL, Frame

Features = SceneFeatures


class Observer:
    """Measures one stream. After a hole in it, or `finish`, measuring starts afresh."""

    def __init__(self, features: Features) -> None:
        self._features = features
        self._stretch: _Stretch | None = None

    def push(self, frame: Frame) -> list[Observations]:
        last = self._stretch.latest if self._stretch else -math.inf
        if not last < frame.time < math.inf:
            raise InputError(f"frame times must rise, but {frame.time} came after {last}")
        if self._stretch and frame.time - last <= LONGEST_INTERVAL:
            return self._stretch.push(frame)
        ended = self.finish()
        self._stretch = _Stretch(self._features, frame)
        return ended

    def finish(self) -> list[Observations]:
        stretch, self._stretch = self._stretch, None
        return stretch.finish() if stretch else []


class _Stretch:
    """Frames with no hole between them."""

    def __init__(self, features: Features, first: Frame) -> None:
        self._step_seconds = features.step_seconds
        self._resampler = Resampler(features.rate, first)
        self._extractor = features.extractor(first)
        self._steps = 0

    @property
    def latest(self) -> float:
        return self._resampler.latest.time

    def push(self, frame: Frame) -> list[Observations]:
        ticks = self._resampler.push(frame)
        return self._timed([step for tick in ticks for step in self._extractor.push(tick)])

    def finish(self) -> list[Observations]:
        steps = [step for tick in self._resampler.finish() for step in self._extractor.push(tick)]
        return self._timed(steps + self._extractor.finish(), self._resampler.end)

    def _timed(self, steps: list[Measurement], end: float = math.inf) -> list[Observations]:
        if not steps:
            return []
        numbers = self._steps + np.arange(len(steps) + 1)
        self._steps += len(steps)
        edges = np.minimum(self._resampler.origin + numbers * self._step_seconds, end)
        seen_at = np.maximum(edges[1:], self.latest)
        return [Observations.of(np.column_stack([edges[:-1], edges[1:], seen_at]), steps)]
