"""Bring the body of an older model file to the current format.

To change the format, change `stored/`, add a function to `_MIGRATIONS`, and add files that the
last release wrote to `tests/formats/`. A migration works on plain maps and arrays, and uses none of
the program's classes, so that it never has to change again.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

StoredModel = dict[str, Any]


def _from_1(body: StoredModel) -> None:
    body.setdefault("view", {"box": (0, 0, 1, 1), "masks": ()})
    body["signal_limits"] = None
    if body["features"]["kind"] == "vectors":
        body["features"]["per_tick"] = body["features"].pop("per_step")
        body["signal_limits"] = _signal_limits_from_1(body["features"], body["encoder"])
        means = body["signal_limits"]["middle"][: body["features"]["width"]]
        body["features"]["usual"] = tuple(means.tolist())
    for record in body["training"]["labels"].values():
        record |= {"noticed": None, "false_alerts": None}
    for track in body["tracks"]:
        paper = track.pop("running_mean")
        track["objective"] = {"kind": "running_mean" if paper else "weighted_sum"}
        track["tunings"] = {label: _tuning_from_1(old) for label, old in track["tunings"].items()}
        track["grammar"]["cycles"] = [] if paper else _cycles_from_1(track["grammar"])


def _cycles_from_1(grammar: StoredModel) -> list[StoredModel]:
    """Format 1 does not say which steps are named, but those that it learned are 1, 2 and 3.

    Nor does it know how long a step usually takes.
    """
    steps: dict[str, list[str]] = {}
    for unit in grammar["units"][1:]:
        steps.setdefault(unit["label"], []).append(unit["step"])
    return [
        {"label": label, "durations": {}, "trimmed": False}
        for label, names in steps.items()
        if names != ["1", "2", "3"][: len(names)]
    ]


def _signal_limits_from_1(features: StoredModel, encoder: StoredModel) -> StoredModel:
    """Format 1 knows each value's mean and deviation, but not whether it ever kept still.

    So only rows that repeat exactly count as stuck, and only after 10 s.
    """
    per_tick = features["per_tick"]
    width = features["width"] * min(per_tick, 2)
    scaling = encoder.get("inputs", encoder)["scaling"]
    deviation = scaling["deviation"][:width]
    return {
        "middle": scaling["mean"][:width],
        "span": 12 * np.maximum(deviation, np.float32(np.median(deviation) / 10)),
        "least_change": 1e-12,
        "least_size": 0.0,
        "patience": min(max(round(10 * features["rate"] / per_tick), 10), 1000),
        "margin": min(per_tick, 2),
    }


def _tuning_from_1(old: StoredModel) -> StoredModel:
    """An alert had one confidence for each label. It is now halfway from that to an action's."""
    intercept, by_log_odds, by_log_length = old["calibration"]
    usual = math.log(old["alert_confidence"] / (1 - old["alert_confidence"]))
    names = ("intercept", "by_log_odds", "by_log_length", "longest")
    action = (intercept, by_log_odds, by_log_length, math.inf)
    alert = ((intercept + usual) / 2, by_log_odds / 2, by_log_length / 2, math.inf)
    return {
        "sensitivity": old["sensitivity"],
        "action_calibration": dict(zip(names, action, strict=True)),
        "alert_calibration": dict(zip(names, alert, strict=True)),
        "profile": None,
    }


def _from_2(body: StoredModel) -> None:
    """The "learned" encoder of 0.1.0 is a temporal one's first layer, on uncompressed inputs."""
    encoder = body["encoder"]
    if encoder["kind"] == "learned":
        encoder |= {"kind": "temporal", "convolutions": (), "compresses": False}
    elif encoder["kind"] == "temporal":
        encoder["compresses"] = True


_MIGRATIONS: list[Callable[[StoredModel], None]] = [_from_1, _from_2]

VERSION = len(_MIGRATIONS) + 1


def migrate(body: StoredModel, version: int) -> StoredModel:
    for migration in _MIGRATIONS[version - 1 :]:
        migration(body)
    return body
