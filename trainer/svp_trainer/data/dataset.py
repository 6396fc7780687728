"""A user's labels with their videos found, before anything is decoded."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from stream_svp.errors import InputError
from stream_svp.for_trainer.configuring import Views
from stream_svp.for_trainer.measuring import View
from stream_svp.for_trainer.media import Source
from svp_trainer.annotations import Clip, Reading, read_annotations
from svp_trainer.annotations.agreement import merge_agreeing
from svp_trainer.annotations.folders import CONTAINERS, Folder


@dataclass(frozen=True)
class Dataset:
    clips: Sequence[Clip]
    """One for each file, or for each region of it, with its `path`."""
    rate: float | None = None
    """Frames a second, for arrays, pose files and raw streams, which have no timestamps."""
    views: Views = field(default_factory=lambda: {None: None})
    """By region."""

    def view_of(self, clip: Clip) -> View:
        return self.views.get(clip.region) or View()

    def seen_as(self, view: View) -> "Dataset":
        """Give this view to every clip that has none."""
        return replace(self, views={region: given or view for region, given in self.views.items()})

    def has_arrays(self) -> bool:
        """Whether the clips are arrays or pose files, and not videos. A mixture is refused."""
        kinds = {_kind(clip): clip.path.name for clip in self.clips}
        if len(kinds) > 1:
            examples = (f"{kind} such as {name}" for kind, name in kinds.items())
            raise InputError(f"the labels mix {' with '.join(examples)}")
        return not all(map(has_pictures, self.clips))


def _kind(clip: Clip) -> str:
    source = Source(str(clip.path))
    return "pose files" if source.is_pose_file else "arrays" if source.is_array else "videos"


def has_pictures(clip: Clip) -> bool:
    return not Source(str(clip.path)).is_array


def read_dataset(
    labels: Path | Sequence[Path],
    reading: Reading | None = None,
    views: Views | None = None,
    rate: float | None = None,
) -> Dataset:
    reading = reading or Reading()
    reading.use_recordings(rate)
    annotations = read_annotations(labels, reading)
    if not annotations.clips and not reading.faults:
        raise InputError(f"{annotations.name} lists no video; add a row for each action")
    views = views or {None: None}
    clips = locate(annotations.clips, reading, views)
    check_rate_is_needed(clips, rate, reading)
    return Dataset(clips, rate, views)


def check_rate_is_needed(clips: Sequence[Clip], rate: float | None, reading: Reading) -> None:
    if "--rate" in reading.used_options:  # by labels that have a line for each frame
        return
    if rate and clips and all(clip.path.suffix.lower() in CONTAINERS for clip in clips):
        raise InputError(
            "--rate has no effect, because every video has timestamps; leave it out, "
            "or give --label-fps if the labels are frame numbers"
        )


def locate(clips: Sequence[Clip], reading: Reading, views: Views) -> list[Clip]:
    folder = cache(Folder)
    paths: dict[Path, Path] = {}
    clips_by_video = defaultdict(list)
    for clip in clips:
        try:
            path = folder(reading.videos or clip.folder).find(clip.where, clip.video)
            clips_by_video[paths.setdefault(path.resolve(), path)].append(clip)
        except InputError as error:
            reading.fault(error)
    located: dict[tuple[Path, str | None], Clip] = {}
    for path, same_video in clips_by_video.items():
        for clip in merge_agreeing(same_video, reading):
            try:
                for region in _regions(clip, views):
                    new = replace(clip, region=region, path=path)
                    first = located.setdefault((path, region), new)
                    if first is not new:
                        located[path, region] = _joined(first, new)
            except InputError as error:
                reading.fault(error)
    return list(located.values())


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


def _joined(one: Clip, other: Clip) -> Clip:
    """Keep one entry for a video. With two, each would call the other's actions background."""
    if one.video == other.video and not (one.intervals and other.intervals):
        kept = one if one.intervals else other
        ambiguous = (*one.ambiguous, *other.ambiguous)
        return replace(kept, ambiguous=ambiguous, group=kept.group or one.group or other.group)
    raise InputError(
        f"{other.where}: {other.video} is the file {one.path}, and so is "
        f"{one.video} ({one.where}); label each video in one file, by one path"
    )
