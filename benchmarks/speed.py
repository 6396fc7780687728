"""CPU time of a whole parse, beside that of decoding alone.

python benchmarks/speed.py MODEL [VIDEO] [--rounds N]

With no video it uses a busy 640x360 clip, made from the traffic camera in SVP_DATA.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import av
import cv2
from threadpoolctl import threadpool_limits

from stream_svp import Model, Parser, read_frames


def make_busy_clip(path: Path) -> None:
    """The traffic camera at 640x360, with x264's default quality."""
    source = Path(os.environ["SVP_DATA"], "cameras", "traffic_camera.mp4")
    with av.open(source) as original, av.open(path, "w") as copy:
        stream = copy.add_stream("libx264", 25, {"crf": "23"}, width=640, height=360)
        for frame in original.decode(video=0):
            copy.mux(stream.encode(frame.reformat(640, 360)))
        copy.mux(stream.encode())


def decode(path: Path) -> int:
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        return sum(1 for _ in container.decode(video=0))


def parse(model: Model, path: Path) -> None:
    parser = Parser(model)
    for frame in read_frames(path):
        parser.push(frame)
    parser.finish()


def cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("model", type=Model.load)
    arguments.add_argument("video", type=Path, nargs="?")
    arguments.add_argument("--rounds", type=int, default=5)
    options = arguments.parse_args()
    model = options.model
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        clip = options.video or Path(folder, "busy.mp4")
        if not options.video:
            make_busy_clip(clip)
        frames = decode(clip)
        parse(model, clip)  # compile first
        pairs = [
            (cpu_seconds(lambda: decode(clip)), cpu_seconds(lambda: parse(model, clip)))
            for _ in range(options.rounds)
        ]
    decoding, parsing = (statistics.median(side) for side in zip(*pairs, strict=True))
    print(f"decoding alone  {1000 * decoding / frames:.2f} ms a frame")
    print(f"whole parse     {1000 * parsing / frames:.2f} ms a frame")
    print(f"ratio           {parsing / decoding:.1f}")


if __name__ == "__main__":
    main()
