"""Get new settings, and the networks that they need, while the cameras go on being watched."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from stream_svp import urls
from stream_svp.daemon.control import Requests
from stream_svp.daemon.plan import Plan
from stream_svp.delivery.backoff import Backoff
from stream_svp.errors import SvpError
from stream_svp.networks import fetching
from stream_svp.parallel import Detached

log = logging.getLogger(__name__)

_FETCH_AGAIN_WITHIN = 300.0  # seconds
_FETCHING = "the pose networks are being fetched; cameras with a model of people wait for them"

_Result = TypeVar("_Result")


class Loader:
    def __init__(self, plan: Plan, load: Callable[[], Plan], requests: Requests) -> None:
        self.plan = plan
        """The latest that was accepted."""
        self.networks_problem = _FETCHING if plan.needs_networks else None
        """Until the first plan's networks are here, the cameras that need them are not started."""
        self.reload_problem: str | None = None
        self._load = load
        self._requests = requests
        self._loading: asyncio.Future[Plan] | None = None
        self._askers: list[asyncio.Future[str | None]] = []

    @property
    def is_reloading(self) -> bool:
        return self._requests.reloading or self._loading is not None

    @property
    def problems(self) -> list[str]:
        problems = [f"the last reload failed: {self.reload_problem}"] if self.reload_problem else []
        if self.networks_problem and self.plan.needs_networks:
            problems.append(self.networks_problem)
        return problems

    async def fetch_networks(self) -> None:
        """At the start. It goes on trying for as long as a camera needs them."""
        backoff = Backoff(5, _FETCH_AGAIN_WITHIN)
        while self.plan.needs_networks:
            try:
                await in_thread(fetching.fetch)
                break
            except SvpError as error:
                log.error("%s", error)
                self.networks_problem = str(error)
            await asyncio.sleep(backoff.next())
        self.networks_problem = None
        self._requests.changed.set()

    async def reload_if_asked(self, use: Callable[[Plan], Awaitable[None]]) -> None:
        """Call this at every turn. It begins a reload, or gives a finished one to `use`."""
        requests = self._requests
        if self._loading and self._loading.done():
            loaded, self._loading = self._loading, None
            if error := loaded.exception():  # whatever it is, it must not stop the cameras
                log.error("not reloaded, so the old settings stay: %s", error)
                self.reload_problem = urls.scrubbed(str(error)) or type(error).__name__
            else:
                self.plan, self.reload_problem = loaded.result(), None
                await use(self.plan)
            for outcome in self._askers:
                if not outcome.done():  # its asker may have hung up
                    outcome.set_result(self.reload_problem)
        if requests.reloading and not self._loading:
            self._askers, requests.awaiting_reload = requests.awaiting_reload, []
            requests.reloading = False
            self._loading = in_thread(self._next_plan)
            self._loading.add_done_callback(lambda _: requests.changed.set())

    def close(self) -> None:
        if self._loading:
            self._loading.cancel()

    def _next_plan(self) -> Plan:
        plan = self._load()
        if plan.needs_networks and not self.networks_problem:
            fetching.fetch()
        return plan


def in_thread(work: Callable[[], _Result]) -> asyncio.Future[_Result]:
    """One that a stop does not wait for."""
    return asyncio.get_running_loop().run_in_executor(Detached(), work)
