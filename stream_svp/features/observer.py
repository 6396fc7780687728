"""Frames of any rate in, timed observations out."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from stream_svp.errors import InputError
from stream_svp.features import Extractor, Features, Idling, Resumable
from stream_svp.features.dropouts import Dropouts
from stream_svp.features.observations import (
    Blind,
    Census,
    Left,
    Measured,
    Measurement,
    Observations,
    Roll,
    Watched,
)
from stream_svp.features.resampling import Resampler
from stream_svp.features.signal import NO_SIGNAL
from stream_svp.features.steadying.steadier import Steadier
from stream_svp.features.view import View
from stream_svp.frames import (
    LONGEST_INTERVAL,
    AnyFrame,
    Frame,
    as_picture,
)

_ROUNDING = 1e-6  # seconds


class Observer:
    """Measures one stream. After a hole, a turn of the camera or `finish`, it starts afresh."""

    def __init__(self, features: Features, view: View | None = None) -> None:
        self._features = features
        self._view = view or View()
        self.steadier = features.steadier(self._view)
        self._longest_interval = max(LONGEST_INTERVAL, 2.5 / features.rate)
        self._stretch: _Stretch | None = None
        self._last_extractor: Extractor | None = None
        self._expected = Roll({}, 0)
        self._latest = self._measured_until = -math.inf

    @property
    def displaced(self) -> bool:
        """Whether the camera shows another view than it did at first."""
        return self.steadier is not None and self.steadier.first_view.is_lost

    @property
    def steady_frame(self) -> Frame | None:
        """The view's latest picture, as the extractor got it."""
        steady = self._stretch.steady if self._stretch and self.steadier else None
        return as_picture(steady) if steady else None

    @property
    def extractor(self) -> Extractor | None:
        return self._stretch.extractor if self._stretch else None

    @property
    def roll(self) -> Roll:
        last = self._last_extractor
        return last.roll if isinstance(last, Resumable) else self._expected

    def expect(self, roll: Roll) -> None:
        """Before the first frame."""
        self._expected = roll

    def push(self, frame: AnyFrame) -> list[Measured]:
        self._features.check(frame)
        last = self._latest
        if not last < frame.time < math.inf:
            raise InputError(f"frame times must rise, but {frame.time} came after {last}")
        self._latest = frame.time
        if self._stretch and frame.time - last <= self._longest_interval:
            return self._stretch.push(frame)
        ended = self.finish()
        # The frame before a `finish` is taken to last a while, and may have covered this one.
        if frame.time > self._measured_until - _ROUNDING:
            self._stretch = _Stretch(self._features, frame, self._open_extractor, self.steadier)
        return ended

    def finish(self) -> list[Measured]:
        stretch, self._stretch = self._stretch, None
        if not stretch:
            return []
        self._measured_until = stretch.end
        return stretch.finish()

    def skip_to(self, time: float) -> None:
        """All before this time has been dealt with elsewhere, so earlier frames are refused."""
        self._latest = max(self._latest, time - 2 * _ROUNDING)

    def _open_extractor(self, first: AnyFrame) -> Extractor:
        last = self._last_extractor
        if last is None or not (isinstance(last, Resumable) and last.resume(first)):
            last = self._features.extractor(first, self._view)
            if isinstance(last, Resumable):
                last.expect(self.roll)
            self._last_extractor = last
        return last


class _Stretch:
    """Frames with no hole between them."""

    def __init__(
        self,
        features: Features,
        first: AnyFrame,
        open_extractor: Callable[[AnyFrame], Extractor],
        steadier: Steadier | None,
    ) -> None:
        self._features = features
        self._open_extractor = open_extractor
        self._steadier = steadier
        if steadier:
            steadier.restart()
        self._resampler = Resampler(features.rate, first)
        self._dropouts = Dropouts(features.rate)
        self._samples = 0
        self._frame: AnyFrame | None = None
        self.steady: AnyFrame | None = None
        self.extractor: Extractor | None = None
        """None while the camera is moving, the picture is blank, or there is no signal."""
        self._origin = self._covered = first.time
        self._ticks = 0

    @property
    def end(self) -> float:
        return self._resampler.end

    def push(self, frame: AnyFrame) -> list[Measured]:
        samples = self._resampler.push(frame)
        return self._take_all(samples) if samples else []

    def finish(self) -> list[Measured]:
        end = self.end
        items = self._take_all(self._resampler.finish(), end)
        items += [item for sample in self._dropouts.finish() for item in self._take(sample, end)]
        return items + self._close(end)

    def _take_all(self, samples: list[AnyFrame], end: float = math.inf) -> list[Measured]:
        decided = [known for sample in samples for known in self._dropouts.push(sample)]
        return [item for sample in decided for item in self._take(sample, end)]

    def _take(self, sample: AnyFrame | None, end: float) -> list[Measured]:
        if sample is not self._frame:  # a slow camera's frame is sampled several times
            self._frame = self.steady = sample
            if self._steadier and sample:
                self.steady = self._steadier.push(as_picture(sample), self._is_calm)
        self._samples += 1
        if self.steady is None:
            items = self._close(self._time_of(self._samples - 1))
            start, self._covered = self._covered, min(self._time_of(self._samples), end)
            reason = self._steadier.blind_reason if self._steadier else NO_SIGNAL
            return [*items, Blind(start, self._covered, reason)]
        if self.extractor is None:
            self.extractor = self._open_extractor(self.steady)
            self._origin, self._ticks = self._covered, 0
        return self._timed(self.extractor.push(self.steady), end)

    @property
    def _is_calm(self) -> bool:
        """A scene's extractor may be idle while its picture slowly changes. A tracker is not."""
        extractor = self.extractor
        return self._features.follows_actors and isinstance(extractor, Idling) and extractor.is_idle

    def _time_of(self, sample: int) -> float:
        return self._resampler.origin + sample / self._features.rate

    def _close(self, end: float) -> list[Measured]:
        extractor, self.extractor = self.extractor, None
        return self._timed(extractor.finish(), end) if extractor else []

    def _timed(self, ticks: Sequence[Measurement | Census], end: float) -> list[Measured]:
        timed: list[Measured] = []
        for tick in ticks:
            self._ticks += 1
            start = self._covered
            self._covered = min(self._origin + self._ticks * self._features.tick_seconds, end)
            seen_at = max(self._covered, self._resampler.latest.time)
            if isinstance(tick, Census):
                watched = Watched(start, self._covered, tick.crowded, tick.expected, tick.can_look)
                timed += [watched, *map(Left, tick.left)]
                timed += self._by_actor(tick, seen_at)
            else:
                timed.append(Observations.of((start, self._covered, seen_at), tick))
        return timed

    def _by_actor(self, census: Census, seen_at: float) -> list[Observations]:
        observations = []
        for actor, values, boxes in census.present:
            numbers = np.arange(self._ticks - len(values), self._ticks + 1)
            edges = np.minimum(self._origin + numbers * self._features.tick_seconds, self._covered)
            times = np.column_stack([edges[:-1], edges[1:], np.full(len(values), seen_at)])
            observations.append(Observations.of_values(times, values, actor, boxes))
        return observations
