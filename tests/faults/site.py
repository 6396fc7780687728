"""One computer that runs the real daemon, and gives it a simulated clock, broker and workers."""

import asyncio
import gc
import logging
import random
from collections import Counter
from concurrent.futures import Future
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import cache, partial
from unittest.mock import patch

import paho.mqtt.client as paho

from stream_svp import InputError
from stream_svp.clock import Clock
from stream_svp.daemon.control import Requests
from stream_svp.daemon.plan import Plan
from stream_svp.daemon.service import Host, serve
from stream_svp.delivery import outbox, queue, state_dir
from stream_svp.delivery.mqtt.connection import KEEPALIVE
from stream_svp.delivery.notifications import wording
from stream_svp.settings.schema import Settings

from .broker import Broker
from .cameras import Scene, Worker, slowed_model
from .checker import Checker, Violation
from .disk import Disk
from .loop import VirtualLoop
from .phones import NEIGHBOUR, SON, Phones
from .sqlite_hooks import SqliteHooks
from .timeline import Process, Timeline, sleep

CAMERAS = ("door", "yard", "shed")
RULES = {
    "job": {"when": "job", "clear_after": 1},
    "busy": {"when": "job", "clear_after": 70},
    "blind": {"without": "video", "for": 8, "clear_after": 1},
    "idle": {"without": "alarm", "for": 20},
}

# Far below the real sizes, so that a write in several batches is common.
_SMALL_LIMITS = [(state_dir, "RESERVE_BYTES", 2**14), (queue, "BATCH", 8), (outbox, "BATCH", 8)]
_EVERY_LINE = (wording, "_MAX_LINES", 10**6)  # or a long list of alarms could not be checked
_FIRST_DATE = 1_800_000_000.0
_sqlite_hooks = cache(SqliteHooks)


class Site(ExitStack, Clock):
    def __init__(self, folder, seed):
        super().__init__()
        self.chance = chance = random.Random(seed)
        random.seed(seed)  # for the jitter of `Backoff`, and the daemon's identity
        self.timeline = Timeline()
        self.checker = Checker()
        self.broker = Broker(self.timeline, chance, self.checker)
        self.disk = _sqlite_hooks().disk = Disk(folder / "state", chance)
        self.scenes = {name: Scene(chance.randrange(1000)) for name in CAMERAS}
        self.cameras = {name: {"alarms": dict(RULES)} for name in CAMERAS[:2]}
        self.mqtt = {"url": "mqtt://broker.invalid", "prefix": "svp"}
        self.phones = Phones(self)
        self.notify = {
            "son": {"url": SON, "daily": "09:00"},
            "neighbour": {"url": NEIGHBOUR, "daily": "20:00", "after": 10},
        }
        self.clock_error = self.frozen_until = 0.0
        self.troubles = Counter()
        """How many faults keep it `starved` of CPU, its disk `slow`, or its settings `mistyped`."""
        self.life = None
        self.frames = self.lives = 0
        self._booted_at = 0.0
        self._is_wanted = True
        self._model = slowed_model()
        self.callback(self.disk.close)
        paho_clock = (paho, "time_func", self.monotonic)  # it takes none as an argument
        for target, name, value in [
            paho_clock,
            _EVERY_LINE,
            *self.disk.substitutes(),
            *_SMALL_LIMITS,
        ]:
            self.enter_context(patch.object(target, name, value))
        self._manager = Process(self.timeline, self._keep_running, computer=self)

    def monotonic(self):
        return self.timeline.now - self._booted_at

    def wait(self, _future, seconds):
        sleep(max(seconds, 1e-3))

    def time(self):
        return _FIRST_DATE + self.timeline.now + self.clock_error

    def shut_down(self):
        self._is_wanted = False
        while not self._manager.dead:
            if self.life:
                self.life.stop()
            sleep(1)

    def plan(self):
        cameras = {
            name: {"source": f"rtsp://camera.invalid/{name}", **table}
            for name, table in self.cameras.items()
        }
        values = {"cameras": cameras, "mqtt": self.mqtt, "state_dir": str(self.disk.folder)}
        settings = Settings.checked(values | {"instance": "box", "notify": self.notify})
        return Plan.with_models(settings, {name: {None: self._model} for name in cameras})

    def _keep_running(self):
        """As systemd would."""
        while self._is_wanted:
            life = self.life = Life(self, self._manager)
            self.lives += 1
            life.run()
            self.life, self.disk.is_cut_off = None, False
            self.checker.note_death()
            self.phones.note_death()
            if life.lost_power:
                self.disk.cut_power()
                self._booted_at = self.timeline.now
            restart_at = self.timeline.now + self.chance.choice([0.1, 1, 10])
            while self.timeline.now < restart_at:  # the last life may have left a call to wake
                sleep(restart_at - self.timeline.now + 1e-6)

    def host(self):
        @asynccontextmanager
        async def listen(_plan, running, _requests):
            self.life.health = running.health
            yield

        def dial(client, broker):
            client._create_socket = lambda: self.broker.dial(self.life)
            client.connect(broker.host, broker.port, KEEPALIVE)
            dialled = Future()
            dialled.set_result(client.socket())
            return dialled

        return Host(self, dial, partial(Worker.start, self), self.phones.send, listen=listen)


