"""Cross-validated accuracy, with the delay curve, the calibration, and what each part is worth.

    python benchmarks/accuracy.py LABELS [--ablations] [--seed N] [--appearance ENCODER]

The row "default" is what `stream-svp crossval` prints. Ablations start from the first option of
every setting, with nothing selected, and change one thing.
"""

import argparse
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from baselines.per_tick import logistic, run_peer
from paper_report import markdown
from stream_svp import Model
from stream_svp.encoders import Encoder
from svp_trainer.cli.progress import terminal_runner
from svp_trainer.data.dataset import read_dataset
from svp_trainer.data.examples import Example, encoded
from svp_trainer.data.footage import Footage, examples_of
from svp_trainer.evaluation.metrics import Outcome, matches, summarise
from svp_trainer.evaluation.review import review
from svp_trainer.jobs.presets import Request
from svp_trainer.jobs.scoring import Fold, split_by_folds
from svp_trainer.jobs.training import prepare
from svp_trainer.training.fitting.track import fit_track
from svp_trainer.training.planning import plan_tracks, step_order_turns
from svp_trainer.training.recipe import Recipe

LAGS = (0.8, 1.6, 4.8, 9.6)
CONFIDENCE_EDGES = (0, 0.5, 0.7, 0.9, 1.01)

Rows = Iterator[tuple[str, list[Outcome]]]


def run_fold(ablations: bool, fold: Fold) -> dict[str, list[Outcome]]:
    with threadpool_limits(1):
        model = fold.job.run().model
        models = {"default": model} | {f"max_lag {lag} s": model.tuned(max_lag=lag) for lag in LAGS}
        rows = {name: outcomes_of(tuned, fold.held_out) for name, tuned in models.items()}
        return rows | dict(ablate(fold, model) if ablations else ())


def outcomes_of(model: Model, footage: list[Footage]) -> list[Outcome]:
    return [review(model, video).outcome for video in footage]


def ablate(fold: Fold, model: Model) -> Rows:
    job, held_out = fold
    recipe, examples = job.recipe, examples_of(job.footage)
    plans = plan_tracks(examples, recipe.planning, recipe.stated)
    tasks = [step_orders for plan in plans for step_orders in step_order_turns(plan)]

    def fit_encoder(**changes: object) -> tuple[Encoder, list[Example]]:
        encoding = replace(recipe.encodings[0], **changes)
        return encoding.fit(examples, tasks, job.features, recipe.seed)

    def unselected(encoder: Encoder, training: list[Example], changed: Recipe) -> list[Outcome]:
        fitted = tuple(
            fit_track(encoder, training, changed.options.first(plan), changed.fitting, changed.seed)
            for plan in plan_tracks(examples, changed.planning, changed.stated)
        )
        return outcomes_of(replace(model, encoder=encoder, tracks=fitted), held_out)

    def with_method(**changes: float) -> Recipe:
        method = replace(recipe.fitting.method, **changes)
        return replace(recipe, fitting=replace(recipe.fitting, method=method))

    encoder, training = fit_encoder()
    for name, changed in {
        "nothing selected or calibrated": recipe,
        "one step for each action": replace(
            recipe, planning=replace(recipe.planning, most_steps=1)
        ),
        "only the windows of Eq. 1-3": with_method(scattered_per_tick=0),
        "no context": with_method(before=0, after=0),
        "no order of labels": with_method(label_order=False),
        "no re-alignment": replace(recipe, fitting=replace(recipe.fitting, rounds=0)),
    }.items():
        yield name, unselected(encoder, training, changed)
    for name, changes in {
        "one network": {"strengths": (1.0,)},
        "no look-ahead in the encoder": {"look_ahead": 0.0},
    }.items():
        yield name, unselected(*fit_encoder(**changes), recipe)
    tests = encoded(examples_of(held_out), encoder)
    yield "per-tick classifier with smoothing", run_peer(logistic, training, tests, recipe.seed)


def score_table(rows: dict[str, list[Outcome]]) -> str:
    columns = {
        "actions": ("actions", "{}"),
        "noticed": ("noticed", "{}"),
        "false alerts": ("false_alerts", "{}"),
        "an hour": ("false_alerts_per_hour", "{:.1f}"),
        "mAP@0.4": ("map", "{:.1%}"),
        "F1": ("f1", "{:.1%}"),
        "found": ("found", "{}"),
        "extra": ("false_alarms", "{}"),
        "wait for action": ("median_wait", "{:.1f} s"),
        "wait for started": ("alert_delay", "{:.2f} s"),
        "withdrawn": ("withdrawn_share", "{:.0%}"),
    }
    lines = []
    for name, outcomes in rows.items():
        scores = summarise(outcomes)
        scores["map"] = scores["map"]["0.4"]
        scores["actions"] = scores["found"] + scores["missed"]
        cells = [
            "" if scores[k] is None else text.format(scores[k]) for k, text in columns.values()
        ]
        lines.append([name, *cells])
    return markdown(["", *columns], lines)


def calibration_table(outcomes: list[Outcome]) -> str:
    pairs = matches(outcomes)
    said = np.array([pair.detected.confidence for pair in pairs])
    right = np.array([pair.truth is not None for pair in pairs])
    bands = np.digitize(said, CONFIDENCE_EDGES)
    lines = [
        [f"{said[inside].mean():.2f}", f"{right[inside].mean():.2f}", str(inside.sum())]
        for inside in (bands == band for band in np.unique(bands))
    ]
    return markdown(["mean confidence", "share right", "actions"], lines)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("labels", type=Path)
    arguments.add_argument("--ablations", action="store_true")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--appearance")
    options = arguments.parse_args()

    request = Request(seed=options.seed, appearance=options.appearance)
    with terminal_runner() as runner:
        job = prepare(read_dataset(options.labels), request, runner)
        folds = runner.map("Folds", partial(run_fold, options.ablations), split_by_folds(job, 5))
    rows = {name: [outcome for fold in folds for outcome in fold[name]] for name in folds[0]}
    print(score_table(rows), calibration_table(rows["default"]), sep="\n\n")


if __name__ == "__main__":
    os.environ["OPENCV_FOR_THREADS_NUM"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    main()
