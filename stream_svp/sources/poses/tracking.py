"""What every kind of pose file is read into, from the two ways that trackers lay points out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_svp.errors import InputError
from stream_svp.frames import LARGEST_VALUE, MAX_ANIMALS, PoseLayout, is_placeholder
from stream_svp.numeric import Floats, Ints

MAX_VALUES = 2**28
"""In a file. That is 1 GiB as it is held: a day of two animals with 16 parts, at 30 a second."""
LEAST_LIKELIHOOD = 0.3
COORDINATES = {"x": 0, "y": 1, "likelihood": 2, "score": 2, "z": 3}
HAND_LABELLED = "its rows are not numbered frames; if they were labelled by hand, analyse the video"

Numbers = NDArray[Any]

_USUAL_SHARE = 0.1  # of frames; an animal that is there less often may be the tracker's mistake
_UNIQUE = "single"  # DeepLabCut's name for the owner of points that belong to no animal


class Tracking(NamedTuple):
    animals: tuple[str, ...]
    parts: tuple[str, ...]
    points: Floats
    """By frame, animal and part: x and y, or NaN."""

    def usual(self) -> int:
        """How many animals are often in view together."""
        counts = (~np.isnan(self.points[..., 0])).any(axis=2).sum(axis=1)
        if not counts.any():
            return 0
        return int(np.quantile(counts[counts > 0], 1 - _USUAL_SHARE, method="lower"))


def check_size(values: float) -> None:
    if values > MAX_VALUES:
        raise InputError(f"it has more than {MAX_VALUES:,} values; split it into shorter files")


def from_columns(columns: Sequence[Sequence[str]], frames: Numbers, table: Numbers) -> Tracking:
    """A row for each frame. A column is (scorer, part, coordinate), or has the animal second."""
    if {len(column) for column in columns} not in ({3}, {4}):
        raise InputError("its columns are not DeepLabCut's scorer, bodyparts and coords")
    names = [("", *column[1:])[-3:] for column in columns]
    owners = dict.fromkeys(animal for animal, _, _ in names)
    animals = tuple(animal for animal in owners if animal != _UNIQUE) or (_UNIQUE,)
    parts = tuple(dict.fromkeys(part for animal, part, _ in names if animal in animals))
    PoseLayout(animals, parts)
    check_size(len(table) * len(animals) * len(parts) * 3)
    values = np.full((len(table), len(animals), len(parts), 3), np.nan, np.float32)
    for number, (animal, part, coordinate) in enumerate(check_columns(names)):
        if animal in animals:
            values[:, animals.index(animal), parts.index(part), coordinate] = table[:, number]
    rows = _frame_numbers(frames)
    unique, counts = np.unique(rows, return_counts=True)
    if len(unique) < len(rows):
        raise InputError(f"frame {unique[counts.argmax()]} has more than one row")
    points = _blank(int(unique[-1]) + 1, len(animals), len(parts))
    points[rows] = _believed(values)
    return Tracking(animals, parts, points)


def check_columns(names: Sequence[Sequence[str]]) -> list[tuple[str, str, int]]:
    """Each (animal, part, coordinate), with x as 0, y as 1 and the likelihood as 2."""
    found: dict[tuple[str, str, int], None] = {}
    for animal, part, coordinate in names:
        if coordinate.lower() == "z":
            raise InputError("its points are 3D; use the 2D file of one camera, or a .npy array")
        if coordinate.lower() not in COORDINATES:
            raise InputError(f"{part} has a column {coordinate!r}, not x, y or likelihood")
        if (column := (animal, part, COORDINATES[coordinate.lower()])) in found:
            raise InputError(f"it has two columns for {f'{animal} {part}'.strip()} {coordinate}")
        found[column] = None
    for animal, part, _ in found:
        if (animal, part, 0) not in found or (animal, part, 1) not in found:
            raise InputError(f"{f'{animal} {part}'.strip()} needs both an x and a y column")
    return list(found)


def from_instances(
    parts: Sequence[str], frames: Numbers, tracks: Sequence[str], values: Numbers, length: int = 0
) -> Tracking:
    """A row for each animal in each frame: its track's name, and each part's x, y and score.

    A tracker starts a new track whenever it loses an animal. So unless the user has named the
    tracks, a frame's instances just fill the first places, the best seen first.
    """
    rows = _frame_numbers(frames)
    values = values.astype(np.float32)
    by_hand = np.asarray(~(values[..., 2] > 0).any(axis=1))
    values[by_hand, :, 2] = 1
    names = np.array(tracks, str)
    instances = _believed(values)
    length = max(length, int(rows.max()) + 1)
    seen = (~np.isnan(instances[..., 0])).sum(axis=1)
    order = np.lexsort((-np.nansum(values[..., 2], axis=1), -seen, rows))
    order = order[((seen > 0) & ~_corrected(rows, names, by_hand))[order]]
    rows, instances, names = rows[order], instances[order], names[order]

    animals = tuple(name for name in np.unique(names).tolist() if not is_placeholder(name))
    named = np.flatnonzero(np.isin(names, animals))
    # A user who names the real tracks often leaves the tracker's few mistakes as they are.
    if 0 < len(animals) <= MAX_ANIMALS and len(named) >= (1 - _USUAL_SHARE) * len(names):
        places = np.searchsorted(animals, names)
        kept = named[np.unique((rows * len(animals) + places)[named], return_index=True)[1]]
    else:
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        animals = tuple(f"track_{place}" for place in range(places.max(initial=0) + 1))
        kept = np.arange(len(rows))
    PoseLayout(animals, tuple(parts))
    points = _blank(length, len(animals), len(parts))
    points[rows[kept], places[kept]] = instances[kept]
    return Tracking(animals, tuple(parts), points)


def _corrected(frames: Ints, tracks: Numbers, by_hand: Numbers) -> Numbers:
    """SLEAP keeps a prediction beside the instance that a user made in its place."""
    names, numbers = np.unique(tracks, return_inverse=True)
    places = frames * len(names) + numbers
    return np.asarray(~by_hand & np.isin(places, places[by_hand & (tracks != "")]))


def _frame_numbers(frames: Numbers) -> Ints:
    if not len(frames):
        raise InputError("it has no frames")
    if frames.dtype.kind not in "iuf" or not ((frames >= 0) & (frames == np.floor(frames))).all():
        raise InputError(HAND_LABELLED)
    check_size(frames.max())
    return frames.astype(np.int64)


def _blank(frames: int, animals: int, parts: int) -> Floats:
    check_size(frames * animals * parts * 2)
    return np.full((frames, animals, parts, 2), np.nan, np.float32)


def _believed(values: Floats) -> Floats:
    """Trackers place a hidden part somewhere, and say so only by its likelihood."""
    doubted = values[..., 2] < LEAST_LIKELIHOOD
    doubted |= ~(np.abs(values[..., :2]) < LARGEST_VALUE).all(axis=-1)
    return np.where(doubted[..., None], np.float32(np.nan), values[..., :2])
