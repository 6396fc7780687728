"""The waiting events, in order: first the database's, then those that are only in memory."""

from collections import deque
from collections.abc import Collection, Iterator
from itertools import count, islice
from typing import Any

from stream_svp.clock import Clock
from stream_svp.delivery.camera_state import CameraState
from stream_svp.delivery.database import Contents, DamageError, Database, Waiting

BATCH = 200

# Events that come close together share one note of when they came.
_FINEST = 1.0  # seconds
_COARSENESS = 0.01  # of the longest wait


class Queue:
    def __init__(self, database: Database, contents: Contents, clock: Clock) -> None:
        self._clock = clock
        self.cameras = {name: state.copy() for name, state in contents.cameras.items()}
        """As they are now, counting the events that are only in memory."""
        self.unstored: deque[Waiting] = deque()
        self.contents = contents
        """As the database has them."""
        self._ids = count(database.last_id() + 1)
        self._came_at = {
            name: deque([(self._clock.monotonic(), s.seq)]) for name, s in self.cameras.items()
        }
        """By camera: times, each with the last `seq` that came then. Older ones count from now."""
        self.use(database)

    def use(self, database: Database) -> None:
        """One that holds no event which has left."""
        self.database, self.stored = database, database.count()
        self._to_delete: dict[int, tuple[str, int]] = {}
        """The camera and `seq` of each row whose event has left, by id."""
        self._starts: dict[str, int] = {}
        """For each camera, an id below which the database has none of its waiting events."""

    def __iter__(self) -> Iterator[Waiting]:
        yield from (row for row in self.database.events() if row.id not in self._to_delete)
        yield from self.unstored

    def camera(self, name: str) -> CameraState:
        if name not in self.cameras:
            floor = self.contents.seq_floor
            self.cameras[name] = CameraState(name, seq=floor, removed=floor)
            self.contents.cameras[name] = self.cameras[name].copy()
        return self.cameras[name]

    def append(self, event: dict[str, Any]) -> int:
        """Returns the `seq` that it is given."""
        state = self.camera(event["camera"])
        self.unstored.append(Waiting(next(self._ids), state.number(event)))
        times, now = self._times_of(state), self._clock.monotonic()
        if times and now - times[-1][0] < max(_FINEST, _COARSENESS * (now - times[0][0])):
            now = times.pop()[0]
        times.append((now, state.seq))
        return state.seq

    def oldest(self, except_cameras: Collection[str] = (), limit: int = BATCH) -> list[Waiting]:
        """Only those on the disk. The backlog of a camera that is left out is read just once."""
        if not self.stored:
            return []
        wanted = [camera for camera in self.cameras if camera not in except_cameras]
        end = self.database.last_id() + 1
        start = min((self._starts.get(camera, 0) for camera in wanted), default=end)
        rows = self.database.events(except_cameras, start, limit + len(self._to_delete))
        batch = [row for row in rows if row.id not in self._to_delete][:limit]
        if not except_cameras and len(batch) < min(limit, self.stored):
            raise DamageError("events are missing")  # a garbled page can hide rows, with no error
        for camera in wanted:
            self._starts[camera] = max(self._starts.get(camera, 0), batch[0].id if batch else end)
        return batch

    def remove(self, waiting: Waiting) -> bool:
        """False if it has left already."""
        state = self.camera(waiting.event["camera"])
        if waiting.event["seq"] <= state.removed:
            return False
        state.removed = waiting.event["seq"]
        self._to_delete[waiting.id] = state.camera, state.removed
        self.stored -= 1
        return True

    @property
    def longest_wait(self) -> float:
        now = self._clock.monotonic()
        waiting = filter(None, map(self._times_of, self.cameras.values()))
        return now - min((times[0][0] for times in waiting), default=now)

    def save(self, cameras: set[str], facts: dict[str, Any], sync: bool) -> None:
        """With the changes to these. In batches, so that a little room lets a little through."""
        while self._to_delete:  # first and alone, since it makes room on a full disk
            rows = dict(islice(self._to_delete.items(), BATCH))
            states = {name: self.contents.cameras[name].copy() for name, _ in rows.values()}
            for name, seq in rows.values():
                states[name].removed = seq
                states[name].dropped_alarms = list(self.cameras[name].dropped_alarms)
            self.database.write(Contents(states), remove=rows, sync=False)
            self.contents.cameras |= states
            for row in rows:
                del self._to_delete[row]
        while True:
            batch = [*islice(self.unstored, BATCH)]
            states = self.states_to_store(cameras, batch)
            self.database.write(Contents(states, facts), batch, sync=sync or bool(batch))
            self.contents.cameras |= states
            self.contents.facts |= facts
            for name in [name for name in facts if facts[name] is None]:
                del self.contents.facts[name]
            self.stored += len(batch)
            for _ in batch:
                self.unstored.popleft()
            if not self.unstored:
                return

    def states_to_store(
        self, cameras: Collection[str], events: list[Waiting]
    ) -> dict[str, CameraState]:
        """To go with these events. None may count one that a crash could still lose."""
        states = {name: self.contents.cameras[name].copy() for name in cameras}
        for _, event in events:
            states[event["camera"]].follow(event)
        for name, state in states.items():
            now = self.cameras[name]
            if state.seq == now.seq:
                states[name] = now.copy()
            else:
                state.removed, state.dropped_alarms = now.removed, list(now.dropped_alarms)
        return states

    def _times_of(self, state: CameraState) -> deque[tuple[float, int]]:
        times = self._came_at.setdefault(state.camera, deque())
        while times and times[0][1] <= state.removed:
            times.popleft()
        return times
