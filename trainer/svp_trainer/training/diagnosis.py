"""Tell whether a model has learned anything, and if not, the likely cause."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from stream_svp.for_trainer.measuring import MOVED_MASS, START, Features, SceneFeatures
from svp_trainer.annotations import Interval
from svp_trainer.data.checking import ENOUGH_EXAMPLES
from svp_trainer.data.footage import Footage
from svp_trainer.evaluation.metrics import Outcome, matches
from svp_trainer.training.train import Trained

FEWEST_TO_JUDGE = 3
"""With fewer examples of every label, finding none that was held out proves nothing."""

_SHIFTS = 30
_LEAST_MOVED = 0.8  # about ten pixels
_LEAST_MOVING_SHARE = 0.05


def why_blind(trained: Trained, footage: Sequence[Footage]) -> str | None:
    """The likely reason why a model does no better than chance, or None if it does better."""
    model = trained.model
    most = max(record.examples for record in model.training.labels.values())
    labelled = sum(action.duration for video in footage for action in video.clip.intervals)
    if any(_beats_chance(outcomes) for outcomes in trained.held_out):
        return None
    if _is_motionless(footage, model.features):
        return (
            "almost nothing moves during the labelled actions. The subject may be too small, dim "
            "or far away, or the times may belong to other videos"
        )
    if labelled > 0.95 * sum(video.seconds for video in footage):
        return "nearly all the footage is labelled. Add some in which none of the actions happens"
    if most < FEWEST_TO_JUDGE:
        return None
    if most < ENOUGH_EXAMPLES:
        return f"no label has more than {most} examples. Label about 20 of each"
    return (
        "the labelled times look no different from the rest. Check that they are seconds from each "
        "video's first frame, and that every occurrence is labelled"
    )


def _beats_chance(outcomes: Sequence[Outcome]) -> bool:
    """Whether the detections find more actions than they would at random times.

    The videos are laid end to end, and all detections are slid along them by a random amount.
    """
    origins = np.cumsum([0, *(outcome.seconds or 0 for outcome in outcomes)]).tolist()

    def slid(intervals: Sequence[Interval], by: float) -> Iterator[Interval]:
        for interval in intervals:
            start = (interval.start + by) % origins[-1]
            yield replace(interval, start=start, end=start + interval.duration)

    def found(shift: float) -> int:
        truth: list[Interval] = []
        detected: list[Interval] = []
        for outcome, origin in zip(outcomes, origins, strict=False):
            truth += slid(outcome.truth, origin - outcome.start)
            detected += slid(outcome.detected, origin - outcome.start + shift)
        return sum(pair.truth is not None for pair in matches([Outcome(truth, detected)]))

    chance = [found(shift) for shift in np.random.default_rng(0).uniform(0, origins[-1], _SHIFTS)]
    truths = sum(len(outcome.truth) for outcome in outcomes)
    usual = float(np.mean(chance))
    luck = 3 * (usual * (1 - usual / max(truths, 1))) ** 0.5
    # Where actions are few and long, chance finds so many that no model could clear 3 deviations.
    return found(0) > usual + min(luck, (truths - usual) / 2)


def _is_motionless(footage: Sequence[Footage], features: Features) -> bool:
    """Whether next to nothing moves in the labelled ticks."""
    is_scene = isinstance(features, SceneFeatures)
    if not (is_scene or features.channel_widths):
        return False
    moving = []
    for video in footage:
        for stretch in video.stretches():
            moves = (
                stretch.values[:, MOVED_MASS] > _LEAST_MOVED
                if is_scene
                else np.diff(stretch.offsets) > 0
            )
            for action in video.clip.intervals:
                first, last = np.searchsorted(stretch.times[:, START], [action.start, action.end])
                moving.append(moves[first:last])
    ticks = np.concatenate(moving)
    return bool(ticks.sum() < _LEAST_MOVING_SHARE * max(len(ticks), 1))
