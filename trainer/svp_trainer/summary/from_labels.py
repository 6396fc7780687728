"""Labels in, a timeline for each video out."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence

from stream_svp.events import view_name
from svp_trainer.annotations import Clip, Reading
from svp_trainer.annotations.recordings import frame_edges, has_timestamps, stated_length
from svp_trainer.annotations.records import AMBIGUOUS
from svp_trainer.spans import as_spans, union, without
from svp_trainer.summary.timeline import BoutList, Timeline, looks_like_unix_time


def timelines_of_clips(clips: Sequence[Clip], reading: Reading | None = None) -> list[Timeline]:
    """Every timeline gets every label, since any of them could have been given in any video."""
    reading = reading or Reading()
    labels = {action.label for clip in clips for action in clip.intervals}
    # A table that `parse` made from a camera has Unix times, even if this camera saw nothing.
    live_files = {
        clip.file for clip in clips if any(looks_like_unix_time(a.start) for a in clip.intervals)
    }
    return [
        _timeline(clip, name, clip.file in live_files, reading).with_labels(labels)
        for clip, name in zip(clips, _names(clips), strict=True)
        if clip.intervals or clip.file not in live_files
    ]


def _timeline(clip: Clip, name: str, live: bool, reading: Reading) -> Timeline:
    bouts: dict[str, BoutList] = defaultdict(BoutList)
    for action in dict.fromkeys(clip.intervals):  # a row that is there twice is one action
        steps = [(step.label, step.duration) for step in action.steps]
        bouts[action.label].add(action.start, action.end, steps=steps)
    ambiguous = union(as_spans([(unsure.start, unsure.end) for unsure in clip.ambiguous]))
    length = None if live else clip.seconds or _measured_length(clip, reading)
    labelled = (*clip.intervals, *clip.ambiguous)
    end = max([length or 0, *(interval.end for interval in labelled)])
    return Timeline(
        name,
        live,
        start=min(interval.start for interval in labelled) if live else 0.0,
        end=end,
        bouts={label: listed.finished() for label, listed in bouts.items()},
        watched=without(as_spans([0, end]), ambiguous) if length else None,
        blind={AMBIGUOUS: ambiguous} if clip.ambiguous else {},
        group=clip.group,
    )


def _measured_length(clip: Clip, reading: Reading) -> float | None:
    """Labels alone are enough for most figures, so a video is searched for only on request."""
    recording = clip.folder / clip.video
    if reading.videos:
        recording = reading.folder(reading.videos).find(clip.where, clip.video)
    if not os.path.isfile(recording):
        return None
    if has_timestamps(recording):
        return stated_length(recording)
    return float(frame_edges(recording, reading.rate)[-1]) if reading.use_rate() else None


def _names(clips: Sequence[Clip]) -> Iterable[str]:
    """As the labels name the videos, but with their folders where two have one name."""
    folders = defaultdict(set)
    for clip in clips:
        folders[clip.video].add(clip.folder)
    for clip in clips:
        needs_folder = len(folders[clip.video]) > 1 or clip.video.startswith("../")
        video = os.path.normpath(clip.folder / clip.video) if needs_folder else clip.video
        yield view_name(video, clip.region)
