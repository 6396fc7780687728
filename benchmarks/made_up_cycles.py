"""A made-up work cycle with no splices: a tool that glides through waypoints, seen as vectors.

The steps share their waypoints, so one moment seldom tells which step it is. Workers differ in
pace and in where they hold the tool, and every movement wanders.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

STEPS = ("reach", "grip", "lift", "place", "push", "turn", "pull", "check", "release")
_SECONDS = (2.5, 1.5, 3.0, 4.0, 6.0, 3.5, 5.0, 2.0, 2.5)
_AXES, _PLACES = 6, 12
_IDLE = -1

_design = np.random.default_rng(0)
_places = _design.normal(size=(_PLACES, _AXES))
_WAYPOINTS = {
    step: _places[_design.choice(_PLACES, 3, replace=False)] + _design.normal(0, 0.3, (3, _AXES))
    for step in (*range(len(STEPS)), _IDLE)
}


@dataclass(frozen=True)
class Workshop:
    rate: float = 30.0
    """Rows a second."""
    slowness: float = 1.0
    """Multiplies every duration."""

    def perform(
        self, worker: int, cycles: Sequence[Sequence[int]], seed: int
    ) -> tuple[np.ndarray, list[tuple[int, float, float]]]:
        """The rows, and each step with its start and end. Half the cycles follow at once."""
        habit, random = np.random.default_rng(worker), np.random.default_rng([worker, seed])
        pace, hold = habit.lognormal(0, 0.15) * self.slowness, habit.normal(0, 0.3, _AXES)
        script = [_IDLE]
        for cycle in cycles:
            script += [*cycle, *[_IDLE] * random.integers(2)]
        targets, steps, row = [], [], 0
        for step in [*script, _IDLE]:
            seconds = 6.0 if step == _IDLE else _SECONDS[step]
            rows = max(round(seconds * pace * random.lognormal(0, 0.2) * self.rate), 1)
            waypoints = _WAYPOINTS[step] + random.normal(0, 0.3, (3, _AXES))
            targets.append(waypoints[np.arange(rows) * 3 // rows])
            if step != _IDLE:
                steps.append((step, row / self.rate, (row + rows) / self.rate))
            row += rows
        wander = random.normal(0, 0.4 * np.sqrt(self.rate * self.slowness), (row, _AXES))
        place = self._smooth(
            self._smooth(np.vstack(targets), 0.15) + self._smooth(wander, 0.5), 0.15
        )
        speed = np.gradient(place, axis=0) * self.rate * self.slowness / 3
        values = np.hstack([place + hold, speed])
        return (values + random.normal(0, 0.1, values.shape)).astype(np.float32), steps

    def write_training_set(self, folder: Path, workers: int = 6, cycles: int = 5) -> Path:
        lines = ["video,start,end,label,step"]
        for worker in range(workers):
            rows, steps = self.perform(worker, [range(len(STEPS))] * cycles, seed=0)
            np.save(folder / f"{worker}.npy", rows)
            lines += [f"{worker}.npy,{start},{end},job,{STEPS[step]}" for step, start, end in steps]
        (folder / "labels.csv").write_text("\n".join(lines))
        return folder / "labels.csv"

    def _smooth(self, values: np.ndarray, seconds: float) -> np.ndarray:
        kept = np.exp(-1 / (seconds * self.slowness * self.rate))
        return lfilter([1 - kept], [1, -kept], values, axis=0)
