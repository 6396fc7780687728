"""Print scores, for a person or a program."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rich.table import Table

from stream_svp.cli.terminal import new_console, new_table
from svp_trainer.evaluation import score_text
from svp_trainer.evaluation.metrics import USUAL_IOU, Outcome, summarise


class _Column(NamedTuple):
    key: str
    title: str
    pattern: str = "{}"


_ALERT_COLUMNS = (
    _Column("actions", "actions"),
    _Column("noticed", "noticed"),
    _Column("false_alerts", "false\nalerts"),
    _Column("false_alerts_per_hour", "per\nhour", "{:.1f}"),
    _Column("alert_delay", "alert\ndelay", "{:.1f} s"),
)
_TIMING_COLUMNS = (
    _Column("found", "found"),
    _Column("missed", "missed"),
    _Column("false_alarms", "extra"),
    _Column("boundary_error", "boundary\nerror", "{:.1f} s"),
    _Column("f1", "F1", "{:.1%}"),
    _Column("ap", f"AP@{USUAL_IOU}", "{:.1%}"),
)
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
    console = new_console()
    console.print(score_text.headline(scores), style="bold")
    if caveat := score_text.caveat(scores):
        console.print(caveat, style="bold yellow")
    console.print(_table(scores, _ALERT_COLUMNS))
    for remark in score_text.alert_remarks(scores):
        console.print(remark, end="\n\n")

    console.print("How exact the times are", style="bold")
    console.print(score_text.TIMING_RULE)
    console.print(_table(scores, _TIMING_COLUMNS))
    for remark in score_text.timing_remarks(scores):
        console.print(remark, end="\n\n")
    by_iou = ", ".join(f"{value:.1%} at {iou}" for iou, value in scores["map"].items())
    console.print(f"mAP by IoU: {by_iou}")
    for line in score_text.segmentation(scores):
        console.print(line)
    for key, text in _TOTALS.items():
        if scores[key] is not None:
            console.print(text.format(scores[key]))


def _table(scores: Mapping[str, Any], columns: Sequence[_Column]) -> Table:
    """A row for each label and one for all, without the columns that cannot be known."""
    total = {**scores, "ap": scores["map"]}
    rows = [
        (label, {**row, "ap": row["ap"][str(USUAL_IOU)], "actions": row["found"] + row["missed"]})
        for label, row in [*scores["labels"].items(), ("all", total)]
    ]
    known = [column for column in columns if any(row[column.key] is not None for _, row in rows)]
    table = new_table("label", numeric=[column.title for column in known])
    for label, row in rows:
        cells = ["-" if row[key] is None else pattern.format(row[key]) for key, _, pattern in known]
        table.add_row(label, *cells)
    return table
