"""How the files in model-1/ were made. It runs only on 0.1.0 (commit f667485).

All footage is generated. Beside each model are the events that 0.1.0 found with it in
`unseen.mp4` or `unseen.npy`.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

from svp_trainer.demo.scene import Take, write_labels, write_video

OUT = Path(__file__).resolve().with_name("model-1")
RATE = 25
SIGNALS = ("pick", "screw", "check", "alarm")
VIEW = "[cameras.a]\nregions.low = [0, 0.2, 1, 1]\nmasks = [[0, 0.9, 1, 1]]\n"
MEAN_COLOUR = (
    '<ir_version: 8, opset_import: ["" : 17]> '
    "encoder (float[1, 3, 8, 8] image) => (float[1, 3, 8, 8] map) { map = Identity(image) }"
)
OPTIONS = {
    "scene": ["videos.csv"],
    "appearance": ["videos.csv", "--appearance", "colour.onnx"],
    "view": ["videos.csv", "--config", "view.toml"],
    "paper": ["videos.csv", "--preset", "paper"],
    "arrays": ["jobs.csv", "--rate", RATE],
    "named-steps": ["steps.csv", "--rate", RATE],
    "two-tracks": ["tracks.csv", "--rate", RATE],
    "paper-arrays": ["jobs.csv", "--rate", RATE, "--preset", "paper"],
}


def record(path, seed, jobs):
    """Each step raises its own sensor. An alarm sounds in the middle of every other job."""
    random = np.random.default_rng(seed)
    signal, rows, time = np.zeros((3000, len(SIGNALS))), [], 50
    for number in range(jobs):
        start = time
        for column, step in enumerate(SIGNALS[:3]):
            length = int(random.integers(35, 55))
            signal[time : time + length, column] = 1
            rows.append(("steps", time, time + length, "job", step))
            time += length
        rows += [(table, start, time, "job", "") for table in ("jobs", "tracks")]
        if number % 2 == 0:
            signal[start + 40 : start + 90, -1] = 1
            rows.append(("tracks", start + 40, start + 90, "alarm", ""))
        time += int(random.integers(75, 125))
    np.save(path, (signal[:time] + random.normal(0, 0.2, (time, len(SIGNALS)))).astype("f4"))
    return [(t, f"{path.name},{a / RATE},{b / RATE},{x},{y}\n") for t, a, b, x, y in rows]


def run(folder, *arguments):
    command = [sys.executable, "-m", "stream_svp", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout


def main(folder):
    takes = {f"{seed}.mp4": Take(seed, ["walk", "fall"] * 2) for seed in range(3)}
    for name, take in takes.items():
        write_video(folder / name, take.pictures())
    write_labels(folder / "videos.csv", {name: take.script.truth for name, take in takes.items()})
    write_video(OUT / "unseen.mp4", Take(100, ["walk", "fall"]).pictures())
    rows = [row for seed in range(3) for row in record(folder / f"{seed}.npy", seed, 6)]
    for table in ("jobs", "steps", "tracks"):
        lines = [line for kind, line in rows if kind == table]
        (folder / f"{table}.csv").write_text("video,start,end,label,step\n" + "".join(lines))
    record(OUT / "unseen.npy", 9, 3)
    (folder / "view.toml").write_text(VIEW)
    (folder / "colour.onnx").write_bytes(onnx.parser.parse_model(MEAN_COLOUR).SerializeToString())

    for kind, options in OPTIONS.items():
        run(folder, "train", *options, "-o", OUT / f"{kind}.svp")
        source = "unseen.npy" if "--rate" in options else "unseen.mp4"
        (OUT / f"{kind}.jsonl").write_bytes(run(OUT, "parse", f"{kind}.svp", source))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
