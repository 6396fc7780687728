"""Cross-validated accuracy, with the delay curve, the calibration, and what each part is worth.

    python benchmarks/accuracy.py LABELS [--ablations] [--seed N] [--appearance ENCODER]

The row "default" is what `stream-svp crossval` prints. Ablations start from the first option of
every setting, with nothing selected, and change one thing.
"""

import argparse
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from baselines.per_tick import PerTick, choose_width
from paper_report import markdown
from stream_svp import Model
from stream_svp.encoders import Encoder
from stream_svp.features.observations import Observations
from svp_trainer.cli.progress import terminal_runner
from svp_trainer.data.dataset import read_dataset
from svp_trainer.data.examples import Example, encoded
from svp_trainer.data.footage import Footage, examples_of
from svp_trainer.evaluation.metrics import Outcome, matches, summarise
from svp_trainer.evaluation.review import review
from svp_trainer.fitting.track import fit_track
from svp_trainer.jobs.cross_validation import Fold, split_by_folds
from svp_trainer.jobs.presets import Request
from svp_trainer.jobs.training import prepare
from svp_trainer.training.planning import first_step_orders, plan_tracks
from svp_trainer.training.recipe import Recipe
from svp_trainer.training.train import with_mirror_images
from svp_trainer.training.trials import make_splits

LAGS = (0.8, 1.6, 3.2, 6.4, 12.8)
CONFIDENCE_EDGES = (0, 0.5, 0.7, 0.9, 1.01)

Rows = Iterator[tuple[str, list[Outcome]]]


@dataclass(frozen=True)
class WithoutWords(Footage):
    def stretches(self) -> list[Observations]:
        return [
            replace(ticks, descriptors=ticks.descriptors[:0], offsets=0 * ticks.offsets)
            for ticks in super().stretches()
        ]


@dataclass(frozen=True)
class WithoutShape(Footage):
    def stretches(self) -> list[Observations]:
        return [replace(ticks, values=0 * ticks.values) for ticks in super().stretches()]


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
    mirror = recipe.mirror if model.training.mirrored else None
    tracks = list(map(first_step_orders, plan_tracks(examples, recipe.planning, recipe.stated)))

    def fit_encoder(chosen: Sequence[Example]) -> tuple[Encoder, list[Example]]:
        return recipe.encoding.fit(
            with_mirror_images(chosen, mirror), tracks, job.features, recipe.seed
        )

    def unselected(encoder: Encoder, training: list[Example], changed: Recipe) -> Model:
        fitted = tuple(
            fit_track(encoder, training, changed.options.first(plan), changed.fitting, changed.seed)
            for plan in plan_tracks(examples, changed.planning, changed.stated)
        )
        return replace(model, encoder=encoder, tracks=fitted)

    def with_method(**changes: float) -> Recipe:
        method = replace(recipe.fitting.method, **changes)
        return replace(recipe, fitting=replace(recipe.fitting, method=method))

    encoder, training = fit_encoder(examples)
    for name, changed in {
        "nothing selected or calibrated": recipe,
        "one step for each action": replace(
            recipe, planning=replace(recipe.planning, most_steps=1)
        ),
        "only the windows of Eq. 1-3": with_method(scattered_per_tick=0),
        "no context": with_method(before=0, after=0),
        "no re-alignment": replace(recipe, fitting=replace(recipe.fitting, rounds=0)),
    }.items():
        yield name, outcomes_of(unselected(encoder, training, changed), held_out)

    for name, kind in (("no motion words", WithoutWords), ("no shape", WithoutShape)):
        footage, tests = (
            [kind(**vars(video)) for video in part] for part in (job.footage, held_out)
        )
        reduced_encoder, reduced = fit_encoder(examples_of(footage))
        yield name, outcomes_of(unselected(reduced_encoder, reduced, recipe), tests)

    splits, balance = make_splits(examples, fit_encoder, refit=True), recipe.fitting.balance
    width = choose_width(splits, model.labels, balance, recipe.options.criterion)
    classifier = PerTick(training, model.labels, balance)
    outcomes = classifier.judge(encoded(examples_of(held_out), encoder), width)
    yield "per-tick classifier with smoothing", outcomes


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
