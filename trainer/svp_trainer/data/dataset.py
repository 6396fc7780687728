"""A user's labels with their videos found, before anything is decoded."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from stream_svp.errors import InputError
from stream_svp.features.view import View
from stream_svp.settings.regions import Views
from svp_trainer.annotations import Clip, Reading, read_annotations
from svp_trainer.annotations.agreement import merge_agreeing
from svp_trainer.annotations.folders import CONTAINERS, Folder


class Video(NamedTuple):
    """A file, or one region of it, and all that happens there."""

    clip: Clip
    path: Path
    view: View | None = None


@dataclass(frozen=True)
class Dataset:
    videos: Sequence[Video]
    rate: float | None = None
    """Frames a second, for arrays and raw streams, which have no timestamps."""

    def seen_as(self, view: View) -> "Dataset":
        """Give this view to every video that has none."""
        return replace(
            self, videos=[video._replace(view=video.view or view) for video in self.videos]
        )


def read_dataset(
    labels: Path | Sequence[Path],
    reading: Reading | None = None,
    views: Views | None = None,
    rate: float | None = None,
) -> Dataset:
    reading = reading or Reading()
    reading.use_videos()
    annotations = read_annotations(labels, reading)
    if not annotations.clips and not reading.faults:
        raise InputError(f"{annotations.name} lists no video; add a row for each action")
    videos = locate(annotations.clips, reading, views or {None: None})
    check_rate_is_needed(videos, rate)
    return Dataset(videos, rate)


def check_rate_is_needed(videos: Sequence[Video], rate: float | None) -> None:
    if rate and videos and all(video.path.suffix.lower() in CONTAINERS for video in videos):
        raise InputError(
            "--rate has no effect, because every video has timestamps; leave it out, "
            "or give --label-fps if the labels are frame numbers"
        )


def locate(clips: Sequence[Clip], reading: Reading, views: Views) -> list[Video]:
    folder = cache(Folder)
    paths: dict[Path, Path] = {}
    clips_by_video = defaultdict(list)
    for clip in clips:
        try:
            path = folder(reading.videos or clip.folder).find(clip.where, clip.video)
            clips_by_video[paths.setdefault(path.resolve(), path)].append(clip)
        except InputError as error:
            reading.fault(error)
    videos: dict[tuple[Path, str | None], Video] = {}
    for path, same_video in clips_by_video.items():
        for clip in merge_agreeing(same_video, reading):
            try:
                for region in _regions(clip, views):
                    new = Video(replace(clip, region=region), path, views[region])
                    first = videos.setdefault((path, region), new)
                    if first is not new:
                        videos[path, region] = _joined(first, new)
            except InputError as error:
                reading.fault(error)
    return list(videos.values())


def _regions(clip: Clip, views: Views) -> list[str | None]:
    if clip.region in views:
        return [clip.region]
    if clip.region is None and (len(views) == 1 or not clip.intervals):
        return list(views)
    if None in views:
        raise InputError(
            f"{clip.where}: the region {clip.region!r} is unknown; give the configuration that has "
            f"it with --config, or pass over that column with --column region="
        )
    raise InputError(f"{clip.where}: a region column must say {' or '.join(map(str, views))}")


def _joined(one: Video, other: Video) -> Video:
    """Keep one entry for a video. With two, each would call the other's actions background."""
    if one.clip.video == other.clip.video and not (one.clip.intervals and other.clip.intervals):
        return one if one.clip.intervals else other
    raise InputError(
        f"{other.clip.where}: {other.clip.video} is the file {one.path}, and so is "
        f"{one.clip.video} ({one.clip.where}); label each video in one file, by one path"
    )
