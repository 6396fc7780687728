"""Print and draw what `paper_table.py` measured. `results` has an entry for each fold."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import ttest_rel

from svp_trainer.annotations import Interval
from svp_trainer.evaluation.metrics import Match, average_precision

METHODS = ("RNMS", "SSRG", "SP", "SP-OAL", "default")
COMPARISONS = (
    ("SSRG", "RNMS"),
    ("SP", "RNMS"),
    ("SP", "SSRG"),
    ("SP-OAL", "SP"),
    ("default", "SP"),
)
SIGNIFICANCE = 0.1

Results = Sequence[Mapping[str, Any]]


def tables(results: Results, seconds: Mapping[str, float]) -> str:
    labels = sorted({label for fold in results for label in fold["SP"]})
    parts = []
    for measure, title in (("ap", "AP at IoU 0.4"), ("accuracy", "Frame accuracy")):
        rows = [_row(label, results, measure, [label]) for label in labels]
        rows += [_row("mean", results, measure, labels)] if len(labels) > 1 else []
        if measure == "ap":
            pooled = (fmean(_pooled_ap(results, m, label) for label in labels) for m in METHODS)
            rows.append(["folds pooled", *(f"{100 * ap:.1f}" for ap in pooled), ""])
        parts.append(markdown([title, *METHODS, f"paired t-tests, p < {SIGNIFICANCE}"], rows))
    times = [f"{seconds[name]:.1f}" if name in seconds else "as SP" for name in METHODS]
    parts.append(markdown(["Training", *METHODS], [["CPU seconds", *times]]))
    return "\n\n".join(parts)


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _row(name: str, results: Results, measure: str, labels: Sequence[str]) -> list[str]:
    folds = {m: _by_fold([fold[m] for fold in results], measure, labels) for m in METHODS}
    verdicts = [
        f"{one} {'>' if folds[one].mean() > folds[other].mean() else '<'} {other}"
        for one, other in COMPARISONS
        if len(folds[one]) > 1
        and np.ptp(folds[one] - folds[other]) > 0
        and ttest_rel(folds[one], folds[other]).pvalue < SIGNIFICANCE
    ]
    return [name, *(f"{100 * folds[m].mean():.1f}" for m in METHODS), ", ".join(verdicts)]


def _by_fold(folds: Results, measure: str, labels: Sequence[str]) -> np.ndarray:
    """A label has no AP in a fold where it does not occur."""
    values = [[fold[label][measure] for label in labels if label in fold] for fold in folds]
    known = [[value for value in of_fold if value is not None] for of_fold in values]
    return np.array([fmean(of_fold) for of_fold in known if of_fold])


def _pooled_ap(results: Results, method: str, label: str) -> float:
    folds = [fold[method][label] for fold in results if label in fold[method]]
    ranked = [(Interval(0, 1, label, score), hit) for fold in folds for score, hit in fold["hits"]]
    pairs = [Match(found, found if hit else None) for found, hit in ranked]
    return average_precision(pairs, sum(fold["truths"] for fold in folds))


def draw_curve(results: Results, path: Path) -> None:
    levels = sorted(results[0]["curve"], key=float)
    figure = Figure((6, 3.2), dpi=110, layout="constrained")
    axes = figure.subplots()
    for label in sorted({label for fold in results for label in fold["SP"]}):
        folds = [_by_fold([fold["curve"][x] for fold in results], "ap", [label]) for x in levels]
        means = [100 * aps.mean() for aps in folds]
        axes.plot(list(map(float, levels)), means, "o-", label=label.replace("$", r"\$"))
    axes.set(xlabel=r"ambiguity level $\lambda$", ylabel="AP at IoU 0.4 (%)", ylim=(0, None))
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path)
