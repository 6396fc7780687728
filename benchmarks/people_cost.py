"""The CPU time of `people`, against that of MediaPipe's own `Pose` on every frame.

    uv venv --python 3.11 FOLDER && uv pip install --python FOLDER mediapipe==0.10.14
    SVP_DATA=DATA python benchmarks/people_cost.py FOLDER/bin/python

The two take turns, clip by clip, on homes/. Neither is charged for loading its networks. `people`
starts afresh on each clip, so it is charged for searching each first picture.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import cv2

CLIPS = sorted(Path(os.environ.get("SVP_DATA", "data"), "homes").glob("*.mp4"))
SERVE = "--serve-mediapipe"


def timed(work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def serve_mediapipe():
    """In its own environment. Answers each path with the seconds of decoding and of `Pose`."""
    import mediapipe

    def decoded(path):
        capture, pictures = cv2.VideoCapture(path, cv2.CAP_FFMPEG, (cv2.CAP_PROP_N_THREADS, 1)), []
        while (picture := capture.read()[1]) is not None:
            pictures.append(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
        return pictures

    with mediapipe.solutions.pose.Pose() as pose:
        for line in sys.stdin:
            decoding, pictures = timed(decoded, line.strip())
            working, _ = timed(list, map(pose.process, pictures))
            print(decoding, working, flush=True)


def compare(python):
    import numpy as np

    from stream_svp import Model, Parser, read_frames

    model = Model.load("people")

    def parse(frames):
        parser = Parser(model)
        return [event for frame in frames for event in parser.push(frame)] + parser.finish()

    rows, footage = [], 0.0
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([python, __file__, SERVE], text=True, **pipes) as peer:
        for clip in [CLIPS[0], *CLIPS]:  # the first turn loads the networks
            print(clip, file=peer.stdin, flush=True)
            if not (answer := peer.stdout.readline()):
                sys.exit(f"{python} could not run MediaPipe; is mediapipe==0.10.14 installed?")
            decoding, frames = timed(list, read_frames(clip))
            footage += frames[-1].time * bool(rows)
            rows.append([*map(float, answer.split()), decoding, timed(parse, frames)[0]])
    theirs, ours = (100 * np.sum(rows[1:], axis=0) / footage).reshape(2, 2)
    print(f"{len(CLIPS)} clips, {footage:.0f} s; shares of a core")
    for name, part in (("without decoding", slice(1, 2)), ("with decoding", slice(2))):
        peer_cost, cost = theirs[part].sum(), ours[part].sum()
        print(
            f"{name}: MediaPipe {peer_cost:.1f}%, people {cost:.2f}%, "
            f"{peer_cost / cost:.1f} times cheaper"
        )


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    cv2.setNumThreads(1)
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if sys.argv[1] == SERVE:
        serve_mediapipe()
    else:
        compare(sys.argv[1])
