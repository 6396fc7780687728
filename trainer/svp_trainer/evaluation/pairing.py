"""Pair the videos in a file of predictions with those in a file of true labels."""

import logging
from collections import defaultdict
from pathlib import Path, PurePosixPath

from stream_svp.errors import InputError
from svp_trainer.annotations import Annotations, Clip, Interval, Reading, read_annotations
from svp_trainer.evaluation.label_mismatch import check_labels, labels_of
from svp_trainer.evaluation.metrics import Outcome

log = logging.getLogger(__name__)

_LENGTH_SLACK = 1.0  # seconds


def read_both(truth: Path, predictions: Path, reading: Reading) -> tuple[Annotations, Annotations]:
    """The options are for the truth, but predictions of one label a frame share those they need."""
    true = read_annotations(truth, reading)
    shared = Reading(
        reading.videos,
        background=reading.background,
        rate=reading.frame_rate or reading.rate,
        used_options=reading.used_options,
    )
    predicted = read_annotations(predictions, shared)
    reading.check_rate_was_used()
    return true, predicted


def pair_up(truth: Annotations, predictions: Annotations) -> list[Outcome]:
    """Pair videos by path or, since the two files may lie in different folders, by name."""
    if not any(clip.intervals for clip in truth.clips):
        raise InputError(f"{truth.name} has no labelled action to score against")
    _refuse_unranked([row for clip in predictions.clips for row in clip.intervals])
    detected: dict[tuple[str, str | None], list[Interval]] = defaultdict(list)
    by_name = defaultdict(list)
    videos = {clip.video: clip for clip in truth.clips}
    for video in sorted(videos):
        for name in {PurePosixPath(video).name, PurePosixPath(video).stem}:
            by_name[name].append(video)

    unlisted = []
    for clip in predictions.clips:
        path = PurePosixPath(clip.video)
        same = [clip.video] if clip.video in videos else by_name[path.name] or by_name[path.stem]
        if len(same) > 1:
            same = [video for video in same if f"/{clip.video}".endswith(f"/{video}")] or same
        if len(same) > 1:
            raise InputError(f"{clip.where}: {clip.video} could be {same[0]} or {same[1]}")
        if same:
            _check_lengths(videos[same[0]], clip)
            detected[same[0], clip.region] += clip.intervals
        else:
            unlisted.append(clip)
    if unlisted and len(unlisted) == len(predictions.clips):
        raise InputError(
            f"{predictions.name} has no video that {truth.name} lists; check the names"
        )
    check_labels(labels_of(truth.clips), truth.name, labels_of(predictions.clips), predictions.name)
    if unlisted:
        log.warning(
            "%d videos, such as %s, are not in %s: their detections count as false alerts",
            len(unlisted),
            unlisted[0].video,
            truth.name,
        )
    known = [
        Outcome(
            clip.intervals,
            detected.pop((clip.video, clip.region), []),
            clip.seconds,
            clip.ambiguous,
        )
        for clip in truth.clips
    ]
    unmatched = [*detected.values(), *(clip.intervals for clip in unlisted)]
    return known + [Outcome((), intervals) for intervals in unmatched]


def _check_lengths(true: Clip, predicted: Clip) -> None:
    if true.seconds and predicted.seconds and abs(true.seconds - predicted.seconds) > _LENGTH_SLACK:
        raise InputError(
            f"{predicted.file} covers {predicted.seconds:g} s, but {true.file} covers "
            f"{true.seconds:g} s; both must have one line for each frame"
        )


def _refuse_unranked(detected: list[Interval]) -> None:
    unranked = [row for row in detected if row.confidence is None]
    if 0 < len(unranked) < len(detected):
        raise InputError(f"{unranked[0].where}: this row has no confidence, but others have")
    if unranked:
        log.warning("there is no confidence column, so all detections rank alike")
