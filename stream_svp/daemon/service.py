"""Hold the parts together: keep what is running in line with what is wanted."""

import asyncio
import logging
import socket
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from stream_svp.alarms.state import AlarmEvent
from stream_svp.clips.folder import ClipFolder
from stream_svp.clock import SYSTEM, Clock
from stream_svp.daemon.activity import Activities
from stream_svp.daemon.alarm_keeper import AlarmKeeper
from stream_svp.daemon.channel import AcceptView, Report
from stream_svp.daemon.commands import Remarks
from stream_svp.daemon.control import Requests, answering_reloads, notify_systemd
from stream_svp.daemon.first_views import FirstViews
from stream_svp.daemon.loading import Loader, in_thread
from stream_svp.daemon.overload import Shed, Triage, niceness, shedding_problems
from stream_svp.daemon.plan import Plan
from stream_svp.daemon.process import WorkerProcess
from stream_svp.daemon.second_looks import SecondLooks
from stream_svp.daemon.supervisor import StartWorker, Supervisor
from stream_svp.delivery.mqtt.commands import Command, NewView, Remark
from stream_svp.delivery.mqtt.connection import Dial, dial_in_thread
from stream_svp.delivery.mqtt.publisher import Publisher
from stream_svp.delivery.mqtt.retained_topics import RetainedTopics
from stream_svp.delivery.mqtt.topics import Topics
from stream_svp.delivery.outbox import Outbox
from stream_svp.parallel import cores
from stream_svp.settings.schema import Settings
from stream_svp.web.metrics import Metrics
from stream_svp.web.monitor import monitoring

log = logging.getLogger(__name__)


# Seconds.
_LONGEST_DRAIN = 4.0
_DONE_WITHIN = 9.0  # of a request to stop, so that the process is gone within 10
_LONG_WAIT = 10.0
_EXPIRE_EVERY = 600.0

_PACKET_OVERHEAD = 2000  # bytes; a topic with two long names


@asynccontextmanager
async def _listening(plan: Plan, service: "Service", requests: Requests) -> AsyncIterator[None]:
    async with (
        monitoring(plan.settings.monitor, service.metrics, service.health),
        answering_reloads(requests.reload_and_wait),
    ):
        yield


