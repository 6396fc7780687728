"""How the default alarm of the ready-made model does on real footage.

    SVP_DATA=FOLDER python benchmarks/alarms.py [falls] [others]

`falls` holds the last picture of each fall in homes/, with noise, and then plays the fall backwards
as someone getting up. It does so again with a gap in the stillness, after which the people in view
must be found afresh. `others` counts the alarms where nobody stays on the floor after a fall.
"""

import os
import sys
from pathlib import Path
from statistics import median

import numpy as np

from stream_svp import ImageFrame, Model, read_frames
from stream_svp.alarms.limits import Area
from stream_svp.alarms.rules import fallen_rule
from stream_svp.pipeline import Pipeline
from svp_trainer.data.dataset import read_dataset

DATA = Path(os.environ.get("SVP_DATA", "data"))
MODEL = Model.load("people")
RULE = fallen_rule(MODEL, Area())
TICK, STILL_FOR, GAP = 0.16, 60, 100


def alarm_events(frames):
    pipeline = Pipeline({"room": MODEL}, {"room": [RULE]})
    events = [event for frame in frames for event in pipeline.push(frame)] + pipeline.close()
    return [event for event in events if event.type in ("alarm", "cleared")]


def held(picture, seconds):
    grain = np.random.default_rng(0).normal(0, 3, (11, *picture.shape)).astype(np.float32)
    stills = np.clip(picture + grain, 0, 255).astype(np.uint8)
    return [stills[number % 11] for number in range(round(seconds / TICK))]


def acted(clip):
    """The pictures, one for each tick, and the time from which they run backwards."""
    film = []
    for frame in read_frames(clip.path):
        if frame.time >= len(film) * TICK:
            film.append(frame.rgb(*frame.size))
    down = film + held(film[-1], STILL_FOR)
    return down + film[::-1] + held(film[0], 75), len(down) * TICK


def falls():
    clips = [clip for clip in read_dataset(DATA / "homes/labels.csv").clips if clip.intervals]
    results = {"no gap": [], "a gap after 15 s": []}
    for clip in clips:
        (pictures, turns_at), fell_at = acted(clip), clip.intervals[0].end
        rises_at = 2 * turns_at - STILL_FOR - fell_at
        for found, after in zip(results.values(), (np.inf, 15), strict=True):
            times = np.arange(len(pictures)) * TICK
            dates = times + GAP * (times > fell_at + after)
            events = alarm_events(map(ImageFrame, dates.tolist(), pictures))
            seen = [
                event.decided_at - GAP * (event.decided_at > fell_at + after + GAP)
                for event in events
            ]
            is_right = len(events) == 2 and seen[0] < turns_at < seen[1]
            cleared = seen[1] - rises_at if is_right and events[1].reason != "stream_end" else None
            found.append((clip.video, seen[0] - fell_at if is_right else None, cleared))
    for name, found in results.items():
        rang = [delay for _, delay, _ in found if delay is not None]
        cleared = [delay for *_, delay in found if delay is not None]
        print(
            f"{name}: {len(rang)} of {len(clips)} gave one alarm that held, {min(rang):.1f} to "
            f"{max(rang):.1f} s after the fall (median {median(rang):.1f}); "
            f"{len(cleared)} cleared, {median(cleared):.1f} s after rising began "
            f"(median; at most {max(cleared):.0f}). "
            f"No alarm: {[video for video, delay, _ in found if delay is None]}",
            flush=True,
        )


def others():
    for name in ("room", "ordinary"):
        clips = read_dataset(DATA / name / "labels.csv").clips
        found = [(clip.video, alarm_events(read_frames(clip.path))) for clip in clips]
        alarms = [(v, e.since) for v, events in found for e in events if e.type == "alarm"]
        print(f"{name}: {len(alarms)} alarms {alarms}", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["falls", "others"]:
        {"falls": falls, "others": others}[part]()
