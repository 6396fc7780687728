"""The program as a whole: starting, training, and parsing many files."""

import csv
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from support import PROGRAM

FIRST_FRAME = """
import sys, time
from stream_svp import Model, Parser, read_frames
parser = Parser(Model.load(sys.argv[1]))
for frame, _ in zip(read_frames(sys.argv[2]), range(9)):
    parser.push(frame)
print(time.time())
"""


def watched(*arguments):
    """Wall seconds, and the peak of the memory of all its processes, mapped files included."""
    began, peak = time.monotonic(), 0
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    process = psutil.Popen([*PROGRAM, *map(str, arguments)], **quiet)
    while True:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(psutil.TimeoutExpired):
            assert process.wait(0.1) == 0
            return time.monotonic() - began, peak / 1e9


def training(bench):
    shutil.rmtree(bench.folder / "cache", ignore_errors=True)
    for name, target in (("nothing cached", "5 minutes"), ("features cached", "90 s")):
        seconds, _ = watched(
            "train", bench.data / "room/labels.csv", "-o", bench.folder / "room.svp"
        )
        yield f"train on the room, {name}", f"{seconds:.0f} s", target


def training_hours(bench):
    """The room under other names, so that its features are cached."""
    with (bench.data / "room/labels.csv").open() as file:
        header, *rows = csv.reader(file)
    for copies in (2, 20):
        folder = bench.folder / "hours"
        for copy in range(copies):
            shutil.copytree(bench.data / "room", folder / str(copy), dirs_exist_ok=True)
        with (folder / "labels.csv").open("w") as file:
            every = ([f"{copy}/{row[0]}", *row[1:]] for copy in range(copies) for row in rows)
            csv.writer(file).writerows([header, *every])
        seconds, peak = watched("train", folder / "labels.csv", "-o", folder / "model.svp")
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)
        shutil.rmtree(folder)
        result, target = f"{seconds:.0f} s, {peak:.1f} GB", "4 GB" if copies == 20 else ""
        yield f"train on {copies // 2} h, features cached", result, target


def start_up(bench):
    def median_wait(command, moment=lambda _: time.time()):
        waits = []
        for _ in range(6):
            began = time.time()
            output = subprocess.run(command, check=True, capture_output=True).stdout
            waits.append(moment(output) - began)
        return f"{statistics.median(waits[1:]):.2f} s"

    yield "--help", median_wait([*PROGRAM, "--help"]), "0.3 s"
    command = [sys.executable, "-c", FIRST_FRAME, bench.model_path, bench.busy()]
    yield "From launch until the first tick is parsed", median_wait(command, float), "2 s"


def parallel_files(bench):
    videos = sorted((bench.data / "room").glob("*.mp4"))[:6]
    together, _ = watched("parse", bench.model_path, *videos)
    cores = psutil.Process().cpu_affinity()
    psutil.Process().cpu_affinity(cores[:1])
    alone, _ = watched("parse", bench.model_path, *videos)
    psutil.Process().cpu_affinity(cores)
    yield f"parse of 6 files, on 1 core and on {len(cores)}", f"{alone:.1f} and {together:.1f} s"
