"""Hours of upright visits, under drifting daylight and moving patches of sun.

    SVP_DATA=FOLDER python benchmarks/sunlight.py [--rounds 45] [--seed 0]

Each round plays ordinary/room-one-by-one-person-detection.mp4, in which six people visit a room in
turn. Nobody goes down, so it exits with 1 if there is any alarm or fall.
"""

import argparse
import os
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from stream_svp import ImageFrame, Model, read_frames
from stream_svp.alarms.limits import Area
from stream_svp.alarms.rules import fallen_rule
from stream_svp.pipeline import Pipeline

VIDEO = Path(os.environ.get("SVP_DATA", "data"), "ordinary/room-one-by-one-person-detection.mp4")
WIDTH, HEIGHT, FPS, VISITS = 640, 360, 5, 6
DOWN = ("fall", "lying", "on_floor", "in_bed")


class Daylight:
    """The light drifts. Three windows' patches creep along, and clouds dim them in seconds."""

    def __init__(self, random):
        self._phases = random.uniform(0, 2 * np.pi, (4, 4))
        self._sizes = random.uniform((50, 20), (130, 55), (3, 2))

    def gain(self, time):
        def wave(row, column, period):
            return np.sin(2 * np.pi * time / period + self._phases[row, column])

        sun = np.zeros((HEIGHT // 4, WIDTH // 4), np.float32)
        for patch, (wide, high) in enumerate(self._sizes):
            x = WIDTH * (0.5 + 0.45 * wave(patch, 0, 900 + 200 * patch))
            y = HEIGHT * (0.72 + 0.2 * wave(patch, 1, 1300 + 300 * patch))
            slant = np.array([[-1, -1], [0.6, -1], [1, 1], [-0.6, 1]]) * (wide, high) + (x, y)
            cv2.fillConvexPoly(sun, np.int32(slant * 4), 1, shift=4)
        clear = np.clip(0.5 + 4 * (wave(3, 0, 97) + wave(3, 1, 61)), 0, 1)
        day = 0.75 + 0.25 * wave(3, 2, 1700)
        return cv2.resize(day * (1 + 0.7 * clear * cv2.blur(sun, (2, 2))), (WIDTH, HEIGHT))


def frames(rounds, seed):
    pictures = []
    for frame in read_frames(VIDEO):
        if frame.time >= len(pictures) / FPS:
            pictures.append(frame.rgb(WIDTH, HEIGHT))
    light = Daylight(np.random.default_rng(seed))
    for number in range(rounds * len(pictures)):
        gain = cv2.merge([light.gain(number / FPS).astype(np.float32)] * 3)
        lit = cv2.multiply(pictures[number % len(pictures)], gain, dtype=cv2.CV_8U)
        yield ImageFrame(number / FPS, lit)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=45)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", default="people")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    model = Model.load(options.model)
    pipeline, counts = Pipeline({"room": model}, {"room": [fallen_rule(model, Area())]}), Counter()
    for frame in frames(options.rounds, options.seed):
        for event in pipeline.push(frame):
            if event.type == "alarm" or (event.type == "started" and event.label in DOWN):
                name = getattr(event, "label", "alarm")
                counts[name] += 1
                print(
                    f"{event.decided_at:.0f} s: {name}, actor {event.actor}, {event.box}",
                    flush=True,
                )
    totals = ", ".join(f"{counts[name]} {name}" for name in ("alarm", *DOWN))
    print(f"{VISITS * options.rounds} visits in {frame.time / 60:.0f} minutes: {totals}")
    raise SystemExit(bool(counts["alarm"] or counts["fall"]))


if __name__ == "__main__":
    main()
