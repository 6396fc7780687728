"""The paper's table and its Figure 3, for any labelled videos.

    python benchmarks/paper_table.py LABELS --out DIR

All methods get the same folds, and all but the default the same STIP words. Whatever a method
tunes, it tunes within each fold's training set.
"""

import argparse
import json
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

import paper_report
from baselines import rnms, ssrg
from stream_svp import Model, SvpError
from stream_svp.encoders import Encoder
from stream_svp.parsing.track import Track
from svp_trainer.annotations import Reading
from svp_trainer.cli.progress import terminal_runner
from svp_trainer.data.dataset import read_dataset
from svp_trainer.data.examples import Example, distinct_intervals, encoded
from svp_trainer.data.footage import examples_of
from svp_trainer.evaluation.metrics import USUAL_IOU, Outcome, average_precision, matches, summarise
from svp_trainer.evaluation.review import review
from svp_trainer.jobs.presets import PresetName, Request
from svp_trainer.jobs.scoring import Fold, split_by_folds
from svp_trainer.jobs.training import prepare
from svp_trainer.training.fitting.track import Choices, fit_track
from svp_trainer.training.grammar.step_order import StepOrder, named_step_orders
from svp_trainer.training.selection import EIGHTHS

Result = dict[str, Any]


class Words(NamedTuple):
    """One fold, as STIP words."""

    encoder: Encoder
    training: list[Example]
    held_out: list[Example]


def words_of(fold: Fold) -> Words:
    """The very vocabulary that SP gets, since it comes from the same data and seed."""
    job = fold.job
    examples = examples_of(job.footage)
    encoder, training = job.recipe.encodings[0].fit(examples, [], job.features, job.recipe.seed)
    return Words(encoder, training, encoded(examples_of(fold.held_out), encoder))


def training_labels(fold: Fold) -> list[str]:
    return sorted({action.label for video in fold.job.footage for action in video.clip.intervals})


def model_scores(fold: Fold, model: Model) -> Result:
    outcomes = [review(model, video).outcome for video in fold.held_out]
    return {label: _scores([outcome.only(label) for outcome in outcomes]) for label in model.labels}


def _scores(outcomes: list[Outcome], accepted: list[Outcome] | None = None) -> Result:
    """Of one label in one fold. The ranked hits are kept so that folds can be pooled."""
    truths, pairs = sum(len(outcome.truth) for outcome in outcomes), matches(outcomes, USUAL_IOU)
    return {
        "ap": average_precision(pairs, truths) if truths else None,
        "accuracy": summarise(accepted or outcomes)["frame_accuracy"],
        "truths": truths,
        "hits": [(pair.detected.confidence, pair.truth is not None) for pair in pairs],
    }


def run_rnms(fold: Fold) -> Result:
    encoder, training, held_out = words_of(fold)
    scores = {}
    for label in training_labels(fold):
        ranked = rnms.train(training, encoder.width, label).judge(held_out)
        accepted = [
            replace(o, detected=[d for d in o.detected if d.confidence > 0]) for o in ranked
        ]
        scores[label] = _scores(ranked, accepted)
    return {"RNMS": scores}


def run_ssrg(fold: Fold) -> Result:
    encoder, training, held_out = words_of(fold)
    models = [ssrg.train(training, encoder.width, label) for label in training_labels(fold)]
    return {
        "SSRG": {model.label: _scores(model.judge(held_out)) for model in models},
        "ssrg_settings": {model.label: (model.steps, model.cost) for model in models},
    }


def run_sp(fold: Fold) -> Result:
    recipe = fold.job.recipe
    searching = replace(recipe, options=replace(recipe.options, ambiguities=EIGHTHS))
    optimal = replace(fold.job, recipe=searching).run().model
    # Step counts are chosen first, at lambda = 1, so they are those of plain SP too.
    steps = {track.grammar.labels[0]: len(track.grammar.units) - 1 for track in optimal.tracks}
    training = encoded(examples_of(fold.job.footage), optimal.encoder)
    curve = {}
    for ambiguity in EIGHTHS:
        tracks = tuple(_sp_tracks(fold, optimal.encoder, training, steps, ambiguity))
        curve[str(ambiguity)] = model_scores(fold, replace(optimal, tracks=tracks))
    chosen = {label: record.ambiguity for label, record in optimal.training.labels.items()}
    return {
        "SP": curve["1.0"],
        "SP-OAL": {label: curve[str(ambiguity)][label] for label, ambiguity in chosen.items()},
        "curve": curve,
        "steps": steps,
        "ambiguity": chosen,
    }


