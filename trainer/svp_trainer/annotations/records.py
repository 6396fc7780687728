"""The types that hold labels, whichever format they were read from."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from stream_svp.errors import InputError

MAX_NAME = 100
MAX_LABELS = 200
AMBIGUOUS = "ambiguous"
"""The label of stretches that are neither an action nor background."""

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True, slots=True)
class Interval:
    start: float
    end: float
    label: str
    confidence: float | None = None
    where: str = field(default="", compare=False)
    """The file and line, for messages."""
    steps: tuple["Interval", ...] = ()
    """Its named parts, if they are labelled. Their `label` is the step's name."""
    point: tuple[float, float] | None = None
    """A place on the person who does it, where several are in view."""

    def __post_init__(self) -> None:
        if not 0 <= self.start < self.end < 1e12:
            raise InputError(
                f"{self.where}: the end ({self.end:g}) must come after the start "
                f"({self.start:g}), and neither may be negative"
            )
        if not 0 < len(self.label) <= MAX_NAME or _CONTROL.search(self.label):
            raise InputError(
                f"{self.where}: a label must have 1 to {MAX_NAME} characters, and no control code"
            )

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
    ambiguous: tuple[Interval, ...] = ()
    """Neither action nor background: left out of training and of scores."""
    region: str | None = None
    where: str = field(default="", compare=False)
    folder: Path = field(default=Path(), compare=False)
    """The folder that `video` is relative to."""
    file: Path = field(default=Path(), compare=False)
    """The labels file."""
    path: Path = field(default=Path(), compare=False)
    """The video's file, once it has been found."""
    seconds: float | None = field(default=None, compare=False)
    """The video's length, if the labels file says."""


@dataclass(frozen=True, slots=True)
class Annotations:
    name: str
    """The paths that were read, for messages."""
    clips: tuple[Clip, ...]


class Row(NamedTuple):
    """One action or step, as a reader found it. A row with no interval only lists its video."""

    where: str
    video: str
    interval: Interval | None = None
    group: str | None = None
    step: str | None = None
    region: str | None = None
    seconds: float | None = None
    """The video's length, if the file says."""


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Names that differ only by letter case, Unicode form or a last full stop are one name."""
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def check_label_count(count: int) -> None:
    if not 1 <= count <= MAX_LABELS:
        raise InputError(f"training needs 1 to {MAX_LABELS} labels, and there are {count}")
