"""The scores of action segmentation: the edit score, and F1 at three overlaps.

They are those of Lea et al. (CVPR 2017), as MS-TCN's code computes them (Abu Farha and Gall, CVPR
2019). That code takes one label a frame, so it sees *runs*: two actions of one label that touch are
one run, and background is none. The same runs are made here from intervals, with no frame rate.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from svp_trainer.annotations import Interval
from svp_trainer.annotations.records import name_key

OVERLAPS = (0.1, 0.25, 0.5)
_ROUNDING = 4e-6  # seconds; times are kept to six places, and whole frames often tie exactly


class LabelRun(NamedTuple):
    start: float
    end: float
    label: str


class Runs(NamedTuple):
    """One video's runs, in order of time."""

    true: list[LabelRun]
    detected: list[LabelRun]

    def only(self, label: str) -> "Runs":
        key = name_key(label)
        return Runs(
            [run for run in self.true if run.label == key],
            [run for run in self.detected if run.label == key],
        )


def runs_of(
    truth: Sequence[Interval], detected: Sequence[Interval], ambiguous: Sequence[Interval]
) -> Runs:
    """A detection that touches an ambiguous stretch, and no action of its label, is left out."""

    def is_excused(found: Interval) -> bool:
        alike = (action for action in truth if name_key(action.label) == name_key(found.label))
        return any(map(found.overlap, ambiguous)) and not any(map(found.overlap, alike))

    return Runs(_joined(truth), _joined(found for found in detected if not is_excused(found)))


def edit_score(videos: Sequence[Runs]) -> float | None:
    """The mean over videos. It is not defined for one with neither actions nor detections."""
    scores = [
        Levenshtein.normalized_similarity(
            [run.label for run in video.true], [run.label for run in video.detected]
        )
        for video in videos
        if video.true or video.detected
    ]
    return sum(scores) / len(scores) if scores else None


def f1_at_overlaps(parts: Sequence[Runs]) -> dict[str, float]:
    """From counts that are pooled over the parts, each of which is one label in one video."""
    claims = [list(_claims(part)) for part in parts]
    runs = sum(len(part.true) + len(part.detected) for part in parts)
    scores = {}
    for overlap in OVERLAPS:
        # A detection whose best match is taken gets no second choice, unlike in average precision.
        hits = sum(len({index for index, iou in part if iou >= overlap}) for part in claims)
        scores[str(overlap)] = 2 * hits / max(runs, 1)
    return scores


def _claims(part: Runs) -> Iterator[tuple[int, float]]:
    """For each detection, the first of the true runs that it overlaps best, and their IoU."""
    ends = [run.end for run in part.true]
    for found in part.detected:
        best = index = bisect_right(ends, found.start)
        best_iou = 0.0
        while index < len(ends) and (true := part.true[index]).start < found.end:
            shared = min(true.end, found.end) - max(true.start, found.start)
            union = max(true.end, found.end) - min(true.start, found.start)
            if (shared - _ROUNDING) / union > best_iou:
                best, best_iou = index, (shared + _ROUNDING) / union
            index += 1
        yield best, best_iou


def _joined(intervals: Iterable[Interval]) -> list[LabelRun]:
    runs: list[LabelRun] = []
    latest: dict[str, int] = {}
    for run in sorted(
        LabelRun(action.start, action.end, name_key(action.label)) for action in intervals
    ):
        index = latest.get(run.label)
        if index is not None and run.start <= runs[index].end + _ROUNDING:
            runs[index] = runs[index]._replace(end=max(runs[index].end, run.end))
        else:
            latest[run.label] = len(runs)
            runs.append(run)
    return runs
