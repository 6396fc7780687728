"""For each label, a picture with a row for each example: just before, during, and just after.

Where the times are right, the action begins and ends inside the coloured frame.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from stream_svp.for_trainer.measuring import View
from stream_svp.for_trainer.media import DecodedFrame, Source, frames_of, write_text
from stream_svp.numeric import Bytes
from svp_trainer.annotations import Clip, Interval
from svp_trainer.data.dataset import Dataset, has_pictures
from svp_trainer.runner import QUIET, Runner

MAX_EXAMPLES = 40

_WIDTH, _HEIGHT, _CAPTION = 160, 120, 22
_MARGINS = (2.0, 0.7)  # seconds before and after the action at which a picture is taken
_PICTURES_INSIDE = 5
_FRAME_COLOUR = (255, 176, 0)


def draw_sheets(dataset: Dataset, folder: Path, runner: Runner = QUIET) -> Iterator[Path]:
    clips = list(filter(has_pictures, dataset.clips))
    examples = defaultdict(list)
    for number, clip in enumerate(clips):
        for interval in clip.intervals:
            examples[interval.label].append((number, interval))
    shown = defaultdict(list)
    for candidates in examples.values():
        count = min(len(candidates), MAX_EXAMPLES)
        for place in np.linspace(0, len(candidates) - 1, count).round().astype(int):
            number, interval = candidates[place]
            shown[number].append(interval)

    jobs = [
        (clips[number], dataset.view_of(clips[number]), shown[number]) for number in sorted(shown)
    ]
    rows = defaultdict(list)
    for strips in runner.map("Drawing", partial(_strips, dataset.rate), jobs):
        for label, strip in strips:
            rows[label].append(strip)
    folder.mkdir(parents=True, exist_ok=True)
    for number, label in enumerate(sorted(rows), 1):
        plain = re.sub(r"\W+", "_", label)[:60]
        path = folder / f"{number:02}-{plain}.jpg"
        path.write_bytes(cv2.imencode(".jpg", np.vstack(rows[label])[..., ::-1])[1].tobytes())
        yield path


def _strips(rate: float | None, job: tuple[Clip, View, list[Interval]]) -> list[tuple[str, Bytes]]:
    clip, view, intervals = job
    waiting = sorted(
        {time for interval in intervals for time in _picture_times(interval) if time >= 0}
    )
    pictures: dict[float, Bytes] = {}
    for frame in frames_of(Source(str(clip.path), rate)):
        assert isinstance(frame, DecodedFrame)
        while waiting and waiting[0] <= frame.time:
            pictures[waiting.pop(0)] = view.of(frame).rgb(_WIDTH, _HEIGHT)
        if not waiting:
            break
    return [(interval.label, _strip(clip, interval, pictures)) for interval in intervals]


def _picture_times(interval: Interval) -> list[float]:
    start, end = interval.start, interval.end
    inside = np.linspace(start, end, _PICTURES_INSIDE).tolist()
    return [
        *(start - margin for margin in _MARGINS),
        *inside,
        *(end + margin for margin in reversed(_MARGINS)),
    ]


def _strip(clip: Clip, interval: Interval, pictures: dict[float, Bytes]) -> Bytes:
    blank = np.full((_HEIGHT, _WIDTH, 3), 40, np.uint8)
    row = np.hstack([pictures.get(time, blank) for time in _picture_times(interval)])
    left = len(_MARGINS) * _WIDTH
    cv2.rectangle(
        row, (left, 1), (left + _PICTURES_INSIDE * _WIDTH - 1, _HEIGHT - 2), _FRAME_COLOUR, 3
    )
    strip = np.vstack([np.zeros((_CAPTION, row.shape[1], 3), np.uint8), row])
    place = interval.where.rpartition(", ")[2]
    text = f"{clip.path.name}   {interval.start:.1f} to {interval.end:.1f} s   ({place})"
    write_text(strip, text, (left, _CAPTION - 6), 14)
    return strip
