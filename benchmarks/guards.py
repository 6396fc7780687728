"""Check that whole cross-validations on real footage still meet their bounds. Exits 1 if not.

    SVP_DATA=FOLDER python benchmarks/guards.py [NAME ...]

The tests run smaller forms of these. Run this after a change to how models are made.
The folds mix days, rooms and sinks, so the figures are guards, and not claims. Another processor
rounds differently, which acts like another seed, so the bounds leave room for a few actions.
"""

import argparse
import json
import operator
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

Figures = dict[str, float]
Bound = tuple[str, str, float]

_HOLDS = {">=": operator.ge, "<=": operator.le}


def crossval(data: Path, labels: str, *options: str) -> Figures:
    command = [sys.executable, "-m", "stream_svp", "crossval", data / labels, "--json", *options]
    scores = json.loads(subprocess.check_output(command))
    return scores | {"map": scores["map"]["0.4"]}


def washes(data: Path, test: str | None = None) -> Figures:
    from deviations import labelled

    counts = labelled(data / "handwash/complete.csv", data / test if test else None)
    return {row: counts[row, True] / (counts[row, True] + counts[row, False]) for row, _ in counts}


GUARDS: dict[str, tuple[Callable[[Path], Figures], list[Bound]]] = {
    "room": (
        lambda data: crossval(data, "room/labels.csv"),
        [
            ("map", ">=", 0.60),
            ("f1", ">=", 0.72),
            ("median_wait", "<=", 4.5),
            ("alert_delay", "<=", 4),
            ("withdrawn_share", "<=", 0.12),
        ],
    ),
    "postures": (
        lambda data: crossval(data, "room/labels-with-postures.csv"),
        [("map", ">=", 0.54)],
    ),
    "falls": (
        lambda data: crossval(data, "falls/labels.csv"),
        [
            ("found", ">=", 28),
            ("false_alarms", "<=", 1),
            ("alert_delay", "<=", 2),
            ("withdrawn_share", "<=", 0.12),
        ],
    ),
    "paper": (
        lambda data: crossval(data, "room/labels.csv", "--preset", "paper"),
        [("map", ">=", 0.17)],
    ),
    "washes": (
        washes,
        [
            ("cut shown", ">=", 0.8),
            ("cut done", "<=", 0.1),
            ("swap shown", ">=", 0.8),
            ("swap done", "<=", 0.1),
            ("accused", "<=", 0.05),
        ],
    ),
    "incomplete-washes": (
        lambda data: washes(data, "handwash/incomplete.csv"),
        [("absent", ">=", 0.8)],
    ),
}


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("names", nargs="*", help=f"of {', '.join(GUARDS)}; by default, all")
    names, has_failed = arguments.parse_args().names or list(GUARDS), False
    if unknown := set(names) - set(GUARDS):
        arguments.error(f"there is no guard named {min(unknown)}")
    if "SVP_DATA" not in os.environ:
        arguments.error("SVP_DATA must name the folder of public footage")
    for name in names:
        measure, bounds = GUARDS[name]
        figures = measure(Path(os.environ["SVP_DATA"]))
        for figure, sign, bound in bounds:
            holds = _HOLDS[sign](figures[figure], bound)
            verdict = "ok" if holds else "FAILED"
            print(f"{name}: {figure} {figures[figure]:.3g} {sign} {bound}: {verdict}", flush=True)
            has_failed |= not holds
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
