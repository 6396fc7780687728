"""Keep one camera's worker alive, and store what it reports."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from stream_svp.clips.clipper import AlarmClip
from stream_svp.clips.coding import clip_stem
from stream_svp.clock import Clock
from stream_svp.daemon.alarm_keeper import STREAM_END, AlarmKeeper
from stream_svp.daemon.channel import (
    Assignment,
    CarryOn,
    Finished,
    LogLine,
    LookRequest,
    Report,
    Rest,
    WorkerRequest,
)
from stream_svp.daemon.first_views import FirstViews
from stream_svp.daemon.overload import Load
from stream_svp.daemon.plan import CameraPlan
from stream_svp.daemon.process import WorkerProcess
from stream_svp.daemon.second_looks import SecondLooks
from stream_svp.delivery.backoff import Backoff
from stream_svp.delivery.camera_state import closing_events
from stream_svp.delivery.outbox import Outbox
from stream_svp.events import CRASHED, Alarm, Event
from stream_svp.exports.alarm_pictures import AlarmPicture
from stream_svp.sources.feeding import Resumption

log = logging.getLogger(__name__)

# Seconds. A worker reports every second, except while it opens a connection or compiles kernels.
HUNG_AFTER = 15.0
_LONGEST_OPEN = 60.0
_LONGEST_START = 900.0
_STOP_WITHIN = 3.0
_STARVED_STOP_WITHIN = 7.5
_STEADY_AFTER = 60.0


StartWorker = Callable[[], Awaitable[WorkerProcess]]


class Supervisor:
    def __init__(
        self,
        plan: CameraPlan,
        outbox: Outbox,
        keeper: AlarmKeeper,
        announce: Callable[[Report], None],
        largest_picture: Callable[[], int],
        niceness: int,
        clock: Clock,
        start_worker: StartWorker,
        looks: SecondLooks,
    ) -> None:
        """`announce` hears each report once it is stored, with the alarms that it led to."""
        self.plan = plan
        self.online = False
        self.problems: Sequence[str] = ()
        self.load: Load | None = None
        self.is_resting = False
        self.failure: Exception | None = None
        self.worker: WorkerProcess | None = None
        self._outbox = outbox
        self._keeper = keeper
        self._views = FirstViews(outbox)
        self._evidence = _EvidenceRequests(keeper, largest_picture)
        self._announce = announce
        self._niceness = niceness
        self._clock = clock
        self._start_worker = start_worker
        self._looks = looks
        self._stop_reason: str | None = None
        self.task = asyncio.create_task(self._run())
        """Ends by itself only if the source is a file."""

    def ask(self, request: WorkerRequest) -> None:
        if self.worker:
            self.worker.send(request)

    def rest(self, is_wanted: bool) -> None:
        if self.worker and is_wanted != self.is_resting:
            self.is_resting = is_wanted
            self.worker.send(Rest(is_wanted))

    async def stop(self, reason: str, asked_at: float) -> None:
        """`asked_at` is on the monotonic clock. The worker's time to finish counts from then."""
        self._stop_reason = reason
        if self.worker and self.online:  # otherwise it has nothing more to say
            self.worker.send(reason)
            deadline, patience = asked_at + _STARVED_STOP_WITHIN, _STOP_WITHIN
            while (left := deadline - self._clock.monotonic()) > 0:
                await asyncio.wait([self.task], timeout=min(patience, left))
                # One that only lacks the processor would still close its own alerts properly.
                if not (self.worker and self.worker.is_runnable):
                    break
                patience = 1.0
        self.task.cancel()
        with suppress(asyncio.CancelledError):
            await self.task
        self._close_recordings(reason)

    async def _run(self) -> None:
        backoff, first = Backoff(longest=30), True
        while True:
            began = self._clock.monotonic()
            fate = await self._run_worker(first)
            if fate is None or self._stop_reason:
                self._close_recordings(self._stop_reason or STREAM_END)
                return
            log.error("%s: the worker %s; starting another", self.plan.name, fate)
            report = Report(online=False)
            report.tally["restarts"] = 1
            self._announce(report)
            if self._clock.monotonic() - began > _STEADY_AFTER:
                backoff.reset()
            await asyncio.sleep(backoff.next())
            first = False

    async def _run_worker(self, first: bool) -> str | None:
        """Return what became of it, or None if its work is done."""
        try:
            worker = self.worker = await self._start_worker()
        except OSError as error:
            return f"did not start ({str(error) or 'it took too long'})"
        finished = hung = False
        try:
            self._evidence.note_new_worker()
            waits = any(map(self._keeper.wants_pictures, self.plan.models))
            is_camera = self.plan.settings.as_source().remote
            first_view = self._views.get(self.plan.name, self.plan.settings) if is_camera else None
            worker.send(
                Assignment(
                    self.plan,
                    self._resumptions(first),
                    waits,
                    self._niceness,
                    first_view,
                    self._keeper.rolls(self.plan.models),
                )
            )
            finished = await self._listen(worker)
        except TimeoutError:
            hung = True
        finally:
            self.worker, self.is_resting = None, False
            self._close_open_events()
            ending = await worker.close()
        return None if finished else "hung" if hung else f"died ({ending})"

    async def _listen(self, worker: WorkerProcess) -> bool:
        patience = _LONGEST_START
        while True:
            async with asyncio.timeout(patience):
                message = await worker.receive()
            match message:
                case LogLine(level, text):
                    log.log(level, "%s", text)
                case Report():
                    self._store(message)
                    patience = HUNG_AFTER if self.online else _LONGEST_OPEN
                case LookRequest():
                    self._looks.answer(message, self._niceness, worker.send)
                case Finished(failure):
                    if failure:
                        log.error("%s: %s", self.plan.name, failure)
                    if failure and self.plan.settings.as_source().remote:
                        return False  # a camera is never given up
                    self.failure = failure
                    return True
                case _:
                    return False
            await asyncio.sleep(0)  # a file's worker may never leave its socket empty

    def _resumptions(self, first: bool) -> dict[str, Resumption]:
        resumptions = {}
        for name, model in self.plan.models.items():
            state = self._outbox.camera_state(name)
            since = state.covered_until
            # A file is parsed from its start in each run. A camera's time goes on.
            live = state.live and self.plan.settings.as_source().remote
            if since is not None and (live or not first):
                resumptions[name] = Resumption(since, state.blind_reason or CRASHED, state.live)
            state.covered = [since if name in resumptions else None] * len(model.tracks)
        return resumptions

    def _store(self, report: Report) -> None:
        self.online, self.problems, self.load = report.online, report.problems, report.load
        found = self._keeper.follow(report.sightings)
        found = self._evidence.name_clips(found, report.clip_suffix if self.online else None)
        report = replace(report, events=[*report.events, *found])
        if report.events:
            self._outbox.add(report.events)
        for picture, _ in report.pictures:
            self._evidence.note_answer(picture.alarm)
        if self.online:
            states = map(self._outbox.camera_state, self.plan.models)
            still_on = [alarm for state in states for alarm in state.alarms.values()]
            for request in self._evidence.for_alarms(found, still_on):
                self.ask(request)
        if report.is_waiting:
            self.ask(CarryOn())
        if report.first_view is not None:
            self._views.keep(self.plan.name, self.plan.settings, report.first_view)
        for watermark in report.watched:
            self._outbox.note_watched(*watermark)
        for name in self.plan.models if report.blind_reason else ():
            self._outbox.note_blind(name, str(report.blind_reason))
        self._announce(report)

    def _close_open_events(self) -> None:
        reason = CRASHED if self.online else self._stop_reason
        # Stays first, or they would be withdrawn. Unlike alerts, they are known to be real.
        if stays := self._keeper.close_stays(self.plan.models, reason or CRASHED):
            self._store(Report(False, stays))
        states = map(self._outbox.camera_state, self.plan.models)
        events = [event for state in states for event in closing_events(state)]
        self._store(Report(False, events, reason))

    def _close_recordings(self, reason: str) -> None:
        if events := self._keeper.close_recordings(self.plan.models, reason):
            self._store(Report(False, events))