def _sp_tracks(
    fold: Fold, encoder: Encoder, training: list[Example], steps: dict[str, int], ambiguity: float
) -> Iterator[Track]:
    recipe = fold.job.recipe
    named = named_step_orders(distinct_intervals(training), {})
    for label, count in steps.items():
        step_orders = {label: named.get(label) or StepOrder.numbered(count)}
        choices = Choices(step_orders, ambiguity, recipe.options.penalties[0])
        yield fit_track(encoder, training, choices, recipe.fitting, recipe.seed)


def run_default(fold: Fold) -> Result:
    return {"default": model_scores(fold, fold.job.run().model)}


METHODS = {"sp": run_sp, "ssrg": run_ssrg, "rnms": run_rnms, "default": run_default}


def _run(task: tuple[Callable[[Fold], Result], Fold, Path]) -> None:
    method, fold, path = task
    with threadpool_limits(1):
        path.write_text(json.dumps(method(fold)))


def training_times(paper: Fold, default: Fold, chosen: Result) -> dict[str, float]:
    """CPU seconds for all labels of one fold, one method at a time."""
    encoder, training, _ = words_of(paper)
    size, settings = encoder.width, chosen["ssrg_settings"].items()
    work = {
        "RNMS": lambda: [
            rnms.train(training, encoder.width, label) for label in training_labels(paper)
        ],
        "SSRG": lambda: [ssrg.Ssrg(name, n, size, c).fit(training) for name, (n, c) in settings],
        "SP": lambda: list(_sp_tracks(paper, encoder, training, chosen["steps"], 1.0)),
        "default": default.job.run,
    }
    seconds = {}
    for name, run in work.items():
        began = time.process_time()
        with threadpool_limits(1):
            run()
        seconds[name] = time.process_time() - began
    return seconds


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("labels", type=Path)
    arguments.add_argument("--videos", type=Path)
    arguments.add_argument("--folds", type=int, default=5)
    arguments.add_argument("--out", type=Path, default=Path("paper-table"))
    arguments.add_argument("--resume", action="store_true", help="keep the results in --out")
    arguments.add_argument("--only", nargs="+", choices=METHODS, help="run these; print nothing")
    options = arguments.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)

    @cache
    def folds(preset: PresetName) -> list[Fold]:
        dataset = read_dataset(options.labels, Reading(options.videos))
        with terminal_runner() as runner:
            job = prepare(dataset, Request(preset), runner)
        if preset == "paper" and not job.features.channel_widths:
            raise SvpError("the baselines need STIP words, and so videos rather than arrays")
        return split_by_folds(job, options.folds)

    tasks = [
        (METHODS[name], fold, options.out / f"{name}-{number}.json")
        for name in options.only or METHODS
        for number, fold in enumerate(folds("default" if name == "default" else "paper"))
    ]
    waiting = [
        (method, fold, path)
        for method, fold, path in tasks
        if not (options.resume and path.exists())
    ]
    with terminal_runner() as runner:
        runner.map("Folds", _run, waiting)
    if options.only:
        return

    results: list[Result] = [{} for _ in folds("paper")]
    for (_, _, path), result in zip(tasks, cycle(results)):
        result |= json.loads(path.read_text())
    seconds = training_times(folds("paper")[0], folds("default")[0], results[0])
    print(paper_report.tables(results, seconds))
    paper_report.draw_curve(results, options.out / "ambiguity.png")


if __name__ == "__main__":
    os.environ["OPENCV_FOR_THREADS_NUM"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    try:
        main()
    except SvpError as error:
        raise SystemExit(f"error: {error}") from None
