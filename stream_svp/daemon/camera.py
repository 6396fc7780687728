"""Read one source and parse it, reconnecting for as long as it takes."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import closing
from queue import SimpleQueue

from stream_svp.alarms.sightings import Sighting
from stream_svp.clips.folder import ClipFolder
from stream_svp.clips.writer import ClipWriter
from stream_svp.daemon.channel import AlarmPicture, Assignment, Report, WorkerRequest
from stream_svp.daemon.clipper import Clipper
from stream_svp.daemon.continuity import Continuity
from stream_svp.daemon.errands import Errands
from stream_svp.daemon.load_meter import LoadMeter
from stream_svp.daemon.lockout import LockoutGuard
from stream_svp.delivery.backoff import Backoff
from stream_svp.errors import SourceError
from stream_svp.events import Event
from stream_svp.frames import AnyFrame
from stream_svp.sources import Feed, open_feed
from stream_svp.sources.clock import Clock
from stream_svp.sources.freeze import FreezeDetector
from stream_svp.sources.live import LiveCamera, LiveOptions, Pause
from stream_svp.sources.source import LoginRefused

log = logging.getLogger(__name__)

# Seconds.
_REPORT_EVERY = 1.0
_STEADY_AFTER = 5.0

_BLIND = {
    "no_frames": "no frames are coming",
    "overload": "this computer cannot keep up; skipping ahead",
    "frozen": "the picture is frozen",
    "moved": "the camera is moving; waiting for it to settle",
    "blank": "nothing can be seen: the picture is black, or the lens is covered",
    "no_signal": "the input is stuck, or unlike anything in training",
}


class Camera:
    def __init__(
        self,
        assignment: Assignment,
        send: Callable[[Report], None],
        stop: Future[str],
        requests: SimpleQueue[WorkerRequest] | None = None,
        rest: threading.Event | None = None,
    ) -> None:
        """When it is time to stop, `stop` is given the reason. While `rest` is set, it is blind."""
        self._plan, resumptions, self._waits_for_rules, _, first_view = assignment
        self._rest = rest or threading.Event()
        self._load = LoadMeter()
        self._send = send
        self._stop = stop
        self._source = self._plan.settings.as_source()
        self._clock = Clock()
        self._continuity = Continuity(self._plan.models, resumptions, self._clock)
        self._continuity.pipeline.expect_view(first_view)
        self._reported_view = first_view
        self._errands = Errands(self._plan, self._continuity.pipeline, requests or SimpleQueue())
        self._sightings: list[tuple[str, Sighting]] = []
        self._freeze = FreezeDetector(
            self._plan.settings.frozen_after, next(iter(self._plan.models.values())).view
        )
        self._lockout = LockoutGuard(self._plan)
        self._backoff = Backoff(longest=self._plan.settings.retry_within)
        self._feed: Feed | None = None
        self._clipper: Clipper | None = None
        self._writer: ClipWriter | None = None
        self._has_been_live = False
        self._online = False
        self._blind_reason: str | None = None
        self._seen_since: float | None = None
        self._tally = Counter[str]()
        self._reported_at = -math.inf
        self._failure: str | None = None
        self._logged_problems: Sequence[str] = ()

    def run(self) -> None:
        """Return when the source is a file that has ended, or when told to stop."""
        try:
            self._watch()
        finally:
            if self._writer:
                self._writer.close()

    def _watch(self) -> None:
        self._wait_until(self._lockout.retry_at)
        while not self._stop.done():
            try:
                self._read()
                return
            except LoginRefused as error:
                self._lockout.note_refusal(str(error))
                self._failure = None
            except SourceError as error:
                if str(error) != self._failure:
                    log.warning("%s: %s; trying again", self._plan.name, error)
                self._failure, self._lockout.problem = str(error), None
                # Its frames and the error hold each other. So the decoder and its pictures would
                # wait for a full collection, and dozens would pile up.
                error.__traceback__ = None
            self._continuity.note_outage()
            self._wait_until(max(self._lockout.retry_at, time.monotonic() + self._backoff.next()))
            self._tally["reconnects"] += 1

    def _wait_until(self, moment: float) -> None:
        while True:
            self._clock.check()
            self._report()
            if self._stop.done() or (left := moment - time.monotonic()) <= 0:
                return
            wait([self._stop], min(left, _REPORT_EVERY))

    def _read(self) -> None:
        array_rate = next(iter(self._plan.models.values())).features.rate
        options = LiveOptions(self._clock, self._freeze, self._continuity.since)
        pipeline = self._continuity.pipeline
        with closing(open_feed(self._source, array_rate, options, pipeline)) as feed:
            self._begin(feed)
            reason = "camera_lost"
            try:
                reason = self._parse(feed)
            finally:  # while the feed is open, since a clip needs its parameters
                self._finish(reason)
                self._feed = self._clipper = None

    def _begin(self, feed: Feed) -> None:
        self._lockout.note_login()
        if isinstance(feed, LiveCamera):
            self._has_been_live = True
            if clips := self._plan.settings.clips:
                name, regions = self._plan.name, list(self._plan.settings.regions)
                self._writer = self._writer or ClipWriter(ClipFolder(clips, name, regions), name)
                self._clipper = Clipper(self._plan, clips, feed, self._writer)
        elif self._has_been_live:  # parsing it would report the same actions again
            raise self._source.failure("its live stream has ended, and it now gives a recording")
        self._feed = feed

    def _parse(self, feed: Feed) -> str:
        for item in feed:
            if self._stop.done():
                self._see_held_back(feed, item)
                return self._stop.result()
            if isinstance(feed, LiveCamera):
                feed.is_resting = self._rest.is_set()
            if not isinstance(item, Pause):
                self._see(item)
            elif item is Pause.CLOCK_SET:
                self._follow_clock()
            elif item is Pause.DELAYED:
                self._await_delayed_video()
            elif item is not Pause.WAITING and self._seen_since is not None:
                log.warning("%s: %s", self._plan.name, _BLIND[item])
                self._finish(item.value)
            if item is Pause.FROZEN and self._freeze.wants_new_session:
                raise self._source.failure("it repeats one picture")
            if time.monotonic() - self._reported_at > _REPORT_EVERY:
                self._report()
        return "stream_end"

    def _see(self, frame: AnyFrame) -> None:
        events = self._continuity.push(frame)
        if events is None:
            return
        if self._seen_since is None:
            self._seen_since, self._failure = time.monotonic(), None
        # Not online on connecting: a server may accept the session and send nothing.
        reason = self._continuity.pipeline.blind_reason
        changed = (self._online, self._blind_reason) != (reason is None, reason)
        self._online, self._blind_reason = reason is None, reason
        if changed and reason:
            log.warning("%s: %s", self._plan.name, _BLIND.get(reason, reason))
        elif changed:
            log.info("%s: online", self._plan.name)
        sightings = self._continuity.pipeline.take_sightings()
        self._sightings += sightings
        waits = bool(sightings) and self._waits_for_rules and not frame.live
        if changed or events or waits:
            self._report(events, reason, is_waiting=waits)
        if self._clipper:
            self._clipper.follow(frame, sightings)
        if pictures := self._errands.run(frame, self._clipper, until_told=waits):
            self._report(pictures=pictures)
        if self._clipper and changed and reason:
            self._clipper.finish()

    def _see_held_back(self, feed: Feed, latest: AnyFrame | Pause) -> None:
        """`latest` may be a keyframe. Without it, the next frame would seem to last for seconds."""
        if isinstance(feed, LiveCamera) and feed.is_dozing:
            for item in (latest, *feed.wake()):
                if not isinstance(item, Pause):
                    self._see(item)

    def _await_delayed_video(self) -> None:
        """Go offline, but close nothing: an action cut in two would be reported twice."""
        if self._online:
            log.warning("%s: its video is overdue; waiting for it", self._plan.name)
            self._online = False
            self._report()

    def _follow_clock(self) -> None:
        """The camera stays online, but no action may span the step."""
        log.warning("%s: this computer's clock was set; event times follow it", self._plan.name)
        events = self._continuity.finish(Pause.CLOCK_SET.value)
        self._report(events, self._blind_reason)
        if self._clipper:
            self._clipper.finish()

    def _finish(self, reason: str) -> None:
        """Frames have stopped coming. The first reason stands until they come again."""
        if self._seen_since is None:
            return
        if time.monotonic() - self._seen_since > _STEADY_AFTER:
            self._backoff.reset()
        events = self._continuity.finish(reason)
        self._online, self._blind_reason, self._seen_since = False, None, None
        self._report(events, reason)
        if self._clipper:
            self._clipper.finish()

    def _problems(self) -> list[str]:
        """All that is wrong just now. Each is logged when it first appears."""
        name, continuity = self._plan.name, self._continuity
        clock_problem = continuity.clock_problem if self._source.remote else None
        texts = (self._lockout.problem, clock_problem, self._writer and self._writer.problem)
        problems = [f"{name}: {text}" for text in texts if text]
        problems += continuity.pipeline.problems
        for problem in problems:
            if problem not in self._logged_problems:
                log.warning("%s", problem)
        self._logged_problems = problems
        cause = self._failure or _BLIND.get(self._blind_reason or "")  # logged when it arose
        return [*problems, f"{name}: {cause}"] if cause else problems

    def _report(
        self,
        events: Sequence[Event] = (),
        blind_reason: str | None = None,
        *,
        is_waiting: bool = False,
        pictures: Sequence[tuple[AlarmPicture, bytes]] = (),
    ) -> None:
        sightings, self._sightings = (
            self._sightings + self._continuity.pipeline.take_sightings(),
            [],
        )
        tally, self._tally = self._tally, Counter()
        if self._feed:
            tally += self._feed.tally
            self._feed.tally.clear()
        live = self._feed if isinstance(self._feed, LiveCamera) else None
        view, known = self._continuity.pipeline.first_view, self._reported_view
        self._reported_at, self._reported_view = time.monotonic(), view
        saves_clips = not (self._writer and self._writer.problem)
        self._send(
            Report(
                online=self._online,
                events=self._clipper.note(events) if self._clipper else events,
                blind_reason=blind_reason,
                tally=tally,
                lag=live.lag if live else 0.0,
                load=self._load.read(live, self._continuity.pipeline.is_occupied) if live else None,
                clock_error=self._clock.error if live else 0.0,
                watched=self._continuity.watermarks(),
                problems=self._problems(),
                sightings=sightings,
                is_waiting=is_waiting,
                clip_suffix=self._clipper.suffix if self._clipper and saves_clips else None,
                first_view=view if view is not known and self._has_been_live else None,
                pictures=pictures,
            )
        )
