"""When the faults come, and when the checker takes stock."""

import gc
import sys
from collections import Counter
from contextlib import ExitStack
from functools import partial
from statistics import median
from typing import NamedTuple

import psutil

from .checker import Violation, require
from .faults import FATAL, SURVIVABLE, Faults, troubled
from .timeline import Process, sleep

ROUND = 50
"""Faults between two audits."""
DEADLY = 0.7
"""The share of a storm in which the daemon may die. Then it lives on, so that a leak can show."""

_FILES = {"outbox.sqlite", "outbox.sqlite-wal", "outbox.count", "outbox.reserve"}
_HISTORY = {"history.sqlite", "history.sqlite-wal", "history.sqlite-shm"}
_SURELY_KEPT = 49 * 86400  # 90 days, less what a wrong clock may have added
_MOST_BYTES = 2**20
_MOST_NEW_BLOCKS = 3000


class Reading(NamedTuple):
    blocks: int
    """Of Python's memory, in the whole process."""
    resident: int
    descriptors: int
    outbox_bytes: int


class Run:
    def __init__(self, site):
        self.site = site
        self.faults = Faults(site)
        self.struck = Counter()
        self.leapt = 0.0
        """Seconds for which the computer was suspended or off."""
        self.changes = 0
        """To the disk, in the story of `die_at`."""
        self.readings = []
        self.long_life = []
        """The readings of the last daemon, which no fault kills."""
        self._under_way = 0

    def storm(self, count, seconds, deadly=DEADLY):
        """So many faults, in rounds. Each round has a few kinds, so that rare pairs meet."""
        site, chance = self.site, self.site.chance
        self._audit()
        while (done := self.struck.total()) < count:
            may_die = done < deadly * count
            kinds = chance.sample(SURVIVABLE, chance.choice([2, 4, 8, len(SURVIVABLE)]))
            kinds += chance.sample(FATAL, chance.randint(1, len(FATAL))) if may_die else []
            pace, goal = chance.choice([1, 4, 10]), min(done + ROUND, count)
            for _ in range(goal - done):
                sleep(chance.expovariate(1 / pace))
                self._under_way += 1
                Process(site.timeline, partial(self._strike, chance.choice(kinds)))
            while self._under_way:
                sleep(1)
            self._leap(seconds * self.struck.total() / count, may_die)
            self._audit()
            self.long_life += [] if may_die else self.readings[-1:]
        self._check_memory()
        site.shut_down()

    def die_at(self, change, cuts_power):
        """One fixed story, with a death at this change to the disk. It begins with no outbox."""
        site = self.site
        self.faults.set_trap("", change, cuts_power)
        del site.cameras["yard"]
        with troubled(site.broker, "down"):
            sleep(20)
            with troubled(site.disk, "failing"):
                sleep(25)
            sleep(2)
        sleep(6)
        del site.cameras["door"]["alarms"]["busy"]
        self.faults.stop()
        sleep(1)
        self.changes = site.disk.changes
        self._audit_at_rest()
        site.shut_down()

    def _strike(self, kind):
        self.site.checker.trace(f"FAULT {kind}")
        if getattr(self.faults, kind)() is not False:
            self.struck[kind] += 1
        self.site.checker.trace(f"FAULT {kind} is over")
        self._under_way -= 1

    def _leap(self, until, may_die):
        """Most of the year passes like this, since there is no time to simulate each second."""
        site = self.site
        if (seconds := until - site.timeline.now) > 0:
            if may_die and site.chance.random() < 0.5:
                self.faults.power_cut()
            site.checker.trace(f"FAULT leap of {seconds:.0f} s")
            site.frozen_until, self.leapt = until, self.leapt + seconds
            sleep(seconds)

    def _audit(self):
        """With the faults over, each alarm's cause is made true, and then all is made quiet."""
        site = self.site
        site.checker.trace("AUDIT")
        sleep(60)
        self._within(60, lambda: require(site.broker.session, "it does not connect again"))
        for camera in site.cameras:  # it may not have heard the end of a pause
            self.faults.say(camera, "enabled/set", "ON")
        self._within(200, partial(self._check_alarm, "busy", "online"))
        with self._all_cameras("down"):
            self._within(20, partial(self._check_alarm, "blind", "offline"))
        self._audit_at_rest()
        gc.collect()
        process, size = psutil.Process(), sum(self._outbox_sizes().values())
        blocks, descriptors = sys.getallocatedblocks(), process.num_fds() - site.disk.descriptors
        self.readings.append(Reading(blocks, process.memory_info().rss, descriptors, size))

    def _audit_at_rest(self):
        site = self.site
        with self._all_cameras("quiet"):
            sleep(30)
            self._within(150, self._check_at_rest)
            self._within(180, self._check_all_is_sent)
            site.phones.check_at_rest()
            site.phones.check_history(site.time() - site.clock_error - _SURELY_KEPT)
        self.site.checker.forget_steps_back(self.site.cameras)

    def _check_alarm(self, name, status):
        site = self.site
        cameras = [camera for camera, rules in self._rules().items() if name in rules]
        site.checker.check_alarm_is_on(name, cameras)
        site.checker.check_retained(
            site.broker.retained, site.mqtt["prefix"], self._rules(), status
        )

    def _check_at_rest(self):
        site = self.site
        require(site.life and site.life.health, "the daemon does not start")
        health, sizes = site.life.health(), self._outbox_sizes()
        require(not health["outbox_depth"], f"events still wait: {health}")
        slow_to_pass = ("behind the last event", "cannot be told")
        problems = [text for text in health["problems"] if not any(s in text for s in slow_to_pass)]
        require(not problems, f"/health still lists {problems}")
        site.checker.check_at_rest(self._rules(), site.time())
        site.checker.check_retained(
            site.broker.retained, site.mqtt["prefix"], self._rules(), "online"
        )
        is_flat = sizes.keys() <= _FILES and sum(sizes.values()) < _MOST_BYTES
        require(is_flat, f"the outbox grows: {sizes}")

    def _check_all_is_sent(self):
        """A service that has failed for long is tried only every 10 minutes."""
        before = self.site.phones.counts.total()
        sleep(3)
        health = self.site.life.health()
        is_quiet = self.site.phones.counts.total() == before
        is_done = not (health["messages_waiting"] or health["failing_recipients"])
        require(is_quiet and is_done, f"told for ever: {health}")

    def _outbox_sizes(self):
        return {name: size for name, size in self.site.disk.sizes().items() if name not in _HISTORY}

    def _check_memory(self):
        if quarter := len(self.long_life) // 4:
            early, late = self.long_life[:quarter], self.long_life[-quarter:]
            growth = median(r.blocks for r in late) - median(r.blocks for r in early)
            require(growth < _MOST_NEW_BLOCKS, f"memory grows, by {growth} blocks")
            opened = min(r.descriptors for r in late) - max(r.descriptors for r in early)
            require(opened <= 0, f"memory grows, by {opened} open files")

    def _rules(self):
        return {camera: [*table["alarms"]] for camera, table in self.site.cameras.items()}

    def _all_cameras(self, trouble):
        stack = ExitStack()
        for scene in self.site.scenes.values():
            stack.enter_context(troubled(scene, trouble))
        return stack

    def _within(self, seconds, check):
        for _ in range(seconds):
            try:
                return check()
            except Violation:
                sleep(1)
        return check()
