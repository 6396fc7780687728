"""Count the bytes that the outbox sends to the disk, for events that come one at a time.

python benchmarks/outbox.py [--events 3000] [--dir DIR]

DIR must be on a real disk: Linux counts nothing for a tmpfs.
"""

import argparse
import os
import tempfile
from contextlib import closing
from pathlib import Path

import msgpack
import psutil

from stream_svp import Segment
from stream_svp.delivery.outbox import Outbox

EVENT = Segment(
    camera="door",
    seq=0,
    decided_at=1_790_000_002.0,
    live=True,
    track=0,
    label="fall",
    step="1",
    start=1_790_000_000.0,
    end=1_790_000_001.0,
    distribution={f"standup/{unit}": 1 / 15 for unit in range(15)},
)


def drain(outbox):
    while batch := outbox.oldest():
        for waiting in batch:
            outbox.acknowledge(waiting)
        outbox.commit()


def flush(folder):
    """As Linux does by itself, 30 s after a write."""
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())


CASES = {
    "The broker takes each event at once": lambda outbox, _: drain(outbox),
    "The same, with over 30 s between events": lambda outbox, at: (drain(outbox), flush(at)),
    "The broker is away, and takes them all at the end": lambda *_: None,
}


def bytes_for_an_event(parent, count, after_event):
    with tempfile.TemporaryDirectory(dir=parent) as name, closing(Outbox(Path(name))) as outbox:
        before = psutil.Process().io_counters().write_bytes  # from /proc/PID/io
        for _ in range(count):
            outbox.add([EVENT])
            after_event(outbox, Path(name))
        drain(outbox)
        return (psutil.Process().io_counters().write_bytes - before) / count


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--events", type=int, default=3000)
    arguments.add_argument("--dir", type=Path, default=Path.cwd())
    options = arguments.parse_args()
    print(f"Each event is {len(msgpack.packb(EVENT.to_dict()))} bytes.")
    for case, after_event in CASES.items():
        written = bytes_for_an_event(options.dir, options.events, after_event)
        print(f"{case}: {written / 1000:.1f} kB an event")


if __name__ == "__main__":
    main()
