"""Frames of any rate in, timed observations out."""

import math
from typing import Any

from stream_svp.errors import InputError
from stream_svp.features.observations import Measurement, Observations
from stream_svp.features.resampling import Resampler
from stream_svp.features.scene import SceneFeatures
from stream_svp.features.stip import StipFeatures
from stream_svp.features.vectors import VectorFeatures
from stream_svp.features.view import View
from stream_svp.frames import LONGEST_INTERVAL, AnyFrame, VectorFrame

Features = SceneFeatures | StipFeatures | VectorFeatures


class Observer:
    """Measures one stream. After a hole in it, or `finish`, measuring starts afresh."""

    def __init__(self, features: Features, view: View | None = None) -> None:
        self._features = features
        self._view = view or View()
        self._longest_interval = max(LONGEST_INTERVAL, 2.5 / features.rate)
        self._stretch: _Stretch | None = None

    def push(self, frame: AnyFrame) -> list[Observations]:
        _check_kind(self._features, frame)
        if not isinstance(frame, VectorFrame):
            frame = self._view.of(frame)
        last = self._stretch.latest if self._stretch else -math.inf
        if not last < frame.time < math.inf:
            raise InputError(f"frame times must rise, but {frame.time} came after {last}")
        if self._stretch and frame.time - last <= self._longest_interval:
            return self._stretch.push(frame)
        ended = self.finish()
        self._stretch = _Stretch(self._features, frame, self._view)
        return ended

    def finish(self) -> list[Observations]:
        stretch, self._stretch = self._stretch, None
        return stretch.finish() if stretch else []


def _check_kind(features: Features, frame: AnyFrame) -> None:
    if not (isinstance(features, VectorFeatures) or isinstance(frame, VectorFrame)):
        return
    wanted = features.width if isinstance(features, VectorFeatures) else None
    given = len(frame.vector) if isinstance(frame, VectorFrame) else None
    if given != wanted:
        names = ["pictures" if n is None else f"vectors of {n} values" for n in (wanted, given)]
        raise InputError(f"the model reads {names[0]}, but was given {names[1]}")


class _Stretch:
    """Frames with no hole between them."""

    def __init__(self, features: Features, first: Any, view: View) -> None:
        self._step_seconds = features.step_seconds
        self._resampler = Resampler(features.rate, first)
        self._extractor = features.extractor(first, view)
        self._steps = 0

    @property
    def latest(self) -> float:
        return float(self._resampler.latest.time)

    def push(self, frame: AnyFrame) -> list[Observations]:
        ticks = self._resampler.push(frame)
        steps = [step for tick in ticks for step in self._extractor.push(tick)] if ticks else None
        return self._timed(steps) if steps else []

    def finish(self) -> list[Observations]:
        steps = [step for tick in self._resampler.finish() for step in self._extractor.push(tick)]
        return self._timed(steps + self._extractor.finish(), self._resampler.end)

    def _timed(self, steps: list[Measurement], end: float = math.inf) -> list[Observations]:
        origin, latest, timed = self._resampler.origin, self.latest, []
        for number, step in enumerate(steps, self._steps):
            start = min(origin + number * self._step_seconds, end)
            stop = min(origin + (number + 1) * self._step_seconds, end)
            timed.append(Observations.of((start, stop, max(stop, latest)), step))
        self._steps += len(steps)
        return timed
