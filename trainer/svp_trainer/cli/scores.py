"""Print scores, for a person or a program."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from svp_trainer.metrics import USUAL_IOU, Outcome, summarise


def print_scores(outcomes: Sequence[Outcome], as_json: bool) -> None:
    scores = summarise(outcomes)
    if as_json:
        print(json.dumps(scores))
        return
    table = Table("label", box=box.SIMPLE_HEAD, pad_edge=False)
    for title in ("found", "missed", "false alarms", "F1", f"AP@{USUAL_IOU}", "frame accuracy"):
        table.add_column(title, justify="right")
    for label, own in scores["labels"].items():
        table.add_row(label, *_cells(own, own["ap"]))
    table.add_row("all", *_cells(scores, scores["map"]), style="bold")

    console = Console(markup=False, emoji=False, highlight=False)
    console.print(table)
    by_iou = ", ".join(f"{_percent(value)} at {iou}" for iou, value in scores["map"].items())
    console.print(f"mAP by IoU: {by_iou}")
    if scores["median_wait"] is not None:
        console.print(
            f"Median wait from an action's end to its event: {scores['median_wait']:.1f} s"
        )


def _cells(scores: Mapping[str, Any], ap: Mapping[str, float]) -> list[str]:
    counts = (scores["found"], scores["missed"], scores["false_alarms"])
    shares = (scores["f1"], ap[str(USUAL_IOU)], scores["frame_accuracy"])
    return [*map(str, counts), *map(_percent, shares)]


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"
