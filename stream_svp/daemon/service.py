"""Hold the parts together: keep what is running in line with what is wanted."""

import asyncio
import logging
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

from stream_svp.clips.folder import ClipFolder
from stream_svp.clock import SYSTEM, Clock
from stream_svp.daemon.alarm_keeper import AlarmKeeper
from stream_svp.daemon.channel import AcceptView, Report
from stream_svp.daemon.commands import Pauses, Remarks
from stream_svp.daemon.control import Requests, answering_reloads, notify_systemd
from stream_svp.daemon.first_views import FirstViews
from stream_svp.daemon.fleet import Fleet
from stream_svp.daemon.loading import Loader, in_thread
from stream_svp.daemon.plan import CameraPlan, Plan
from stream_svp.daemon.process import WorkerProcess
from stream_svp.daemon.publishing import NoBroker, Publishing
from stream_svp.daemon.rooms import Rooms
from stream_svp.daemon.second_looks import SecondLooks
from stream_svp.daemon.status import CameraStatus
from stream_svp.daemon.supervisor import StartWorker, Supervisor
from stream_svp.daemon.telling import Telling
from stream_svp.delivery import history
from stream_svp.delivery.commands import Command, NewView, Outcome, Remark
from stream_svp.delivery.mqtt.connection import Dial, dial_in_thread
from stream_svp.delivery.notifications import heartbeat, sending
from stream_svp.delivery.outbox import Outbox
from stream_svp.errors import SvpError
from stream_svp.events import Event
from stream_svp.web.metrics import Metrics
from stream_svp.web.monitor import monitoring

log = logging.getLogger(__name__)

# Seconds.
_LONGEST_DRAIN = 4.0
_DONE_WITHIN = 9.0  # of a request to stop, so that the process is gone within 10
_EXPIRE_EVERY = 600.0


@asynccontextmanager
async def _listening(plan: Plan, service: "Service", requests: Requests) -> AsyncIterator[None]:
    async with (
        monitoring(service, service.metrics),
        answering_reloads(requests.reload_and_wait),
    ):
        yield


@dataclass(frozen=True)
class Host:
    """All that the service asks of its computer, apart from the disk. A simulation has its own."""

    clock: Clock = SYSTEM
    dial: Dial = dial_in_thread
    start_worker: StartWorker = WorkerProcess.start
    send: sending.Send = sending.send
    fetch: heartbeat.Fetch = heartbeat.fetch
    listen: Callable[[Plan, "Service", Requests], AbstractAsyncContextManager[None]] = _listening


async def serve(
    plan: Plan, requests: Requests, reload: Callable[[], Plan], host: Host | None = None
) -> None:
    """Run until asked to stop, or until every source has ended and all is acknowledged."""
    settings, host = plan.settings, host or Host()
    soon = asyncio.get_running_loop().call_soon  # one sync for all the reports of a turn
    with closing(Outbox(settings.state_dir, settings.outbox_limit, soon, host.clock)) as outbox:
        service = Service(plan, reload, outbox, requests, host)
        async with host.listen(plan, service, requests):
            await service.run()


