"""Resident memory and time per step over a very long stream.

    python benchmarks/memory.py MODEL VIDEO [--steps N]

The video is measured once, and its observations are played in a loop through the encoder, scorer,
chart and events. `--frames` loops its pictures instead, through the feature extraction too.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, cycle
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from stream_svp import ImageFrame, Model, Parser, read_frames
from stream_svp.features.observations import Observations
from stream_svp.features.observer import Observer

REPORTS = 10


def loop_observations(model: Model, video: Path) -> Iterator[int]:
    """Yields the number of steps parsed so far."""
    observer, parser = Observer(model.features), Parser(model)
    lap = Observations.joined([b for frame in read_frames(video) for b in observer.push(frame)])
    for done in count(0, len(lap)):
        edges = (done + np.arange(len(lap) + 1)) * model.features.step_seconds
        parser.observe(replace(lap, times=np.column_stack([edges[:-1], edges[1:], edges[1:]])))
        yield done + len(lap)


def loop_frames(model: Model, video: Path) -> Iterator[int]:
    parser = Parser(model)
    for number, picture in enumerate(cycle(frame.grey(160, 120) for frame in read_frames(video))):
        parser.push(ImageFrame(number / model.features.rate, picture))
        yield int(number / model.features.rate / model.features.step_seconds)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("model", type=Model.load)
    arguments.add_argument("video", type=Path)
    arguments.add_argument("--steps", type=int, default=10_000_000)
    arguments.add_argument("--frames", action="store_true")
    options = arguments.parse_args()
    progress = (loop_frames if options.frames else loop_observations)(options.model, options.video)

    print(f"{'steps':>12} {'resident MB':>12} {'us a step':>10}")
    done = next(progress)
    with threadpool_limits(1):
        for report in range(1, REPORTS + 1):
            before, began = done, time.process_time()
            done = next(n for n in progress if n >= options.steps * report / REPORTS)
            each = (time.process_time() - began) / (done - before)
            resident = psutil.Process().memory_info().rss
            print(f"{done:>12,} {resident / 1e6:>12.1f} {each * 1e6:>10.1f}", flush=True)


if __name__ == "__main__":
    main()
