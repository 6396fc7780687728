"""The subtitles that `parse --format webvtt` writes. Their video is named like the file."""

import re
from collections.abc import Iterator
from html import unescape
from pathlib import Path

from stream_svp.errors import InputError
from svp_trainer.annotations.reading import Reading
from svp_trainer.annotations.records import Interval, Row
from svp_trainer.annotations.times import TimeReader

_TIMES = re.compile(r"([\d:.]+)\s+-->\s+([\d:.]+)")
_TEXT = re.compile(r"(?:(?P<region>[^:]+): )?(?P<label>.+?) \((?P<percent>\d{1,3})%\)")


def rows(path: Path, text: str, reading: Reading) -> Iterator[Row]:
    lines = [line.strip() for line in text.splitlines()]
    cues = [
        (f"{path}, line {number}", line, _TEXT.match(unescape(caption)))
        for number, (line, caption) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1)
        if "-->" in line
    ]
    # Either every cue names a region, or a colon is part of a label.
    has_regions = all(caption and caption["region"] for _, _, caption in cues)
    seconds = TimeReader(())

    def convert(where: str, line: str, caption: re.Match[str] | None) -> Iterator[Row]:
        times = _TIMES.match(line)
        if not (times and caption):
            raise InputError(f"{where}: a cue must have two times, and text such as `fall (93%)`")
        label = caption["label"] if has_regions else caption.string[: caption.end("label")]
        start, end = (seconds(where, time) for time in times.groups())
        interval = Interval(start, end, label, int(caption["percent"]) / 100, where)
        yield Row(where, path.stem, interval, region=caption["region"] if has_regions else None)

    yield from reading.convert_all(convert, cues) if cues else [Row(str(path), path.stem)]
