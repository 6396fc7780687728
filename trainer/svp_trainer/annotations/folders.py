"""Find a video by what an annotation file calls it, which may be another computer's path."""

import os
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

from stream_svp.errors import InputError
from stream_svp.for_trainer.media import POSE_FILES, has_pose_header
from svp_trainer.annotations.records import name_key

MAX_FILES = 1_000_000
CONTAINERS = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts")
"""Kinds of video file that hold timestamps."""
MEDIA = (*CONTAINERS, ".npy")

# What DeepLabCut and SLEAP put around a video's name.
_TRACKERS_NAMING = re.compile(
    r"^.*\.\d{3}_(?=.*\.analysis$)|(DLC|DeepCut)_.*|(\.\d{6}_\d{6})?\.predictions.*|\.analysis$"
)


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def find(self, where: str, video: str) -> Path:
        """By path; else by name anywhere below, also as benchmarks give it: with no extension."""
        if os.path.isfile(self._path / video):
            return self._path / video
        given = PurePosixPath(video.replace("\\", "/"))
        name = name_key(given.name)
        found = self._by_name[name] or self._by_name[f"v_{name}"]  # ActivityNet's prefix
        found = found or self._pose_files(given)
        in_same_folder = [path for path in found if path.parent.name == given.parent.name != ""]
        if len(found := in_same_folder or found) == 1:
            return found[0]
        problem = f"there is no video {given.name} in or below {self._path.absolute()}"
        if found:
            problem = f"{video} could be {found[0]} or {found[1]}"
        raise InputError(f"{where}: {problem}; correct it, or give its folder with --videos")

    def _pose_files(self, video: PurePosixPath) -> list[Path]:
        """They stand in for a video that is not there, since labels are made on the video."""
        found = self._poses_by_video[_video_key(video.name)]
        found = [path for path in found if path.suffix.lower() != ".csv" or has_pose_header(path)]
        # A tracker can write the same points in two formats.
        return list({path.with_suffix(""): path for path in sorted(found)}.values())

    @cached_property
    def _poses_by_video(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in {path for paths in self._by_name.values() for path in paths}:
            if path.suffix.lower() in POSE_FILES and path.is_file():
                index[_video_key(_TRACKERS_NAMING.sub("", path.stem))].append(path)
        return index

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for count, path in enumerate(self._path.rglob("*.*")):
            if count == MAX_FILES:
                raise InputError(f"{self._path} holds too many files to search; narrow --videos")
            index[name_key(path.name)].append(path)
            if path.suffix.lower() in MEDIA:
                index[name_key(path.stem)].append(path)
        return index


def _video_key(name: str) -> str:
    path = PurePosixPath(name)
    return name_key(path.stem if path.suffix.lower() in CONTAINERS else name)
