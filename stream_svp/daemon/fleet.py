"""All the cameras' supervisors: which of them run, which rest, and what state each is in."""

import asyncio
from collections.abc import Callable, Mapping

from stream_svp.clock import Clock
from stream_svp.daemon.commands import Pauses
from stream_svp.daemon.overload import Shed, Triage, niceness, shedding_problems
from stream_svp.daemon.plan import CameraPlan
from stream_svp.daemon.status import Status
from stream_svp.daemon.supervisor import Supervisor
from stream_svp.parallel import cores


class Fleet:
    def __init__(
        self, pauses: Pauses, supervise: Callable[[CameraPlan, int], Supervisor], clock: Clock
    ) -> None:
        """`supervise` starts a camera, whose workers have that niceness."""
        self.running: dict[str, Supervisor] = {}
        self._pauses = pauses
        self._supervise = supervise
        self._clock = clock
        self._triage = Triage(cores())
        self._statuses: dict[str, tuple[Status, float]] = {}

    def status(self, camera: str) -> Status:
        if camera in self.running and self.running[camera].online:
            return "online"
        return "disabled" if camera in self._pauses else "offline"

    def since(self, camera: str) -> float:
        """The Unix time at which it was first found to have its present status."""
        status = self.status(camera)
        if camera not in self._statuses or self._statuses[camera][0] != status:
            self._statuses[camera] = status, self._clock.time()
        return self._statuses[camera][1]

    def has_ended(self, camera: str) -> bool:
        """Only a file does."""
        if camera in self.running and (task := self.running[camera].task).done():
            task.result()  # a fault of ours must not leave a camera unwatched in silence
            return True
        return False

    @property
    def shed(self) -> dict[str, Shed]:
        return {
            name: "all" if supervisor.is_resting else "frames"
            for name, supervisor in self.running.items()
            if supervisor.is_resting or (supervisor.load and supervisor.load.is_behind)
        }

    def problems(self, cameras: Mapping[str, CameraPlan]) -> list[str]:
        shed = self.shed
        offline = [name for name in cameras if self.status(name) == "offline" and name not in shed]
        return [
            *shedding_problems(shed),
            *(f"{name} is offline" for name in offline),
            *(problem for supervisor in self.running.values() for problem in supervisor.problems),
        ]

    async def bring_into_line(self, cameras: Mapping[str, CameraPlan], can_look: bool) -> None:
        """Those that need the networks wait until it `can_look`."""
        wanted = {
            name: plan
            for name, plan in cameras.items()
            if name not in self._pauses and (can_look or not plan.needs_networks)
        }
        reasons = {
            name: "disabled" if name in self._pauses else "reloaded"
            for name, supervisor in self.running.items()
            if supervisor.plan != wanted.get(name)
        }
        now = self._clock.monotonic()
        await asyncio.gather(*(self.running[name].stop(why, now) for name, why in reasons.items()))
        for name in reasons:
            del self.running[name]
        for name, plan in wanted.items():
            if name not in self.running:
                self.running[name] = self._supervise(plan, niceness(len(wanted), cores()))
        self._statuses = {name: (self.status(name), self.since(name)) for name in cameras}

    def share_the_processor(self) -> None:
        running = self.running.items()
        loads = {name: supervisor.load for name, supervisor in running if supervisor.load}
        self._triage.update(loads, self._clock.monotonic())
        for name, supervisor in running:
            supervisor.rest(name in self._triage.resting)

    async def stop(self, asked_at: float) -> None:
        await asyncio.gather(*(one.stop("stopped", asked_at) for one in self.running.values()))
