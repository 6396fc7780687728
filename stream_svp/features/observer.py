"""Frames of any rate in, timed observations out."""

import math

from stream_svp.errors import InputError
from stream_svp.features import Features
from stream_svp.features.observations import Measurement, Observations
from stream_svp.features.resampling import Resampler
from stream_svp.features.view import View
from stream_svp.frames import LONGEST_INTERVAL, AnyFrame, VectorFrame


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
    wanted = features.vector_width
    given = len(frame.vector) if isinstance(frame, VectorFrame) else None
    if given != wanted:
        names = ["pictures" if n is None else f"vectors of {n} values" for n in (wanted, given)]
        raise InputError(f"the model reads {names[0]}, but was given {names[1]}")


class _Stretch:
    """Frames with no hole between them."""

    def __init__(self, features: Features, first: AnyFrame, view: View) -> None:
        self._tick_seconds = features.tick_seconds
        self._resampler = Resampler(features.rate, first)
        self._extractor = features.extractor(first, view)
        self._ticks = 0

    @property
    def latest(self) -> float:
        return float(self._resampler.latest.time)

    def push(self, frame: AnyFrame) -> list[Observations]:
        samples = self._resampler.push(frame)
        ticks = (
            [tick for sample in samples for tick in self._extractor.push(sample)]
            if samples
            else None
        )
        return self._timed(ticks) if ticks else []

    def finish(self) -> list[Observations]:
        ticks = [
            tick for sample in self._resampler.finish() for tick in self._extractor.push(sample)
        ]
        return self._timed(ticks + self._extractor.finish(), self._resampler.end)

    def _timed(self, ticks: list[Measurement], end: float = math.inf) -> list[Observations]:
        origin, latest, timed = self._resampler.origin, self.latest, []
        for number, tick in enumerate(ticks, self._ticks):
            start = min(origin + number * self._tick_seconds, end)
            stop = min(origin + (number + 1) * self._tick_seconds, end)
            timed.append(Observations.of((start, stop, max(stop, latest)), tick))
        self._ticks += len(ticks)
        return timed
