"""Whether the default alarm of the ready-made model is on when it should be, on real footage.

    SVP_DATA=FOLDER python benchmarks/alarms.py [PART ...] [--model FILE] [--set-aside]

Each clip's last picture is held for 90 s with sensor noise. The whole is coded as a camera would
code it, and goes through `stream-svp parse` with default settings.

    clips, stills         the clips of endings.csv; and their last pictures alone
    clips-ir, stills-ir   the same in grey, infrared-like light
    cases                 floors/long-lie.mp4, floors/bedroom.mp4 and floors/disturbed/
    backwards             falls of homes/, held, and then played backwards as someone getting up
    others                ordinary/ and room/, as they are
"""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from stream_svp import read_frames
from stream_svp.parallel import local_pool

DATA = Path(os.environ.get("SVP_DATA", "data"))
FPS, KEYFRAME_EVERY, HELD_FOR, NOISE = 15, 30, 90, 2.0
LOOPED = 3
"""Groups of pictures of the held part, which are coded once and then repeated."""
DISPLAYS = {"sideways": "rotate = 90", "squeezed": 'aspect = "16:9"'}


def endings():
    with (DATA / "endings.csv").open() as file:
        return {row["video"]: row["ends"] for row in csv.DictReader(file)}


def set_aside():
    """A third of the rooms, on which no caption and no threshold was chosen."""
    videos = list(endings())
    rooms = r"adl-(2[4-9]|30|3[6-9]|40)-cam|/s[14]-"
    generated = [video for video in videos if "generated" in video]  # each has a room of its own
    return {video for video in videos if re.search(rooms, video)} | set(generated[2::3])


def infrared(picture):
    """Grey and soft, with cloth paler than by day, and darker away from the camera's own lamp."""
    grey = picture @ np.float32([0.6, 0.3, 0.1]) / 255
    y, x = np.ogrid[-1 : 1 : grey.shape[0] * 1j, -1 : 1 : grey.shape[1] * 1j]
    lit = cv2.GaussianBlur(255 * grey**0.7 * np.float32(1 - 0.3 * (x**2 + y**2)), (0, 0), 0.8)
    return cv2.cvtColor(lit.astype(np.uint8), cv2.COLOR_GRAY2RGB)


def film_of(video, part):
    pictures = []
    for frame in read_frames(DATA / video):
        size = [side // 2 * 2 for side in frame.size]
        while "stills" not in part and frame.time >= len(pictures) / FPS:
            pictures.append(frame.rgb(*size))
    pictures.append(frame.rgb(*size))
    if part == "backwards":
        pictures += pictures[-1:] * (35 * FPS) + pictures[::-1]
    return list(map(infrared, pictures)) if part.endswith("-ir") else pictures


def write_held(job):
    video, part, path = job
    pictures = film_of(video, part)
    pictures += pictures[-1:] * (-len(pictures) % KEYFRAME_EVERY + LOOPED * KEYFRAME_EVERY)
    random, (height, width) = np.random.default_rng(0), pictures[0].shape[:2]
    grain = random.normal(0, NOISE, (2 * height, width, 1)).round().astype(np.int16).repeat(3, 2)
    coding = f"keyint={KEYFRAME_EVERY}:scenecut=0:bframes=0"
    options = {"preset": "veryfast", "crf": "25", "x264-params": coding, "threads": "1"}
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", FPS, options, width=width, height=height)
        packets = []
        for picture in pictures:
            noisy = cv2.add(picture, grain[random.integers(height) :][:height], dtype=cv2.CV_8U)
            packets += stream.encode(av.VideoFrame.from_ndarray(noisy))
        packets += stream.encode()
        loop = packets[-LOOPED * KEYFRAME_EVERY :]
        for number, coded in enumerate(packets + loop * (HELD_FOR * FPS // len(loop) - 1)):
            packet = av.Packet(bytes(coded))
            packet.stream, packet.is_keyframe = stream, coded.is_keyframe
            packet.pts = packet.dts = number
            packet.time_base = Fraction(1, FPS)
            file.mux(packet)


def parsed(paths, model, keys=""):
    """The events of each file."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "svp.toml")
        config.write_text(f"[cameras.room]\n{keys}")
        command = [sys.executable, "-m", "stream_svp", "parse", model, *paths, "--config", config]
        lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    events = {str(path): [] for path in paths}
    for event in map(json.loads, lines.splitlines()):
        events[event["camera"]].append(event)
    return list(events.values())


def held(videos, part, model, keys=""):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.mp4") for number in range(len(videos))]
        with local_pool(len(videos)) as pool:
            list(pool.map(write_held, zip(videos, [part] * len(paths), paths, strict=True)))
        return dict(zip(videos, parsed(paths, model, keys), strict=True))


def story(events):
    return [
        (event.get("reason", "alarm"), round(event["decided_at"], 1))
        for event in events
        if event["type"] in ("alarm", "cleared")
    ]


def is_on_at_end(events):
    return any(what == "stream_end" for what, _ in story(events))


def ends(part, options):
    truth, aside = endings(), set_aside()
    videos = [video for video in truth if video in aside or not options.set_aside]
    is_on = {v: is_on_at_end(events) for v, events in held(videos, part, options.model).items()}
    for name, chosen in (("all", videos), ("set aside", aside)):
        down = [is_on[video] for video in chosen if truth[video] == "floor"]
        others = [is_on[video] for video in chosen if truth[video] != "floor"]
        print(
            f"{part}, {name}: on for {sum(down)} of {len(down)} on the floor, "
            f"and for {sum(others)} of {len(others)} others"
        )
    print("  wrong:", *(video for video in videos if is_on[video] != (truth[video] == "floor")))


def cases(part, options):
    paths = [DATA / "floors/long-lie.mp4", DATA / "floors/bedroom.mp4"]
    for path, events in zip(paths, parsed(paths, options.model), strict=True):
        states = [
            f"{event['label']} {event['start']:.0f}-{event['end']:.0f}"
            for event in events
            if event["type"] == "action" and event["label"] in ("on_floor", "in_bed")
        ]
        print(f"{path.name}: {story(events)}; {', '.join(states)}")
    by_keys = defaultdict(list)
    for path in sorted((DATA / "floors/disturbed").iterdir()):
        by_keys[DISPLAYS.get(path.stem, "")].append(path)
    for keys, paths in by_keys.items():
        for path, events in held(paths, part, options.model, keys).items():
            print(f"{path.name}: {story(events)}")


def backwards(part, options):
    videos = [v for v, place in endings().items() if "homes/" in v and place == "floor"]
    for video, events in held(videos, part, options.model).items():
        print(f"{video}: {story(events)}")


def others(part, options):
    for name in ("ordinary", "room"):
        paths = [path for path in sorted((DATA / name).iterdir()) if path.suffix != ".csv"]
        stories = zip(paths, map(story, parsed(paths, options.model)), strict=True)
        print(f"{name}:", {path.name: told for path, told in stories if told} or "no alarm")


if __name__ == "__main__":
    parts = dict.fromkeys(("clips", "stills", "clips-ir", "stills-ir"), ends)
    parts |= {"cases": cases, "backwards": backwards, "others": others}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--model", default="people")
    parser.add_argument("--set-aside", action="store_true", help="only the rooms that were")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](part, options)
        sys.stdout.flush()
