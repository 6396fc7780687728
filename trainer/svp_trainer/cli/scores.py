"""Print scores, for a person or a program."""

import json
from collections.abc import Sequence

from stream_svp.cli.terminal import new_console, new_table
from svp_trainer.metrics import USUAL_IOU, Outcome, summarise

_COLUMNS = {
    "found": ("found", "{}"),
    "missed": ("missed", "{}"),
    "false_alarms": ("false\nalarms", "{}"),
    "false_alarms_per_hour": ("per\nhour", "{:.1f}"),
    "alert_delay": ("alert\ndelay", "{:.1f} s"),
    "boundary_error": ("boundary\nerror", "{:.1f} s"),
    "f1": ("F1", "{:.1%}"),
    "ap": (f"AP@{USUAL_IOU}", "{:.1%}"),
}
_TOTALS = {
    "frame_accuracy": "Frame accuracy: {:.1%}",
    "median_wait": "Median wait from an action's end to its event: {:.1f} s",
    "withdrawn_share": "Alerts that were withdrawn: {:.0%}",
}


def print_scores(outcomes: Sequence[Outcome], as_json: bool) -> None:
    scores = summarise(outcomes)
    if as_json:
        print(json.dumps(scores))
        return
    shown = {key: column for key, column in _COLUMNS.items() if scores.get(key, 0) is not None}
    table = new_table("label", numeric=[title for title, _ in shown.values()])
    for label, own in [*scores["labels"].items(), ("all", {**scores, "ap": scores["map"]})]:
        values = {**own, "ap": own["ap"][str(USUAL_IOU)]}
        cells = [
            "-" if values[k] is None else text.format(values[k]) for k, (_, text) in shown.items()
        ]
        table.add_row(label, *cells)

    console = new_console()
    console.print(table)
    by_iou = ", ".join(f"{value:.1%} at {iou}" for iou, value in scores["map"].items())
    console.print(f"mAP by IoU: {by_iou}")
    for key, text in _TOTALS.items():
        if scores[key] is not None:
            console.print(text.format(scores[key]))
