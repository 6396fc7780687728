"""What the studio's calls cost in a large project, in CPU time. docs/results.md has the figures.

python benchmarks/studio.py FOLDER

The project has 1,000 clips, a video of 10 hours, and 50,000 labels, half of them in that video.
"""

import argparse
import os
import time
from itertools import product
from pathlib import Path

import av
from pydantic_core import to_json

from svp_trainer.demo.scene import Take, write_video
from svp_trainer.studio.api import Api
from svp_trainer.studio.project import Project

CLIPS, LABELS, SECONDS = 1000, 50_000, 36_000


def make_project(folder: Path) -> None:
    (folder / "clips").mkdir(parents=True)
    short = folder / "clips/0.mp4"
    write_video(short, Take(0).pictures())
    for number in range(1, CLIPS):
        os.link(short, folder / f"clips/{number}.mp4")
    # Small pictures keep the file small. The cost of opening it goes by the number of frames.
    pictures = [picture[::4, ::4] for picture in Take(0, ["fall"]).pictures()][:50]
    write_video(loop := folder / ".loop.mp4", pictures)
    with av.open(loop) as source, av.open(folder / "long.mp4", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [(bytes(p), p.is_keyframe) for p in source.demux() if p.size]
        for number in range(25 * SECONDS):
            data, is_keyframe = packets[number % len(packets)]
            packet = av.Packet(data)
            packet.pts = packet.dts = number
            packet.time_base, packet.stream = 1 / source.streams.video[0].average_rate, stream
            packet.is_keyframe = is_keyframe
            target.mux(packet)
    rows = [f"long.mp4,{1.44 * n:.2f},{1.44 * n + 1:.2f},label {n % 9}" for n in range(LABELS // 2)]
    places = product(range(CLIPS), range(LABELS // 2 // CLIPS))
    rows += [f"clips/{clip}.mp4,{n},{n + 0.5},label {n % 9}" for clip, n in places]
    (folder / "labels.csv").write_text("\n".join(["video,start,end,label", *rows]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="It is filled on the first run.")
    folder = parser.parse_args().folder
    if not (folder / "labels.csv").exists():
        make_project(folder)
    calls = Api(Project(folder)).calls

    def measure(title: str, call: str, **arguments: object) -> None:
        began = time.process_time()
        size = len(to_json(calls[call](**arguments)))
        print(f"{title:44} {time.process_time() - began:7.3f} s {size / 1000:7.0f} kB", flush=True)

    measure("List the clips, reading labels.csv", "clips")
    measure("List the clips again", "clips")
    measure("Count the labels", "names")
    for title, clip in (("a short clip", "clips/7.mp4"), ("the 10-hour video", "long.mp4")):
        measure(f"Open {title}", "clip", clip=clip)
        mark = [0.1, 0.4, "label 0", "", ""]
        for verb, change in (("Add a label to", "after"), ("Remove one from", "before")):
            measure(f"{verb} {title}", "clip/edit", clip=clip, changes=[{change: mark}])
    measure("Seek to hour 9", "clip/frames", clip="long.mp4", start=32401, end=32402, spacing=0)
    measure("Seek in a short clip", "clip/frames", clip="clips/7.mp4", start=21, end=22, spacing=0)


if __name__ == "__main__":
    main()
