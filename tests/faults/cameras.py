"""Cameras that give rows of sensor readings, and workers that run the real `Camera` on them."""

import asyncio
from collections import Counter, deque
from concurrent.futures import Future
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from stream_svp import Model
from stream_svp.daemon.camera import Camera
from stream_svp.daemon.channel import Assignment, Finished, Report
from stream_svp.frames import VectorFrame
from stream_svp.sources.live import Pause

from .timeline import Process, sleep

RATE = 5.0
"""Frames a second."""

_SAMPLES = Path(__file__).parents[2] / "tests/formats/model-1"
_BUSY = np.load(_SAMPLES / "unseen.npy")  # three jobs, two with an `alarm` on a second track
_QUIET = _BUSY[:45]
_BURST = 0.6  # seconds of frames that come together


@cache
def slowed_model():
    """A model of two tracks, slowed down so that a simulated second costs little."""
    model = Model.load(_SAMPLES / "two-tracks.svp")
    return replace(model, features=replace(model.features, rate=RATE), max_lag=8.0)


class Scene:
    """What one camera shows."""

    def __init__(self, first_row):
        self.troubles = Counter()
        """How many faults keep it `down`, `silent`, `blank` or `quiet`."""
        self._first_row = first_row

    def row(self, now):
        rows = _QUIET if self.troubles["quiet"] else _BUSY
        row = rows[(self._first_row + round(now * RATE)) % len(rows)]
        return row * np.nan if self.troubles["blank"] else row


class Feed:
    """In the place of `LiveCamera`, with the same pauses."""

    def __init__(self, site, source, _rate, options, _watcher):
        self.tally = Counter()
        self._site = site
        self._source = source
        self._scene = site.scenes[source.location.split("/")[3]]
        self._options = options
        self._check_connection()

    def close(self):
        pass

    def __iter__(self):
        clock, since = self._options.clock, self._options.since
        stepped, moment = clock.stepped, self._site.monotonic()
        heard_at = moment
        while True:
            sleep(_BURST)
            self._check_connection()
            clock.check()
            if clock.stepped != stepped:
                stepped = clock.stepped
                yield Pause.CLOCK_SET
            now = self._site.monotonic()
            if self._scene.troubles["silent"]:
                moment = now
                yield Pause.NO_FRAMES if now - heard_at > 5 else Pause.WAITING
                continue
            heard_at = now
            if now - moment > 3:
                moment = now
                yield Pause.OVERLOAD
            while moment + 1 / RATE <= now:
                moment += 1 / RATE
                if since is None or moment >= since:
                    clock.slew(1 / RATE)
                    self._site.frames += 1
                    row = self._scene.row(self._site.timeline.now - (now - moment))
                    yield VectorFrame(moment + clock.epoch, row, live=True)

    def _check_connection(self):
        if self._scene.troubles["down"]:
            raise self._source.failure("Connection refused")


class Worker:
    """In the place of `WorkerProcess`."""

    pid = 0
    is_runnable = False

    def __init__(self, site):
        self.process = None
        self._site = site
        self._life = site.life
        self._stop, self._requests = Future(), SimpleQueue()
        self._messages = deque()
        self._has_news = asyncio.Event()
        self._has_ended = False

    @classmethod
    async def start(cls, site):
        await asyncio.sleep(0.05)
        worker = cls(site)
        site.life.workers.append(worker)
        return worker

    def send(self, message):
        if isinstance(message, Assignment):
            site = self._site
            self.process = Process(site.timeline, lambda: self._work(message), computer=site)
        elif isinstance(message, str):
            self._stop.set_result(message)
            self.process.wake()
        else:
            self._requests.put(message)

    async def receive(self):
        while not (self._messages or self._has_ended or self._life.is_dead):
            self._has_news.clear()
            await self._has_news.wait()
        if self._life.is_dead or not self._messages:
            return None
        message = self._messages.popleft()
        if isinstance(message, Report):
            for event in message.events:
                self._life.note_decided(asdict(event))
        return message

    def kill(self):
        if self.process:
            self.process.kill()
        if not self._has_ended:
            self._has_ended = True
            self._has_news.set()
            self._life.wake()

    async def close(self):
        self.kill()
        self._life.workers.remove(self)
        await asyncio.sleep(0.01)
        return "Killed"

    def _work(self, assignment):
        if not self._has_ended:
            site, opener = self._site, partial(Feed, self._site)
            Camera(assignment, self._report, self._stop, self._requests, None, site, opener).run()
            self._report(Finished(None))
            self.kill()

    def _report(self, message):
        if not self._has_ended:
            self._messages.append(message)
            self._has_news.set()
            self._life.wake()
