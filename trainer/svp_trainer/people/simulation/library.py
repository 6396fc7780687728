"""Many episodes, made on all cores and kept in the cache."""

import hashlib
import json
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from stream_svp.for_trainer.measuring import Observations, PeopleFeatures
from svp_trainer.annotations import Interval
from svp_trainer.data import cache
from svp_trainer.data.examples import Example
from svp_trainer.people.simulation.episodes import episode
from svp_trainer.runner import QUIET, Runner

_BATCH = 50  # episodes in one entry of the cache
_LABELS = "labels.json"
_FINGERPRINTED = 8  # episodes


def simulated(seed: int, episodes: int, runner: Runner = QUIET) -> list[Example]:
    """The same seed gives the same examples, and more episodes only add to them."""
    code = cache.measuring_code(PeopleFeatures.__module__)
    code += b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    batches = [range(first, min(first + _BATCH, episodes)) for first in range(0, episodes, _BATCH)]
    entries = [
        cache.cache_folder() / hashlib.sha256(code + repr((seed, batch)).encode()).hexdigest()[:32]
        for batch in batches
    ]
    missing = [job for job in zip(entries, batches, strict=True) if not cache.holds(job[0])]
    runner.map("Simulating people", partial(_make, seed), missing)
    return [example for entry in entries for example in _load(entry)]


def fingerprint(seed: int) -> tuple[float, ...]:
    """A number for each of the first episodes, which sums up its descriptions and its labels.

    It changes with what the simulator, the tracker or the description does, and not with how they
    are written. Compare it with a tolerance, since processors round differently.
    """
    return tuple(math.fsum(map(_summed, episode((seed, n)))) for n in range(_FINGERPRINTED))


def _summed(example: Example) -> float:
    means = example.observations.values.mean(axis=0, dtype=np.float64)
    weights = 2 + np.cos(np.arange(len(means)))  # unequal, so that the order of the values counts
    times = sum(interval.start + 2 * interval.end for interval in example.intervals)
    return float(means @ weights) + times


def _make(seed: int, job: tuple[Path, range]) -> None:
    entry, numbers = job
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        examples = [example for number in numbers for example in episode((seed, number))]
    labels = [
        (example.video, _rows(example.intervals), _rows(example.ambiguous)) for example in examples
    ]
    with cache.storing(entry, extras={_LABELS: json.dumps(labels)}) as store:
        for example in examples:
            store(example.observations)


def _rows(intervals: Sequence[Interval]) -> list[tuple[float, float, str]]:
    return [(interval.start, interval.end, interval.label) for interval in intervals]


def _load(entry: Path) -> list[Example]:
    labels = json.loads((entry / _LABELS).read_text())
    return [
        Example(
            # Copied, since each mapped array holds a file open, and there are thousands.
            Observations.of_values(np.array(observations.times), np.array(observations.values)),
            intervals=tuple(Interval(*row) for row in intervals),
            video=video,
            ambiguous=tuple(Interval(*row) for row in ambiguous),
        )
        for observations, (video, intervals, ambiguous) in zip(
            cache.load(entry), labels, strict=True
        )
    ]
