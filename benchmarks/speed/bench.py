"""The clips, the model and the peers that the measurements share, made when first asked for."""

import os
import resource
import statistics
import subprocess
import sys
import time
import zlib
from fractions import Fraction
from functools import cached_property
from itertools import islice
from pathlib import Path

import av
import numpy as np

from stream_svp import Model
from support import cli

AS_A_CAMERA = {"preset": "veryfast", "bf": "0", "g": "50"}
AT_CONSTANT_RATE = AS_A_CAMERA | {
    "x264-params": "bitrate=600:vbv-maxrate=600:vbv-bufsize=600:nal-hrd=cbr"
}


class Bench:
    def __init__(self, folder, model_path):
        folder.mkdir(exist_ok=True)
        os.environ["SVP_CACHE"] = str(folder / "cache")
        self.folder = folder
        self.data = Path(os.environ["SVP_DATA"])
        self._model_path = model_path

    @cached_property
    def model_path(self):
        path = self._model_path or self.folder / "room.svp"
        if not path.exists():
            cli("train", self.data / "room/labels.csv", "-o", path)
        return path.absolute()

    @cached_property
    def model(self):
        return Model.load(self.model_path)

    def busy(self, width=640, height=360, **options):
        """The traffic camera, with x264's defaults unless others are given."""
        return self._clip("busy", self._traffic(), width, height, options)

    def still(self, **options):
        """Its first picture for two minutes, with fresh noise of 3 grey levels in each frame."""

        def frames():
            picture = next(self._traffic()).reformat(640, 360).to_ndarray()
            random, noisy = np.random.default_rng(0), picture.copy()
            grain = random.normal(0, 3, 8 * 360 * 640).round().astype(np.int16)
            for start in random.integers(7 * 360 * 640, size=3000):
                noise = grain[start : start + 360 * 640].reshape(360, 640)
                noisy[:360] = (picture[:360] + noise).clip(0, 255)
                yield av.VideoFrame.from_ndarray(noisy, "yuv420p")

        return self._clip("still", frames(), 640, 360, options)

    def someone_moving(self):
        """The clips of homes, one after another."""
        return self._clip("moving", self._homes(), 640, 360, AS_A_CAMERA)

    def ten_seconds(self):
        return self._clip("short", islice(self._homes(), 250), 640, 360, AS_A_CAMERA)

    def environment(self, name, *installs):
        """The `bin` folder of a virtual environment, after these `pip install` commands."""
        folder = self.folder / name
        if not (folder / "ready").exists():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            for packages in installs:
                subprocess.run([folder / "bin/pip", "install", "-q", *packages.split()], check=True)
            (folder / "ready").touch()
        return folder / "bin"

    def _homes(self):
        for video in sorted((self.data / "homes").glob("s1*.mp4")):
            with av.open(video) as source:
                yield from source.decode(video=0)

    def _traffic(self):
        with av.open(self.data / "cameras/traffic_camera.mp4") as source:
            yield from source.decode(video=0)

    def _clip(self, name, frames, width, height, options):
        path = self.folder / f"{name}-{height}-{zlib.crc32(repr(options).encode()):08x}.mp4"
        if not path.exists():
            with av.open(path, "w") as copy:
                stream = copy.add_stream("libx264", 25, options, width=width, height=height)
                for number, frame in enumerate(frames):
                    scaled = frame.reformat(width, height)
                    scaled.pts, scaled.time_base, scaled.pict_type = number, Fraction(1, 25), 0
                    copy.mux(stream.encode(scaled))
                copy.mux(stream.encode())
        return path


def cpu_seconds(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def side_by_side(*works, rounds=5):
    """The median CPU time of each, taking turns, after a round that compiles and fills caches."""
    times = [[cpu_seconds(work) for work in works] for _ in range(rounds + 1)]
    return [statistics.median(of_work) for of_work in zip(*times[1:], strict=True)]


def child_cpu_seconds(command):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return used() - before
