"""What the scores of `metrics.summarise` mean, in sentences for the terminal and the report."""

from collections.abc import Iterator, Mapping
from typing import Any

from svp_trainer.evaluation.metrics import USUAL_IOU
from svp_trainer.evaluation.noticing import NEAR_SECONDS

TIMING_RULE = (
    f"An action is found if it and a detection share {USUAL_IOU:.0%} of the time that the two "
    f"cover (IoU {USUAL_IOU}). A detection that finds no action is extra."
)


def headline(scores: Mapping[str, Any]) -> str:
    actions = counted(scores["found"] + scores["missed"], "action")
    false_alerts = counted(scores["false_alerts"], "false alert")
    text = f"Noticed {scores['noticed']} of {actions}, with {false_alerts}"
    if scores["seconds"]:
        text += f" in {length(scores['seconds'])} ({scores['false_alerts_per_hour']:.1f} an hour)"
    return f"{text}."


def caveat(scores: Mapping[str, Any]) -> str:
    """Empty unless the scores are known to flatter the model."""
    if not scores["training_clips"]:
        return ""
    return (
        f"The model was trained on {scores['training_clips']} of the "
        f"{counted(scores['clips'], 'clip')} scored, so it will do worse on new footage than these "
        "figures say. Give `evaluate` other clips, or give `crossval` one copy of each."
    )


def alert_remarks(scores: Mapping[str, Any]) -> Iterator[str]:
    """What the headline leaves out, above all whatever makes it look better than the model is."""
    if withdrawn := scores["false_alerts_withdrawn"]:
        yield (
            f"False alerts that were later withdrawn: {withdrawn}. They count, because they had "
            "already been sent."
        )
    if repeats := scores["repeated_alerts"]:
        yield (
            f"Further alerts for an action that already had one: {repeats}. They do not count as "
            "false."
        )
    if stray := scores["stray_seconds"]:
        yield (
            f"Detected time more than {NEAR_SECONDS:g} s from any true action of its label: "
            f"{length(stray)}. However long a detection lasts, it raises one alert, and it notices "
            "every action that it covers."
        )


def timing_remarks(scores: Mapping[str, Any]) -> Iterator[str]:
    if mistimed := scores["noticed"] - scores["found"]:
        yield (
            f"Actions that were noticed, but with loose times: {mistimed}. Such an action can "
            "count twice here: it is missed, and its detection is extra."
        )


def segmentation(scores: Mapping[str, Any]) -> Iterator[str]:
    """The figures that papers on action segmentation give."""
    if scores["edit"] is not None:
        by_iou = ", ".join(f"{value:.1%} at {iou}" for iou, value in scores["f1_at"].items())
        yield f"Segmental F1 by IoU: {by_iou}"
        yield f"Edit score, for the order of the actions: {scores['edit']:.1%}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def length(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
