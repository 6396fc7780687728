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
from svp_trainer.annotations import Reading
from svp_trainer.data.dataset import read_dataset
from svp_trainer.data.examples import EncodedSet, examples_of
from svp_trainer.data.footage import Footage
from svp_trainer.encoders.learned import fit_encoder
from svp_trainer.evaluation.metrics import USUAL_IOU, Outcome, average_precision, matches, summarise
from svp_trainer.evaluation.review import review, split_by_folds
from svp_trainer.fitting.track import Choices, fit_track
from svp_trainer.grammar.step_order import Course, named_courses
from svp_trainer.jobs.preparation import Job, Request, prepare
from svp_trainer.progress import map_in_parallel
from svp_trainer.training.recipe import EIGHTHS, Preset
from svp_trainer.training.train import train

Result = dict[str, Any]


class Fold(NamedTuple):
    job: Job
    held_out: list[Footage]

    def words(self) -> tuple[EncodedSet, EncodedSet]:
        """The very vocabulary that SP gets, since it comes from the same data and seed."""
        footage, features, recipe = self.job
        training = fit_encoder(examples_of(footage), [], features, recipe)
        return training, EncodedSet.of(training.encoder, examples_of(self.held_out))

    def labels(self) -> list[str]:
        return sorted({i.label for each in self.job.footage for i in each.clip.intervals})

    def scores(self, model: Model) -> Result:
        outcomes = [review(model, each).outcome for each in self.held_out]
        return {label: _scores([each.only(label) for each in outcomes]) for label in model.labels}


def _scores(outcomes: list[Outcome], accepted: list[Outcome] | None = None) -> Result:
    """Of one label in one fold. The ranked hits are kept so that folds can be pooled."""
    truths, pairs = sum(len(each.truth) for each in outcomes), matches(outcomes, USUAL_IOU)
    return {
        "ap": average_precision(pairs, truths) if truths else None,
        "accuracy": summarise(accepted or outcomes)["frame_accuracy"],
        "truths": truths,
        "hits": [(pair.detected.confidence, pair.truth is not None) for pair in pairs],
    }


def run_rnms(fold: Fold) -> Result:
    training, held_out = fold.words()
    scores = {}
    for label in fold.labels():
        ranked = rnms.train(training, label).judge(held_out)
        accepted = [
            replace(o, detected=[d for d in o.detected if d.confidence > 0]) for o in ranked
        ]
        scores[label] = _scores(ranked, accepted)
    return {"RNMS": scores}


def run_ssrg(fold: Fold) -> Result:
    training, held_out = fold.words()
    models = [ssrg.train(training, label) for label in fold.labels()]
    return {
        "SSRG": {each.label: _scores(each.judge(held_out)) for each in models},
        "ssrg_settings": {each.label: (each.steps, each.cost) for each in models},
    }


def run_sp(fold: Fold) -> Result:
    footage, features, recipe = fold.job
    optimal = train(footage, features, replace(recipe, ambiguity_options=EIGHTHS)).model
    # Step counts are chosen first, at lambda = 1, so they are those of plain SP too.
    steps = {track.grammar.labels[0]: len(track.grammar.units) - 1 for track in optimal.tracks}
    training = EncodedSet.of(optimal.encoder, examples_of(footage))
    curve = {}
    for ambiguity in EIGHTHS:
        tracks = tuple(_sp_tracks(fold, training, steps, ambiguity))
        curve[str(ambiguity)] = fold.scores(replace(optimal, tracks=tracks))
    chosen = {label: own.ambiguity for label, own in optimal.training.labels.items()}
    return {
        "SP": curve["1.0"],
        "SP-OAL": {label: curve[str(ambiguity)][label] for label, ambiguity in chosen.items()},
        "curve": curve,
        "steps": steps,
        "ambiguity": chosen,
    }


def _sp_tracks(
    fold: Fold, training: EncodedSet, steps: dict[str, int], ambiguity: float
) -> Iterator:
    recipe = fold.job.recipe
    named = named_courses([i for each in training.examples for i in each.clip.intervals], {})
    for label, count in steps.items():
        courses = {label: named.get(label) or Course.numbered(count)}
        yield fit_track(training, Choices(courses, ambiguity, recipe.penalty_options[0]), recipe)


def run_default(fold: Fold) -> Result:
    return {"default": fold.scores(train(*fold.job).model)}


METHODS = {"sp": run_sp, "ssrg": run_ssrg, "rnms": run_rnms, "default": run_default}


def _run(task: tuple[Callable[[Fold], Result], Fold, Path]) -> None:
    method, fold, path = task
    with threadpool_limits(1):
        path.write_text(json.dumps(method(fold)))


def training_times(paper: Fold, default: Fold, chosen: Result) -> dict[str, float]:
    """CPU seconds for all labels of one fold, one method at a time."""
    training, _ = paper.words()
    size, settings = training.encoder.width, chosen["ssrg_settings"].items()
    work = {
        "RNMS": lambda: [rnms.train(training, label) for label in paper.labels()],
        "SSRG": lambda: [ssrg.Ssrg(name, n, size, c).fit(training) for name, (n, c) in settings],
        "SP": lambda: list(_sp_tracks(paper, training, chosen["steps"], 1.0)),
        "default": lambda: train(*default.job),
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
    def folds(preset: Preset) -> list[Fold]:
        job = prepare(read_dataset(options.labels, Reading(options.videos)), Request(preset))
        if not job.features.channel_widths:
            raise SvpError("the baselines need STIP words, and so videos rather than arrays")
        return [Fold(*split) for split in split_by_folds(job, options.folds)]

    tasks = [
        (METHODS[name], fold, options.out / f"{name}-{number}.json")
        for name in options.only or METHODS
        for number, fold in enumerate(folds("default" if name == "default" else "paper"))
    ]
    map_in_parallel("Folds", _run, [t for t in tasks if not (options.resume and t[2].exists())])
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
