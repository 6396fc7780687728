"""The one loop that feeds a source to a pipeline: for the daemon, `parse` and the studio.

It joins the next frames to what has been reported, across faults and steps of the clock.
Segments and gaps tile time, and nothing is reported twice. The one exception is a clock that has
gone back: true times matter more, so new parsers start from the earlier time.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from stream_svp.clock import EARLIEST_TRUE_TIME, EventClock
from stream_svp.events import Event
from stream_svp.frames import LONGEST_INTERVAL, AnyFrame
from stream_svp.pipeline import Pipeline
from stream_svp.sources import Feed, Opener, Source, open_feed
from stream_svp.sources.freeze import FreezeDetector
from stream_svp.sources.live import LiveOptions, Pause

# Seconds.
_LEAST_GAP = 1e-3
_LONGEST_OVERLAP = 2 * LONGEST_INTERVAL  # a last frame lasts a while, and the clock slews
_MARK_EVERY = 30.0
_DOUBT_FOR = 600.0


class Resumption(NamedTuple):
    """Where an earlier parser left off. The first event is a gap from `since`, with this reason."""

    since: float
    reason: str
    live: bool
    """Whether `since` is Unix time."""


class Watermark(NamedTuple):
    """All that a view with a model of people saw before this time has been reported."""

    view: str
    time: float
    live: bool


class Fed(NamedTuple):
    item: AnyFrame | Pause
    """A frame whose time has been reported already is given as `WAITING`."""
    events: list[Event]


class Feeder:
    def __init__(
        self,
        pipeline: Pipeline,
        clock: EventClock | None = None,
        resumptions: Mapping[str, Resumption] | None = None,
    ) -> None:
        self.pipeline = pipeline
        self._models = pipeline.models
        self._clock = clock = clock or EventClock()
        resumptions = resumptions or {}
        for view, resumption in resumptions.items():
            self.pipeline.resume(view, resumption.since, resumption.reason)
        self._live = any(resumption.live for resumption in resumptions.values())
        self._began = self._clock.system.monotonic()
        self._was_down = False
        self._joined = False
        self._marked: dict[str, float] = {}
        self._stepped = clock.stepped
        """As it was at the latest frame."""
        self._last_run_ended = self._parsed_until if self._live else -math.inf
        self.since: float | None = None
        """On the monotonic clock, from when frames are wanted. None if there is no limit."""
        if any(resumption.reason == "disabled" for resumption in resumptions.values()):
            self.since = self._began  # a server's backlog must not show what the pause hid
        elif self._live:
            self.since = min(self._last_run_ended - clock.epoch, self._began)

    def open(
        self, source: Source, freeze: FreezeDetector | None = None, opener: Opener = open_feed
    ) -> Feed:
        """The caller closes it."""
        array_rate = next(iter(self._models.values())).features.rate
        options = LiveOptions(self._clock, freeze or FreezeDetector(0), self.since)
        return opener(source, array_rate, options, self.pipeline)

    def feed(self, items: Iterable[AnyFrame | Pause]) -> Iterator[Fed]:
        """Each frame, or break in the frames, with the events that it decides."""
        for item in items:
            if isinstance(item, Pause):
                goes_on = item in (Pause.WAITING, Pause.DELAYED)
                yield Fed(item, [] if goes_on else self.finish(item.value))
            elif self._joins(item):
                yield Fed(item, self.pipeline.push(item))
            else:
                yield Fed(Pause.WAITING, [])

    def finish(self, reason: str) -> list[Event]:
        joined, self._joined = self._joined, False
        return self.pipeline.finish(reason) if joined else []

    def watermarks(self) -> list[Watermark]:
        """Those that are due. A scene model needs none, since its segments tile the time."""
        due = []
        for view, end in self.pipeline.parsed_until.items():
            model, last = self._models[view], self._marked.get(view)
            # Until a first frame has been measured, `end` is still where the last run ended.
            is_unwatched = self._joined and not self.pipeline.is_watching(view)
            if not model.features.follows_actors or is_unwatched:
                continue
            if not self._joined:
                if last is not None:  # it has just finished, so all is decided
                    due.append(Watermark(view, round(end, 6), self._live))
                    del self._marked[view]
            elif last is None or end - last > _MARK_EVERY:
                undecided = 0 if last is None else _MARK_EVERY
                due.append(Watermark(view, round(end - undecided, 6), self._live))
                self._marked[view] = end
        return due

    def note_outage(self) -> None:
        """A camera that is down from the start gets a gap too, though nothing came before it."""
        self._was_down = True

    @property
    def clock_problem(self) -> str | None:
        now = self._clock.now()
        if now < EARLIEST_TRUE_TIME:
            return "this computer's clock is not set, so events are misdated"
        # Nothing says which of the two is wrong, so the doubt passes if the clock stays as it is.
        in_doubt = (
            not self._clock.stepped and self._clock.system.monotonic() - self._began < _DOUBT_FOR
        )
        if in_doubt and self._last_run_ended > now + _LONGEST_OVERLAP:
            date = datetime.fromtimestamp(self._last_run_ended, UTC)
            return (
                f"this computer's clock is behind the last event ({date:%Y-%m-%d %H:%M} UTC), "
                f"so it is wrong now or was then; events follow the clock"
            )
        return None

    @property
    def _parsed_until(self) -> float:
        return max(self.pipeline.parsed_until.values(), default=-math.inf)

    def _joins(self, frame: AnyFrame) -> bool:
        if not self._joined:
            self._prepare_for(frame)
            self._joined = frame.time >= self._parsed_until + _LEAST_GAP
        if self._joined and frame.live:
            self.since = frame.time - self._clock.epoch
        return self._joined

    def _prepare_for(self, frame: AnyFrame) -> None:
        step, self._stepped = self._clock.stepped - self._stepped, self._clock.stepped
        gap = frame.time - self._parsed_until
        now = self._clock.now()
        went_back = (step < 0 and gap < 0) or self._parsed_until > now + _LONGEST_OVERLAP
        if frame.live != self._live or (frame.live and went_back):
            self.pipeline.start_afresh()
        self._live = frame.live
        if not frame.live:
            return
        ends = self.pipeline.parsed_until
        for view, end in ends.items():
            # A much shorter step is not what the gap is about. A longer one has only brought
            # the clock back to where it was before a restart.
            mostly_step = 0 < (frame.time - end) / 2 < step < frame.time - end + _LONGEST_OVERLAP
            if mostly_step or end < EARLIEST_TRUE_TIME <= frame.time:
                self.pipeline.resume(view, end, Pause.CLOCK_SET.value)
        began = self._began + self._clock.epoch
        if self._was_down and began < frame.time and not went_back:
            for view in self._models.keys() - ends.keys():
                self.pipeline.resume(view, began, "camera_lost")
        self._was_down = False
