"""Virtual time, which jumps to the next thing that is due, and processes that sleep in it."""

import heapq
import itertools
from functools import partial

from greenlet import GreenletExit, getcurrent, greenlet


class Timeline:
    def __init__(self):
        self.now = 0.0
        self.scheduler = getcurrent()
        self._due = []
        self._order = itertools.count()

    def at(self, moment, action):
        heapq.heappush(self._due, (max(moment, self.now), next(self._order), action))

    def run(self, body):
        """Until `body` returns. An exception in any process comes out of here."""
        main = Process(self, body)
        while not main.dead:
            self.now, _, action = heapq.heappop(self._due)
            action()


class Process(greenlet):
    """Plain blocking code, which gives way to the others only in `sleep`."""

    def __init__(self, timeline, body, computer=None):
        """It does not run before its own `frozen_until`, nor before its computer's."""
        super().__init__(body, timeline.scheduler)
        self.frozen_until = 0.0
        self.is_killed = False
        self._timeline = timeline
        self._computer = computer or self
        self._turn = 0
        self.wake()

    def wake(self, after=0.0):
        self._timeline.at(self._timeline.now + after, partial(self._resume, self._turn))

    def kill(self):
        self.is_killed = True
        self.wake()

    def _resume(self, turn):
        if turn != self._turn or self.dead:  # something else woke it first
            return
        thaw = max(self.frozen_until, self._computer.frozen_until)
        if thaw > self._timeline.now and not self.is_killed:
            self._timeline.at(thaw, partial(self._resume, turn))
        else:
            self._turn += 1
            self.switch()


def sleep(seconds):
    """Or less, if the present process is woken."""
    process = getcurrent()
    process.wake(after=seconds)
    process.parent.switch()
    if process.is_killed:
        raise GreenletExit