class Service:
    """To the board, it is a `status.Daemon`."""

    def __init__(
        self, plan: Plan, load: Callable[[], Plan], outbox: Outbox, requests: Requests, host: Host
    ) -> None:
        self.plan = plan
        self._host, self._clock = host, host.clock
        self._first_settings = plan.settings
        self._state_dir = plan.settings.state_dir
        self._outbox = outbox
        self._requests = requests
        self._load = load
        self._pauses = Pauses(outbox, host.clock)
        self._fleet = Fleet(self._pauses, self._supervise, host.clock)
        self._keeper = AlarmKeeper(outbox, host.clock)
        self._remarks = Remarks(self._keeper, host.clock)
        self._telling = Telling(self, outbox, self._keeper, host.send, host.fetch, host.clock)
        self._first_views = FirstViews(outbox)
        self._loader = Loader(plan, load, requests)
        self._looks = SecondLooks()
        self._lost_alarms: list[str] = []
        self.rooms = Rooms(host.clock)
        self.metrics = Metrics(self.health)
        self.login_key: bytes = outbox.recall("login key") or secrets.token_bytes(32)
        outbox.note("login key", self.login_key)
        self._publishing = self._new_publishing()

    async def run(self) -> None:
        requests, fleet = self._requests, self._fleet
        self._show_cameras()
        self._publishing.start(self._wake)
        jobs = (self._expire_clips(), self._loader.fetch_networks(), self._telling.heartbeat.run())
        chores = [*map(asyncio.create_task, jobs)]
        notify_systemd("READY=1")
        try:
            while not (requests.stopping or self._publishing.task.done()):
                await self._take_turn()
                notify_systemd("WATCHDOG=1")
                await requests.pause()
        finally:
            notify_systemd("STOPPING=1")
            requests.stop()
            self._loader.close()
            self._looks.want(False)
            for chore in chores:
                chore.cancel()
            await fleet.stop(requests.stop_asked_at)
            self._keeper.save()
            untold, seconds = self._telling.notifier.problems, self._time_to_drain()
            closing_down = asyncio.create_task(self._telling.close(seconds))
            try:
                await self._publishing.drain(seconds)
            finally:
                await closing_down
        if depth := self._outbox.depth:
            log.warning("%d events wait in %s for the next run", depth, self._state_dir)
        for supervisor in fleet.running.values():
            if supervisor.failure:
                raise supervisor.failure
        if untold and self.plan.is_batch:
            raise SvpError(f"{'; '.join(untold)}; the messages are kept for the next run")

    def health(self) -> dict[str, Any]:
        outbox, fleet = self._outbox, self._fleet
        problems = [
            *self._publishing.problems,
            *outbox.losses.notices,
            *([f"the outbox cannot be written: {outbox.problem}"] if outbox.problem else []),
            *self._telling.problems,
            *self._loader.problems,
            *self._looks.problems,
            *self._lost_alarms,
            *fleet.problems(self.plan.cameras),
        ]
        return {
            "status": "degraded" if problems else "ok",
            "problems": problems,
            "cameras": {name: fleet.status(name) for name in self.plan.cameras},
            "shed": fleet.shed,
            "alarms": {
                state.camera: sorted({alarm["name"] for alarm in state.alarms.values()})
                for state in outbox.camera_states
                if state.alarms
            },
            "workers": {name: one.worker.pid for name, one in fleet.running.items() if one.worker},
            **self._publishing.health(),
            **self._telling.health(),
            "reload_failed": bool(self.reload_problem),
            "outbox_dropped": outbox.losses.count,
            "outbox_writable": not outbox.problem,
        }

    def cameras(self) -> dict[str, CameraStatus]:
        cameras = {}
        for name, plan in self.plan.cameras.items():
            status, state = self._fleet.status(name), self._outbox.camera_state(min(plan.models))
            reason = state.blind_reason if status == "offline" else None
            since = self._fleet.since(name)
            if status != "online" and state.live:  # it may have been so before this run
                since = min(since, state.covered_until or since)
            cameras[name] = CameraStatus(status, since, reason, self._pauses.ends.get(name))
        return cameras

    def alarms(self) -> list[dict[str, Any]]:
        return [alarm for state in self._outbox.camera_states for alarm in state.alarms.values()]

    def incidents(self) -> list[history.Row]:
        return self._telling.open_incidents()

    @property
    def needs_restart(self) -> list[str]:
        keys = ("state_dir", "monitor.listen", "monitor.enabled", "log_format")
        first, now = self._first_settings, self.plan.settings
        return [key for key in keys if attrgetter(key)(first) != attrgetter(key)(now)]

    @property
    def is_reloading(self) -> bool:
        return self._loader.is_reloading

    @property
    def reload_problem(self) -> str | None:
        return self._loader.reload_problem

    async def reload(self) -> str | None:
        return await self._requests.reload_and_wait()

    async def next_plan(self) -> Plan:
        return await in_thread(self._load)

    async def history(self, query: history.Query) -> list[history.Row]:
        self._telling.record_incidents()  # or an answer that was just given would be missing
        return await in_thread(lambda: list(history.read(self._state_dir, query)))

    def obey(self, command: Command) -> Outcome:
        if isinstance(command, Remark):
            return self._obey_remark(command)
        if command.camera not in self.plan.cameras:
            return "no such camera"
        if isinstance(command, NewView):
            log.info("%s: its present view is accepted", command.camera)
            self._first_views.forget(command.camera)
            if supervisor := self._fleet.running.get(command.camera):
                supervisor.ask(AcceptView())
        else:
            self._pauses.obey(command)
            self._wake()
        return "done"

    def _obey_remark(self, remark: Remark) -> Outcome:
        plan = self.plan.camera_of(remark.view)
        if not (plan or remark.view in self.plan.groups):
            return "no such camera"
        supervisor = self._fleet.running.get(plan.name) if plan else None
        events = self._remarks.obey(remark, plan, supervisor)
        self._telling.expect_answer(remark, events)
        self._ring(events)
        return "done" if events or remark.verb != "acknowledge" else "no such alarm"

    async def _take_turn(self) -> None:
        """About once a second, and whenever something has changed."""
        await self._loader.reload_if_asked(self._use)
        cameras, fleet = self.plan.cameras, self._fleet
        self._pauses.end_those_due()
        self._looks.want(self.plan.needs_networks)
        await fleet.bring_into_line(cameras, can_look=not self._loader.networks_problem)
        for name in cameras:
            self._publishing.show_status(name, fleet.status(name))
        fleet.share_the_processor()
        self._count_blind_time()
        self._telling.take_turn()
        if sum(map(fleet.has_ended, cameras)) == len(cameras) and self._telling.notifier.is_settled:
            self._publishing.close()
        self._outbox.commit()  # tries a full disk again, and notices a deleted file

    def _supervise(self, plan: CameraPlan, niceness: int) -> Supervisor:
        supervisor = Supervisor(
            plan,
            self._outbox,
            self._keeper,
            announce=partial(self._announce, plan.name),
            largest_picture=lambda: self._publishing.largest_picture,
            niceness=niceness,
            clock=self._clock,
            start_worker=self._host.start_worker,
            looks=self._looks,
        )
        supervisor.task.add_done_callback(self._wake)
        return supervisor

    def _announce(self, camera: str, report: Report) -> None:
        plan = self.plan.cameras.get(camera)
        self._publishing.show_status(camera, self._fleet.status(camera))
        self._publishing.show_report(report, plan.models if plan else ())
        self._telling.see(report)
        if plan:
            self.metrics.record(camera, report)
            self.rooms.see(camera, report, self.plan)

    def _count_blind_time(self) -> None:
        views: dict[str, list[str]] = defaultdict(list)
        for name, plan in self.plan.cameras.items():
            if plan.settings.as_source().remote and not self._fleet.has_ended(name):
                views[self._fleet.status(name)] += plan.models
        self._ring(self._keeper.count_blind_time(views["offline"], paused=views["disabled"]))

    def _ring(self, events: Sequence[Event]) -> None:
        """For those that do not come of a worker's report."""
        if not events:
            return
        self._outbox.add(events)
        self._publishing.show_events(events)
        for event in events:
            if plan := self.plan.camera_of(event.camera):
                self.metrics.count(plan.name, event)

    async def _expire_clips(self) -> None:
        """Here, so that it is done even for a camera that is away or paused."""
        while True:
            for name, camera in self.plan.cameras.items():
                try:
                    if clips := camera.settings.clips:
                        await in_thread(partial(ClipFolder(clips, name).expire, self._clock.time()))
                except OSError as error:
                    log.warning("%s: old clips cannot be deleted: %s", name, error)
            await asyncio.sleep(_EXPIRE_EVERY)

    async def _use(self, plan: Plan) -> None:
        old, new = self.plan.settings, plan.settings
        keys = ("mqtt", "home_assistant", "instance")
        has_new_broker = any(getattr(old, key) != getattr(new, key) for key in keys)
        if has_new_broker:
            await self._publishing.drain(self._time_to_drain())
        self.plan = plan
        for key in self.needs_restart:
            log.warning("a change of %s takes effect only at the next start", key)
        self._outbox.capacity = new.outbox_limit
        if has_new_broker:
            self._publishing = self._new_publishing()
            self._publishing.start(self._wake)
        self._show_cameras()
        log.info("reloaded")

    def _show_cameras(self) -> None:
        cameras = self.plan.cameras
        self.metrics.show_cameras(cameras)
        self.rooms.keep_only(self.plan)
        self._first_views.keep_only(cameras)
        self._ring(self._keeper.use_plan(self.plan))
        self._telling.use_plan()
        self._lost_alarms = self._keeper.note_lost_defaults(self.plan)
        for problem in self._lost_alarms:
            log.warning("%s", problem)
        self._publishing.show_cameras(self.plan)
        self._pauses.keep_only(cameras)

    def _new_publishing(self) -> Publishing | NoBroker:
        if mqtt := self.plan.settings.mqtt:
            return Publishing(self.plan, mqtt, self._outbox, self.obey, self._host.dial)
        return NoBroker(self._outbox)

    def _time_to_drain(self) -> float:
        left = self._requests.stop_asked_at + _DONE_WITHIN - self._clock.monotonic()
        return min(left, _LONGEST_DRAIN)

    def _wake(self, _: object = None) -> None:
        self._requests.changed.set()