@dataclass(frozen=True)
class Host:
    """All that the service asks of its computer, apart from the disk. A simulation has its own."""

    clock: Clock = SYSTEM
    dial: Dial = dial_in_thread
    start_worker: StartWorker = WorkerProcess.start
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
    def __init__(
        self, plan: Plan, load: Callable[[], Plan], outbox: Outbox, requests: Requests, host: Host
    ) -> None:
        self._host, self._clock = host, host.clock
        self._plan = plan
        self._outbox = outbox
        self._requests = requests
        self._enabled: dict[str, bool] = outbox.recall("enabled") or {}
        self._running: dict[str, Supervisor] = {}
        self._keeper = AlarmKeeper(outbox, host.clock)
        self._remarks = Remarks(self._keeper, host.clock)
        self._first_views = FirstViews(outbox)
        self._activities = Activities()
        self._triage = Triage(cores())
        self._publisher = self._new_publisher(plan.settings)
        self._loader = Loader(plan, load, requests)
        self._looks = SecondLooks()
        self._lost_alarms: list[str] = []
        self.metrics = Metrics(self.health)

    async def run(self) -> None:
        requests = self._requests
        self._show_cameras()
        self._publishing = self._start_publishing()
        chores = [*map(asyncio.create_task, (self._expire_clips(), self._loader.fetch_networks()))]
        notify_systemd("READY=1")
        try:
            while not (requests.stopping or self._publishing.done()):
                await self._loader.reload_if_asked(self._use)
                await self._bring_cameras_into_line()
                self._share_the_processor()
                self._count_blind_time()
                if self._all_have_ended():
                    self._publisher.close()
                self._outbox.commit()  # tries a full disk again, and notices a deleted file
                notify_systemd("WATCHDOG=1")
                await requests.pause()
        finally:
            notify_systemd("STOPPING=1")
            requests.stop()
            self._loader.close()
            self._looks.want(False)
            for chore in chores:
                chore.cancel()
            asked_at = requests.stop_asked_at
            await asyncio.gather(
                *(supervisor.stop("stopped", asked_at) for supervisor in self._running.values())
            )
            self._keeper.save()
            await self._drain()
        if self._outbox.depth:
            state_dir = self._plan.settings.state_dir
            log.warning("%d events wait in %s for the next run", self._outbox.depth, state_dir)
        for supervisor in self._running.values():
            if supervisor.failure:
                raise supervisor.failure

    def health(self) -> dict[str, Any]:
        outbox, publisher = self._outbox, self._publisher
        cameras = {name: self._status(name) for name in self._plan.cameras}
        shed, wait = self._shed(), outbox.longest_wait
        problems = [
            *publisher.problems,
            *outbox.losses.notices,
            *([f"the outbox cannot be written: {outbox.problem}"] if outbox.problem else []),
            *self._loader.problems,
            *self._looks.problems,
            *self._lost_alarms,
            *shedding_problems(shed),
            *([f"events have waited {wait:.0f} s to be delivered"] if wait > _LONG_WAIT else []),
            *(
                f"{name} is offline"
                for name, status in cameras.items()
                if status == "offline" and name not in shed
            ),
            *(problem for supervisor in self._running.values() for problem in supervisor.problems),
        ]
        return {
            "status": "degraded" if problems else "ok",
            "problems": problems,
            "cameras": cameras,
            "shed": shed,
            "alarms": {
                state.camera: sorted({alarm["name"] for alarm in state.alarms.values()})
                for state in outbox.camera_states
                if state.alarms
            },
            "workers": {
                name: supervisor.worker.pid
                for name, supervisor in self._running.items()
                if supervisor.worker
            },
            "broker_connected": publisher.connected,
            "refused_cameras": len(publisher.refused_cameras),
            "broker_problems": len(publisher.problems),
            "reload_failed": bool(self._loader.reload_problem),
            "outbox_depth": outbox.depth,
            "outbox_dropped": outbox.losses.count,
            "outbox_writable": not outbox.problem,
        }

    async def _bring_cameras_into_line(self) -> None:
        cameras = self._plan.cameras
        self._looks.want(self._plan.needs_networks)
        wanted = {
            name: plan
            for name, plan in cameras.items()
            if self._enabled.get(name, True)
            and not (plan.needs_networks and self._loader.networks_problem)
        }
        unwanted = [
            name
            for name, supervisor in self._running.items()
            if supervisor.plan != wanted.get(name)
        ]
        await asyncio.gather(
            *(
                self._running[name].stop(
                    "reloaded" if self._enabled.get(name, True) else "disabled",
                    self._clock.monotonic(),
                )
                for name in unwanted
            )
        )
        for name in unwanted:
            del self._running[name]
        for name, plan in wanted.items():
            if name not in self._running:
                self._running[name] = Supervisor(
                    plan,
                    self._outbox,
                    self._keeper,
                    announce=partial(self._announce, name),
                    largest_picture=lambda: self._publisher.packet_limit - _PACKET_OVERHEAD,
                    niceness=niceness(len(wanted), cores()),
                    clock=self._clock,
                    start_worker=self._host.start_worker,
                    looks=self._looks,
                )
                self._running[name].task.add_done_callback(self._wake)
        for name in cameras:
            self._publisher.retained.show_status(name, self._status(name))
        self._publisher.wake()

    def _share_the_processor(self) -> None:
        running = self._running.items()
        loads = {name: supervisor.load for name, supervisor in running if supervisor.load}
        self._triage.update(loads, self._clock.monotonic())
        for name, supervisor in running:
            supervisor.rest(name in self._triage.resting)

    def _shed(self) -> dict[str, Shed]:
        return {
            name: "all" if supervisor.is_resting else "frames"
            for name, supervisor in self._running.items()
            if supervisor.is_resting or (supervisor.load and supervisor.load.is_behind)
        }

    def _all_have_ended(self) -> bool:
        ended = [supervisor.task for supervisor in self._running.values() if supervisor.task.done()]
        for task in ended:
            task.result()  # a fault of ours must not leave a camera unwatched in silence
        return len(ended) == len(self._plan.cameras)

    def _status(self, camera: str) -> str:
        if camera in self._running and self._running[camera].online:
            return "online"
        return "offline" if self._enabled.get(camera, True) else "disabled"

    def _announce(self, camera: str, report: Report) -> None:
        retained = self._publisher.retained
        retained.show_status(camera, self._status(camera))
        for view in {event.camera for event in report.events}:
            retained.show_states(view)
        for picture, jpeg in report.pictures:
            retained.show_picture(picture.view, picture.name, picture.alarm, jpeg)
        if camera in self._plan.cameras:
            self.metrics.record(camera, report)
            self._activities.show(report, self._plan.cameras[camera].models, retained)
        if report.events or report.blind_reason or retained.has_unsent:
            self._publisher.wake()

    def _count_blind_time(self) -> None:
        views: dict[str, list[str]] = defaultdict(list)
        for name, plan in self._plan.cameras.items():
            has_ended = name in self._running and self._running[name].task.done()
            if plan.settings.as_source().remote and not has_ended:
                views[self._status(name)] += plan.models
        self._ring(self._keeper.count_blind_time(views["offline"], paused=views["disabled"]))

    def _ring(self, events: Sequence[AlarmEvent]) -> None:
        """For those that do not come of a worker's report."""
        if not events:
            return
        self._outbox.add(events)
        for event in events:
            self._publisher.retained.show_states(event.camera)
            if plan := self._plan.camera_of(event.camera):
                self.metrics.count(plan.name, event)
        self._publisher.wake()

    def _obey(self, command: Command) -> None:
        if isinstance(command, Remark):
            if plan := self._plan.camera_of(command.view):
                self._ring(self._remarks.obey(command, plan, self._running.get(plan.name)))
            return
        if isinstance(command, NewView):
            log.info("%s: its present view is accepted", command.camera)
            self._first_views.forget(command.camera)
            if supervisor := self._running.get(command.camera):
                supervisor.ask(AcceptView())
            return
        if command.retained and command.camera in self._enabled:
            return
        if self._enabled.get(command.camera, True) != command.enabled:
            log.info("%s: %s", command.camera, "enabled" if command.enabled else "disabled")
        self._enabled[command.camera] = command.enabled
        self._outbox.remember("enabled", self._enabled)
        self._wake()

    async def _expire_clips(self) -> None:
        """Here, so that it is done even for a camera that is away or paused."""
        while True:
            for name, camera in self._plan.cameras.items():
                try:
                    if clips := camera.settings.clips:
                        await in_thread(partial(ClipFolder(clips, name).expire, self._clock.time()))
                except OSError as error:
                    log.warning("%s: old clips cannot be deleted: %s", name, error)
            await asyncio.sleep(_EXPIRE_EVERY)

    async def _use(self, plan: Plan) -> None:
        old, new = self._plan.settings, plan.settings
        for key in ("state_dir", "monitor", "log_format"):
            if getattr(old, key) != getattr(new, key):
                log.warning("a change of %s takes effect only at the next start", key)
        self._plan = plan
        self._outbox.capacity = new.outbox_limit
        keys = ("mqtt", "home_assistant", "instance")
        if any(getattr(old, key) != getattr(new, key) for key in keys):
            await self._drain()
            self._publisher = self._new_publisher(new)
            self._publishing = self._start_publishing()
        self._show_cameras()
        log.info("reloaded")

    def _show_cameras(self) -> None:
        cameras = self._plan.cameras
        self.metrics.show_cameras(cameras)
        self._first_views.keep_only(cameras)
        self._ring(self._keeper.use_rules(self._plan.rules))
        self._lost_alarms = self._keeper.note_lost_defaults(self._plan)
        for problem in self._lost_alarms:
            log.warning("%s", problem)
        self._publisher.retained.show_cameras({name: self._plan.outlines(name) for name in cameras})
        self._enabled = {name: on for name, on in self._enabled.items() if name in cameras}
        self._outbox.remember("enabled", self._enabled)

    def _new_publisher(self, settings: Settings) -> Publisher:
        mqtt, assistant, outbox = settings.mqtt, settings.home_assistant, self._outbox
        instance = settings.instance or f"{socket.gethostname()}-{outbox.identity[:6]}"
        discovery = assistant.prefix if assistant.enabled else None
        retained = RetainedTopics(outbox, Topics(mqtt.prefix), instance, discovery)
        return Publisher(
            outbox, retained, mqtt.as_broker(), mqtt.payload, self._obey, self._host.dial
        )

    def _start_publishing(self) -> asyncio.Task[None]:
        task = asyncio.create_task(self._publisher.run(give_up_if_refused=self._plan.is_batch))
        task.add_done_callback(self._wake)
        return task

    async def _drain(self) -> None:
        self._publisher.close()
        left = self._requests.stop_asked_at + _DONE_WITHIN - self._clock.monotonic()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._publishing, min(left, _LONGEST_DRAIN))

    def _wake(self, _: object = None) -> None:
        self._requests.changed.set()
