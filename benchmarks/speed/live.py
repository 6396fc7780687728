"""Many RTSP cameras at once, with their servers and the broker on the same cores."""

import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import psutil

from bench import AS_A_CAMERA, cpu_seconds
from daemons import Daemon
from parsing import decode, parse
from rooms import LOOP, SCENES, clip_of
from servers import MediaMtx, Mosquitto
from stream_svp import Model
from support import wait_until


def scene_cameras(bench):
    memories = []
    for count, seconds in ((1, 10), (32, 60)):
        clips = {"busy": (bench.busy(**AS_A_CAMERA), count)}
        with _running(bench.model_path, clips) as (daemon, _):
            text, memory = _cost(daemon, seconds)
        memories.append(memory)
        yield f"{count} busy cameras with a scene model, for {seconds} s", text
    yield "Memory of each after the first", f"{(memories[1] - memories[0]) / 31:.0f} MB", "30 MB"


def people_cameras(bench):
    clips = {
        "asleep": (clip_of(bench, SCENES["someone asleep"]._replace(seconds=LOOP)), 32),
        "empty": (bench.still(**AS_A_CAMERA), 28),
        "moving": (bench.someone_moving(), 4),
    }
    with _running("people", clips) as (daemon, _):
        text, _ = _cost(daemon, 600)
    yield "64 cameras with people, 32 sleepers and 4 who move, for 600 s", text, "none shed"


def overload(bench):
    """`people` on traffic costs the most that an empty camera can, since it never dozes."""
    clips = {"moving": (bench.someone_moving(), 4), "traffic": (bench.busy(**AS_A_CAMERA), 96)}
    model, demand = Model.load("people"), 0.0
    for clip, count in clips.values():
        parse(model, clip)
        demand += count * cpu_seconds(partial(parse, model, clip)) / (decode(clip) / 25)
    yield "Overload: what parsing them all would take", f"{demand:.1f} cores"
    with _running("people", clips) as (daemon, inbox):
        time.sleep(90)
        slowest, depths, problems, watched = 0.0, [], Counter(), Counter()
        for _ in range(120):
            asked = time.monotonic()
            health = daemon.health()
            slowest = max(slowest, time.monotonic() - asked)
            depths.append(health["outbox_depth"])
            problems.update(lost=not health["broker_connected"], named=bool(health["shed"]))
            for name, status in health["cameras"].items():
                watched[name.split("-")[0]] += status == "online"
            time.sleep(1)
        asked = time.monotonic()
        daemon.stop()
        stopping = time.monotonic() - asked
        wait_until(lambda: inbox.texts(Daemon.STATUS)[-1] == "stopped")
        crashed = sum("crashed" in event.values() for event in inbox.events())
        connections = inbox.texts(Daemon.STATUS).count("online")
    shares = (f"{kind} {watched[kind] / len(depths) / clips[kind][1]:.0%}" for kind in clips)
    yield "Overload: time for which cameras were watched", ", ".join(shares)
    yield "Overload: /health", f"within {slowest:.2f} s; {problems['named']} of 120 name cameras"
    yield "Overload: events waiting", f"{max(depths)} at most; connected {connections} times"
    yield "Overload: SIGTERM", f"ended in {stopping:.1f} s; {crashed} events say `crashed`", "none"


@contextmanager
def _running(model, clips):
    """`clips` gives each kind of camera its clip, and their number."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(Mosquitto(folder / "broker"))
        cameras = {}
        for kind, (clip, count) in clips.items():
            server = stack.enter_context(MediaMtx(folder / kind, clip))
            cameras |= {f"{kind}-{number}": server.url for number in range(count)}
        daemon = stack.enter_context(Daemon(folder / "daemon", broker.url, model))
        inbox = broker.subscribe()
        yield daemon.configure(cameras).start(), inbox


def _cost(daemon, seconds):
    """Counted from when all have started, and keep up."""
    began = time.monotonic()

    def is_steady():
        time.sleep(1)
        health = daemon.health()
        return not health["shed"] and set(health["cameras"].values()) == {"online"}

    wait_until(lambda: all(is_steady() for _ in range(8)), 600)
    start_up, family = time.monotonic() - began - 8, daemon.family()

    def readings():
        return {
            "cpu": sum(sum(member.cpu_times()[:2]) for member in family),
            "frames": daemon.metric("svp_camera_frames_total"),
            "shed": daemon.metric("svp_camera_frames_dropped_total"),
        }

    before = readings()
    psutil.cpu_percent()
    time.sleep(seconds)
    machine = psutil.cpu_percent() / 100 * psutil.cpu_count()
    more = {key: value - before[key] for key, value in readings().items()}
    # Proportional: a page that the workers share counts once.
    memory = sum(member.memory_full_info().pss for member in family) / 1e6
    daemon.stop()
    text = (
        f"steady after {start_up:.0f} s; then {more['shed']:.0f} of {more['frames']:,.0f} frames "
        f"shed; the daemon takes {more['cpu'] / seconds:.2f} cores, "
        f"and all {machine:.2f}; {memory:.0f} MB"
    )
    return text, memory
