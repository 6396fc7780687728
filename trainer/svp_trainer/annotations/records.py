"""Labels, whatever file they came from."""

import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from stream_svp.errors import InputError

log = logging.getLogger(__name__)

MAX_NAME = 100


@dataclass(frozen=True, slots=True)
class Interval:
    start: float
    end: float
    label: str
    confidence: float | None = None
    where: str = field(default="", compare=False)
    """The file and line, for messages."""

    def __post_init__(self) -> None:
        if not 0 <= self.start < self.end:
            raise InputError(
                f"{self.where}: the end ({self.end:g}) must come after the start "
                f"({self.start:g}), and neither may be negative"
            )
        if len(self.label) > MAX_NAME or not self.label.isprintable():
            raise InputError(f"{self.where}: a label is one line of up to {MAX_NAME} characters")

    @property
    def duration(self) -> float:
        return self.end - self.start

    def overlap(self, other: "Interval") -> float:
        return max(0.0, min(self.end, other.end) - max(self.start, other.start))


@dataclass(frozen=True, slots=True)
class Clip:
    """A video and all that happens in it. The rest of it is background."""

    video: str
    intervals: tuple[Interval, ...]
    group: str | None = None
    where: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Annotations:
    path: Path
    clips: tuple[Clip, ...]


class Row(NamedTuple):
    """What a reader finds. With no interval, it only lists the video."""

    where: str
    video: str
    interval: Interval | None = None
    group: str | None = None


def name_key(name: str) -> str:
    """Names that differ only by letter case or Unicode form are one name."""
    return unicodedata.normalize("NFC", name).casefold()


def gather(path: Path, rows: Iterable[Row]) -> Annotations:
    by_video: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_video[row.video.replace("\\", "/").removeprefix("./")].append(row)
    spelling = _usual_spellings(
        row.interval.label for rows in by_video.values() for row in rows if row.interval
    )
    clips = []
    for video, own in by_video.items():
        found = (row.interval for row in own if row.interval)
        intervals = [replace(interval, label=spelling[interval.label]) for interval in found]
        intervals.sort(key=lambda interval: (interval.start, interval.end, interval.label))
        clips.append(Clip(video, tuple(intervals), _group(own), own[0].where))
    return Annotations(path, tuple(sorted(clips, key=lambda clip: clip.video)))


def _usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    usual: dict[str, str] = {}
    spelling = {}
    for label, _ in Counter(labels).most_common():
        normal = unicodedata.normalize("NFC", label)
        spelling[label] = usual.setdefault(name_key(label), normal)
        if spelling[label] != normal:
            log.warning("reading the label %r as %r", label, spelling[label])
    return spelling


def _group(rows: list[Row]) -> str | None:
    group = None
    for row in rows:
        if row.group and group and name_key(row.group) != group:
            raise InputError(
                f"{row.where}: {row.video} is in the groups {group!r} and {row.group!r}; "
                f"give each video one group"
            )
        group = name_key(row.group) if row.group else group
    return group
