"""Measure every speed figure, and print them beside their targets.

    python benchmarks/speed [PART...] [--dir DIR] [--model MODEL]

It needs SVP_DATA, Mosquitto and MediaMTX, and 45 minutes with nothing else running. The peers are
installed into environments of their own under DIR, where the clips and the model are kept too.
"""

import os

# As the program does, and before NumPy loads.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[variable] = "1"

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
sys.path.append(str(Path(__file__).parents[1]))

import live
import parsing
import programs
import rooms
import searching
import vectors
import waiting
from bench import Bench

PARTS = {
    "training": programs.training,
    "decoding": parsing.against_decoding,
    "scenes": rooms.ordinary_scenes,
    "stages": parsing.stages,
    "dvr-scan": parsing.against_dvr_scan,
    "scoring": searching.against_scalar_loops,
    "peers": searching.against_peers,
    "grammar": searching.growth,
    "length": parsing.stream_length,
    "start-up": programs.start_up,
    "first-run": waiting.first_run,
    "commands": waiting.commands,
    "check": waiting.checking,
    "labels": waiting.labelling,
    "api": waiting.api,
    "board": waiting.board,
    "files": programs.parallel_files,
    "cameras": live.scene_cameras,
    "people": live.people_cameras,
    "overload": live.overload,
    "hours": programs.training_hours,
    "vectors": vectors.instructions,
}


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    arguments.add_argument("--dir", type=Path, default=Path("speed-bench"))
    arguments.add_argument("--model", type=Path, help="By default, one trained on the room.")
    options = arguments.parse_args()
    bench = Bench(options.dir.absolute(), options.model)
    print("| Measure | Result | Target |\n|---|---|---|")
    for part in options.parts or PARTS:
        for row in PARTS[part](bench):
            print(f"| {' | '.join([*row, ''][:3])} |", flush=True)


if __name__ == "__main__":
    main()
