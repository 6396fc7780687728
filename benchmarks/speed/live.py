"""Many RTSP cameras at once, with their server and the broker on the same cores."""

import tempfile
import time
from pathlib import Path

import psutil

from bench import AS_A_CAMERA
from daemons import Daemon
from servers import MediaMtx, Mosquitto


def cameras(bench):
    first = None
    for count, seconds in ((1, 15), (3, 15), (32, 300)):
        result = _watch(bench, count, seconds)
        first = first or result["memory"]
        text = (
            f"{result['dropped']:.0f} of {result['frames']:,.0f} frames shed; the daemon takes "
            f"{result['cores']:.2f} cores, and all {result['machine']:.2f}; "
            f"{result['memory']:.0f} MB"
        )
        if count > 1:
            text += f", or {(result['memory'] - first) / (count - 1):.0f} for each after the first"
        target = "none shed; 30 MB" if count == 32 else ""
        yield f"{count} busy 640x360 cameras for {seconds} s", text, target
    yield "Events of one busy camera", f"{result['events'] / count / seconds:.2f} a second"


def _watch(bench, count, seconds):
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder, "broker")) as broker,
        MediaMtx(Path(folder, "server"), bench.busy(**AS_A_CAMERA)) as server,
        Daemon(Path(folder, "daemon"), broker.url, bench.model_path) as daemon,
    ):
        daemon.configure({str(number): server.url for number in range(count)})
        daemon.start().wait_for("online")
        family = daemon.family()
        before = sum(sum(member.cpu_times()[:2]) for member in family)
        psutil.cpu_percent()
        time.sleep(seconds)
        result = {
            "machine": psutil.cpu_percent() / 100 * psutil.cpu_count(),
            "cores": (sum(sum(member.cpu_times()[:2]) for member in family) - before) / seconds,
            # Proportional: a page that the workers share counts once.
            "memory": sum(member.memory_full_info().pss for member in family) / 1e6,
            "frames": daemon.metric("svp_camera_frames_total"),
            "dropped": daemon.metric("svp_camera_frames_dropped_total"),
            "events": daemon.metric("svp_camera_events_total"),
        }
        assert not daemon.metric("svp_camera_events_total", type="gap"), daemon.log()
        daemon.stop()
    return result
