"""Read one source and parse it, reconnecting for as long as it takes."""

import logging
import math
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import closing
from queue import SimpleQueue

from stream_svp.alarms.sightings import Sighting
from stream_svp.clips.clipper import AlarmClip, Clipper
from stream_svp.clips.feedback import Missed, Wrong
from stream_svp.clips.folder import ClipFolder
from stream_svp.clips.writer import ClipWriter
from stream_svp.clock import SYSTEM, Clock, EventClock
from stream_svp.daemon.channel import AcceptView, Assignment, CarryOn, Report, WorkerRequest
from stream_svp.daemon.lockout import LockoutGuard
from stream_svp.daemon.overload import LoadMeter
from stream_svp.delivery.backoff import Backoff
from stream_svp.errors import SourceError
from stream_svp.events import Event
from stream_svp.exports.alarm_pictures import AlarmPicture, draw_alarm
from stream_svp.frames import AnyFrame, as_picture
from stream_svp.pipeline import Pipeline
from stream_svp.sources import Feed, Opener, open_feed
from stream_svp.sources.feeding import Feeder
from stream_svp.sources.freeze import FreezeDetector
from stream_svp.sources.live import LiveCamera, Pause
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
        clock: Clock = SYSTEM,
        opener: Opener = open_feed,
    ) -> None:
        """When it is time to stop, `stop` is given the reason. While `rest` is set, it is blind."""
        self._plan, resumptions, self._waits_for_rules, _, first_view, rolls = assignment
        self._rest = rest or threading.Event()
        self._load = LoadMeter()
        self._send = send
        self._stop = stop
        self._source = self._plan.settings.as_source()
        self._requests = requests or SimpleQueue()
        self._opener = opener
        self._clock = EventClock(clock)
        self._pipeline = Pipeline(self._plan.models, in_daemon=True)
        self._feeder = Feeder(self._pipeline, self._clock, resumptions)
        self._pipeline.expect_view(first_view)
        for view, roll in rolls:
            self._pipeline.expect_people(view, roll)
        self._reported_view = first_view
        self._sightings: list[tuple[str, Sighting]] = []
        self._freeze = FreezeDetector(
            self._plan.settings.frozen_after, next(iter(self._plan.models.values())).view
        )
        self._lockout = LockoutGuard(self._plan, clock)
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
            self._feeder.note_outage()
            self._wait_until(
                max(self._lockout.retry_at, self._clock.system.monotonic() + self._backoff.next())
            )
            self._tally["reconnects"] += 1

    def _wait_until(self, moment: float) -> None:
        while True:
            self._clock.check()
            self._report()
            if self._stop.done() or (left := moment - self._clock.system.monotonic()) <= 0:
                return
            self._clock.system.wait(self._stop, min(left, _REPORT_EVERY))

    def _read(self) -> None:
        with closing(self._feeder.open(self._source, self._freeze, self._opener)) as feed:
            self._begin(feed)
            reason = "camera_lost"
            try:
                reason = self._parse(feed)
            finally:  # while the feed is open, since a clip needs its parameters
                self._go_blind(reason, self._feeder.finish(reason))
                self._feed = self._clipper = None

    def _begin(self, feed: Feed) -> None:
        self._lockout.note_login()
        if isinstance(feed, LiveCamera):
            self._has_been_live = True
            if clips := self._plan.settings.clips:
                name, regions = self._plan.name, list(self._plan.settings.regions)
                self._writer = self._writer or ClipWriter(ClipFolder(clips, name, regions))
                self._clipper = Clipper(self._plan.models, feed, self._writer)
        elif self._has_been_live:  # parsing it would report the same actions again
            raise self._source.failure("its live stream has ended, and it now gives a recording")
        self._feed = feed

    def _parse(self, feed: Feed) -> str:
        live = feed if isinstance(feed, LiveCamera) else None
        for item, events in self._feeder.feed(feed):
            self._follow(item, events)
            if self._stop.done():
                for held_back in self._feeder.feed(live.wake() if live else ()):
                    self._follow(*held_back)
                return self._stop.result()
            if live:
                live.is_resting = self._rest.is_set()
            if item is Pause.FROZEN and self._freeze.wants_new_session:
                raise self._source.failure("it repeats one picture")
            if self._clock.system.monotonic() - self._reported_at > _REPORT_EVERY:
                self._report()
        return "stream_end"

    def _follow(self, item: AnyFrame | Pause, events: list[Event]) -> None:
        name = self._plan.name
        if not isinstance(item, Pause):
            self._see(item, events)
        elif item is Pause.CLOCK_SET:  # it stays online, but no action or clip spans the step
            log.warning("%s: this computer's clock was set; event times follow it", name)
            self._report(events, self._blind_reason)
            if self._clipper:
                self._clipper.finish()
        elif item is Pause.DELAYED and self._online:
            # Nothing is closed, since an action that is cut in two would be reported twice.
            log.warning("%s: its video is overdue; waiting for it", name)
            self._online = False
            self._report()
        elif item in _BLIND and self._seen_since is not None:
            log.warning("%s: %s", name, _BLIND[item])
            self._go_blind(item.value, events)

    def _see(self, frame: AnyFrame, events: list[Event]) -> None:
        if self._seen_since is None:
            self._seen_since, self._failure = self._clock.system.monotonic(), None
        # Not online on connecting: a server may accept the session and send nothing.
        reason = self._pipeline.blind_reason
        changed = (self._online, self._blind_reason) != (reason is None, reason)
        self._online, self._blind_reason = reason is None, reason
        if changed and reason:
            log.warning("%s: %s", self._plan.name, _BLIND.get(reason, reason))
        elif changed:
            log.info("%s: online", self._plan.name)
        sightings = self._pipeline.take_sightings()
        self._sightings += sightings
        waits = bool(sightings) and self._waits_for_rules and not frame.live
        if changed or events or waits:
            self._report(events, reason, is_waiting=waits)
        if self._clipper:
            self._clipper.follow(frame, sightings)
        self._serve_requests(frame, until_told=waits)
        if self._clipper and changed and reason:
            self._clipper.finish()

    def _serve_requests(self, frame: AnyFrame, until_told: bool) -> None:
        """Those that wait or, with `until_told`, all up to a `CarryOn`."""
        while until_told or not self._requests.empty():
            match request := self._requests.get():
                case CarryOn():
                    until_told = False
                case AcceptView():
                    self._pipeline.expect_view(None)
                case AlarmPicture():
                    jpeg = draw_alarm(request, self._pipeline, as_picture(frame))
                    self._report(pictures=[(request, jpeg)])
                case AlarmClip() if self._clipper:
                    self._clipper.save_alarm(request)
                case Wrong() if self._clipper:
                    self._clipper.mark_wrong(request)
                case Missed() if self._clipper:
                    self._clipper.mark_missed(request)
                case _:
                    log.warning("%s: no clip is kept of a recording", self._plan.name)

    def _go_blind(self, reason: str, events: list[Event]) -> None:
        """Frames have stopped coming. The first reason stands until they come again."""
        if self._seen_since is None:
            return
        if self._clock.system.monotonic() - self._seen_since > _STEADY_AFTER:
            self._backoff.reset()
        self._online, self._blind_reason, self._seen_since = False, None, None
        self._report(events, reason)
        if self._clipper:
            self._clipper.finish()

    def _problems(self) -> list[str]:
        """All that is wrong just now. Each is logged when it first appears."""
        name = self._plan.name
        clock_problem = self._feeder.clock_problem if self._source.remote else None
        texts = (self._lockout.problem, clock_problem, self._writer and self._writer.problem)
        problems = [f"{name}: {text}" for text in texts if text]
        problems += self._pipeline.problems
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
            self._sightings + self._pipeline.take_sightings(),
            [],
        )
        tally, self._tally = self._tally, Counter()
        if self._feed:
            tally += self._feed.tally
            self._feed.tally.clear()
        live = self._feed if isinstance(self._feed, LiveCamera) else None
        view, known = self._pipeline.first_view, self._reported_view
        self._reported_at, self._reported_view = self._clock.system.monotonic(), view
        saves_clips = not (self._writer and self._writer.problem)
        self._send(
            Report(
                online=self._online,
                events=self._clipper.note(events) if self._clipper else events,
                blind_reason=blind_reason,
                tally=tally,
                lag=live.lag if live else 0.0,
                load=self._load.read(live, self._pipeline.is_occupied) if live else None,
                clock_error=self._clock.error if live else 0.0,
                watched=self._feeder.watermarks(),
                problems=self._problems(),
                sightings=sightings,
                is_waiting=is_waiting,
                clip_suffix=self._clipper.suffix if self._clipper and saves_clips else None,
                first_view=view if view is not known and self._has_been_live else None,
                pictures=pictures,
            )
        )
