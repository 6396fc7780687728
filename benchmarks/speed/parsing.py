"""A whole parse: against decoding, against a motion detector, by stage, and over a long stream."""

import time
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice

import av
import numpy as np
import psutil

from bench import AS_A_CAMERA, AT_CONSTANT_RATE, child_cpu_seconds, side_by_side
from stream_svp import ImageFrame, Parser, read_frames
from stream_svp.exports.running import events_of
from stream_svp.features.observations import Blind, Observations
from stream_svp.features.observer import Observer
from stream_svp.sources import Source
from support import PROGRAM


def decode(path):
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        return sum(1 for _ in container.decode(video=0))


def parse(model, path):
    """As the `parse` command does."""
    return list(events_of({None: model}, Source(str(path))))


def against_decoding(bench):
    model = bench.model
    for name, clip, target in [
        ("busy 640x360", bench.busy(**AS_A_CAMERA), 1.8),
        ("the same, by plain veryfast", bench.busy(preset="veryfast"), 1.8),
        ("the same, at CRF 30", bench.busy(preset="veryfast", crf="30"), 1.8),
        ("busy 1080p", bench.busy(1920, 1080, **AS_A_CAMERA), 1.5),
        ("empty 640x360", bench.still(**AS_A_CAMERA), 0.5),
        ("the same, at a constant bit rate", bench.still(**AT_CONSTANT_RATE), 0.5),
    ]:
        works = partial(decode, clip), partial(parse, model, clip)
        alone, whole = np.array(side_by_side(*works, rounds=3)) * 1000 / decode(clip)
        result = f"{whole / alone:.2f} times ({whole:.2f} against {alone:.2f} ms a frame)"
        yield f"Parse over decoding: {name}", result, f"{target} or less"


def stages(bench):
    """Each is timed where it runs, between decodes, since alone it would find its caches warm."""
    for name, clip in (("busy", bench.busy(**AS_A_CAMERA)), ("still", bench.still(**AS_A_CAMERA))):
        parse(bench.model, clip)  # loads the kernels
        observer, parser, spent = Observer(bench.model.features), Parser(bench.model), Counter()

        def timed(stage, work, *arguments, spent=spent):
            began = time.perf_counter()
            result = work(*arguments)
            spent[stage] += time.perf_counter() - began
            return result

        frames, count = read_frames(clip), 0
        while frame := timed("decoding", next, frames, None):
            count += 1
            scaling = _Timed(frame, partial(timed, "scaling"))
            for measured in timed("features", observer.push, scaling):
                timed("encoder, scores and DP", parser.observe, measured)
        spent["features"] -= spent["scaling"]
        text = ", ".join(f"{stage} {1e6 * seconds / count:.0f}" for stage, seconds in spent.items())
        yield f"Microseconds a frame, {name}", text


class _Timed:
    def __init__(self, frame, timed):
        self.time = frame.time
        self.grey = partial(timed, frame.grey)


def against_dvr_scan(bench):
    """Both as programs. The same run on a one-second clip is taken off, as their start-up."""
    dvr_scan = bench.environment("dvr-scan", "dvr-scan-headless") / "dvr-scan"
    clip, short = bench.busy(), bench.folder / "short.mp4"
    with av.open(clip) as source, av.open(short, "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in islice(source.demux(video=0), 25):
            packet.stream = stream
            copy.mux(packet)

    def cost(command, path):
        return np.median([child_cpu_seconds([*command, path]) for _ in range(3)])

    commands = [dvr_scan, "--scan-only", "-i"], [*PROGRAM, "parse", bench.model_path]
    whole, start = (
        np.array([cost(command, path) for command in commands]) for path in (clip, short)
    )
    theirs, ours = 1000 * (whole - start) / (decode(clip) - decode(short))
    result = f"{theirs / ours:.1f} times cheaper ({ours:.2f} against {theirs:.2f} ms a frame)"
    yield "Against dvr-scan --scan-only", result, "3 or more"
    yield "The same 23 s clip, start-up included", f"{whole[1]:.1f} against {whole[0]:.1f} s"


def stream_length(bench):
    """Whole pictures for hours, and then their observations for weeks."""
    model, process = bench.model, psutil.Process()
    video = sorted((bench.data / "room").glob("*.mp4"))[0]
    pictures = [frame.grey(160, 120) for frame in islice(read_frames(video), 0, None, 2)]
    parser, observer = Parser(model), Observer(model.features)

    def picture_lap(lap):
        for number, picture in enumerate(pictures, lap * len(pictures)):
            parser.push(ImageFrame(number / model.features.rate, picture))

    frames = (ImageFrame(n / model.features.rate, picture) for n, picture in enumerate(pictures))
    measured = [item for frame in frames for item in observer.push(frame)]
    ticks = Observations.joined([item for item in measured if not isinstance(item, Blind)])
    tick_parser = Parser(model)

    def tick_lap(lap):
        edges = (lap * len(ticks) + np.arange(len(ticks) + 1)) * model.features.tick_seconds
        tick_parser.observe(
            replace(ticks, times=np.column_stack([edges[:-1], edges[1:], edges[1:]]))
        )

    for unit, run, size, count in (
        ("picture", picture_lap, len(pictures), 8_000),
        ("tick", tick_lap, len(ticks), 100_000),
    ):
        run(0)
        laps, readings = count // size, []
        for tenth in range(10):
            began = time.process_time()
            for lap in range(laps):
                run(1 + tenth * laps + lap)
            cost = 1e6 * (time.process_time() - began) / (laps * size)
            readings.append(f"{cost:.0f} µs and {process.memory_info().rss / 1e6:.0f} MB")
        yield f"A {unit}, after {laps * size:,} and ten times as many", "; ".join(readings[::9])
