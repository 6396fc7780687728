"""Show that dozing misses no action, and delays no alert by more than a keyframe interval.

    SVP_DATA=FOLDER python benchmarks/dozing.py [--model FILE] [--most N] [SET ...]

Each video of each set is put between two empty stretches, which show its median picture with sensor
noise. It is coded with a keyframe every 2 s, every other video at a constant bit rate, and is then
parsed with and without dozing.

An alert is *held back* for as long as the frame that raised it waited to be decoded. Its *delay* is
how much later it came than without dozing, which includes any difference between the two parses.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from contextlib import closing
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from stream_svp import Action, Model, Started, read_frames
from stream_svp.features.resampling import Resampler
from stream_svp.pipeline import Pipeline
from stream_svp.sources import Source, open_feed
from svp_trainer.data.dataset import read_dataset

FPS, KEYFRAME_INTERVAL, EMPTY_SECONDS = 12.5, 2.0, 21
_CODING = {"preset": "superfast", "bf": "0", "g": "25", "sc_threshold": "0", "threads": "1"}
_CONSTANT_RATE = {"x264-params": "bitrate=300:vbv-maxrate=300:vbv-bufsize=300:nal-hrd=cbr"}


class Report(NamedTuple):
    action: Action
    alerted_at: float
    """How much of the stream had been read when its `started` came."""
    held_back: float


def write_joined(video, path, at_constant_rate):
    first = next(iter(read_frames(video)))
    size = 320, 2 * round(160 * first.size[1] / first.size[0])
    resampler = Resampler(FPS, first)
    frames = islice(read_frames(video), 1, None)
    pictures = [sample.rgb(*size) for frame in frames for sample in resampler.push(frame)]
    room = np.median(pictures[:: len(pictures) // 15 + 1], axis=0)
    grain = np.random.default_rng(0).normal(0, 2, (7, *room.shape[:2], 1))
    noisy = (room + grain).clip(0, 255).astype(np.uint8)
    empty = [noisy[number % len(noisy)] for number in range(round(EMPTY_SECONDS * FPS))]
    options = _CODING | (_CONSTANT_RATE if at_constant_rate else {})
    with av.open(path, "w") as container:
        stream = container.add_stream(
            "libx264", Fraction(FPS), options, width=size[0], height=size[1]
        )
        for picture in chain(empty, pictures, empty):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return len(empty) / FPS


def parse(model, path, doze):
    """The actions, and the feed's tally."""
    pipeline, timed, packets = Pipeline({"camera": model}), [], Counter()
    with closing(open_feed(Source(str(path), doze=doze), watcher=pipeline)) as feed:
        incoming = feed.stream.packets()
        feed.stream.packets = lambda: (packets.update(read=1) or packet for packet in incoming)
        for frame in feed:
            timed += [(packets["read"] / FPS, event) for event in pipeline.push(frame)]
        timed += [(packets["read"] / FPS, event) for event in pipeline.finish()]
    alerts = {e.id: (time, time - e.decided_at) for time, e in timed if isinstance(e, Started)}
    actions = [event for _, event in timed if isinstance(event, Action)]
    return [Report(action, *alerts[action.id]) for action in actions], feed.tally


def compare(model, clips):
    """Counts; the delay of each labelled action that both notice; each alert's time held back."""
    counts, delays, held_back = Counter(), [], []
    for number, clip in enumerate(clips):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "joined.mp4")
            offset = write_joined(clip.path, path, at_constant_rate=number % 2)
            awake, _ = parse(model, path, doze=False)
            dozing, tally = parse(model, path, doze=True)
        counts.update(frames=tally["frames"], dozed=tally["dozed"])
        counts.update({"reported awake": len(awake), "reported dozing": len(dozing)})
        held_back += [report.held_back for report in dozing]
        for truth in clip.intervals:
            before, after = (first_alert(reports, truth, offset) for reports in (awake, dozing))
            counts["noticed awake"] += before is not None
            counts["noticed dozing"] += after is not None
            counts["missed only when dozing"] += before is not None and after is None
            if before is not None and after is not None:
                delays.append(after - before)
    counts["over an interval later"] = sum(delay > KEYFRAME_INTERVAL for delay in delays)
    counts["over an interval earlier"] = sum(delay < -KEYFRAME_INTERVAL for delay in delays)
    return counts, delays, held_back


def first_alert(reports, truth, offset):
    # The room's labels say `falling`, and the ready-made model says `fall`.
    times = [
        alerted_at
        for action, alerted_at, _ in reports
        if truth.label.startswith(action.label)
        and action.start - offset < truth.end + 1
        and action.end - offset > truth.start - 1
    ]
    return min(times, default=None)


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("sets", nargs="*", default=["falls", "homes", "room", "ordinary"])
    arguments.add_argument("--model", default="people")
    arguments.add_argument("--most", type=int, help="videos of each set")
    options, has_failed = arguments.parse_args(), False
    for name in options.sets:
        clips = read_dataset(Path(os.environ["SVP_DATA"], name, "labels.csv")).clips
        counts, delays, held_back = compare(Model.load(options.model), clips[: options.most])
        figures = ", ".join(f"{what} {count}" for what, count in counts.items())
        delay, wait = max(delays, default=0), max(held_back, default=0)
        print(f"{name}: {figures}, delay {delay:.2f} s, held back {wait:.2f} s at most", flush=True)
        has_failed |= counts["missed only when dozing"] > 0
        has_failed |= max(delay, wait) > KEYFRAME_INTERVAL
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
