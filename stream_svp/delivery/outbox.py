"""Events on disk, from when they are decided until the broker has acknowledged them.

- An event is published only after it has been stored and synced. Otherwise a crash could give its
  `seq` to another. While the disk refuses events, they gather in memory.
- An event is stored with its camera's state, so a crash leaves no hole in `seq`.
- An acknowledgement is written but not synced. A power cut can lose it, which only sends that
  event twice.
- An alarm that is still on is never dropped, nor is the end of one that has been delivered. If it
  must leave the front of the queue, or damage has taken it, it goes to the back, with a new `seq`.
- Whatever is read from the disk has passed a checksum.
"""

import logging
import math
import operator
import random
import sqlite3
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from copy import deepcopy
from pathlib import Path
from typing import Any

from stream_svp.clock import SYSTEM, Clock
from stream_svp.delivery import recovery
from stream_svp.delivery.camera_state import CameraState, closing_events
from stream_svp.delivery.database import Contents, DamageError, Database, Waiting
from stream_svp.delivery.queue import BATCH, Queue
from stream_svp.delivery.recovery import Losses
from stream_svp.delivery.state_dir import StateDir
from stream_svp.errors import InputError
from stream_svp.events import Event

log = logging.getLogger(__name__)

CAPACITY = 1_000_000
MAX_UNSTORED = 100_000
NEWS_FOR = 10.0
"""Seconds. An event that has waited longer is history, and must not look like the present."""

_DISK_ERRORS = (OSError, sqlite3.Error, DamageError)
_REST_AFTER_FAILURE = 10  # times as long as the attempt took: a rewrite can take seconds


