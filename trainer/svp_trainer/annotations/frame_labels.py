"""One label a frame, as GTEA, 50Salads and Breakfast have them.

groundTruth/tea.txt            a line for each frame
features/tea.npy               or videos/tea.mp4
splits/train.split1.bundle     the names of some of the files in groundTruth
mapping.txt                    `0 take`, for labels that are numbers
"""

import os
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path, PureWindowsPath

import numpy as np

from stream_svp.errors import InputError
from stream_svp.files import read_text
from stream_svp.for_trainer.measuring import check_rate
from stream_svp.numeric import Doubles
from svp_trainer.annotations.folders import MEDIA
from svp_trainer.annotations.reading import MAX_BYTES, Reading
from svp_trainer.annotations.recordings import array_shape, frame_edges, has_timestamps
from svp_trainer.annotations.records import Interval, Row, name_key

BACKGROUND = ("background", "bg", "SIL", "none")
MAPPING = "mapping.txt"
_HEADINGS = ("label", "labels", "action", "behavior", "behaviour", "class")
_SLACK = 2  # frames; features that are made from pairs of frames are one short


def files_of(path: Path) -> list[Path]:
    """The files that a data set's folder, or one of its splits, stands for. Otherwise empty."""
    if path.is_dir():
        folder = path if _is_ground_truth(path) else _ground_truth_in(path)
        return sorted(folder.glob("[!.]*.[tT][xX][tT]")) if folder else []
    if path.suffix.lower() != ".bundle":
        return []
    lines = [line.strip() for line in read_text(path, MAX_BYTES, "split").splitlines()]
    names = [PureWindowsPath(line).name for line in lines if line and not line.startswith("#")]
    folder = _ground_truth_in(path.parent) or _ground_truth_in(_above(path.parent))
    if not (folder and names):
        raise InputError(f"{path} must name files in a groundTruth folder beside or above it")
    return [folder / f"{name.removesuffix('.txt')}.txt" for name in names]


def recognises(path: Path, text: str) -> bool:
    lines = [line.strip() for line in text[:20_000].splitlines() if line.strip()]
    if path.suffix.lower() != ".txt" or set(",;|\t") & set("".join(lines)):
        return False
    return _is_ground_truth(path.parent) or any(one == other for one, other in pairwise(lines))


def rows(path: Path, text: str, reading: Reading) -> Iterator[Row]:
    labels = [" ".join(line.split()) for line in text.rstrip().splitlines()]
    has_heading = labels[0].casefold() in _HEADINGS and labels.count(labels[0]) == 1
    labels, first_line = labels[has_heading:], 1 + has_heading
    if "" in labels or not labels:
        line = first_line + [*labels, ""].index("")
        raise InputError(
            f"{path}, line {line}: the line is empty, which may or may not be a frame; "
            f"write background on it, or delete it"
        )
    if all(map(str.isdecimal, labels)):
        labels = _named(path, labels)
    recording = _find_recording(path, reading)
    edges = np.round(_label_edges(path, len(labels), recording, reading), 6).tolist()
    video = path.stem
    if recording and not reading.videos:
        video = os.path.relpath(recording, path.parent)

    yield Row(str(path), video, seconds=edges[-1])
    background = {name_key(name): name for name in reading.background or BACKGROUND}
    keys = {label: name_key(label) for label in set(labels)}
    frame = 0
    for key, run in groupby(labels, keys.__getitem__):
        where, end = f"{path}, line {first_line + frame}", frame + len(list(run))
        if key in background:
            reading.used_options.add(f"--background {background[key]}")
        else:
            yield Row(where, video, Interval(edges[frame], edges[end], labels[frame], where=where))
        frame = end


