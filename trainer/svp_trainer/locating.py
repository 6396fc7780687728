"""Find the file of each video that the labels name."""

import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

from stream_svp.errors import InputError
from svp_trainer.annotations import Annotations, Clip
from svp_trainer.annotations.records import name_key

MAX_FILES = 1_000_000
_MEDIA = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".npy"}


def locate_videos(annotations: Annotations, videos: Path | None) -> list[Path]:
    if not annotations.clips:
        raise InputError(f"{annotations.path} lists no video; add a row for each action")
    beside = annotations.path if annotations.path.is_dir() else annotations.path.parent
    folder = _Folder(videos or beside)
    paths = [folder.find(clip) for clip in annotations.clips]

    # Each spelling of a video would teach that the other's actions are background.
    seen: dict[Path, Clip] = {}
    for clip, path in zip(annotations.clips, paths, strict=True):
        first = seen.setdefault(path.resolve(), clip)
        if first is not clip:
            raise InputError(
                f"{clip.where}: {clip.video} and {first.video} are both the file {path}; "
                f"write each video's path one way"
            )
    return paths


class _Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def find(self, clip: Clip) -> Path:
        """By path; else by name anywhere below, as benchmarks give it: with no extension."""
        if os.path.isfile(self._path / clip.video):
            return self._path / clip.video
        name = name_key(PurePosixPath(clip.video).name)
        found = self._by_name[name] or self._by_name[f"v_{name}"]  # ActivityNet's prefix
        if len(found) == 1:
            return found[0]
        problem = f"there is no video {self._path / clip.video}"
        if found:
            problem = f"{clip.video} could be {found[0]} or {found[1]}"
        raise InputError(f"{clip.where}: {problem}; correct it, or give its folder with --videos")

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for count, path in enumerate(self._path.rglob("*.*")):
            if count == MAX_FILES:
                raise InputError(f"{self._path} holds too many files to search; narrow --videos")
            index[name_key(path.name)].append(path)
            if path.suffix.lower() in _MEDIA:
                index[name_key(path.stem)].append(path)
        return index