class Outbox:
    """Past its capacity, the oldest events go."""

    def __init__(
        self,
        folder: Path,
        capacity: int = CAPACITY,
        soon: Callable[[Callable[[], None]], object] = operator.call,
        clock: Clock = SYSTEM,
    ) -> None:
        """`soon` may put a commit off for a moment, so that many cameras share its one sync."""
        self._soon, self._clock = soon, clock
        self.capacity = capacity
        self.problem: str | None = None
        """Why the last commit failed, if it did."""
        self.losses = Losses()
        self.on_add: Callable[[Sequence[Event]], None] = lambda events: None
        """What it notes is stored with those events."""
        self._folder = StateDir(folder)
        self._queue = Queue(*_open(self._folder, self.losses), clock)
        self._changed_cameras: set[str] = set()
        self._changed_facts: dict[str, Any] = {}
        self._news: dict[tuple[str, int], float] = {}
        self._needs_sync = self._full = self._commit_is_due = False
        self._may_lack_alarms = True
        self._rest_until = 0.0

        self.identity: str = self.recall("identity") or random.randbytes(6).hex()
        """Random, and the same for as long as the folder is kept."""
        self.remember("identity", self.identity)
        self.add([e for state in self.camera_states for e in closing_events(state)])

    @property
    def depth(self) -> int:
        return self._queue.stored + self.unstored

    @property
    def unstored(self) -> int:
        return len(self._queue.unstored)

    @property
    def longest_wait(self) -> float:
        """Seconds for which the oldest event has waited in this run. 0 if none waits."""
        return self._queue.longest_wait if self.depth else 0.0

    def camera_state(self, camera: str) -> CameraState:
        return self._queue.camera(camera)

    @property
    def camera_states(self) -> Collection[CameraState]:
        return self._queue.cameras.values()

    def recall(self, name: str) -> Any:
        """A copy of the fact that was last remembered under this name, or None."""
        return deepcopy(self._fact(name))

    def recall_all(self, prefix: str) -> list[Any]:
        names = self._queue.contents.facts | self._changed_facts
        facts = [self.recall(name) for name in names if name.startswith(prefix)]
        return [fact for fact in facts if fact is not None]

    def remember(self, name: str, value: object) -> None:
        """Keep a small fact across restarts, such as which cameras are paused. None forgets it."""
        if value != self._fact(name):
            self.note(name, value)
            self.commit()

    def note(self, name: str, value: object) -> None:
        """The next commit remembers it, in one transaction with all else that has changed."""
        if value != self._fact(name):
            self._changed_facts[name], self._needs_sync = deepcopy(value), True

    def add(self, events: Sequence[Event]) -> None:
        for event in events:
            self._news[event.camera, self._append(event.to_dict())] = self._clock.monotonic()
            if self.unstored > MAX_UNSTORED:
                self._drop(self._queue.unstored.popleft().event)
        self.on_add(events)
        self._commit_soon()

    def note_timers(self, camera: str, timers: bytes | None) -> None:
        """The next commit stores them: with an alarm that is added, or else without a sync."""
        self.camera_state(camera).timers = timers
        self._changed_cameras.add(camera)

    def note_blind(self, camera: str, reason: str) -> None:
        """The first reason stands for the whole gap."""
        state = self.camera_state(camera)
        if state.blind_reason is None:
            state.blind_reason, self._needs_sync = reason, True
            self._changed_cameras.add(camera)
            self._commit_soon()

    def note_watched(self, camera: str, until: float, live: bool) -> None:
        """For a model of people, whose events do not say how far an empty room has been watched."""
        state = self.camera_state(camera)
        state.covered, state.live = [until] * len(state.covered), live
        state.blind_reason, self._needs_sync = None, True
        self._changed_cameras.add(camera)
        self._commit_soon()

    def oldest(self, except_cameras: Collection[str] = ()) -> list[Waiting]:
        """The next few stored events, in order."""
        self._commit_if_due()
        batch: list[Waiting] = []
        self._attempt(lambda: batch.extend(self._queue.oldest(except_cameras)))
        return batch

    def acknowledge(self, waiting: Waiting) -> None:
        """The next commit records it. A crash before that only sends the event twice."""
        if self._queue.remove(waiting):
            event = waiting.event
            self._changed_cameras.add(event["camera"])
            dropped = self.camera_state(event["camera"]).dropped_alarms
            if event["type"] == "cleared" and event["id"] in dropped:
                dropped.remove(event["id"])

    def give_up(self, waiting: Waiting, why: str) -> None:
        """Take out an event that can never be published, so that those behind it can."""
        event, kept = waiting.event, self._folder.unsent
        text = f"{event['camera']}: the {event['type']} with seq {event['seq']} is not sent: {why}"
        try:
            self._folder.keep_unsent(event)
        except OSError as error:
            self.losses.report(f"{text}; it cannot be kept in {kept}: {error.strerror}", None, 1)
        else:
            self.losses.report(f"{text}; such events are kept in {kept}", kept, 1)
        self.acknowledge(waiting)

    def is_news(self, event: dict[str, Any]) -> bool:
        added = self._news.get((event["camera"], event["seq"]))
        return added is not None and self._clock.monotonic() - added < NEWS_FOR

    def commit(self) -> None:
        """Store what has changed, or keep it for the next call. Also notices a deleted file."""
        self._commit_is_due = False
        self._forget_old_news()
        if self._attempt(self._save):
            if self.problem:
                log.info("the outbox can be written again")
            self.problem = None

    def close(self) -> None:
        self._rest_until = 0.0
        self.commit()
        if self.unstored:
            log.error("%d events are lost: the outbox could not be written", self.unstored)
        self._rest_until = math.inf  # a late commit would take the closed file for a deleted one
        self._queue.database.close()
        self._folder.keep_room_of_log()
        self._folder.release()

    def _commit_soon(self) -> None:
        if not self._commit_is_due:
            self._commit_is_due = True
            self._soon(self._commit_if_due)

    def _commit_if_due(self) -> None:
        if self._commit_is_due:
            self.commit()

    def _fact(self, name: str) -> Any:
        return self._changed_facts.get(name, self._queue.contents.facts.get(name))

    def _append(self, event: dict[str, Any]) -> int:
        """Returns its `seq`."""
        self._changed_cameras.add(event["camera"])
        return self._queue.append(event)

    def _save(self) -> None:
        self._replace_lost_alarms()
        self._drop_excess()  # before as well as after, since it makes room on a full disk
        while self._changed_cameras or self._changed_facts:
            has_events = bool(self.unstored)
            self._queue.save(self._changed_cameras, self._changed_facts, self._needs_sync)
            self._changed_cameras, self._changed_facts, self._needs_sync = set(), {}, False
            if has_events:
                self._folder.note_numbered(self._queue.contents.numbered)
            self._drop_excess()
        self._folder.reserve_room()

    def _rewrite(self, is_damaged: bool) -> None:
        queue = self._queue
        contents = Contents(queue.states_to_store(queue.cameras, []), queue.contents.facts)
        queue.use(recovery.rewrite(self._folder, queue.database, contents, self.losses, is_damaged))
        self._may_lack_alarms = True

    def _despite_trouble(self, work: Callable[[], None]) -> None:
        """Do it, if need be with a new database, or with the room that was reserved."""
        if self._folder.is_disturbed:
            self._rewrite(is_damaged=False)
        try:
            self._do(work)
        except DamageError:
            self._rewrite(is_damaged=True)
            self._do(work)
        except sqlite3.OperationalError:
            if not self._folder.give_back_room():
                raise
            self._do(self._queue.database.take_room)
            self._do(work)

    def _do(self, work: Callable[[], None]) -> None:
        try:
            work()
        finally:
            self._folder.note_own_changes()

    def _attempt(self, work: Callable[[], None]) -> bool:
        began = self._clock.monotonic()
        if began < self._rest_until:
            return False
        try:
            self._despite_trouble(work)
        except _DISK_ERRORS as error:
            if not self.problem:
                log.error("cannot write to the outbox (%s); holding events in memory", error)
            self.problem = str(error)
            if (spent := self._clock.monotonic() - began) > 1:
                self._rest_until = self._clock.monotonic() + _REST_AFTER_FAILURE * spent
            return False
        return True

    def _drop_excess(self) -> None:
        while (excess := self._queue.stored - self.capacity) > 0:
            # Moving them to the back gains nothing if they are all that there is.
            few = self._queue.oldest() if self._queue.stored < BATCH else []
            if few and all(self._cannot_spare(waiting.event) for waiting in few):
                break
            if not self._full:
                log.error("the outbox is full at %d events; dropping the oldest", self.capacity)
            self._full = True
            for waiting in self._queue.oldest(limit=min(excess, 100 * BATCH)):
                self._drop(waiting.event)
                self.acknowledge(waiting)
        self._full = self._full and self._queue.stored > self.capacity / 2

    def _cannot_spare(self, event: dict[str, Any]) -> bool:
        return self.camera_state(event["camera"]).cannot_spare(event)

    def _drop(self, event: dict[str, Any]) -> None:
        if self._cannot_spare(event):
            self._append(event)
            return
        self.losses.count += 1
        if event["type"] == "alarm":
            self.camera_state(event["camera"]).dropped_alarms.append(event["id"])

    def _replace_lost_alarms(self) -> None:
        """At the start, and after damage. It reads the queue only if an alarm should be in it."""
        if not self._may_lack_alarms:
            return
        missing = {
            (state.camera, alarm["seq"]): alarm
            for state in self.camera_states
            for alarm in state.alarms.values()
            if alarm["seq"] > state.removed
        }
        for waiting in self._queue if missing else ():
            missing.pop((waiting.event["camera"], waiting.event["seq"]), None)
        self._may_lack_alarms = False
        for alarm in missing.values():
            self._append(alarm)

    def _forget_old_news(self) -> None:
        stale = self._clock.monotonic() - NEWS_FOR
        while self._news and self._news[oldest := next(iter(self._news))] < stale:
            del self._news[oldest]


def _open(folder: StateDir, losses: Losses) -> tuple[Database, Contents]:
    with ExitStack() as on_failure:
        on_failure.callback(folder.release)
        try:
            folder.claim()
            folder.sync()
            opened = recovery.open_database(folder, losses)
        except _DISK_ERRORS as error:
            is_locked = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            if is_locked or isinstance(error, BlockingIOError):
                problem = (
                    f"another daemon is using {folder.path}; give each its own state directory"
                )
            else:
                problem = f"cannot use the state directory {folder.path}: {error}"
            raise InputError(problem) from None
        on_failure.pop_all()
    return opened
