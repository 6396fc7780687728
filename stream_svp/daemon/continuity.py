"""Join a camera's next frames to what has been reported, across faults and steps of the clock.

Segments and gaps tile time, and nothing is reported twice. The one exception is a clock that has
gone back: true times matter more, so new parsers start from the earlier time.
"""

import math
import time
from collections.abc import Mapping
from datetime import UTC, datetime

from stream_svp.daemon.channel import Resumption, Watermark
from stream_svp.events import Event
from stream_svp.frames import LONGEST_INTERVAL, AnyFrame
from stream_svp.model import Model
from stream_svp.pipeline import Pipeline
from stream_svp.sources.clock import EARLIEST_TRUE_TIME, Clock
from stream_svp.sources.live import Pause

# Seconds.
_LEAST_GAP = 1e-3
_LONGEST_OVERLAP = 2 * LONGEST_INTERVAL  # a last frame lasts a while, and the clock slews
_MARK_EVERY = 30.0
_DOUBT_FOR = 600.0


class Continuity:
    def __init__(
        self, models: Mapping[str, Model], resumptions: Mapping[str, Resumption], clock: Clock
    ) -> None:
        self._models = models
        self._clock = clock
        self.pipeline = Pipeline(models, in_daemon=True)
        for view, resumption in resumptions.items():
            self.pipeline.resume(view, resumption.since, resumption.reason)
        self._live = any(resumption.live for resumption in resumptions.values())
        self._began = time.monotonic()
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

    def push(self, frame: AnyFrame) -> list[Event] | None:
        """Return the events that a frame decides, or None if its time is reported already."""
        if not self._joined:
            self._prepare_for(frame)
            if frame.time < self._parsed_until + _LEAST_GAP:
                return None
            self._joined = True
        if frame.live:
            self.since = frame.time - self._clock.epoch
        return self.pipeline.push(frame)

    def finish(self, reason: str) -> list[Event]:
        joined, self._joined = self._joined, False
        return self.pipeline.finish(reason) if joined else []

    def watermarks(self) -> list[Watermark]:
        """Those that are due. A scene model needs none, since its segments tile the time."""
        due = []
        for view, end in self.pipeline.parsed_until.items():
            model, last = self._models[view], self._marked.get(view)
            if not model.features.follows_actors or (self._joined and self.pipeline.blind_reason):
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
        now = time.monotonic() + self._clock.epoch
        if now < EARLIEST_TRUE_TIME:
            return "this computer's clock is not set, so events are misdated"
        # Nothing says which of the two is wrong, so the doubt passes if the clock stays as it is.
        in_doubt = not self._clock.stepped and time.monotonic() - self._began < _DOUBT_FOR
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

    def _prepare_for(self, frame: AnyFrame) -> None:
        step, self._stepped = self._clock.stepped - self._stepped, self._clock.stepped
        gap = frame.time - self._parsed_until
        now = time.monotonic() + self._clock.epoch
        went_back = (step < 0 and gap < 0) or self._parsed_until > now + _LONGEST_OVERLAP
        if frame.live != self._live or (frame.live and went_back):
            first_view = self.pipeline.first_view
            for view, model in self._models.items():
                self.pipeline.end(view, Pause.CLOCK_SET.value)  # it has finished, so says nothing
                self.pipeline.start(view, model)
            self.pipeline.expect_view(first_view)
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
