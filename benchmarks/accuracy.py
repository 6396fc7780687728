"""Cross-validated accuracy, with the delay curve, the calibration, and what each part is worth.

    python benchmarks/accuracy.py LABELS [--ablations] [--seed N] [--appearance ENCODER]

The row "default" is what `stream-svp crossval` prints. Ablations start from the first option of
every setting, with nothing selected, and change one thing.
"""

import argparse
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from baselines.per_step import PerStep, choose_width
from paper_report import markdown
from stream_svp import Model
from stream_svp.features.observations import Observations
from svp_trainer.data.dataset import read_dataset
from svp_trainer.data.examples import EncodedSet, examples_of
from svp_trainer.data.footage import Footage
from svp_trainer.evaluation.metrics import Outcome, matches, summarise
from svp_trainer.evaluation.review import review, split_by_folds
from svp_trainer.fitting.track import Choices, fit_track
from svp_trainer.jobs.preparation import Job, Request, prepare
from svp_trainer.progress import map_in_parallel
from svp_trainer.training.recipe import Recipe
from svp_trainer.training.train import Encoding, course_options, train

LAGS = (0.8, 1.6, 3.2, 6.4, 12.8)
CONFIDENCE_EDGES = (0, 0.5, 0.7, 0.9, 1.01)

Rows = Iterator[tuple[str, list[Outcome]]]


@dataclass(frozen=True)
class WithoutWords(Footage):
    def stretches(self) -> list[Observations]:
        every = super().stretches()
        return [replace(s, descriptors=s.descriptors[:0], offsets=0 * s.offsets) for s in every]


@dataclass(frozen=True)
class WithoutShape(Footage):
    def stretches(self) -> list[Observations]:
        return [replace(each, values=0 * each.values) for each in super().stretches()]


def run_fold(ablations: bool, split: tuple[Job, list[Footage]]) -> dict[str, list[Outcome]]:
    job, held_out = split
    with threadpool_limits(1):
        model = train(*job).model
        models = {"default": model} | {f"max_lag {lag} s": model.tuned(max_lag=lag) for lag in LAGS}
        rows = {
            name: [review(own, each).outcome for each in held_out] for name, own in models.items()
        }
        return rows | dict(ablate(job, held_out, model) if ablations else ())


def ablate(job: Job, held_out: list[Footage], model: Model) -> Rows:
    footage, features, recipe = job
    encoding = Encoding(course_options(*job), features, recipe, mirror=model.training.mirrored)
    whole = encoding.fit(examples_of(footage))

    def outcomes(training: EncodedSet, own: Recipe, tests: list[Footage]) -> list[Outcome]:
        options = course_options(footage, features, own)
        tracks = tuple(fit_track(training, Choices.first(each, own), own) for each in options)
        changed = replace(model, encoder=training.encoder, tracks=tracks)
        return [review(changed, each).outcome for each in tests]

    for name, change in {
        "nothing selected or calibrated": {},
        "one step for each action": {"step_options": (1,)},
        "only the windows of Eq. 1-3": {"scattered_windows": False},
        "no context": {"context": (0, 0)},
        "no re-alignment": {"rounds": 0},
    }.items():
        yield name, outcomes(whole, replace(recipe, **change), held_out)

    for name, kind in (("no motion words", WithoutWords), ("no shape", WithoutShape)):
        training, tests = ([kind(**vars(each)) for each in part] for part in (footage, held_out))
        yield name, outcomes(encoding.fit(examples_of(training)), recipe, tests)

    width = choose_width(encoding.splits(examples_of(footage)), model.labels, recipe)
    tests = EncodedSet.of(whole.encoder, examples_of(held_out))
    classifier = PerStep(whole, model.labels, recipe.balance)
    yield "per-step classifier with smoothing", classifier.judge(tests, width)


def score_table(rows: dict[str, list[Outcome]]) -> str:
    columns = {
        "mAP@0.4": ("map", "{:.1%}"),
        "F1": ("f1", "{:.1%}"),
        "found": ("found", "{}"),
        "false": ("false_alarms", "{}"),
        "wait for action": ("median_wait", "{:.1f} s"),
        "wait for started": ("alert_delay", "{:.2f} s"),
        "withdrawn": ("withdrawn_share", "{:.0%}"),
    }
    lines = []
    for name, outcomes in rows.items():
        scores = summarise(outcomes)
        scores["map"] = scores["map"]["0.4"]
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
        [f"{said[own].mean():.2f}", f"{right[own].mean():.2f}", str(own.sum())]
        for own in (bands == band for band in np.unique(bands))
    ]
    return markdown(["mean confidence", "share right", "actions"], lines)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("labels", type=Path)
    arguments.add_argument("--ablations", action="store_true")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--appearance")
    options = arguments.parse_args()

    job = prepare(
        read_dataset(options.labels), Request(seed=options.seed, appearance=options.appearance)
    )
    folds = map_in_parallel("Folds", partial(run_fold, options.ablations), split_by_folds(job, 5))
    rows = {name: [outcome for fold in folds for outcome in fold[name]] for name in folds[0]}
    print(score_table(rows), calibration_table(rows["default"]), sep="\n\n")


if __name__ == "__main__":
    os.environ["OPENCV_FOR_THREADS_NUM"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    main()
