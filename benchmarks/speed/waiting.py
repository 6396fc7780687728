"""What a user waits for, in CPU time: each command, the API and the board, small and large."""

import asyncio
import json
import random
import tempfile
import time
from pathlib import Path

import tomli_w
from prometheus_client import generate_latest

from bench import child_cpu_seconds, cpu_seconds
from board_picture import board_of
from homes import DOWN, Home, in_a_home
from stream_svp.files import write_rows
from stream_svp.web import reports
from support import FORMAT_1, PROGRAM

CAMERAS = (60, 600)
DEFAULTS = {
    "model": "people",
    "source": "rtsp://camera.invalid/",
    "time_zone": "Europe/Berlin",
    "alarms": {"left_bed": {"after": "in_bed", "without": "in_bed", "for": "20m"}},
}


def command(*arguments, rounds=2):
    """The least, since the first round may have caches to fill."""
    return min(child_cpu_seconds([*PROGRAM, *arguments]) for _ in range(rounds))


def rooms(count):
    """No two beds are alike, as in a real home."""
    beds = {f"room{n}": [0.1, 0.1, 0.4 + n / 10_000, 0.5] for n in range(count)}
    return {name: {"zones": {"bed": bed}} for name, bed in beds.items()}


def labels_file(path, count, seed):
    """Of one video. Files of different seeds differ a little in their times."""
    chance, rows = random.Random(seed), [("video", "start", "end", "label", "confidence")]
    for number in range(count):
        start = 5 * number + chance.uniform(0, 1.5)
        end, label = start + chance.uniform(1, 3), ("walk", "fall")[number % 2]
        rows.append(("a.mp4", round(start, 2), round(end, 2), label, round(chance.random(), 3)))
    with path.open("w") as file:
        write_rows(file, rows)
    return path


def first_run(bench):
    runs = {"parse": ["-m", "stream_svp", "parse", "people", bench.ten_seconds()]}
    runs["run"] = ["-m", "stream_svp.warmup"]
    for name, arguments in runs.items():
        with tempfile.TemporaryDirectory() as empty:
            seconds = child_cpu_seconds(["env", f"NUMBA_CACHE_DIR={empty}", PROGRAM[0], *arguments])
        yield f"The first {name}, which compiles", f"{seconds:.1f} s"


def commands(bench):
    clip, scene_model = bench.ten_seconds(), FORMAT_1 / "scene.svp"
    yield (
        "parse of 10 s with people",
        f"{command('parse', 'people', clip, rounds=4):.2f} s",
        "2.5 s",
    )
    small = (["--help"], ["schema"], ["inspect", "people"], ["probe", clip], ["fetch"])
    for arguments in (*small, ["parse", scene_model, clip]):
        shown = " ".join(Path(word).name for word in arguments)
        yield shown, f"{command(*arguments):.2f} s"


def checking(bench):
    config, seconds = bench.folder / "svp.toml", {}
    for count in (1, *CAMERAS):
        config.write_text(tomli_w.dumps({"defaults": DEFAULTS, "cameras": rooms(count)}))
        seconds[count] = command("run", config, "--check")
        yield f"run --check of {count} camera{'s' * (count > 1)}", f"{seconds[count]:.2f} s"
    each = (seconds[count] - seconds[1]) / (count - 1)
    yield "run --check, for each camera", f"{1000 * each:.1f} ms", "2.4 ms"


def labelling(bench):
    for count in (500, 50_000):
        truth, found = (labels_file(bench.folder / f"{n}.csv", count, n) for n in range(2))
        for name, *files in (["score", truth, found], ["labels", truth], ["summary", truth]):
            target = "3.1 s" if (name, count) == ("score", 50_000) else ""
            yield f"{name} of {count:,} labels", f"{command(name, *files):.2f} s", target


def api(_bench):
    """The real service, with someone on the floor in a tenth of its rooms. HTTP is left out."""
    rows = []

    @in_a_home
    async def measure(home, count):
        home.values |= {"defaults": DEFAULTS, "cameras": rooms(count)}
        await home.start()
        await home.pass_(65, **dict.fromkeys([*rooms(count // 10)], DOWN))
        daemon = home.daemon
        answers = {
            "/api/state": lambda: json.dumps(reports.state(daemon)),
            "/api/settings": lambda: json.dumps(reports.running(daemon)),
            "/health": lambda: json.dumps(daemon.health()),
            "/metrics": lambda: generate_latest(daemon.metrics.registry),
        }
        for path, answer in answers.items():
            seconds = min(cpu_seconds(answer) for _ in range(3))
            rows.append((f"{path} of {count} cameras", f"{1000 * seconds:.1f} ms"))
        began = time.process_time()
        await home.pass_(5)
        share = (time.process_time() - began) / 5
        rows.append((f"The main process with {count} cameras", f"{share:.1%} of a core"))

    for count in CAMERAS:
        with tempfile.TemporaryDirectory() as folder:
            measure(Home(Path(folder)), count=count)
    return rows


def board(_bench):
    async def measure(count):
        async with board_of(count) as page:
            await page.wait_for_selector(".tile")
            session = await page.context.new_cdp_session(page)
            await session.send("Performance.enable", {"timeDomain": "threadTicks"})
            await asyncio.sleep(10)
            metrics = (await session.send("Performance.getMetrics"))["metrics"]
            return next(one["value"] for one in metrics if one["name"] == "TaskDuration") / 10

    for count in CAMERAS:
        yield f"The board's page with {count} rooms", f"{asyncio.run(measure(count)):.1%} of a core"
