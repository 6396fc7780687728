"""The real service, with no broker, on a clock that does not wait. A script plays its cameras."""

import asyncio
import shutil
from contextlib import asynccontextmanager
from datetime import datetime
from functools import cache, wraps
from typing import NamedTuple
from unittest.mock import patch

from alarm_scripts import FLOOR, TICK, Script
from stream_svp import Model
from stream_svp.clock import Clock
from stream_svp.daemon.channel import Assignment, Finished, Report
from stream_svp.daemon.control import Requests
from stream_svp.daemon.plan import Plan
from stream_svp.daemon.second_looks import SecondLooks
from stream_svp.daemon.service import Host, serve
from stream_svp.delivery import history
from stream_svp.delivery.commands import Remark
from stream_svp.exports.alarm_pictures import AlarmPicture
from stream_svp.networks import fetching
from stream_svp.settings.schema import Settings

NIGHT = datetime.fromisoformat("2027-03-02 03:00+01:00").timestamp()
DOWN, WALKING = {1: ("on_floor", FLOOR)}, {1: ("walk", FLOOR)}

_people = cache(lambda: Model.load("people"))


def url(name):
    return f"json://{name}.invalid/key"


class Received(NamedTuple):
    time: float
    title: str
    body: str
    picture: bytes | None


class _Loop(asyncio.BaseEventLoop):
    def __init__(self):
        super().__init__()
        self._selector, self._now, self._clock_resolution = self, 0.0, 1e-6

    def time(self):
        return self._now

    def select(self, timeout):
        self._now += timeout

    def run_in_executor(self, _executor, function, *arguments):
        async def work():
            return function(*arguments)

        return self.create_task(work())

    def _process_events(self, _): ...

    def _write_to_self(self): ...


def in_a_home(test):
    """Runs an `async def test(home)`."""

    @wraps(test)
    def run(home, **arguments):
        async def main():
            try:
                await test(home, **arguments)
            finally:
                await home.stop()

        with (
            patch.object(fetching, "fetch"),
            patch.object(SecondLooks, "want"),
            asyncio.Runner(loop_factory=_Loop) as runner,
        ):
            runner.run(main())

    return run


class Home(Clock):
    def __init__(self, folder):
        self.folder = folder / "state"
        self.values = {
            "defaults": {"source": "rtsp://camera.invalid/", "time_zone": "Europe/Berlin"},
            "cameras": {"bedroom": {"title": "Mum's bedroom"}},
            "notify": {"son": {"url": url("son")}},
        }
        self.started_at = NIGHT
        self.scenes = {}
        """By camera: what people do there, or None while it is blind."""
        self.events = []
        """For the next report."""
        self.failing = {}
        """By URL: a function of the message, which says whether it fails."""
        self.attempts, self.beats = [], []
        self.daemon = self._task = None
        self._received = []

    def monotonic(self):
        return asyncio.get_running_loop().time()

    def time(self):
        return self.started_at + self.monotonic()

    def plan(self):
        settings = Settings.checked(self.values | {"state_dir": str(self.folder)})
        return Plan.with_models(settings, {name: {None: _people()} for name in settings.cameras})

    async def start(self):
        @asynccontextmanager
        async def listen(_plan, service, _requests):
            self.daemon = service
            yield

        async def start_worker():
            return _Worker(self)

        self._requests = Requests(self)
        host = Host(self, None, start_worker, self._send, self._fetch, listen)
        self._task = asyncio.create_task(serve(self.plan(), self._requests, self.plan, host))
        await self.pass_(1)

    async def stop(self):
        if self._task:
            self._requests.stop()
            await self._task
            self._task = None

    async def kill(self):
        """What is on the disk now is all that the next run has."""
        copy = shutil.copytree(self.folder, self.folder.with_name(f"{self.folder.name}+"))
        received = [*self._received]
        await self.stop()
        self.folder, self._received = copy, received

    async def pass_(self, seconds, **scenes):
        self.scenes |= scenes
        await asyncio.sleep(seconds)
        assert not (self._task and self._task.done() and self._task.result())

    def acknowledge(self, by="", note="", verb="acknowledge"):
        return self.daemon.obey(Remark("bedroom", verb, "fallen", by=by, note=note))

    def inbox(self, name="son"):
        return [message for to, message in self._received if to == url(name)]

    def titles(self, name="son"):
        return [message.title.removeprefix("Mum's bedroom: ") for message in self.inbox(name)]

    def history(self, **query):
        return list(history.read(self.folder, history.Query(**query)))

    async def _send(self, to, message):
        self.attempts.append(to)
        await asyncio.sleep(0.1)
        if to in self.failing and self.failing[to](message):
            return "the service answered 503"
        self._received.append((to, Received(self.time(), *message[:2], message.picture)))
        return None

    async def _fetch(self, to):
        self.beats.append(self.monotonic())
        return "it answered 503" if to in self.failing else None


class _Worker:
    pid, is_runnable = 0, False

    def __init__(self, home):
        self._home = home
        self._moments, self._pictures = [], []
        self._script = Script(live=True, take=lambda moment: self._moments.append(moment) or [])
        self._is_stopped = False

    def send(self, message):
        if isinstance(message, Assignment):
            self._camera = message.plan.name
        elif isinstance(message, AlarmPicture):
            self._pictures.append((message, b"a picture"))
        self._is_stopped |= isinstance(message, str)

    async def receive(self):
        await asyncio.sleep(TICK)
        home, scene = self._home, self._home.scenes.get(self._camera, {})
        if self._is_stopped:
            return Finished(None)
        if scene is None:
            return Report(online=False, blind_reason="camera_lost")
        self._script.time = home.time() - TICK
        self._script.watch(TICK, scene)
        events, pictures, home.events, self._pictures = home.events, self._pictures, [], []
        sightings = [(self._camera, self._moments.pop())]
        return Report(True, events, sightings=sightings, pictures=pictures)

    async def close(self):
        return ""
