"""Time `stream-svp history` over a month, in a history that holds 90 days of 60 cameras.

python benchmarks/history.py [--alarms 5] [--actions 500]

Those are for each camera and day. The times are of the whole command, at the best of three.
The target is 1 s.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from stream_svp.clock import SYSTEM
from stream_svp.delivery.history import FILE, History, Row
from stream_svp.delivery.recovery import Losses

CAMERAS, DAYS, DAY = 60, 90, 86400
QUESTIONS = {
    "A month's alarms": ["--from", "30d"],
    "The same as CSV": ["--from", "30d", "--format", "csv"],
    "All of one camera's day": ["--from", "1d", "--camera", "room-7", "--all"],
    "All of one camera's month": ["--from", "30d", "--camera", "room-7", "--all"],
}


def rows(kind, name, midnight, each):
    for number in range(CAMERAS * each):
        start = midnight + number * DAY / (CAMERAS * each)
        key = f"{round(start * 1000):016x}"
        yield Row(kind, f"room-{number % CAMERAS}", name, start, start + 9.6, 9.6, key)


def fill(folder, options):
    with closing(History(folder, Losses(), SYSTEM)) as history:
        for day in range(-DAYS, 0):
            midnight = time.time() + day * DAY
            answer = {"rings": 1, "outcome": "ended", "told": ("nurse",), "answered_by": "Ann"}
            history.write_alarms(
                [
                    row._replace(rang_at=row.start, answered_at=row.end, **answer)
                    for row in rows("alarm", "fallen", midnight, options.alarms)
                ]
            )
            history.add(list(rows("gap", "camera_lost", midnight, 10)))
            actions = list(rows("action", "walk", midnight, options.actions))
            for first in range(0, len(actions), 10_000):
                history.add(actions[first : first + 10_000])


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--alarms", type=int, default=5)
    arguments.add_argument("--actions", type=int, default=500)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        fill(Path(folder), options)
        print(f"The file has {Path(folder, FILE).stat().st_size / 1e6:.0f} MB")
        for question, words in QUESTIONS.items():
            command = [sys.executable, "-m", "stream_svp", "history", "--state-dir", folder, *words]
            times, cpu_times = [], []
            for _ in range(3):
                began, used = time.perf_counter(), sum(os.times()[2:4])
                lines = subprocess.check_output(command).count(b"\n")
                times.append(time.perf_counter() - began)
                cpu_times.append(sum(os.times()[2:4]) - used)
            print(
                f"{question}: {lines - 1} rows in {min(times):.2f} s, {min(cpu_times):.2f} s of CPU"
            )


if __name__ == "__main__":
    main()