class _EvidenceRequests:
    """Asks the worker for each alarm's clip and picture. No alarm waits for them."""

    def __init__(self, keeper: AlarmKeeper, largest_picture: Callable[[], int]) -> None:
        self._keeper = keeper
        self._largest_picture = largest_picture
        self._asked: set[str] = set()
        self._answered: set[str] = set()

    def name_clips(self, events: Sequence[Event], suffix: str | None) -> list[Event]:
        """`suffix` is None unless the worker is saving clips."""
        return [
            replace(event, clip=_clip_name(event, suffix))
            if suffix and isinstance(event, Alarm)
            else event
            for event in events
        ]

    def for_alarms(
        self, new: Sequence[Event], still_on: Sequence[dict[str, Any]]
    ) -> list[WorkerRequest]:
        """One that rang before a restart gets a picture of the present, as its first is gone."""
        alarms = [event for event in new if isinstance(event, Alarm)]
        by_id = {alarm["id"]: alarm for alarm in [*still_on, *(a.to_dict() for a in alarms)]}
        self._asked &= by_id.keys()
        self._answered &= by_id.keys()
        requests: list[WorkerRequest] = []
        for key in [key for key in by_id if key not in self._asked]:
            view, name, box = by_id[key]["camera"], by_id[key]["name"], by_id[key]["box"]
            if (rule := self._keeper.rule(view, name)) and rule.picture:
                self._asked.add(key)
                most_bytes = self._largest_picture()
                requests.append(AlarmPicture(view, name, key, rule.picture, box, most_bytes))
        for alarm in alarms:
            if alarm.clip and (rule := self._keeper.rule(alarm.camera, alarm.name)):
                # If a deviation or an absence was not one, its action is as real as before.
                is_real = rule.deviations or rule.without
                requests.append(AlarmClip(alarm, () if is_real else alarm.actions))
        return requests

    def note_answer(self, alarm: str) -> None:
        self._answered.add(alarm)

    def note_new_worker(self) -> None:
        self._asked = set(self._answered)


def _clip_name(alarm: Alarm, suffix: str) -> str:
    """The alarm's id makes it unique, so the disk need not be asked."""
    stem = clip_stem(f"{alarm.camera[:24]}_{alarm.name[:16]}_{alarm.id[:6]}", alarm.decided_at)
    return stem + suffix