class Life:
    """One run of the daemon."""

    def __init__(self, site, process):
        self.process = process
        self.is_dead = self.lost_power = False
        self.workers = []
        self.health = None
        self.requests = Requests(site)
        self._site = site
        self._task = None
        self._is_unwinding = self._is_paying = False
        self._paid_syncs = site.disk.syncs
        self._can_store = False

    def run(self):
        loop = VirtualLoop(self, self._site)
        loop.set_exception_handler(self._note_exception)
        self._task = loop.create_task(
            serve(self._site.plan(), self.requests, self._reload, self._site.host())
        )
        try:
            loop.run_until_complete(self._task)
            self.note_idle()
        except InputError:
            if self._site.disk.is_healthy and not self.is_dead:
                raise
        except (Exception, asyncio.CancelledError):
            if not self.is_dead:
                raise
        self.kill()
        while tasks := asyncio.all_tasks(loop):
            for task in tasks:
                task.cancel()
            with suppress(Exception):
                loop.run_until_complete(asyncio.gather(*tasks, return_exceptions=True))
        loop.close()
        self._task = None
        if not self.health:  # it died while starting, and only an exit would close its database
            gc.collect()
        logging.disable(logging.NOTSET)

    def stop(self):
        self.requests.stop()
        self.wake()

    def reload(self):
        self.requests.reload()
        self.wake()

    def kill(self, cuts_power=False):
        self.is_dead = self._site.disk.is_cut_off = True
        self.lost_power |= cuts_power
        logging.disable()
        self.wake()

    def unwind(self):
        if not self._is_unwinding:
            self._is_unwinding = True
            self._task.cancel()
        for worker in self.workers:
            worker.kill()

    def wake(self):
        if self._site.life is self and not self._is_paying:
            self.process.wake()

    def pay_for_turn(self):
        """Let the time pass that this turn of the loop took. True if any did."""
        site = self._site
        syncs, self._paid_syncs = site.disk.syncs - self._paid_syncs, site.disk.syncs
        seconds = 0.1 * syncs * bool(site.troubles["slow"])
        seconds += site.chance.expovariate(5) if site.troubles["starved"] else 0
        if seconds:
            self._is_paying = True
            sleep(seconds)
            self._is_paying = False
        return bool(seconds)

    def note_decided(self, event):
        self._site.checker.note_decided(event)
        self.note_news()

    def note_news(self):
        """It stores at once. If the disk refuses, it may not try again for a second."""
        self._can_store = self._site.disk.is_healthy

    def note_idle(self):
        if self._can_store and self._site.disk.is_healthy and not self.is_dead:
            self._site.checker.note_stored()
            self._site.phones.note_stored()
        self._can_store = False

    def _reload(self):
        if self._site.troubles["mistyped"]:
            raise InputError("there is no such key here")
        return self._site.plan()

    def _note_exception(self, _loop, context):
        def fail():
            raise Violation(f"the daemon's loop caught: {context}") from context.get("exception")

        if not self.is_dead:
            self._site.timeline.at(0, fail)
