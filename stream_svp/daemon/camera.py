"""Read one source and parse it, reconnecting for as long as it takes."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import closing

from stream_svp.backoff import Backoff
from stream_svp.daemon.channel import Assignment, Report
from stream_svp.daemon.clipper import Clipper
from stream_svp.errors import SourceError
from stream_svp.events import Event
from stream_svp.frames import LONGEST_INTERVAL, AnyFrame
from stream_svp.parser import Parser
from stream_svp.video import Feed, open_feed
from stream_svp.video.live import LiveCamera, LiveOptions, Pause

log = logging.getLogger(__name__)

# Seconds.
_REPORT_EVERY = 1.0
_STEADY_AFTER = 5.0
_LEAST_GAP = 1e-3

_BLIND = {
    Pause.NO_FRAMES: "no frames are coming",
    Pause.OVERLOAD: "this computer cannot keep up; skipping ahead",
    Pause.FROZEN: "the picture is frozen",
}


class Camera:
    def __init__(
        self, assignment: Assignment, send: Callable[[Report], None], stop: Future[str]
    ) -> None:
        """`stop` is given the reason when it is time to."""
        self._plan, resumptions = assignment
        self._send = send
        self._stop = stop
        self._parsers = self._new_parsers()
        for name, parser in zip(self._plan.models, self._parsers, strict=True):
            if name in resumptions:
                parser.resume(resumptions[name].since, resumptions[name].reason)
        self._live = any(resumption.live for resumption in resumptions.values())
        self._began = time.time()
        self._feed: Feed | None = None
        self._clipper: Clipper | None = None
        self._online = False
        self._online_since = self._seen_for = 0.0
        self._tally = Counter[str]()
        self._reported_at = -math.inf
        self._last_problem = ""

    def run(self) -> None:
        """Return when the source is a file that has ended, or when told to stop."""
        backoff = Backoff(longest=self._plan.settings.retry_within)
        while not self._stop.done():
            self._report()
            self._seen_for = 0.0
            try:
                self._read()
                return
            except SourceError as error:
                if self._seen_for > _STEADY_AFTER:
                    backoff.reset()
                self._lose(error)
            retry_at = time.monotonic() + backoff.next()
            while not self._stop.done() and (left := retry_at - time.monotonic()) > 0:
                wait([self._stop], min(left, _REPORT_EVERY))
                self._report()
            self._tally["reconnects"] += 1

    def _new_parsers(self) -> list[Parser]:
        return [Parser(model, name) for name, model in self._plan.models.items()]

    def _read(self) -> None:
        settings = self._plan.settings
        array_rate = next(iter(self._plan.models.values())).features.rate
        options = LiveOptions(self._parsed_until, settings.frozen_after)
        with closing(open_feed(settings.as_source(), array_rate, options)) as feed:
            self._begin(feed)
            reason = "camera_lost"
            try:
                reason = self._parse(feed)
            finally:  # while the feed is open, since a clip needs its parameters
                self._go_blind(reason)
                self._feed = self._clipper = None

    def _begin(self, feed: Feed) -> None:
        self._feed = feed
        was_live, self._live = self._live, isinstance(feed, LiveCamera)
        if isinstance(feed, LiveCamera):
            if clips := self._plan.settings.clips:
                self._clipper = Clipper(self._plan, clips, feed)
        elif was_live:  # a served file has its own times
            self._parsers = self._new_parsers()

    def _parse(self, feed: Feed) -> str:
        for item in feed:
            if self._stop.done():
                return self._stop.result()
            if not isinstance(item, Pause):
                self._see(item)
            elif self._online and item in _BLIND:
                log.warning("%s: %s", self._plan.name, _BLIND[item])
                self._go_blind(item.value)
            if time.monotonic() - self._reported_at > _REPORT_EVERY:
                self._report()
        return "stream_end"

    def _see(self, frame: AnyFrame) -> None:
        arrived = not self._online
        if arrived and self._is_reported(frame):
            return
        events = [event for parser in self._parsers for event in parser.push(frame)]
        if self._clipper:
            self._clipper.follow(frame, events)
        if arrived:  # not on connecting: a server may accept the session and send nothing
            log.info("%s: online", self._plan.name)
            self._online, self._online_since, self._last_problem = True, time.monotonic(), ""
        if arrived or events:
            self._report(events)

    def _is_reported(self, frame: AnyFrame) -> bool:
        """A file begins again after a fault, and a camera's last frame lasted a little while."""
        ahead = self._parsed_until + _LEAST_GAP - frame.time
        return 0 < ahead < (2 * LONGEST_INTERVAL if frame.live else math.inf)

    @property
    def _parsed_until(self) -> float:
        ends = (parser.parsed_until for parser in self._parsers)
        return max((end for end in ends if end is not None), default=-math.inf)

    def _go_blind(self, reason: str) -> None:
        events = [event for parser in self._parsers for event in parser.finish(reason)]
        self._seen_for += time.monotonic() - self._online_since if self._online else 0
        self._online = False
        self._report(events, reason)
        if self._clipper:
            self._clipper.finish(events)

    def _lose(self, error: SourceError) -> None:
        if str(error) != self._last_problem:
            log.warning("%s: %s; trying again", self._plan.name, error)
        self._last_problem = str(error)
        for parser in self._parsers:
            if parser.parsed_until is None:  # down from the start, which is a blind spell too
                parser.resume(self._began, "camera_lost")
                self._live = True

    def _report(self, events: Sequence[Event] = (), blind_reason: str | None = None) -> None:
        tally, self._tally = self._tally, Counter()
        lag = clock_error = 0.0
        if self._feed:
            tally += self._feed.tally
            self._feed.tally.clear()
        if isinstance(self._feed, LiveCamera):
            lag, clock_error = self._feed.lag, self._feed.timeline.clock_error
        self._reported_at = time.monotonic()
        self._send(Report(self._online, events, blind_reason, tally, lag, clock_error))