def _named(path: Path, numbers: list[str]) -> list[str]:
    """With no mapping beside them, the numbers themselves are the labels."""
    places = (path.parent / MAPPING, _above(path.parent) / MAPPING)
    mapping = next(filter(Path.is_file, places), None)
    if mapping is None:
        return numbers
    lines = (line.split() for line in read_text(mapping, MAX_BYTES, "mapping").splitlines())
    names = {words[0]: " ".join(words[1:]) for words in lines if len(words) > 1}
    if unknown := set(numbers) - names.keys():
        raise InputError(f"{path} has the label {min(unknown)}, which {mapping} does not name")
    return [names[number] for number in numbers]


def _find_recording(path: Path, reading: Reading) -> Path | None:
    is_needed = reading.needs_recordings or not (reading.frame_rate or reading.rate)
    if reading.videos:
        reading.use_videos()
        return reading.folder(reading.videos).find(str(path), path.stem) if is_needed else None
    here, above = path.parent, _above(path.parent)
    suffixes = ["", *MEDIA, *map(str.upper, MEDIA)]  # `tea.mp4.txt` already has one
    for folder in (here, above / "features", above / "videos", here / "features", here / "videos"):
        for candidate in (folder / f"{path.stem}{suffix}" for suffix in suffixes):
            if candidate.suffix.lower() in MEDIA and os.path.isfile(candidate):
                return candidate
    if reading.needs_recordings:
        return reading.folder(above if _is_ground_truth(here) else here).find(str(path), path.stem)
    return None


def _label_edges(path: Path, count: int, recording: Path | None, reading: Reading) -> Doubles:
    """When each line's frame begins, and then when the last ends."""
    is_timed = bool(recording and has_timestamps(recording))
    rate = reading.use_frame_rate() or reading.use_rate()
    if not (rate or is_timed):
        rate = reading.model_rate
    if rate:
        check_rate(rate)
        edges = np.arange(count + 1, dtype=float) / rate
        recording_rate = reading.rate or reading.model_rate
        if recording and reading.needs_recordings and (is_timed or recording_rate):
            frames = frame_edges(recording, recording_rate)
            lines_a_frame = rate * frames[-1] / max(len(frames) - 1, 1)
            _check_count(path, count, recording, len(frames) - 1, lines_a_frame, reading)
        return edges
    if not (recording and is_timed):
        cause = f"{recording} has no timestamps" if recording else "its video was not found"
        raise InputError(
            f"{path} has one label a frame, and {cause}; give the frames a second with --rate"
        )
    frames = frame_edges(recording, None)
    _check_count(path, count, recording, len(frames) - 1, 1, reading)
    beyond = frames[-1] + (frames[-1] - frames[-2]) * np.arange(1, _SLACK + 1)
    return np.concatenate([frames, beyond])[: count + 1]


def _check_count(
    path: Path, count: int, recording: Path, frames: int, lines_a_frame: float, reading: Reading
) -> None:
    expected = round(frames * lines_a_frame)
    if count == expected:
        return
    shape = array_shape(recording)
    problem = f"{path} has {count} labels, but {recording} has {frames} "
    problem += "rows" if shape else "frames"
    if expected != frames:
        problem += f", which need {expected} at the rate given"
    if abs(count - expected) <= _SLACK * max(lines_a_frame, 1):
        reading.doubt(f"{problem}; they are taken to begin together")
    elif len(shape) == 2 and abs(count - shape[1] * lines_a_frame) <= _SLACK:
        raise InputError(
            f"{problem} of {shape[1]} values, so the array is transposed; save it with a row for "
            f"each frame: np.save(path, np.load(path).T)"
        )
    else:
        raise InputError(
            f"{problem}; give one line for each, or if the labels were made at another rate, "
            f"give that rate with --label-fps"
        )


def _is_ground_truth(folder: Path) -> bool:
    return Path(os.path.abspath(folder)).name.casefold().replace("_", "") == "groundtruth"


def _ground_truth_in(folder: Path) -> Path | None:
    found = (child for child in sorted(folder.iterdir()) if _is_ground_truth(child))
    return next(filter(Path.is_dir, found), None)


def _above(folder: Path) -> Path:
    return Path(os.path.normpath(folder / ".."))
