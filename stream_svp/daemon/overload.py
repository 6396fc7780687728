"""Choose which cameras rest when the computer cannot keep up with them all.

Left to share the processor evenly, every camera would skip ahead every few seconds, and none would
see a whole action. So some stop decoding altogether, and take turns. Empty ones go first.
"""

import math
import time
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from stream_svp.sources.live import LiveCamera

# Seconds.
_CHECK_EVERY = 3.0  # a worker takes about this long to catch up, and to say so
_LOOKING_TAKES = 8.0  # for a keyframe to come, and for someone in view to be found
_HEAD_START = 60.0
_DOUBLING_TAKES = 200.0

_SAFE_SHARE = 0.8  # of what the workers got when they were last starved
_LEAST_COST = 0.01  # of a core

_WORKERS_TO_ONE_DAEMON = 3  # on each core
_WEIGHT_OF_A_NICE_LEVEL = 1.25  # in Linux's scheduler

Shed = Literal["frames", "all"]
_SHEDDING: dict[Shed, str] = {"frames": "leave out frames", "all": "are blind until their turn"}

# Seconds.
_WINDOW = 2.0
_OCCUPIED_FOR = 30.0  # someone who is lost for a moment is still there

_WHOLE_CORE = 0.8


class Load(NamedTuple):
    """How a live camera's worker is doing."""

    is_occupied: bool = False
    is_dozing: bool = False
    is_behind: bool = False
    is_starved: bool = False
    """Behind although it has not had a core to itself, so that resting others would help it."""
    share: float = 0.0
    """Of one core, lately."""


class Triage:
    """Like TCP, it backs off quickly, keeps under the limit that it met, and slowly probes it."""

    def __init__(self, cores: int) -> None:
        self._cores = cores
        self.resting: dict[str, float] = {}
        """Since when. A camera that had someone in view counts as having rested longer."""
        self._woken_at: dict[str, float] = {}
        self._checked_at, self._starved_at = -math.inf, math.nan
        self._capacity = float(cores)

    def update(self, loads: Mapping[str, Load], now: float) -> None:
        if now - self._checked_at < _CHECK_EVERY:
            return
        was_starved, self._checked_at = self._starved_at == self._checked_at, now
        self.resting = {name: since for name, since in self.resting.items() if name in loads}
        self._woken_at = {name: self._woken_at.get(name, now - _LOOKING_TAKES) for name in loads}
        awake = [name for name in loads if name not in self.resting and not loads[name].is_dozing]
        awake.sort(key=self._woken_at.__getitem__)
        has_looked = [name for name in awake if now - self._woken_at[name] >= _LOOKING_TAKES]
        empty = [name for name in has_looked if not loads[name].is_occupied]
        used = sum(load.share for load in loads.values())
        starved, spare = sum(loads[name].is_starved for name in awake), len(awake) - self._cores
        if starved and spare > 0:
            self._starved_at, self._capacity = now, used
            if was_starved or self.resting:  # a moment's load passes by itself
                all_occupied = all(loads[name].is_occupied for name in awake)
                count = min(math.ceil(max(starved, len(empty)) / 4), spare)
                self._rest((has_looked if all_occupied else empty)[:count], loads, now)
        elif self.resting:
            probing = ((now - self._starved_at) / _DOUBLING_TAKES) ** 2
            room = self._capacity * (_SAFE_SHARE + probing) - used
            cost = max(sum(loads[name].share for name in awake) / max(len(awake), 1), _LEAST_COST)
            swapped = empty[: len(self.resting)]
            self._wake(len(swapped) + max(int(room / cost), -spare, 0), now)
            if self.resting:  # or there is room for all
                self._rest(swapped, loads, now)

    def _rest(self, names: list[str], loads: Mapping[str, Load], now: float) -> None:
        self.resting |= {name: now - _HEAD_START * loads[name].is_occupied for name in names}

    def _wake(self, count: int, now: float) -> None:
        for name in sorted(self.resting, key=self.resting.__getitem__)[:count]:
            del self.resting[name]
            self._woken_at[name] = now


def shedding_problems(shed: Mapping[str, Shed]) -> Iterator[str]:
    for kind, fate in _SHEDDING.items():
        if names := [name for name in shed if shed[name] == kind]:
            yield f"this computer cannot keep up, so these cameras {fate}: {', '.join(names)}"


def niceness(cameras: int, cores: int) -> int:
    """For each worker, so that however many there are, the daemon keeps its share of a core.

    That is what it needs to deliver events, and to answer `/health`.
    """
    crowding = max(cameras / (_WORKERS_TO_ONE_DAEMON * cores), 1)
    return min(round(math.log(crowding, _WEIGHT_OF_A_NICE_LEVEL)), 19)


class LoadMeter:
    """Tells a worker that is short of the processor from one that a core would not satisfy."""

    def __init__(self) -> None:
        self._since, self._used = time.monotonic(), time.process_time()
        self._share, self._occupied_at = 0.0, -math.inf

    def read(self, camera: LiveCamera, is_occupied: bool) -> Load:
        now, used = time.monotonic(), time.process_time()
        if now - self._since > _WINDOW:
            self._share = (used - self._used) / (now - self._since)
            self._since, self._used = now, used
        if is_occupied:
            self._occupied_at = now
        is_occupied = now - self._occupied_at < _OCCUPIED_FOR
        is_behind = now - camera.behind_at < _WINDOW
        is_starved = is_behind and self._share < _WHOLE_CORE
        return Load(is_occupied, camera.is_dozing, is_behind, is_starved, self._share)
